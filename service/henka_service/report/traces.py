"""A backtest's scores, thinned to what a chart can show, with every spike and every alert's surroundings kept."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from henka.kernel import Floats, Ints
from henka.monitor.alert import Alert
from henka_service.backtest.replay import Scored
from henka_service.engine.records import BAND
from henka_service.files.stream import Stream

MOST_STREAMS = 200
MOST_VARIABLES = 8
MOST_NUMBERS = 2_000_000
"""In all charts together, which is about 14 MB."""
_BUCKETS = 40_000
"""Shared among the streams and their variables."""
_BUCKETS_A_STREAM = 200, 5000
_DETAILED_ALERTS = 1000
"""Shared among the streams, each of which gets ten at least."""
_AROUND = 120


@dataclass
class _Gathered:
    """One stream's scores so far. A row is the score, each detector's, and then each part of each variable's band."""

    rows: list[Floats] = field(default_factory=list)
    count: int = 0
    alerts: dict[int, Alert] = field(default_factory=dict)


class Traces:
    """A stream is thinned as soon as its last point is scored, and only those with the highest scores are kept."""

    def __init__(self, streams: int) -> None:
        self._shares = min(max(streams, 1), MOST_STREAMS)
        self._gathering = defaultdict[int, _Gathered](_Gathered)
        self._kept: list[tuple[tuple[bool, float], int, int, dict[str, Any]]] = []
        self._numbers, self._best_dropped = 0, (False, -np.inf)
        self.peaks: dict[int, float] = {}
        """Each stream's highest score, by `id(stream)`."""

    def take(self, batch: Scored) -> None:
        scores, bounds = batch.scores, np.concatenate(([0], np.cumsum(batch.counts)))
        rows = np.column_stack((scores.score, scores.detectors, *(getattr(scores, part) for part in BAND)))
        for point, alert in scores.changes:
            stream = batch.streams[int(bounds.searchsorted(point, side="right")) - 1]
            self._gathering[id(stream)].alerts[alert.fired_at] = alert
        for stream, own in zip(batch.streams, np.split(rows, bounds[1:-1]), strict=True):
            gathered = self._gathering[id(stream)]
            gathered.rows.append(own)
            gathered.count += len(own)
            if gathered.count == len(stream.times):
                self._finish(stream, self._gathering.pop(id(stream)), batch.fleet.detectors)

    def by_stream(self) -> dict[int, dict[str, Any]]:
        """By `id(stream)`, as `web/shared/timeline.js` takes them."""
        return {key: trace for _, key, _, trace in self._kept}

    def _finish(self, stream: Stream, gathered: _Gathered, detectors: Sequence[str]) -> None:
        rows, alerts = np.concatenate(gathered.rows), sorted(gathered.alerts.values(), key=lambda it: -it.score)
        self.peaks[id(stream)] = peak = float(np.fmax.reduce(rows[:, 0]))
        rank = bool(alerts), float(np.nan_to_num(peak))
        if rank <= self._best_dropped:
            return
        trace = self._trace(stream, rows, alerts, detectors)
        size = len(trace["times"]) * (2 + len(detectors) + len(BAND) * len(trace["variables"]))
        heapq.heappush(self._kept, (rank, id(stream), size, trace))
        self._numbers += size
        while len(self._kept) > (MOST_STREAMS if self._numbers <= MOST_NUMBERS else 1):
            self._best_dropped, _, size, _ = heapq.heappop(self._kept)
            self._numbers -= size

    def _trace(self, stream: Stream, rows: Floats, alerts: list[Alert], detectors: Sequence[str]) -> dict[str, Any]:
        drawn, first = _variables_to_draw(stream.variables, alerts), 1 + len(detectors)
        width, values = stream.values.shape[1], [first + at for at in drawn.values()]
        has_value = ~np.isnan(rows[:, values]).all(axis=1)  # With a `step`, most points have none.
        times, rows = (stream.times[has_value], rows[has_value]) if has_value.any() else (stream.times[:1], rows[:1])
        buckets = int(np.clip(_BUCKETS // (self._shares * len(drawn)), *_BUCKETS_A_STREAM))
        extremes = _extremes([rows[:, 0], *(sign * rows[:, at] for at in values for sign in (1, -1))], buckets)
        surroundings = _surroundings(times, alerts[: max(_DETAILED_ALERTS // (self._shares * len(drawn)), 10)])
        pauses = _pauses(times, buckets)
        kept = np.unique(np.concatenate((extremes, surroundings, pauses, pauses + 1)))
        breaks = kept.searchsorted(pauses) + 1  # An empty point in each pause, so that no line crosses it.
        rows = np.insert(rows[kept], breaks, np.nan, axis=0)
        variables = []
        for name, at in drawn.items():
            band = _rounded(rows[:, first + at :: width])
            variables.append({"name": name, **dict(zip(BAND, band.T, strict=True))})
        scores = rows[:, :first].round(2)
        return {
            "times": np.insert(times[kept], breaks, times[pauses] + 1) / 1000,
            "variables": variables,
            "score": scores[:, 0],
            "detectors": list(zip(detectors, scores[:, 1:].T, strict=True)),
            "thinned": len(kept) < len(times),
        }


def _variables_to_draw(variables: Sequence[str], alerts: list[Alert]) -> dict[str | None, int]:
    """Each with its column: first those that lead the strongest alerts."""
    blamed = [name for alert in alerts for name, _ in alert.variables[: 2 if alert.kind == "correlation" else 1]]
    names = list(dict.fromkeys([*(name for name in blamed if name in variables), *variables]))[:MOST_VARIABLES]
    return {name: variables.index(name) for name in names} or {None: 0}


def _extremes(columns: list[Floats], buckets: int) -> Ints:
    """The first and last row, and in each stretch the row at which each column is highest."""
    count = len(columns[0])
    if count <= 3 * buckets:
        return np.arange(count)
    size = -(-count // buckets)
    starts, found = np.arange(0, count, size), [np.array([0, count - 1])]
    for column in columns:
        padded = np.pad(np.nan_to_num(column, nan=-np.inf), (0, -count % size), constant_values=-np.inf)
        found.append(starts + padded.reshape(-1, size).argmax(axis=1))
    return np.concatenate(found)


def _surroundings(times: Ints, alerts: list[Alert]) -> Ints:
    moments = [time for it in alerts for time in (it.onset, it.fired_at, it.resolved_at or it.fired_at)]
    rows = times.searchsorted(moments)[:, None] + np.arange(-_AROUND, _AROUND // 2)
    return np.asarray(rows.clip(0, len(times) - 1).ravel())


def _pauses(times: Ints, buckets: int) -> Ints:
    """The rows after which the stream stops for long enough to see."""
    steps = np.diff(times)
    if not len(steps):
        return steps
    return np.flatnonzero(steps > max(10 * np.quantile(steps, 0.9), (times[-1] - times[0]) / buckets))


def _rounded(band: Floats) -> Floats:
    """To far less than the band's usual width, which makes the file a third of the size."""
    widths = band[:, 3] - band[:, 2]
    if not len(widths := widths[widths > 0]):
        return band
    return band.round(int(np.clip(3 - np.floor(np.log10(np.quantile(widths, 0.1))), 0, 30)))
