"""Time `henka backtest` end to end, and its reading alone, for each format and shape of file.

python benchmarks/backtest.py [--points 2000000] [CASE...]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
import xlsxwriter

from henka_service.files.streams import read_streams
from henka_service.files.table import Spelling

HENKA = str(Path(sys.executable).with_name("henka"))


def frame(points, columns):
    rows = points // columns
    minutes = np.arange(rows)
    values = np.random.default_rng(0).normal(100 + 30 * np.sin(2 * np.pi * minutes / 1440), 2, (columns, rows))
    times = pl.Series(1_600_000_000_000 + 60_000 * minutes).cast(pl.Datetime("ms"))
    return pl.DataFrame({"time": times} | {f"s{i}": column for i, column in enumerate(values)})


def unix(table):
    return table.with_columns(pl.col("time").dt.epoch("s"))


def long(table):
    return unix(table).unpivot(index="time", variable_name="name").sort("time")


def workbook(table, path):
    with xlsxwriter.Workbook(path, {"constant_memory": True, "default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([table.columns, *table.iter_rows()]):
            sheet.write_row(number, 0, row)


def csv(table, path):
    table.write_csv(path, datetime_format="%Y-%m-%dT%H:%M:%SZ")


def german(table, path):
    table.write_csv(path, separator=";", decimal_comma=True, datetime_format="%d.%m.%Y %H:%M:%S")


# name: suffix, number columns, writer, further options
CASES = {
    "csv": ("csv", 20, csv, []),
    "csv-one-column": ("csv", 1, csv, []),
    "csv-unix-times": ("csv", 1, lambda table, path: csv(unix(table), path), []),
    "csv-wide": ("csv", 2000, csv, []),
    "csv-long": ("csv", 200, lambda table, path: csv(long(table), path), []),
    "csv-decimal-commas": ("csv", 20, german, []),
    "csv-joint": ("csv", 20, csv, ["--joint"]),
    "csv-with-scores": ("csv", 20, csv, ["--scores", os.devnull]),
    "parquet": ("parquet", 20, pl.DataFrame.write_parquet, []),
    "jsonl": ("jsonl", 20, pl.DataFrame.write_ndjson, []),
    "xlsx": ("xlsx", 20, workbook, []),
}


def command(path, options):
    """Seconds, and the most memory in MB."""
    started = time.perf_counter()
    arguments = [HENKA, "backtest", path, "--format", "jsonl", *options]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        said, peak = process.stderr, 0
        while process.poll() is None:
            peak = max(peak, peak_memory(process.pid))
            time.sleep(0.02)
        if process.returncode:
            raise SystemExit(said.read())
    return time.perf_counter() - started, peak


def peak_memory(pid):
    """Linux only. `getrusage` would count this script's memory in its child's."""
    status = Path(f"/proc/{pid}/status")
    lines = status.read_text().splitlines() if status.exists() else []
    return sum(int(line.split()[1]) / 1024 for line in lines if line.startswith("VmHWM"))


def reading(path, options):
    started = time.process_time()
    read_streams([path], Spelling(), lambda _: None, joint="--joint" in options)
    return time.process_time() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--points", type=int, default=2_000_000)
    parser.add_argument("--repeat", type=int, default=2, help="the best run counts, so compiling does not")
    arguments = parser.parse_args()
    print("| backtest | reading, CPU µs a point | whole command, s | points a second | peak MB |\n" + "|---" * 5 + "|")
    for name in arguments.cases or CASES:
        suffix, columns, write, options = CASES[name]
        with tempfile.TemporaryDirectory() as folder:
            path, points = Path(folder, f"data.{suffix}"), arguments.points // columns * columns
            write(frame(points, columns), path)
            read = min(reading(path, options) for _ in range(arguments.repeat))
            seconds, memory = min(command(path, options) for _ in range(arguments.repeat))
        print(f"| {name} | {1e6 * read / points:.3f} | {seconds:.2f} | {points / seconds:,.0f} | {memory:.0f} |")


if __name__ == "__main__":
    main()
