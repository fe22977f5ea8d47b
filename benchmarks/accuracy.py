"""Score `henka backtest` on labelled public data, beside a two-line baseline.

    python -m benchmarks.accuracy DATA nab mscloud aiops_kpi asd

DATA holds a folder per set, laid out as docs/benchmarks.md says. An alert counts once, on the row where it fired.
Nothing is point-adjusted.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

Alert = dict[str, Any]
Rows = np.ndarray
SENSITIVITIES = (None, "1/7d", "1/2d", "2/1d")  # None is the shipped default.
JUMP_FACTORS = (5, 8, 12, 20)


class Series(NamedTuple):
    frame: pd.DataFrame  # `timestamp` in Unix seconds, then the values
    unscored: int  # leading rows that are only learned from
    windows: Sequence[Sequence[int]]  # first and last row of each labelled anomaly
    culprits: Sequence[dict[str, Any]] = ()


def load(folder: Path) -> dict[str, Series]:
    labels = json.loads((folder / "labels.json").read_text())
    return {
        name: Series(pd.read_csv(folder / f"{name}.csv.gz"), it["train"], it["windows"], it.get("culprits", ()))
        for name, it in labels.items()
    }


def seconds(stamp: str) -> float:
    return pd.Timestamp(stamp).timestamp()


def backtest(frames: Sequence[pd.DataFrame], config: Mapping[str, Any]) -> list[list[Alert]]:
    """Each frame's alerts. Streams get meaningless names, and frames of several columns run jointly."""
    joint = frames[0].shape[1] > 2
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, f"s{i}.csv") for i in range(len(frames))]
        for frame, path in zip(frames, paths, strict=True):
            frame.rename(columns={"value": path.stem}).to_csv(path, index=False)
        command = [sys.executable, "-m", "henka_service.cli", "backtest", *map(str, paths), "--format", "jsonl"]
        if config:
            Path(scratch, "henka.yaml").write_text(json.dumps(config))
            command += ["--config", str(Path(scratch, "henka.yaml"))]
        done = subprocess.run(command + ["--joint"] * joint, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"backtest exited {done.returncode}: {done.stderr.strip()[-300:]}")
    alerts = [json.loads(line) for line in done.stdout.splitlines()]
    return [[alert for alert in alerts if alert["name"] == path.stem] for path in paths]


def fired_rows(series: Series, alerts: Sequence[Alert]) -> Rows:
    times = np.maximum.accumulate(series.frame["timestamp"].to_numpy())
    return np.searchsorted(times, [seconds(alert["fired_at"]) for alert in alerts]).clip(0, len(times) - 1)


def jump_rows(series: Series, factor: float) -> Rows:
    """The baseline: some variable jumps by more than `factor` times its usual jump."""
    jump = series.frame.drop(columns="timestamp").ffill().diff().abs()
    return np.flatnonzero((jump > factor * jump.ewm(span=1000).mean().shift(1)).any(axis=1))


def nab(data: Sequence[Series], fired: Sequence[Rows]) -> tuple[float, int, int, int]:
    """NAB's standard-profile score, windows hit, windows, and false alerts."""
    raw, hit, total, false = 0.0, 0, 0, 0
    for series, rows in zip(data, fired, strict=True):
        rows = np.unique(rows[rows >= series.unscored])
        cost, stray = np.ones(len(rows)), np.ones(len(rows), bool)
        for first, last in sorted(map(tuple, series.windows)):
            inside, past = (rows >= first) & (rows <= last), (rows - last) / max(last - first, 1)
            cost = np.where(past > 0, np.where(past > 3, 1.0, np.tanh(2.5 * past)), cost)
            stray &= ~inside
            if last >= series.unscored:
                total, hit = total + 1, hit + bool(inside.any())
                early = (last + 1 - rows[inside][:1]) / (last - first + 1)
                raw += np.tanh(2.5 * early[0]) / np.tanh(2.5) if inside.any() else -1.0
        raw, false = raw - 0.11 * cost[stray].sum(), false + int(stray.sum())
    return 50 * (raw + total) / total, hit, total, false


def events(data: Sequence[Series], fired: Sequence[Rows], slack: int = 5, regroup: int = 30) -> tuple[float, ...]:
    """Event F1, precision and recall.

    An event is caught by an alert up to `slack` rows after its end. False alerts within `regroup` rows count once.
    """
    caught = total = false = 0
    for series, rows in zip(data, fired, strict=True):
        rows, excused = np.unique(rows[rows >= series.unscored]), np.zeros(len(series.frame), bool)
        for first, last in series.windows:
            excused[first : last + slack + 1] = True
        for start, stop in np.flatnonzero(np.diff(excused, prepend=False, append=False)).reshape(-1, 2):
            if start >= series.unscored:
                total, caught = total + 1, caught + bool(((rows >= start) & (rows < stop)).any())
        charged = -regroup
        for row in rows[~excused[rows]]:
            if row >= charged + regroup:
                false, charged = false + 1, row
    return 2 * caught / (total + caught + false), caught / max(caught + false, 1), caught / total


def blame(data: Sequence[Series], alerts: Sequence[Sequence[Alert]]) -> tuple[float, float]:
    """How often an alert's first variable is a labelled culprit, and how often a random one would be."""
    pairs = [
        (alert["variables"][0]["name"] in it["variables"], len(it["variables"]) / (series.frame.shape[1] - 1))
        for series, own in zip(data, alerts, strict=True)
        for alert, row in zip(own, fired_rows(series, own), strict=True)
        for it in series.culprits
        if it["start"] <= row <= it["end"] + 5
    ]
    right, chance = np.mean(pairs or [(0, 0)], axis=0)
    return right, chance


def report_nab(data: Sequence[Series]) -> None:
    fired = list(map(fired_rows, data, backtest([series.frame for series in data], {})))
    print("| set | budget | score | windows found | false alerts |\n" + "|---" * 5 + "|")
    print("| `nab` | default | {:.1f} | {} of {} | {} |\n".format(*nab(data, fired)))


def report_events(name: str, data: Sequence[Series]) -> None:
    floor = max(events(data, [jump_rows(series, factor) for series in data])[0] for factor in JUMP_FACTORS)
    for budget in SENSITIVITIES:
        alerts = backtest([series.frame for series in data], {"false_alerts": budget} if budget else {})
        figures = "{:.3f} | {:.2f} | {:.2f}".format(*events(data, list(map(fired_rows, data, alerts))))
        blamed = "{:.2f} ({:.2f} by chance)".format(*blame(data, alerts)) if data[0].culprits else ""
        print(f"| `{name}` | {budget or 'default'} | {figures} | {floor:.3f} | {blamed} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="+", choices=["nab", "mscloud", "aiops_kpi", "asd"])
    arguments = parser.parse_args()
    sets = {name: list(load(arguments.data / name).values()) for name in arguments.sets}
    if "nab" in sets:
        report_nab(sets.pop("nab"))
    if sets:
        print("| set | budget | event F1 | precision | recall | the jump rule's best F1 | first variable right |")
        print("|---" * 7 + "|")
    for name, series in sets.items():
        report_events(name, series)
