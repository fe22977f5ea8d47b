"""Latency and memory over time, under steady remote write, scrapes and churn.

    python -m benchmarks.soak --streams 100000 --minutes 20

Every stream first gets enough history to be scored. From then on requests leave on a fixed schedule, and their latency
counts from when they were due, so a stall is charged for every request that it holds up. Streams that are replaced end
with a stale marker, and make way for new ones once the store reaches its cap.
"""

import argparse
import http.client
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import redis
from prometheus_client.parser import text_string_to_metric_families

from henka.monitor.evidence import WARMUP
from henka_service.ingest.batch import STALE_BITS
from henka_service.prometheus.messages import HEADERS, SAMPLE_SIZE, encode_labels, encode_request, encode_samples
from henka_service.store.redis_commands import SHARDS
from tests.components import free_port, redis_server
from tests.servers import henka_server

CADENCE = 15
REQUEST = 500
METRICS = 100
LONGEST_RUN = 16
DURABLE = ("--appendonly", "yes", "--appendfsync", "always")


class Shard:
    """The streams of one request, which is due `offset` seconds into every round."""

    def __init__(self, first, size, offset, churn):
        self.first, self.offset, self.churn = first, offset, churn
        self.random = np.random.default_rng(first)
        self.levels = self.random.uniform(10, 1000, size)
        self.labels = [self.spell(at, 0) for at in range(size)]
        self.replaced = 0

    def spell(self, at, generation):
        host, metric = divmod(self.first + at, METRICS)
        labels = {"job": "node", "instance": f"10.0.{host // 250}.{host % 250}:9100", "zone": f"zone-{host % 3}"}
        return encode_labels(labels | {"__name__": f"node_metric_{metric}", "pod": f"app-{host}-{generation}"})

    def body(self, times, churning=False):
        values = self.levels[:, None] * self.random.normal(1, 0.05, (len(self.levels), len(times)))
        samples, size = encode_samples(np.tile(times, len(values)), values.ravel()), len(times) * SAMPLE_SIZE
        ended = []
        for _ in range(self.random.poisson(self.churn * len(values)) if churning else 0):
            generation, at = divmod(self.replaced, len(values))
            ended.append(self.labels[at] + encode_samples(times, np.array([STALE_BITS], np.uint64).view(float)))
            self.labels[at], self.replaced = self.spell(at, generation + 1), self.replaced + 1
        return encode_request(
            ended + [own + samples[at * size : (at + 1) * size] for at, own in enumerate(self.labels)]
        )


class Client(threading.local):
    """A connection for each thread."""

    def __init__(self, port):
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=300)

    def write(self, body, due):
        self.connection.request("POST", "/api/v1/write", body, HEADERS)
        with self.connection.getresponse() as response:
            response.read()
            return time.time() - due, response.status

    def scrape(self):
        started, size = time.time(), 0
        self.connection.request("GET", "/metrics")
        with self.connection.getresponse() as response:
            while chunk := response.read(2**20):
                size += len(chunk)
        return time.time() - started, size


def warm(shards, client, pool):
    """Send history as fast as it is taken, until it reaches the present. Return when the next round is due."""
    due = time.time() - WARMUP * CADENCE
    while (behind := min(int((time.time() - due) / CADENCE) + 1, LONGEST_RUN)) > 0 and due < time.time():
        rounds = due + CADENCE * np.arange(behind)

        def send(shard, rounds=rounds):
            return client.write(shard.body(((rounds + shard.offset) * 1000).astype(np.int64)), 0)[1]

        assert set(pool.map(send, shards)) == {204}
        due += behind * CADENCE
    return due


def usage(server, store):
    """Stored streams, Redis's bytes, and the server's resident bytes and seconds of CPU."""
    stored = sum(store.zcard(shard + "streams") for shard in SHARDS)
    status = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (
        stored,
        store.info("memory")["used_memory"],
        int(status[21]) * 4096,
        (int(status[11]) + int(status[12])) / 100,
    )


def milliseconds(answers):
    return [f"{1000 * each:,.0f}" for each in np.quantile([latency for latency, _ in answers], (0.5, 0.99, 1))]


