"""What groups and vector streams cost in the engine, from a JSON body to its commit, on both stores.

    python -m benchmarks.groups [--hosts 20 2000] [--turns 3]

Each host has five members, two of them counters, scraped every 15 s and joined every minute with one derived variable.
A figure is this process's CPU time a point, the least of several turns; it leaves out Redis's own.
"""

import argparse
import asyncio
import tempfile
import time
from pathlib import Path

import msgspec
import numpy as np

from henka_service.config import Config
from henka_service.engine.engine import Engine
from henka_service.engine.warm_up import warm_up
from henka_service.health import Health
from henka_service.ingest import json_points
from henka_service.store.urls import open_store
from tests.components import free_port, redis_server

MEMBERS = ("load", "memory", "queue", "sent_total", "received_total")
GROUP = {
    "name": "host",
    "by": ["instance"],
    "variables": {name: name for name in MEMBERS},
    "derived": {"cost": "load / sent_total"},
}
REQUEST = 2000
SCRAPES = 8
WARMING = 128
VARIABLES = 20
START = 1_700_000_047
RANDOM = np.random.default_rng(0)


def scrapes(case, hosts, first, count, step=15):
    for at in range(first, first + count):
        for host, values in enumerate(RANDOM.normal(100, 5, (hosts, len(MEMBERS))).round(2).tolist()):
            for name, value in zip(MEMBERS, values, strict=True):
                total = value + 1000 * at * name.endswith("_total")
                yield {
                    "name": name,
                    "labels": {"instance": f"{case}-{host}"},
                    "time": START + step * at,
                    "value": total,
                }


def vectors(case, streams, first, count):
    names = [f"v{number:02}" for number in range(VARIABLES)]
    for at in range(first, first + count):
        for stream, values in enumerate(RANDOM.normal(100, 5, (streams, VARIABLES)).round(2).tolist()):
            point = {"labels": {"instance": f"{case}-{stream}"}, "time": START + 15 * at}
            named = dict(zip(names, values, strict=True))
            if case == "vector":
                yield point | {"name": "pump", "value": named}
            else:
                yield from (point | {"name": name, "value": value} for name, value in named.items())


async def send(engine, points, size):
    """CPU seconds, decoding included."""
    bodies = [msgspec.json.encode(points[at : at + size]) for at in range(0, len(points), size)]
    started = time.process_time()
    for body in bodies:
        assert not (await engine.ingest(*json_points.decode(body))).rejected
    return time.process_time() - started


async def joining(store, case, config, hosts, turns):
    """Warming takes only a few scrapes: joining costs the same before and after the first score."""
    engine, case = Engine(store, Config.model_validate(config), Health()), f"{case}-{hosts}"
    size = min(REQUEST, hosts * len(MEMBERS))
    turns = [await send(engine, list(scrapes(case, hosts, turn * SCRAPES, SCRAPES)), size) for turn in range(turns + 1)]
    return 1e6 * min(turns[1:]) / (hosts * len(MEMBERS) * SCRAPES)


async def posting(store, case, turns, streams=REQUEST // VARIABLES):
    engine, size = Engine(store, Config(), Health()), streams if case == "vector" else REQUEST
    await send(engine, list(vectors(case, streams, 0, WARMING)), 32 * size)
    turns = [await send(engine, list(vectors(case, streams, WARMING + 16 * turn, 16)), size) for turn in range(turns)]
    return 1e6 * min(turns) / (streams * 16)


async def measure(urls, sizes, turns):
    stores = {url.partition(":")[0]: open_store(url) for url in urls}
    cases = {
        "none": {},
        "other": {"groups": [GROUP | {"variables": {"x": "x"}, "derived": {}}]},
        "joined": {"groups": [GROUP]},
    }
    print("| store | hosts | µs a point, no groups | a group of other streams | all joined |\n|---|---|---|---|---|")
    for name, store in stores.items():
        for hosts in sizes:
            costs = [f"{await joining(store, case, config, hosts, turns):.1f}" for case, config in cases.items()]
            print(f"| {name} | {hosts:,} | {' | '.join(costs)} |", flush=True)
    print(f"\n| store | µs a point of {VARIABLES} variables | {VARIABLES} scalar points |\n|---|---|---|")
    for name, store in stores.items():
        costs = [f"{await posting(store, case, turns):.0f}" for case in ("vector", "scalar")]
        print(f"| {name} | {' | '.join(costs)} |", flush=True)
        await store.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--hosts", type=int, nargs="+", default=[20, 2000])
    parser.add_argument("--turns", type=int, default=3)
    arguments, port = parser.parse_args(), free_port()
    warm_up()
    with tempfile.TemporaryDirectory() as folder, redis_server(port, Path(folder)):
        urls = f"redis://127.0.0.1:{port}", f"sqlite:///{folder}/henka.db"
        asyncio.run(measure(urls, arguments.hosts, arguments.turns))


if __name__ == "__main__":
    main()
