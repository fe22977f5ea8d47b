"""A server on which a little of everything has happened."""

import contextlib
import json
import time
from typing import NamedTuple

import httpx
import numpy as np

from tests.components import wait_for
from tests.servers import henka_server
from tests.web.browser import MARKUP

ADMIN, READER = "an-admin-token-for-tests", "a-reading-token-for-tests"
POINTS, STEP = 400, 10
LABELS = {"team": "shop", MARKUP: MARKUP}

_CONFIG = {
    "rules": [
        {"match": '{team="shop"}', "on_shift": "hold"},
        {"match": "falling", "direction": "up"},
        {"match": "calm", "missing_after": "1h", "drop_labels": ["pod"], "ignore": ["2020-01-01"]},
    ],
    "routes": [{"name": "shop", "match": '{team="shop"}', "group_by": ["host"], "group_wait": "1s"}],
}


class Scene(NamedTuple):
    url: str
    client: httpx.Client
    times: list[int]

    def get(self, path, **parameters):
        return self.client.get(path, params=parameters).raise_for_status().json()

    def stream(self, name):
        return next(it for it in self.get("/v1/streams", limit=10_000)["streams"] if it["name"] == name)

    def alert(self, name):
        return next(it for it in self.get("/v1/alerts")["alerts"] if it["name"] == name)

    def incident(self, host):
        return self.get("/v1/incidents", match=f'{{host="{host}"}}')["incidents"][0]


def shifted(seed, by=30):
    values = np.random.default_rng(seed).normal(100, 1, POINTS)
    values[-20:] += by
    return values.round(3)


@contextlib.contextmanager
def scene(folder, store=None):
    (folder / "henka.yaml").write_text(json.dumps(_CONFIG))
    env = {"HENKA_TOKEN": ADMIN, "HENKA_READ_TOKEN": READER}
    with henka_server(folder, "--config", folder / "henka.yaml", store=store, env=env) as server:
        times = (int(time.time()) - STEP * np.arange(POINTS)[::-1]).tolist()
        rows = [{MARKUP: a, "steady": b} for a, b in zip(shifted(4).tolist(), shifted(5, 0).tolist(), strict=True)]
        streams = [
            (MARKUP, LABELS | {"host": "a"}, shifted(1).tolist()),
            ("orders_total", LABELS | {"host": "a"}, (STEP * shifted(2)).cumsum().tolist()),
            ("pump", {"team": "shop", "host": "b"}, rows),
            ("unrouted", {"host": "c"}, shifted(3).tolist()),
            ("falling", {}, shifted(6, -30).tolist()),
            ("calm", {}, shifted(7, 0).tolist()),
            ("young", {}, [1.0, 2.0, 3.0]),
        ]
        points = [{"name": it, "labels": own, "times": times[-len(x) :], "values": x} for it, own, x in streams]
        server.client.post("/v1/points", json=points).raise_for_status()
        server.client.post("/v1/points", json=[{"name": MARKUP, "labels": streams[0][1], "time": 1, "value": 1}, {}])
        server.client.post("/v1/points", content="not JSON")
        found = Scene(server.url, server.client, times)
        wait_for(lambda: len(found.get("/v1/incidents")["incidents"]) == 3, 120)
        yield found
