"""The online detectors beside their fastest peers, and the fast SST beside an exact SVD.

    pip install changefinder changepoynt changepoint-doctor densratio river stumpy
    pip install --no-deps fastsst
    python -m benchmarks.detectors [--points 2000] [--streams 20000] [--repeats 15] [--nab FOLDER]

FOLDER holds series of the Numenta Anomaly Benchmark: CSV files, gzipped or not, with a `value` column.
Times are the least CPU time of several runs, on one thread. Exits 1 if a target is missed.
"""

import argparse
import sys
import time
import warnings
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl
from numba import NumbaPerformanceWarning
from numpy.lib.stride_tricks import sliding_window_view as lagged
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from benchmarks.detector_peers import Job, one_by_one, races, row_races, series_races
from henka.kernel import Floats
from henka.online import DETECTORS, Sst
from henka.online.bisection import FAINTEST
from henka.online.standardise import SCALE, standardise
from henka.state import Runs, State


def least_microseconds(jobs: list[Job], repeats: int) -> list[float]:
    """The jobs take turns, so that a busy spell slows them alike."""
    times = np.empty((repeats, len(jobs)))
    for repeat, index in np.ndindex(times.shape):
        start = time.process_time()
        jobs[index]()
        times[repeat, index] = time.process_time() - start
    return (times.min(axis=0) * 1e6).tolist()


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def print_heading(title: str, *columns: str) -> None:
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")


def print_row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:,.3f}" if isinstance(cell, float) else str(cell) for cell in cells), "|")


def related_rows(points: int, variables: int) -> Floats:
    rng = np.random.default_rng(0)
    return rng.normal(size=(points, variables)) @ (np.eye(variables) + 0.3 * rng.normal(size=(variables, variables)))


def against_peers(x: Floats, repeats: int) -> bool:
    print_heading("µs a point, beside peers", "detector", "call", "henka", "peer", "ratio", "target", "which peer")
    all_met = True
    for race in chain(races(x), series_races(x), row_races(related_rows(len(x), 20))):
        detector, values = race.detector, x if race.values is None else race.values
        own = partial(detector.update, values) if race.shape == "bulk" else one_by_one(detector.update_one, values)
        ours, theirs = least_microseconds([own, race.job], repeats)
        ours, theirs = ours / len(x), theirs / len(x) / race.share
        met = race.target is None or theirs / ours >= race.target
        all_met &= met
        name = f"{detector.name} {detector.parameters.get('part', '')}".strip()
        name += f", {detector.variables} variables" * (detector.variables > 1)
        goal = f"{race.target}x {verdict(met)}" if race.target else ""
        print_row(name, race.shape, ours, theirs, f"{theirs / ours:,.1f}x", goal, race.peer)
    return all_met


def by_shape(x: Floats, streams: int, repeats: int) -> None:
    """One long stream, then a point for each of many warmed streams whose state is in no cache."""
    print_heading("µs a point of one series", "detector", "long", "wide", "shuffled", "bytes")
    rows, values, ballast = np.arange(streams), np.resize(x, streams), np.zeros(2**24)
    totals = np.zeros(4)
    for kind in DETECTORS.values():
        detector = kind()
        state = State(detector.layout, streams)
        long = partial(detector.scan, state, Runs(rows[:1], np.array([0, len(x)])), x)
        figures = [least_microseconds([long], repeats)[0] / len(x)]
        state.load(rows, state.dump(rows[:1]).repeat(streams, axis=0))
        for order in (rows, np.random.default_rng(0).permutation(rows)):
            wide = partial(detector.scan, state, Runs(order, np.arange(streams + 1)), values)
            figures.append(least_microseconds([partial(np.add, ballast, 1, ballast), wide], repeats)[1] / streams)
        totals += np.array([*figures, state.row_size]) * kind.by_default
        print_row(kind.name, *figures, f"{state.row_size:,}")
    print_row("the usual four", *totals[:3], f"{totals[3]:,.0f}")


def by_variables(points: int, repeats: int) -> None:
    sizes = (2, 5, 20, 64)
    print_heading("µs a row of one long stream", "detector", *(f"{size} variables" for size in sizes), "bytes at 64")
    tables, totals = [related_rows(points, size) for size in sizes], np.zeros(len(sizes) + 1)
    for kind in DETECTORS.values():
        detectors = [kind(variables=size) for size in sizes]
        jobs = [partial(detector.update, table) for detector, table in zip(detectors, tables, strict=True)]
        figures, state = np.array(least_microseconds(jobs, repeats)) / points, State(detectors[-1].layout).row_size
        totals += np.array([*figures, state]) * kind.by_default
        print_row(kind.name, *figures, f"{state:,}")
    print_row("the usual four", *totals[:-1], f"{totals[-1]:,.0f}")


def exact_sst(x: Floats, window: int, rank: int, memory: int) -> Floats:
    """The score by LAPACK's SVD in float64. Directions with a singular value near 0 are arbitrary, so left out."""
    z = np.empty(len(x))
    standardise(np.zeros(1, SCALE), np.array([0]), np.array([0, len(x)]), x, memory, z)
    bases = []
    for hankel in lagged(lagged(z, 2 * window - 1), window, axis=1):
        vectors, values, _ = np.linalg.svd(hankel)
        bases.append(vectors[:, :rank] * (values[:rank] > FAINTEST * np.linalg.norm(values)))
    before, main = np.array(bases[: -(window // 2)]), np.array(bases[window // 2 :])[:, :, 0]
    return np.sum(main**2, axis=1) - np.sum(np.einsum("tjr,tj->tr", before, main) ** 2, axis=1)


def against_svd(folder: Path) -> bool:
    correlations = {}
    for path in sorted(folder.rglob("*.csv*")):
        x, sst = np.array(pl.read_csv(path, schema_overrides={"value": pl.Float64})["value"]), Sst()
        fast = sst.update(x)[sst.warmup :]
        correlations[path.name] = np.corrcoef(fast, exact_sst(x, **sst.parameters)[-len(fast) :])[0, 1]
    if not correlations:
        sys.exit(f"no CSV files in {folder}")
    median, worst = np.median(list(correlations.values())), min(correlations, key=correlations.__getitem__)
    met = median >= 0.999 and correlations[worst] >= 0.99
    print(f"\nSST's correlation with exact SVD on {len(correlations)} series (targets 0.999, 0.99: {verdict(met)})")
    print(f"median {median:.6f}, worst {correlations[worst]:.6f} on {worst}")
    return bool(met)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--points", type=int, default=2000)
    parser.add_argument("--streams", type=int, default=20_000)
    parser.add_argument("--repeats", type=int, default=15)
    parser.add_argument("--nab", type=Path, metavar="FOLDER")
    options = parser.parse_args()
    warnings.simplefilter("ignore", NumbaPerformanceWarning)  # About fastsst's code.
    warnings.simplefilter("ignore", ConvergenceWarning)  # Peers get as few steps as henka takes.
    x = np.random.default_rng(0).normal(size=options.points) + np.sin(np.arange(options.points) / 5)
    with threadpool_limits(1):
        met = against_peers(x, options.repeats)
        by_shape(x, options.streams, options.repeats)
        by_variables(options.points, options.repeats)
        met &= options.nab is None or against_svd(options.nab)
    sys.exit(not met)


if __name__ == "__main__":
    main()
