"""Every wire format through one real server on Redis, side by side: `python -m benchmarks.wire_formats`.

The formats take turns, request by request, so that a busy machine slows them alike. Each has its own warmed streams,
and its bodies are written beforehand, by the protobuf library where it is protobuf.
"""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from google.protobuf import json_format
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest

from henka_service.times import now
from tests import components
from tests.ingest import prompb
from tests.servers import henka_server
from tests.stack.programs import REMOTE_WRITE, snappy

STEP = 15_000
WARMING = 300
JSON = {"content-type": "application/json"}


def as_json(streams):
    entries = [
        {"name": name, "labels": labels}
        | ({"time": times[0], "value": values[0]} if len(times) == 1 else {"times": times, "values": values})
        for name, labels, times, values in streams
    ]
    return "/v1/points", JSON, json.dumps({"points": entries}, separators=(",", ":")).encode()


def _timeseries(streams):
    return [prompb.series(name, *zip(at, values, strict=True), **labels) for name, labels, at, values in streams]


def as_remote_write_1(streams):
    return "/api/v1/write", REMOTE_WRITE, snappy(prompb.v1(*_timeseries(streams)))


def as_remote_write_2(streams):
    headers = REMOTE_WRITE | {"content-type": "application/x-protobuf;proto=io.prometheus.write.v2.Request"}
    return "/api/v1/write", headers, snappy(prompb.v2(*_timeseries(streams)))


def _otlp(streams):
    def attributes(labels):
        return [{"key": key, "value": {"stringValue": value}} for key, value in labels.items()]

    resources = {}
    for name, labels, times, values in streams:
        own = attributes({key: value for key, value in labels.items() if key not in ("job", "instance")})
        points = resources.setdefault((labels["job"], labels["instance"]), {}).setdefault(name, [])
        for at, value in zip(times, values, strict=True):
            points.append({"attributes": own, "timeUnixNano": str(at * 10**6), "asDouble": value})
    return {
        "resourceMetrics": [
            {
                "resource": {"attributes": attributes({"service.name": job, "service.instance.id": instance})},
                "scopeMetrics": [{"metrics": [{"name": k, "gauge": {"dataPoints": v}} for k, v in metrics.items()]}],
            }
            for (job, instance), metrics in resources.items()
        ]
    }


def as_otlp(streams):
    body = json_format.ParseDict(_otlp(streams), ExportMetricsServiceRequest()).SerializeToString()
    return "/v1/metrics", {"content-type": "application/x-protobuf"}, body


def as_otlp_json(streams):
    return "/v1/metrics", JSON, json.dumps(_otlp(streams), separators=(",", ":")).encode()


def as_lines(streams):
    """One field a line, which is the format's worst case."""
    lines = []
    for name, labels, times, values in streams:
        measurement, _, field = name.rpartition("_")
        head = ",".join([measurement, *(f"{key}={value}" for key, value in labels.items())])
        lines += [f"{head} {field}={value} {at * 10**6}" for at, value in zip(times, values, strict=True)]
    return "/api/v2/write", {}, "\n".join(lines).encode()


FORMATS = {
    "JSON": as_json,
    "remote write 1.0": as_remote_write_1,
    "remote write 2.0": as_remote_write_2,
    "OTLP protobuf": as_otlp,
    "OTLP JSON": as_otlp_json,
    "line protocol": as_lines,
}


def fleet(job, width, first_time, length, random):
    """Hosts with 20 metrics of 5 devices each."""
    times = list(range(first_time, first_time + length * STEP, STEP))
    return [
        (
            f"node_disk_metric{i // 5 % 20}_bytes",
            {"device": f"nvme{i % 5}n1", "env": "prod", "instance": f"host-{i // 100}:9100", "job": job},
            times,
            random.normal(100, 1, length).round(4).tolist(),
        )
        for i in range(width)
    ]


def send(client, path, headers, body):
    started = time.perf_counter()
    client.post(path, content=body, headers=headers).raise_for_status()
    return time.perf_counter() - started


def accepted(client):
    lines = client.get("/metrics", params={"collect[]": "health"}).text.splitlines()
    return next(float(line.split()[1]) for line in lines if line.startswith('henka_points_total{outcome="accepted"}'))


def measure(client, width, length, rounds):
    """Each format's median points a second."""
    random, start = np.random.default_rng(0), now() - (WARMING + length * (rounds + 1)) * STEP
    jobs = {name: f"{width}x{length}-{place}" for place, name in enumerate(FORMATS)}
    for job in jobs.values():
        history = fleet(job, width, start, WARMING, random)
        for first in range(0, width, 500):
            send(client, *as_json(history[first : first + 500]))
    before, seconds = accepted(client), {name: [] for name in FORMATS}
    for turn in range(rounds + 1):
        first_time = start + (WARMING + turn * length) * STEP
        requests = [
            (name, write(fleet(jobs[name], width, first_time, length, random))) for name, write in FORMATS.items()
        ]
        for place in random.permutation(len(requests)):
            name, request = requests[place]
            seconds[name].append(send(client, *request))
    assert accepted(client) - before == len(FORMATS) * (rounds + 1) * width * length, "some points were not accepted"
    return {name: width * length / statistics.median(taken[1:]) for name, taken in seconds.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=2000, help="points in a request")
    parser.add_argument("--rounds", type=int, default=64, help="requests in each format and shape")
    options = parser.parse_args()
    port = components.free_port()
    with (
        tempfile.TemporaryDirectory() as folder,
        components.redis_server(port, folder, "--appendonly", "yes"),
        henka_server(Path(folder), store=f"redis://127.0.0.1:{port}") as server,
    ):
        wide = measure(server.client, options.size, 1, options.rounds)
        long = measure(server.client, 1, options.size, options.rounds)
    size = f"{options.size:,}"
    print(f"| points a second | {size} streams x 1 point | of JSON | 1 stream x {size} points | of JSON |")
    print("|---|---|---|---|---|")
    for name in FORMATS:
        cells = (f"{speeds[name]:,.0f} | {speeds[name] / speeds['JSON']:.0%}" for speeds in (wide, long))
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
