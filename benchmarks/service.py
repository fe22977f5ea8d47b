"""`henka serve` on both stores: points a second beside `baseline.py`, harder traffic, the other routes, and a scrape.

    python -m benchmarks.service [--streams 20000] [--scrape 50000] [--only baseline shapes fleets scrape]

Every server has a store of its own, and Redis an append-only file. Streams are warm unless a row says otherwise. A
rate is the best of several turns. Snapshots are staggered across streams, so each turn includes its share of them.
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import redis

from benchmarks import routes
from benchmarks.feed import REQUEST, Feed, requests
from benchmarks.load import drive
from tests.components import free_port, listens, redis_server, wait_for
from tests.servers import henka_server

STORES = ("Redis", "SQLite")
CONNECTIONS = 16
RULES = 1000
VARIABLES = 8
JOBS = ("baseline", "shapes", "fleets", "scrape")


def row(*cells):
    print("|", " | ".join(f"{cell:,.0f}" if isinstance(cell, float) else cell for cell in cells), "|", flush=True)


def heading(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def beside_the_baseline(folder, turns):
    """The servers take turns, so that a busy machine slows them alike."""
    jobs = {  # Streams, points a stream in a turn of henka's and of the baseline's, points a request, connections.
        f"wide: {REQUEST:,} streams x 1 point a request": (REQUEST, 48, 4, REQUEST, 1),
        f"long: 1 stream x {REQUEST:,} points a request": (1, 48 * REQUEST, 4 * REQUEST, REQUEST, 1),
        f"1 point a request, {CONNECTIONS} connections": (8 * CONNECTIONS, 32, 8, 1, CONNECTIONS),
    }
    with contextlib.ExitStack() as stack:
        urls = [stack.enter_context(store(folder, kind)) for kind in (*STORES, "Redis")]
        ports = [stack.enter_context(served(folder, url)).client.base_url.port for url in urls[:2]]
        ports.append(stack.enter_context(baseline_server(urls[2])))
        heading("points a second", *STORES, "baseline, on Redis", "Redis / baseline", "Redis / SQLite")
        for number, (job, (streams, ours, theirs, *sending)) in enumerate(jobs.items()):
            feeds = [Feed(port, f"job_{number}", streams) for port in ports]
            for feed in feeds[:2]:
                feed.warm()
            feeds[2].warm_baseline()
            sized = list(zip(feeds, (ours, ours, theirs), strict=True))
            rates = [[feed.rate(steps, *sending) for feed, steps in sized] for _ in range(turns)]
            on_redis, on_sqlite, base = map(max, zip(*rates, strict=True))
            row(job, on_redis, on_sqlite, base, f"{on_redis / base:.1f}x", f"{on_redis / on_sqlite:.1f}x")


def shapes(folder, turns):
    """Each rule takes two streams by a regular expression."""
    rules = [
        {"match": f'{name}{{instance=~"host-{at + 1}[01]:.*"}}', "min_change": 1 + at % settings}
        for name, settings in (("few", 10), ("many", RULES))
        for at in range(RULES)
    ]
    spread = [10 * (number // 2 + 1) + number % 2 for number in range(2 * RULES)]
    jobs = {  # Rules, points a stream in a turn, and the feed's arguments.
        "2 labels, no rules": ([], 24, {"name": "plain"}),
        "30 labels": ([], 12, {"name": "labelled", "labels": 30}),
        f"vectors of {VARIABLES} variables": ([], 24, {"name": "vectors", "variables": VARIABLES}),
        f"{RULES:,} rules that come to 10 settings": (rules[:RULES], 24, {"name": "few", "hosts": spread}),
        f"{RULES:,} rules that all differ": (rules[RULES:], 2, {"name": "many", "hosts": spread}),
    }
    heading(f"values a second, {REQUEST:,} a request, on Redis", "new streams", "warm streams", "of the first row")
    plain, config = None, Path(folder, "henka.yaml")
    for job, (own, steps, arguments) in jobs.items():
        config.write_text(json.dumps({"rules": own}))
        with store(folder, "Redis") as url, served(folder, url, "--config", config) as server:
            width = arguments.get("variables", 1)
            feed = Feed(server.client.base_url.port, streams=REQUEST // width, **arguments)
            new = width * feed.rate(1, REQUEST // width)
            feed.warm()
            warm = width * max(feed.rate(steps, REQUEST // width) for _ in range(turns))
        plain = plain or warm
        row(job, new, warm, f"{warm / plain:.0%}")


def fleets(folder, largest):
    """A fleet's life on each store, and then its routes. The restart is timed from when the server is ready."""
    names, timings = [], []
    heading("points a second, 1 a stream", "new streams", "warm streams", "after a restart, with a cold cache")
    for kind in STORES:
        for streams in largest // 10, largest:
            names.append(f"{streams:,} streams, {kind}")
            with store(folder, kind) as url:
                with served(folder, url) as server:
                    feed = Feed(server.client.base_url.port, "fleet", streams)
                    new = feed.rate(1)
                    feed.warm(routes.POINTS)
                    warm = feed.rate(max(160_000 // streams, 1))
                with served(folder, url) as server:
                    feed.port = server.client.base_url.port
                    row(names[-1], new, warm, feed.rate(1))
                    timings.append(routes.milliseconds(server.client, feed))
    heading("milliseconds a request", *names)
    for route in timings[0]:
        row(route, *(f"{timing[route]:,.1f}" for timing in timings))


def scrape(folder, streams):
    """Time /metrics alone, then the slowest request that ingest makes beside it."""
    with store(folder, "Redis") as url, served(folder, url) as server:
        port = server.client.base_url.port
        Feed(port, "scraped", streams - REQUEST).warm(64)
        feed, seconds, waits = Feed(port, "fed", REQUEST), [], []
        feed.warm()
        sent = list(requests(feed.points(200), REQUEST))

        def fetch():
            started = time.perf_counter()
            with server.client.stream("GET", "/metrics") as response:
                size = sum(map(len, response.raise_for_status().iter_raw()))
            seconds.append(time.perf_counter() - started)
            return size

        size = max(fetch() for _ in range(3))
        scraping = threading.Thread(target=fetch)
        scraping.start()
        while scraping.is_alive() and sent:
            waits.append(drive(port, [[sent.pop(0)]])[0])
        scraping.join()
        held = redis.from_url(url).info("memory")["used_memory"] / streams / 1000
    columns = "first, s", "later, s", "beside flat-out ingest, s", "slowest ingest meanwhile, ms", "Redis, KB a stream"
    heading("`GET /metrics`", *columns)
    times = (f"{each:.2f}" for each in (seconds[0], min(seconds[1:3]), seconds[3]))
    row(f"{streams:,} streams, {size / 1e6:.0f} MB", *times, 1000 * max(waits), f"{held:.1f}")


@contextlib.contextmanager
def store(folder, kind):
    with tempfile.TemporaryDirectory(dir=folder) as own:
        if kind == "SQLite":
            yield f"sqlite:///{own}/henka.db"
        else:
            with redis_server(port := free_port(), own, "--appendonly", "yes"):
                yield f"redis://127.0.0.1:{port}"


@contextlib.contextmanager
def served(folder, url, *arguments):
    """A server loads the kernels for vectors once it is ready. A vector point waits for that, so nothing timed does."""
    with henka_server(folder, *arguments, store=url) as server:
        server.client.post("/v1/points", json={"name": "first", "value": {"a": 1, "b": 2}}).raise_for_status()
        yield server


@contextlib.contextmanager
def baseline_server(url):
    port = free_port()
    command = [
        sys.executable,
        "-m",
        "uvicorn",
        "benchmarks.baseline:app",
        "--port",
        str(port),
        "--log-level",
        "warning",
    ]
    with subprocess.Popen(
        command, cwd=Path(__file__).parent.parent, env=os.environ | {"BASELINE_STORE": url}
    ) as process:
        try:
            wait_for(lambda: process.poll() is not None or listens(port), 300)
            yield port
        finally:
            process.kill()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--streams", type=int, default=20_000, help="in the large fleet; the small one has a tenth")
    parser.add_argument("--scrape", type=int, default=50_000, help="streams in the scrape")
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=JOBS, default=JOBS)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if "baseline" in options.only:
            beside_the_baseline(folder, options.turns)
        if "shapes" in options.only:
            shapes(folder, options.turns)
        if "fleets" in options.only:
            fleets(folder, options.streams)
        if "scrape" in options.only:
            scrape(folder, options.scrape)


if __name__ == "__main__":
    main()
