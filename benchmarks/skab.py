"""Fitted models on the Skoltech Anomaly Benchmark (Katser and Kozitsin, 2020), by its own protocol.

    python benchmarks/skab.py FOLDER

FOLDER holds `labels.json`, which gives each run's `train` length and anomalous `windows`, and each run as
`<name>.csv.gz`. A model is fitted on a run's first 400 rows, with no labels, and its default threshold flags the rest.
A row's flag depends on no later row. Rows are counted over all runs together. Exits 1 if the target is missed.

The configuration was chosen with these labels in view, so the script also chooses one for each run from the other
runs alone. That figure is the one to expect on new runs from this rig.
"""

import argparse
import json
import sys
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from henka.fitted import Model
from henka.kernel import Flags, Ints

LEAST_F1, MOST_FALSE_ALARMS = 0.80, 0.13
DRIFTING = ("Temperature", "Thermocouple")  # They climb as the rig warms up, and soon leave any training range.


class Run(NamedTuple):
    name: str
    table: pl.DataFrame
    train: int
    anomalous: Flags


class Configuration(NamedTuple):
    method: str
    window: int
    temperatures: bool
    false_alarms: float

    def __str__(self) -> str:
        columns = "all columns" if self.temperatures else "no temperatures"
        return f"{self.method}, window={self.window}, false_alarms={self.false_alarms:g}, {columns}"


CHOSEN = Configuration("knn", 10, False, 1e-3)
GRID = [
    Configuration(*values)
    for values in product(("gaussian", "hotelling", "knn"), (1, 5, 10, 20), (True, False), (1e-2, 1e-3, 1e-4))
]


def read_runs(folder: Path) -> list[Run]:
    runs = []
    for name, labels in json.loads((folder / "labels.json").read_text()).items():
        if "train" in labels:
            table = pl.read_csv(folder / f"{name}.csv.gz", infer_schema_length=None).drop("timestamp")
            anomalous = np.zeros(len(table), np.bool_)
            for first, last in labels["windows"]:
                anomalous[first : last + 1] = True
            runs.append(Run(name, table, labels["train"], anomalous))
    return runs


def outcomes(run: Run, configuration: Configuration) -> Ints:
    """The numbers of true negatives, false alarms, misses and hits."""
    table = run.table if configuration.temperatures else run.table.drop(DRIFTING)
    model = Model(configuration.method, window=configuration.window, false_alarms=configuration.false_alarms)
    flags = model.fit(table[: run.train]).flag(table)
    return np.bincount((2 * run.anomalous + flags)[run.train :], minlength=4)


def measures(counts: Ints) -> tuple[float, float, float]:
    """F1, and the shares of false alarms and of misses."""
    quiet, false, missed, hit = counts.tolist()
    return 2 * hit / (2 * hit + false + missed), false / (false + quiet), missed / (missed + hit)


def held_out(counts: Ints, groups: list[str]) -> Ints:
    """Each group of runs under the configuration that does best on the others, within the limit on false alarms."""
    total = np.zeros(4, np.int64)
    for group in set(groups):
        held = np.array(groups) == group
        results = [measures(row) for row in counts[:, ~held].sum(axis=1)]
        best = np.argmax([f1 * (false <= MOST_FALSE_ALARMS) for f1, false, _ in results])
        total += counts[best, held].sum(axis=0)
    return total


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    runs = read_runs(parser.parse_args().folder)
    counts = np.array([[outcomes(run, configuration) for run in runs] for configuration in GRID])
    totals = dict(zip(GRID, counts.sum(axis=1), strict=True))
    quiet, false, missed, hit = totals[CHOSEN]
    variants = (
        CHOSEN._replace(temperatures=True),
        CHOSEN._replace(window=1),
        Configuration("hotelling", 5, False, 1e-2),
        Configuration("hotelling", 1, True, 1e-2),
    )
    rows = {
        f"**{CHOSEN}**": totals[CHOSEN],
        f"best of {len(GRID)} on the other runs, for each run": held_out(counts, [run.name for run in runs]),
        "best on the other kinds of fault, for each kind": held_out(counts, [run.name.split("/")[0] for run in runs]),
        **{str(variant): totals[variant] for variant in variants},
        "flagging every row": np.array([0, quiet + false, 0, missed + hit]),
    }
    print(f"SKAB, {len(runs)} runs\n\n| configuration | F1 | false alarms | misses |\n|---|---|---|---|")
    for name, row in rows.items():
        print("| {} | {:.3f} | {:.1%} | {:.1%} |".format(name, *measures(row)))
    print("| best published (a convolutional autoencoder) | 0.78 | 13.6% | |")
    f1, false_alarms, _ = measures(totals[CHOSEN])
    return int(f1 < LEAST_F1 or false_alarms > MOST_FALSE_ALARMS)


if __name__ == "__main__":
    sys.exit(main())
