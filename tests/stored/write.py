"""Write the fixtures in today's formats. Run it after raising a format's number, and commit what it writes.

    python -m tests.stored.write

Each store is copied from under a running server. The scores that this server goes on to give are the expected ones.
"""

import contextlib
import gzip
import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from henka.fitted import METHODS, Model
from tests.components import wait_for
from tests.redises import Redis
from tests.servers import henka_server
from tests.stored.fixtures import FOLDER, carry_on, holdings

_STORED, _MORE = 730, 70
_GROUP = {"name": "host", "by": ["instance"], "step": "2m", "variables": {"load": "load", "jobs": "jobs_total"}}
_CONFIG = {"groups": [_GROUP], "rules": [{"match": "pump", "model": "pump"}]}


def entries(span):
    """`load` is in the middle of an alert when the copy is made, and `pump` has one ahead of it."""
    random, steps = np.random.default_rng(0), np.arange(_STORED + _MORE)
    load, jobs, flow, pressure = random.normal(100, 1, (4, len(steps))).round(2)
    load[720:] += 30
    flow[760:] += 30
    pump = [{"flow": one, "pressure": other} for one, other in zip(flow.tolist(), pressure.tolist(), strict=True)]
    columns = {"load": load.tolist(), "jobs_total": jobs.cumsum().tolist(), "pump": pump}
    times = (1_700_000_040 + 60 * steps).tolist()
    return [
        {"name": name, "labels": {"instance": "a"}, "times": times[span], "values": values[span]}
        for name, values in columns.items()
    ]


def write_models(folder):
    random = np.random.default_rng(0)
    flow = random.normal(100, 1, 70)
    table = {"flow": flow, "pressure": flow + random.normal(0, 1, 70) + 8 * (np.arange(70) >= 60)}
    rows = {name: column[54:66].tolist() for name, column in table.items()}
    scores = {}
    (folder / "models").mkdir()
    for method in METHODS:
        model = Model(method).fit(table, labels=np.arange(70) >= 60)
        (folder / f"models/{method}.npz").write_bytes(model.to_bytes())
        scores[method] = {"scores": model.score(rows).tolist(), "threshold": model.threshold}
    return {"rows": rows, "models": scores}


def fill(client, model):
    client.put("/v1/models/pump", content=model).raise_for_status()
    for span in slice(725), *(slice(at, at + 1) for at in range(725, _STORED)):  # Single points leave tails.
        client.post("/v1/points", json=entries(span)).raise_for_status()
    wait_for(lambda: holdings(client)["incidents"], 60)
    client.put(f"/v1/alerts/{holdings(client)['alerts'][0]}/mark", json={"verdict": "useful"}).raise_for_status()
    client.post("/v1/mutes", json={"match": "nothing", "for": "3600d"}).raise_for_status()
    time.sleep(2)  # For the dispatcher to come to rest.


def write_store(folder, scratch, url, copy):
    with henka_server(scratch, "--config", folder / "henka.yml", store=url) as server:
        fill(server.client, (folder / "models/hotelling.npz").read_bytes())
        copy()
        held = holdings(server.client)
        assert all(held.values()), held
        return {"holdings": held, **carry_on(server.client, entries(slice(_STORED, None)))}


def write_sqlite(folder, scratch):
    def copy():
        with contextlib.closing(sqlite3.connect(scratch / "henka.db")) as database:
            database.execute("VACUUM INTO ?", [str(scratch / "copy.db")])
        (folder / "henka.db.gz").write_bytes(gzip.compress((scratch / "copy.db").read_bytes(), mtime=0))
        export = ["export", folder / "henka.export", "--store", f"sqlite:///{scratch / 'copy.db'}"]
        subprocess.run([sys.executable, "-m", "henka_service.cli", *export], check=True)

    return write_store(folder, scratch, f"sqlite:///{scratch / 'henka.db'}", copy)


def write_redis(folder, scratch):
    def copy():
        redis("SAVE")
        (folder / "dump.rdb.gz").write_bytes(gzip.compress((scratch / "dump.rdb").read_bytes(), mtime=0))

    with Redis(scratch, "--dir", scratch, "--rdbcompression", "no") as redis:
        assert redis.info()["redis_version"] < "7.2", "use Redis 7.0 or earlier: a later one's dump loads in fewer"
        return write_store(folder, scratch, redis.url, copy)


def main():
    with tempfile.TemporaryDirectory() as name:
        scratch, folder = Path(name), Path(name, "fixtures")
        folder.mkdir()
        (folder / "henka.yml").write_text(json.dumps(_CONFIG) + "\n")
        expected = write_models(folder) | {"points": entries(slice(_STORED, None))}
        expected |= {"sqlite": write_sqlite(folder, scratch), "redis": write_redis(folder, scratch)}
        (folder / "expected.json.gz").write_bytes(gzip.compress(json.dumps(expected).encode(), mtime=0))
        shutil.rmtree(FOLDER, ignore_errors=True)
        shutil.copytree(folder, FOLDER)
    print(f"wrote {sum(path.stat().st_size for path in FOLDER.rglob('*.*')) // 1000} KB to {FOLDER}")


if __name__ == "__main__":
    main()
