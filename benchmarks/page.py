"""How soon each view of the page is drawn on a large fleet, and how soon a large report opens.

    python -m benchmarks.page [--streams 50000] [--points 1000000] [--store sqlite|redis] [--only views report]

A view's time runs from the start of navigation, in a browser with an empty cache, until its data has come and every
chart is drawn. One stream in twenty has had an alert, and every stream goes on getting a point each 15 s.
"""

import argparse
import contextlib
import itertools
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.load import drive, post
from tests.components import free_port, redis_server, wait_for
from tests.servers import henka_server
from tests.web.browser import DRAWN, chart_data, chromium, visit

TURNS = 5
POINTS, STEP = 70, 15
NAMES = 50
REQUEST = 1000
SPIKES = 200


def identity(number):
    return {"name": f"metric_{number % NAMES}", "labels": {"job": "node", "instance": f"host-{number // NAMES}:9100"}}


def batches(streams):
    return [range(first, min(first + REQUEST, streams)) for first in range(0, streams, REQUEST)]


def fill(server, streams):
    random, times = np.random.default_rng(0), (int(time.time()) - STEP * np.arange(POINTS)[::-1]).tolist()

    def history(number):
        values = random.normal(100, 1, POINTS)
        values[-10:] += 100 * (random.random() < 0.05)
        return identity(number) | {"times": times, "values": values.round(2).tolist()}

    drive(server.client.base_url.port, [(post("/v1/points", list(map(history, it))) for it in batches(streams))])
    wait_for(lambda: server.client.get("/v1/incidents?limit=1").json()["incidents"], 300)


@contextlib.contextmanager
def live(server, streams):
    """Every stream gets a point each `STEP` seconds until the block ends."""
    random, stop = np.random.default_rng(1), threading.Event()

    def send():
        due = time.monotonic()
        for batch in itertools.cycle(batches(streams)):
            points = [identity(number) | {"value": random.normal(100, 1)} for number in batch]
            drive(server.client.base_url.port, [[post("/v1/points", points)]])
            due += STEP * len(batch) / streams
            if stop.wait(due - time.monotonic()):
                return

    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(send)
        try:
            yield
        finally:
            stop.set()
        sending.result()


def seconds_to_draw(browser, url):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(url, wait_until="commit")
        drawn_at = page.wait_for_function(f"() => ({DRAWN})() && performance.now()").json_value()
        assert page.locator(".problem:visible").count() == 0
        assert "cannot" not in page.title()
        return drawn_at / 1000


def timed(browser, name, url):
    seconds = [seconds_to_draw(browser, url) for _ in range(TURNS)]
    print(f"| {name} | {seconds[0]:.2f} | {statistics.median(seconds):.2f} | {min(seconds):.2f} |", flush=True)


def views(browser, folder, streams, store):
    port, config = free_port(), Path(folder, "henka.yaml")
    config.write_text("routes: [{group_by: [instance], budget: none}]")
    url = f"redis://127.0.0.1:{port}" if store == "redis" else None
    with (
        redis_server(port, folder) if url else contextlib.nullcontext(),
        henka_server(folder, "--config", config, store=url) as server,
    ):
        fill(server, streams)
        incidents = server.client.get("/v1/incidents?limit=10000").json()["incidents"]
        addresses = {
            "incidents": "",
            "held back": "?view=held",
            "all alerts": "?view=alerts",
            "an incident": f"?incident={incidents[0]['id']}",
            "streams by score": "?view=streams",
            "streams by selector": '?view=streams&match={instance=~"host-1.*"}',
            "a stream": f"?stream={incidents[0]['first']['stream']}",
            "noise": "?view=noise",
            "ingest": "?view=ingest",
            "API reference": "docs",
        }
        print(f"\n| {streams:,} streams, {len(incidents):,} incidents, {store} | first, s | median, s | best, s |")
        print("|---|---|---|---|")
        with live(server, streams):
            for name, address in addresses.items():
                timed(browser, name, f"{server.url}/{address}")


def report(browser, folder, points):
    random, times = np.random.default_rng(0), 1_700_000_000 + 60 * np.arange(points)
    values = 100 + 20 * np.sin(2 * np.pi * times / 86400) + random.normal(size=points)
    spikes = np.linspace(2000, points - 1, SPIKES).astype(int)
    values[spikes] = np.resize([170.0, 30.0], SPIKES)
    data, out = Path(folder, "long.parquet"), Path(folder, "report.html")
    pl.DataFrame({"time": times, "load": values}).write_parquet(data)
    command = [sys.executable, "-m", "henka_service.cli", "backtest", data, "--report", out]
    subprocess.run(command, check=True, capture_output=True)
    with browser.new_context() as context:
        drawn_times, *_, drawn_values = chart_data(visit(context.new_page(), out.as_uri()))
    drawn = dict(zip(drawn_times, drawn_values, strict=True))
    intact = sum(drawn.get(int(times[at])) == values[at] for at in spikes)
    print(f"\n| a report of {points:,} points | first, s | median, s | best, s |\n|---|---|---|---|")
    timed(browser, f"{out.stat().st_size / 1e6:.1f} MB, {intact} of {SPIKES} one-point spikes drawn", out.as_uri())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--streams", type=int, default=50_000)
    parser.add_argument("--points", type=int, default=1_000_000)
    parser.add_argument("--store", choices=("sqlite", "redis"), default="redis")
    parser.add_argument("--only", nargs="+", choices=("views", "report"), default=("views", "report"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        if "views" in options.only:
            views(browser, folder, options.streams, options.store)
        if "report" in options.only:
            report(browser, folder, options.points)


if __name__ == "__main__":
    main()
