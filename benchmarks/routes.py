"""For `service.py`: the routes that `page.py`, `tables.py`, `backfill.py` and `wire_formats.py` do not time."""

import time
from collections import defaultdict

import numpy as np

from henka.fitted import Model
from tests.components import wait_for

POINTS = 160
"""That each stream should have had."""
REPEATS = 5
ALERTING = 20  # One stream in so many.

# Each group runs in order, so that what is made is there to be read and then removed.
ROUTES = {
    "`/healthz`, the floor": ["GET /healthz"],
    "`/readyz`, `/ping`, `/v1/access`, `/v1/groups`": ["GET /readyz", "GET /ping", "GET /v1/access", "GET /v1/groups"],
    "`/v1/receivers`, `/v1/refusals`, `/openapi.json`": ["GET /v1/receivers", "GET /v1/refusals", "GET /openapi.json"],
    "`/metrics`": ["GET /metrics"],
    "`/metrics`, only henka's health": ["GET /metrics?collect[]=health"],
    "`/v1/streams`, a page": ["GET /v1/streams"],
    "`/v1/streams`, one by selector": ["GET /v1/streams?match={selector}"],
    "`/v1/why`, one by selector": ["GET /v1/why?match={selector}"],
    "`/v1/streams/ID/why`": ["GET /v1/streams/{stream}/why"],
    "`/v1/alerts`, of one stream": ["GET /v1/alerts?stream={stream}"],
    "`/v1/alerts/ID`": ["GET /v1/alerts/{alert}"],
    "mark an alert, export, unmark": ["PUT /v1/alerts/{alert}/mark", "GET /v1/marks", "DELETE /v1/alerts/{alert}/mark"],
    "add a mute, list, delete": ["POST /v1/mutes", "GET /v1/mutes", "DELETE /v1/mutes/{mute}"],
    "put a model, list, read, download, delete": [
        "PUT /v1/models/m",
        "GET /v1/models",
        "GET /v1/models/m",
        "GET /v1/models/m/file",
        "DELETE /v1/models/m",
    ],
    "accept an alert, a stream": ["POST /v1/alerts/{alert}/accept", "POST /v1/streams/{stream}/accept"],
    "reset a stream, delete it": ["POST /v1/streams/{stream}/reset", "DELETE /v1/streams/{stream}"],
}


def milliseconds(client, feed):
    """For each group, the median of its slowest route. Each repeat is about another stream, with an open alert."""
    feed.warm(10, level=300, every=ALERTING)
    alerts = client.get("/v1/alerts", params={"status": "firing", "limit": REPEATS}).json()["alerts"]
    assert len(alerts) == REPEATS
    wait_for(lambda: client.get("/v1/incidents?limit=1").json()["incidents"], 60)
    bodies = {
        "PUT /v1/alerts/{alert}/mark": b'{"verdict": "noise"}',
        "POST /v1/mutes": b'{"match": "nothing", "for": "1h"}',
        "PUT /v1/models/m": Model("hotelling").fit(np.random.default_rng(0).normal(size=(1000, 20))).to_bytes(),
    }
    seconds = defaultdict(list)
    for alert in alerts:
        selector = f'{feed.name}{{instance="{alert["labels"]["instance"]}"}}'
        names = {"alert": alert["id"], "stream": alert["stream"], "selector": selector}
        for route in (route for group in ROUTES.values() for route in group):
            started = time.perf_counter()
            answer = client.request(*route.format(**names).split(), content=bodies.get(route)).raise_for_status()
            seconds[route].append(time.perf_counter() - started)
            if route == "POST /v1/mutes":
                names["mute"] = answer.json()["id"]
    return {name: 1000 * max(np.median(seconds[route]) for route in group) for name, group in ROUTES.items()}
