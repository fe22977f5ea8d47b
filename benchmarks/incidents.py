"""Incidents at fleet size: a simulated fortnight through the real detector, and a storm of alerts.

python -m benchmarks.incidents [--streams 5000] [--days 14] [--step 5m] [--storm 10000] [--cache FILE]
"""

import argparse
import random
import tempfile
import time
from collections import Counter
from pathlib import Path

import msgspec
import numpy as np
from scipy.signal import lfilter

from benchmarks.markdown import print_table
from henka.monitor.alert import Alert
from henka.monitor.fleet import Fleet
from henka.monitor.settings import Settings
from henka.state import Runs
from henka.units import DAY, HOUR, MINUTE, parse_duration
from henka_service.alerting.simulate import simulate
from henka_service.alerts import AlertObject, describe
from henka_service.config import Config
from henka_service.series import Series
from henka_service.times import parse_time
from tests.components import free_port, redis_server, wait_for
from tests.servers import henka_server

START = parse_time("2026-06-01T00:00:00Z")
PER_HOST = 50
FAULTS_A_DAY = 4
WARM_UP = 2 * DAY


class Fault(msgspec.Struct):
    """One stream moved by 8 to 15 of its standard deviations, or half a host's by 2.5 to 4, for one to three hours."""

    kind: str
    host: int
    metrics: list[int]
    start: int
    end: int


def series(host, metric):
    labels = {"job": "node", "dc": f"dc{host % 3}", "rack": f"r{host // 10}", "host": f"h{host}"}
    return Series(f"metric_{metric}", labels)


def normal_life(rng, metric, times):
    """Five of the six kinds of noise have heavy tails or memory, and every other stream follows the day."""
    n = len(times)
    noise = [
        lambda: rng.standard_t(3, n),
        lambda: rng.lognormal(0, 0.8, n),
        lambda: lfilter([1], [1, -0.8], rng.standard_t(4, n)),
        lambda: rng.negative_binomial(2, 0.2, n).astype(float),
        lambda: rng.normal(size=n) + (rng.random(n) < 2e-4) * 5 * rng.pareto(2, n),
        lambda: rng.normal(size=n),
    ][metric % 6]()
    season = rng.integers(2) * rng.uniform(1, 4) * np.sin(2 * np.pi * (times / DAY + rng.random()))
    return noise + noise.std() * (30 + season), noise.std()


