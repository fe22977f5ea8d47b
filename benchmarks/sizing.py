"""What a stream and a point cost, and what that comes to for fleets of up to ten million streams.

    python -m benchmarks.sizing [--streams 10000]

One server takes remote write from warmed streams, 2,000 samples a request, into a cluster of three Redis nodes with
append-only files. Costs are CPU time, over 64 points a stream so that they include every stream's snapshot.
"""

import argparse
import math
import os
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.markdown import print_table
from henka_service.engine.records import SNAPSHOT_EVERY
from tests.ingest import prompb
from tests.redises import Cluster
from tests.servers import henka_server
from tests.stack.programs import REMOTE_WRITE, snappy

REQUEST = 2000
WARMING = 256
STEP = 15
FLEETS = (10_000, 100_000, 1_000_000, 10_000_000)
BUSY_SHARE = 0.5
"""Of a core. The rest is for catching up after an outage."""
STREAMS_A_SERVER = STREAMS_A_PRIMARY = 250_000
STREAMS_A_STORE = 1_000_000


def bodies(streams, first, steps, size):
    random, start = np.random.default_rng(first), int(time.time()) // 86400 * 86400 - 86400
    times = (1000 * (start + STEP * np.arange(first, first + steps))).tolist()
    for low in range(0, streams, size):
        rows = enumerate(random.normal(100, 5, (min(size, streams - low), steps)).round(3).tolist(), low)
        series = [
            prompb.series(f"node_metric_{number % 100}", *zip(times, row, strict=True), **labels(number))
            for number, row in rows
        ]
        yield snappy(prompb.v1(*series))


def labels(number):
    return {"job": "node", "instance": f"host-{number // 100}.example.org:9100", "region": "eu-central-1"}


def send(server, requests):
    for body in requests:
        server.client.post("/api/v1/write", content=body, headers=REMOTE_WRITE).raise_for_status()


def usage(process):
    """CPU seconds and resident bytes."""
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    seconds = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return np.array([seconds, int(fields[21]) * os.sysconf("SC_PAGE_SIZE")])


def redis_usage(cluster):
    names = ("used_cpu_user", "used_cpu_sys", "used_memory", "aof_current_size")
    user, system, memory, written = np.sum([[float(node.info()[name]) for name in names] for node in cluster.nodes], 0)
    return np.array([user + system, memory, written])


def measure(folder, streams):
    points = streams * SNAPSHOT_EVERY
    with Cluster(folder, "--appendonly", "yes", "--auto-aof-rewrite-percentage", 0) as cluster:
        empty = redis_usage(cluster)
        with henka_server(folder, store=cluster.url) as server:
            send(server, bodies(streams, 0, WARMING, 100))
        with henka_server(folder, store=cluster.url) as server:
            fresh = usage(server.process)
            send(server, bodies(streams, WARMING, 1, REQUEST))
            loaded, stored = usage(server.process), redis_usage(cluster)
            for step in range(1, 1 + SNAPSHOT_EVERY):
                send(server, bodies(streams, WARMING + step, 1, REQUEST))
            fed, written = usage(server.process), redis_usage(cluster)
            server.client.get("/metrics").raise_for_status()
            before = usage(server.process)
            scrapes = [len(server.client.get("/metrics").content) for _ in range(5)]
            scraped = usage(server.process)
    return {
        "server CPU, µs a point": (fed - loaded)[0] / points * 1e6,
        "Redis CPU, µs a point": (written - stored)[0] / points * 1e6,
        "append-only file, bytes a point": (written - stored)[2] / points,
        "server memory, MB at start": fresh[1] / 1e6,
        "server memory, KB a stream": (fed - fresh)[1] / streams / 1000,
        "Redis memory, KB a stream": (written - empty)[1] / streams / 1000,
        "loading after a restart, µs a stream": (loaded - fresh)[0] / streams * 1e6,
        "a full scrape, µs a stream": (scraped - before)[0] / len(scrapes) / streams * 1e6,
        "a full scrape, bytes a stream": scrapes[0] / streams,
    }


def sized(costs, streams):
    rate = streams / STEP
    server_cores, redis_cores = (rate * costs[f"{part} CPU, µs a point"] / 1e6 for part in ("server", "Redis"))
    servers = math.ceil(max(server_cores / BUSY_SHARE, streams / STREAMS_A_SERVER))
    memory = servers * costs["server memory, MB at start"] / 1e3 + streams * costs["server memory, KB a stream"] / 1e6
    return {
        "streams": f"{streams:,}",
        "points a second": f"{rate:,.0f}",
        "stores": math.ceil(streams / STREAMS_A_STORE),
        "servers": servers,
        "server cores in use": _figure(server_cores),
        "server GB": _figure(memory),
        "Redis primaries": math.ceil(max(redis_cores / BUSY_SHARE, streams / STREAMS_A_PRIMARY)),
        "Redis cores in use": _figure(redis_cores),
        "Redis GB": _figure(streams * costs["Redis memory, KB a stream"] / 1e6),
        "MB/s to disk": _figure(rate * costs["append-only file, bytes a point"] / 1e6),
    }


def _figure(number):
    return f"{float(f'{number:.2g}'):,g}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--streams", type=int, default=10_000, help="to measure on")
    with tempfile.TemporaryDirectory() as folder:
        costs = measure(folder, parser.parse_args().streams)
    print_table([{"cost": name, "measured": _figure(cost)} for name, cost in costs.items()])
    print_table([sized(costs, streams) for streams in FLEETS])


if __name__ == "__main__":
    main()
