"""`henka.compare` on simulated tables: its level when nothing changed, its power when something did, and its time.

python -m benchmarks.compare [--runs 400] [--part level|power|time]
"""

import argparse
import time

import numpy as np
from scipy.signal import lfilter

from henka.comparison import compare

DAY = 288
"""Rows, at one every five minutes."""


def network(rng, width):
    """A sparse precision matrix: a chain, and a few links across it."""
    links = np.diag(rng.choice([-0.3, 0.3], width - 1), 1)
    links += np.triu(rng.random((width, width)) < 1 / width, 2) * 0.15
    return np.eye(width) + links + links.T


def simulate(rng, rows, precision, memory):
    """Stationary AR(1) rows with this precision matrix."""
    noise = rng.standard_normal((rows, len(precision)))
    noise[1:] *= np.sqrt(1 - memory**2)
    return lfilter([1], [1, -memory], noise, axis=0) @ np.linalg.cholesky(np.linalg.inv(precision)).T


def season(rows, width, start=0):
    hours = 2 * np.pi * (start + np.arange(rows)[:, None]) / DAY
    return 3 * np.sin(hours + np.arange(width) / 3)


def unchanged(rng, kind, memory, rows, width):
    """The arguments of `compare`."""
    precision = network(rng, width)
    before, after = simulate(rng, 2 * rows, precision, memory).reshape(2, rows, width)
    if kind == "season, one after the other":
        start = rng.integers(DAY)
        before, after = before + season(rows, width, start), after + season(rows, width, start + rows)
    elif kind == "season, same times":
        return {"before": before + season(rows, width), "after": after + season(rows, width), "paired": True}
    elif kind == "white noise on top":
        before, after = (it + 2 * rng.standard_normal(it.shape) for it in (before, after))
    elif kind == "skewed, a tenth empty after":
        before, after = np.exp(before), np.where(rng.random(after.shape) < 0.1, np.nan, np.exp(after))
    elif kind == "after is a tenth as long":
        after = after[: rows // 10]
    elif kind == "five hosts take turns":
        hosts = np.stack([simulate(rng, 2 * rows // 5, precision, memory) for _ in range(5)], axis=1)
        before, after = hosts.reshape(2, rows, width)
    elif kind == "random walk":
        before, after = np.split(np.cumsum(np.concatenate([before, after]), axis=0), 2)
    return {"before": before, "after": after}


def level_table(runs):
    lengths = 100, 500, 2000, 10_000
    kinds = [("AR(1)", memory) for memory in (0, 0.5, 0.8, 0.95)]
    kinds += [("season, one after the other", 0.5), ("season, same times", 0.8), ("white noise on top", 0.95)]
    kinds += [("skewed, a tenth empty after", 0.8), ("after is a tenth as long", 0.8), ("random walk", 0)]
    kinds += [("five hosts take turns", 0.8)]
    print("Unchanged tables called changed at the 5% level, and in brackets those with too few rows to tell.\n")
    print(f"| data | AR | columns | {' | '.join(f'{rows:,} rows' for rows in lengths)} |\n|{'---|' * 7}")
    everything = []
    for kind, memory in kinds:
        for width in 2, 20:
            cells = []
            for rows in lengths:
                rngs = (np.random.default_rng([run, len(everything)]) for run in range(runs))
                found = [compare(**unchanged(rng, kind, memory, rows, width)) for rng in rngs]
                everything += found
                untold = np.mean([it.p_value is None for it in found])
                cells.append(f"{np.mean([it.changed for it in found]):.1%}" + f" ({untold:.0%})" * bool(untold))
            print(f"| {kind} | {memory} | {width} | {' | '.join(cells)} |", flush=True)
    told = [it for it in everything if it.p_value is not None]
    changed, linked = np.mean([it.changed for it in told]), np.mean([bool(it.links) for it in told])
    print(f"\nOf all {len(told):,} verdicts, {changed:.1%} were 'changed', and {linked:.1%} named a link.\n")


def power_table(runs):
    print("One change among 20 variables.\n")
    print(f"| change | AR | rows | noticed | named, and nothing else | ranked first | a false link |\n|{'---|' * 7}")
    for change in "link of 0.3 reversed", "link of 0.3 cut", "level up by half a deviation", "deviation up by half":
        for memory, rows in (0, 500), (0, 2000), (0.8, 2000), (0.95, 10_000):
            outcomes = [_one_change(np.random.default_rng(run), change, memory, rows) for run in range(runs)]
            shares = " | ".join(f"{it:.0%}" for it in np.mean(outcomes, axis=0))
            print(f"| {change} | {memory} | {rows:,} | {shares} |", flush=True)
    print()


def _one_change(rng, change, memory, rows):
    precision, j = network(rng, 20), rng.integers(19)
    changed, is_link = precision.copy(), change.startswith("link")
    if is_link:
        changed[[j, j + 1], [j + 1, j]] *= -1 if "reversed" in change else 0
    before, after = simulate(rng, rows, precision, memory), simulate(rng, rows, changed, memory)
    after[:, j] += before[:, j].std() / 2 * change.startswith("level")
    after[:, j] *= 1.5 if change.startswith("deviation") else 1
    found, truth = compare(before, after), (f"x{j}", f"x{j + 1}")[: 1 + is_link]
    links = [link.variables for link in found.links]
    named = links == [truth] if is_link else [it.name for it in found.variables if it.changed] == [*truth]
    return found.changed, named, found.variables[0].name in truth, any(link != truth for link in links)


def time_table(_):
    print("| rows | columns | seconds |\n|---|---|---|")
    rng = np.random.default_rng(0)
    for rows, width in (1000, 5), (1000, 20), (100_000, 20), (1_000_000, 20), (10_000, 128), (10_000, 2000):
        before, after = rng.standard_normal((2, rows, width))
        compare(before[:100, :3], after[:100, :3])
        start = time.process_time()
        compare(before, after)
        print(f"| {rows:,} | {width:,} | {time.process_time() - start:.2f} |", flush=True)


if __name__ == "__main__":
    parts = {"level": level_table, "power": power_table, "time": time_table}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=6, help="of each case; 400 gives each share to about 1%%")
    parser.add_argument("--part", choices=parts, action="append")
    arguments = parser.parse_args()
    for part in arguments.part or parts:
        parts[part](arguments.runs)
