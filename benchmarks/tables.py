"""The time that `fit`, `score`, `evaluate` and `compare` take as commands and as routes, on small and large tables.

python -m benchmarks.tables [--rows 100000]
"""

import argparse
import http.client
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from tests.servers import henka_server

COLUMNS = 20
COMMANDS = (
    "fit a.csv --method hotelling --out hotelling --label fault",
    "fit a.csv --method knn --out knn --label fault",
    "score hotelling b.csv --format csv",
    "score hotelling b.csv",
    "score knn b.csv --format csv --explain",
    "compare a.csv b.csv",
    "evaluate a.csv --label fault",
)


def table(rows, seed):
    mixing, rng = np.random.default_rng(0).normal(size=(COLUMNS, COLUMNS)), np.random.default_rng(seed)
    fault = rng.random(rows) < 0.02
    values = rng.normal(size=(rows, COLUMNS)) @ mixing + fault[:, None] * rng.normal(size=(rows, COLUMNS))
    return pl.DataFrame(values.round(4)).with_columns(fault=fault.astype(int))


def command_seconds(folder, command):
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "henka_service.cli", *command.split()], cwd=folder, check=True, capture_output=True
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - start, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def request_milliseconds(connection, method, path, body, repeats):
    """The quickest of several."""
    content, times = body if isinstance(body, bytes) else json.dumps(body).encode(), []
    for _ in range(repeats):
        start = time.perf_counter()
        connection.request(method, path, content)
        answer = connection.getresponse()
        text = answer.read()
        times.append(1000 * (time.perf_counter() - start))
        assert answer.status < 300, text
    return min(times)


def main(folder, large):
    print(f"| command, on {COLUMNS} columns | rows | seconds | of CPU |\n|---|---|---|---|")
    for rows in 1000, large:
        table(rows, 1).write_csv(folder / "a.csv")
        table(rows, 2).write_csv(folder / "b.csv")
        for command in COMMANDS:
            seconds, cpu = command_seconds(folder, command)
            print(f"| `{command}` | {rows:,} | {seconds:.1f} | {cpu:.1f} |", flush=True)

    first, second = (table(20_000, seed).drop("fault") for seed in (1, 2))
    requests = [("GET", "/healthz", "the floor", b"", 300)]
    for name in "hotelling", "knn":
        requests.append(("PUT", f"/v1/models/{name}", "", (folder / name).read_bytes(), 3))
        for rows, repeats in (1, 300), (10_000, 3):
            requests.append(("POST", f"/v1/models/{name}/score", f"{rows:,} rows", first[:rows].to_dicts(), repeats))
    for rows in 1000, 20_000:
        body = {"before": first[:rows].to_dict(as_series=False), "after": second[:rows].to_dict(as_series=False)}
        requests.append(("POST", "/v1/compare", f"{rows:,} rows each", body, 2))
    print("\n| route | body | milliseconds |\n|---|---|---|")
    with henka_server(folder) as server:
        connection = http.client.HTTPConnection(server.url.removeprefix("http://"))
        for method, path, what, body, repeats in requests:
            print(
                f"| `{method} {path}` | {what} | {request_milliseconds(connection, method, path, body, repeats):.2f} |"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000, help="of the large tables")
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), parser.parse_args().rows)
