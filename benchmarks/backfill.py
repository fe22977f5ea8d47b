"""Time `henka backfill` end to end, from a file and from a real Prometheus, into a real server on each store.

python -m benchmarks.backfill [--points 2000000] [--streams 100] [CASE...]
"""

import argparse
import contextlib
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import polars as pl

from benchmarks.backtest import HENKA, csv, frame
from henka.units import MINUTE
from henka_service.prometheus.messages import HEADERS, encode_labels, encode_request, encode_samples
from henka_service.times import now
from tests import components
from tests.servers import clean_environment, henka_server
from tests.stack import programs

CASES = "file-sqlite", "file-redis", "joint-sqlite", "prometheus-sqlite", "prometheus-redis"
_JOINT_COLUMNS = 20


def until_now(points, streams):
    table = frame(points, streams)
    return table.with_columns(time=(now() - MINUTE * pl.int_range(len(table), 0, -1)).cast(pl.Datetime("ms")))


def history(source, folder, points, streams, stack):
    """The arguments that name it."""
    table = until_now(points, _JOINT_COLUMNS if source == "joint" else streams)
    if source != "prometheus":
        csv(table, folder / "data.csv")
        return [folder / "data.csv", *["--joint"] * (source == "joint")]
    prometheus = stack.enter_context(programs.prometheus(folder, {}))
    for part in table.iter_slices(50):  # In time order, so that Prometheus files them as it does scraped samples.
        times = part["time"].dt.epoch("ms").to_numpy()
        series = (
            encode_labels({"__name__": "load", "host": column.name}) + encode_samples(times, column.to_numpy())
            for column in part.drop("time")
        )
        prometheus.post("/api/v1/write", content=encode_request(series), headers=HEADERS).raise_for_status()
    return ["--prometheus", prometheus.url, "--query", "load", "--since", f"{len(table) + 60}m"]


def server_seconds(server):
    """Of CPU so far. Linux only."""
    return sum(map(int, Path(f"/proc/{server.process.pid}/stat").read_text().split()[13:15])) / 100


def command_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure(case, folder, points, streams):
    """The points accepted, the seconds that passed, and those of CPU in the command and in the server."""
    source, store = case.split("-")
    with contextlib.ExitStack() as stack:
        arguments, url = history(source, folder, points, streams, stack), None
        if store == "redis":
            stack.enter_context(components.redis_server(port := components.free_port(), folder))
            url = f"redis://127.0.0.1:{port}"
        server = stack.enter_context(henka_server(folder, store=url))
        clocks = time.perf_counter, command_seconds, lambda: server_seconds(server)
        starts = [clock() for clock in clocks]
        said = subprocess.check_output(
            [HENKA, "backfill", "--server", server.url, *arguments],
            env=clean_environment({"XDG_STATE_HOME": str(folder)}),
            text=True,
        )
        spent = [clock() - start for clock, start in zip(clocks, starts, strict=True)]
    accepted = int(said.partition("points: ")[2].split()[0].replace(",", ""))
    return accepted * (_JOINT_COLUMNS if source == "joint" else 1), *spent


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--points", type=int, default=2_000_000, help="a vector's variables count as one each")
    parser.add_argument("--streams", type=int, default=100)
    arguments = parser.parse_args()
    print("| backfill | points | seconds | points a second | command's CPU, s | server's CPU, s |\n" + "|---" * 6 + "|")
    for case in arguments.cases or CASES:
        with tempfile.TemporaryDirectory() as folder:
            points, seconds, own, served = measure(case, Path(folder), arguments.points, arguments.streams)
        print(
            f"| {case} | {points:,} | {seconds:.1f} | {points / seconds:,.0f} | {own:.1f} | {served:.1f} |", flush=True
        )


if __name__ == "__main__":
    main()