def plan_faults(rng, hosts, days):
    faults = []
    for number in range(int((days - WARM_UP / DAY) * FAULTS_A_DAY)):
        start = START + int(rng.integers(WARM_UP // MINUTE, (days * DAY - 4 * HOUR) // MINUTE)) * MINUTE
        kind, count = (("stream", 1), ("host", PER_HOST // 2))[number % 2]
        metrics = rng.choice(PER_HOST, count, replace=False).tolist()
        faults.append(Fault(kind, int(rng.integers(hosts)), metrics, start, start + int(rng.uniform(1, 3) * HOUR)))
    return faults


def detect(hosts, days, step, seed):
    """The faults, and every change of every alert with its time."""
    rng = np.random.default_rng(seed)
    faults, changes = plan_faults(rng, hosts, days), []
    times = np.arange(START, START + days * DAY, step)
    runs = Runs(np.arange(PER_HOST), np.arange(PER_HOST + 1) * len(times))
    fleet = Fleet(Settings())
    for host in range(hosts):
        values, spreads = map(np.array, zip(*(normal_life(rng, m, times) for m in range(PER_HOST)), strict=True))
        for fault in (fault for fault in faults if fault.host == host):
            for metric in fault.metrics:
                size = rng.uniform(8, 15) if fault.kind == "stream" else rng.uniform(2.5, 4)
                values[metric, (times >= fault.start) & (times < fault.end)] += (
                    rng.choice([-1, 1]) * size * spreads[metric]
                )
        fleet.reset(runs.rows)
        for point, alert in fleet.update(runs, np.tile(times, PER_HOST), values.reshape(-1, 1)).changes:
            metric, at = divmod(point, len(times))
            changes.append((int(times[at]), describe(alert, series(host, metric))))
    return faults, changes


def fortnight(hosts, days, faults, changes, budget):
    config = Config.model_validate({"routes": [{"budget": f"{budget}/1d"}]})
    streams = [series(host, metric).selectable for host in range(hosts) for metric in range(PER_HOST)]
    began = time.process_time()
    result = simulate(config, streams, changes)
    took = time.process_time() - began
    sent = [report for report in result.incidents if report.incident.notified_at]
    found, planned, pages = Counter(), Counter(fault.kind for fault in faults), Counter()
    for fault in faults:
        hit = {series(fault.host, metric).id for metric in fault.metrics}
        told = sum(
            any(each.stream in hit and fault.start <= parse_time(each.fired_at) < fault.end for each in report.alerts)
            for report in sent
        )
        found[fault.kind] += told > 0
        pages[fault.kind] += told
    events = Counter(notification.event for notification in result.notifications)
    return {
        "budget a day": budget,
        "alerts": len({alert.id for _, alert in changes}),
        "incidents": len(result.incidents),
        "notified": len(sent),
        "times the budget": round(len(sent) / (budget * days), 2),
        "updates": events["update"],
        "faults notified": {kind: f"{found[kind]}/{count}" for kind, count in planned.items()},
        "share of faults": round(found.total() / max(planned.total(), 1), 3),
        "notifications per host fault": round(pages["host"] / max(found["host"], 1), 2),
        "CPU seconds": round(took, 2),
    }


def storm(count, shape):
    """`count` alerts in one minute, in a fleet five times that size."""
    hosts = 5 * count // PER_HOST
    fleet = [series(host, metric) for host in range(hosts) for metric in range(PER_HOST)]
    alerting = {
        "one data centre, host by host": lambda: [each for each in fleet if each.labels["dc"] == "dc0"][:count],
        "streams at random": lambda: random.Random(0).sample(fleet, count),
    }[shape]()
    changes = []
    for position, each in enumerate(alerting):
        at = START + position * 60 // count * 1000
        changes.append((at, describe(Alert("shift", "up", 2.0, at, at, None, 1.0, 2.0, ()), each)))
    streams = [each.selectable for each in fleet]
    began = time.process_time()
    result = simulate(Config(), streams, changes)
    took = time.process_time() - began
    counts = {"alerts": count, "incidents": len(result.incidents), "messages": len(result.notifications)}
    return {"storm": shape, **counts, "CPU seconds": round(took, 2)}


def served_storm(count):
    """The same through a real server on Redis: every stream of `count` shifts, in ten requests."""
    fleet = [series(host, metric) for host in range(count // PER_HOST) for metric in range(PER_HOST)]
    rng, start, port = np.random.default_rng(0), int(time.time()) - 260 * 60, free_port()

    def post(client, steps, level):
        times = [start + 60 * step for step in steps]
        for part in range(10):
            streams = fleet[len(fleet) * part // 10 : len(fleet) * (part + 1) // 10]
            values = rng.normal(level, 1, (len(streams), len(times))).round(2).tolist()
            points = [
                {"name": each.name, "labels": each.labels, "times": times, "values": row}
                for each, row in zip(streams, values, strict=True)
            ]
            client.post("/v1/points", content=msgspec.json.encode(points)).raise_for_status()

    def grouped(client):
        time.sleep(0.1)
        incidents = client.get("/v1/incidents", params={"limit": 10_000}).json()["incidents"]
        return sum(each["count"] for each in incidents) >= len(fleet) and incidents

    with (
        tempfile.TemporaryDirectory() as folder,
        redis_server(port, folder),
        henka_server(folder, store=f"redis://127.0.0.1:{port}") as server,
    ):
        post(server.client, range(250), 100)
        began = time.monotonic()
        post(server.client, range(250, 255), 200)
        posted = time.monotonic()
        incidents = wait_for(lambda: grouped(server.client), 300)
        waited = time.monotonic() - posted
    figures = {"seconds to post": round(posted - began, 1), "seconds more until grouped": round(waited, 1)}
    return {"storm": "through a server", "alerts": len(fleet), "incidents": len(incidents), **figures}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=5000)
    parser.add_argument("--days", type=int, default=14)
    parser.add_argument("--step", type=parse_duration, default="5m", help="The time between points.")
    parser.add_argument("--storm", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cache", type=Path, help="Keep the alerts here, and skip the detector if they are there.")
    options = parser.parse_args()
    print_table([storm(options.storm, shape) for shape in ("one data centre, host by host", "streams at random")])
    print_table([served_storm(options.storm)])
    hosts = options.streams // PER_HOST
    if options.cache and options.cache.exists():
        run = msgspec.msgpack.decode(options.cache.read_bytes(), type=tuple[list[Fault], list[tuple[int, AlertObject]]])
    else:
        run = detect(hosts, options.days, options.step, options.seed)
        if options.cache:
            options.cache.write_bytes(msgspec.msgpack.encode(run))
    print_table([fortnight(hosts, options.days, *run, budget) for budget in (10, 5)])


if __name__ == "__main__":
    main()