def soak(server, store, options):
    firsts, churn = range(0, options.streams, REQUEST), options.churn / 100 * CADENCE / 60
    shards = [Shard(at, min(REQUEST, options.streams - at), CADENCE * at / options.streams, churn) for at in firsts]
    client, started = Client(server.client.base_url.port), time.time()
    with ThreadPoolExecutor(4) as pool:
        start = warm(shards, client, pool)
    print(f"{options.streams:,} streams were created and warmed in {time.time() - started:.0f} s.\n")
    print("| minute | p50 ms | p99 ms | max ms | scrape s | CPU | stored | Redis MB | KB each | server MB | KB each |")
    print("|---" * 11 + "|", flush=True)
    rounds, writes, scrapes, reported = (
        round(options.minutes * 60 / CADENCE),
        [],
        [],
        (0, start, usage(server, store)[3]),
    )

    def report(writes, scrape, minute):
        nonlocal reported
        answers, (stored, in_redis, resident, cpu) = (
            [each.result() for each in writes[reported[0] :]],
            usage(server, store),
        )
        load, reported = (cpu - reported[2]) / (time.time() - reported[1]), (len(writes), time.time(), cpu)
        memory = in_redis / 1e6, in_redis / stored / 1e3, resident / 1e6, resident / options.streams / 1e3
        cells = f"{minute:g}", *milliseconds(answers), f"{scrape.result()[0]:.1f}", f"{load:.0%}", f"{stored:,}"
        print("|", " | ".join([*cells, *(f"{each:,.1f}" for each in memory)]), "|", flush=True)

    with ThreadPoolExecutor(50) as pool, ThreadPoolExecutor(1) as scraper, ThreadPoolExecutor(1) as reporter:
        reports = []
        for turn in range(rounds):
            for shard in shards:
                due = start + turn * CADENCE + shard.offset
                body = shard.body(np.array([int(due * 1000)]), churning=True)
                time.sleep(max(due - time.time(), 0))
                writes.append(pool.submit(client.write, body, due))
                if shard is shards[0]:
                    scrapes.append(scraper.submit(client.scrape))
            if (turn + 1) % max(rounds // 10, 1) == 0:
                reports.append(reporter.submit(report, writes.copy(), scrapes[-1], (turn + 1) * CADENCE / 60))
        for each in reports:
            each.result()
    summarise(server, [each.result() for each in writes], scrapes[-1].result()[1], shards)


def summarise(server, answers, scrape_size, shards):
    health = text_string_to_metric_families(server.client.get("/metrics", params={"collect[]": "health"}).text)
    totals = {family.name: sum(sample.value for sample in family.samples) for family in health}
    median, tail, longest = milliseconds(answers)
    print(
        f"\n{len(answers):,} requests of {REQUEST} samples: p50 {median} ms, **p99 {tail} ms**, longest {longest} ms."
    )
    print(f"Not answered 204: {sum(status != 204 for _, status in answers):,}.", end=" ")
    print(f"Points rejected: {totals['henka_points_rejected']:,.0f}. A scrape: {scrape_size / 1e6:,.0f} MB.")
    print(f"Streams replaced: {sum(shard.replaced for shard in shards):,};", end=" ")
    print(f"deleted at the cap: {totals['henka_streams_expired']:,.0f}.")
    print("Redis's memory is for each stored stream, and the server's, all of it, for each live one.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--streams", type=int, default=20_000)
    parser.add_argument("--minutes", type=float, default=1)
    parser.add_argument("--churn", type=float, default=1, help="percent of the streams replaced each minute")
    parser.add_argument("--spare", type=float, default=5, help="percent by which the cap exceeds the live streams")
    parser.add_argument("--no-disk", action="store_true", help="run Redis without its append-only file")
    options = parser.parse_args()
    port, cap = free_port(), round(options.streams * (1 + options.spare / 100))
    with (
        tempfile.TemporaryDirectory() as folder,
        redis_server(port, folder, *(() if options.no_disk else DURABLE)),
        henka_server(folder, "--max-streams", cap, store=f"redis://127.0.0.1:{port}") as server,
        redis.Redis(port=port, host="127.0.0.1", socket_timeout=60) as store,
    ):
        soak(server, store, options)


if __name__ == "__main__":
    main()
