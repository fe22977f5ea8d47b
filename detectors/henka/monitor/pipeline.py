"""The stages that each variable passes through on its own, from raw values to features.

Each stage is one compiled call over the batch, and reads no later stage's state. So results cannot depend on how
points were batched.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from henka.kernel import Floats, Ints, Records, Singles
from henka.monitor import baseline, buckets, calibration, departure, grain, persistence, rate, readings, trend, views
from henka.monitor.calendar import to_local
from henka.monitor.features import View
from henka.monitor.parts import Part
from henka.monitor.settings import Settings
from henka.online import Detector
from henka.state import Runs, State

_LEARNED = {
    "baseline": baseline.STATE,
    "views": views.STATE,
    "trend": trend.STATE,
    "calibration": calibration.STATE,
    "persistence": persistence.STATE,
    "departure": departure.STATE,
}


class Observed(NamedTuple):
    """A row per observation, one variable after another. An observation is a point, or with `step` a closed bucket."""

    runs: Runs
    """Of one variable's observations, and by the rows of whole streams."""
    closed_by: Ints
    """The point that completed each observation. Those of one variable stand for all."""
    times: Ints
    fits: Records
    trends: Records
    departures: Records
    features: Singles


class Pipeline:
    """`detectors` are those that have a `View`. On a vector stream there are none: see `Panel`."""

    def __init__(self, settings: Settings, variables: tuple[str, ...], detectors: Mapping[str, Detector]) -> None:
        self.settings, self.variables, self.width = settings, variables, max(len(variables), 1)
        self._detectors = detectors
        types = tuple("counter" if name in settings.counters else settings.type for name in variables or [""])
        self._types = np.array([rate.TYPES.index(name) for name in types])
        # A step of many units on a decimal grid is news. But a group's variables are means, whose grid says nothing.
        self._grain_margin = 1.0 if self.width > 1 else 1e6
        self.meaning = (variables, types, settings.bucket, settings.aggregate if settings.bucket else None)
        self.learned = State(_LEARNED)
        self.parts = {
            "rate": Part(
                State({"rate": rate.STATE, "grain": grain.STATE, "buckets": buckets.STATE}), self.meaning, self.width
            ),
            "learned": Part(self.learned, self.meaning, self.width),
        }
        for name, detector in self._detectors.items():
            self.parts[name] = Part(State(detector.layout), (self.meaning, repr(detector)), self.width)

    def observe(self, runs: Runs, times: Ints, table: Floats) -> Observed:
        """`table` has a column per variable. Each variable passes as a stream of its own."""
        settings, learned, early, streams = self.settings, self.learned, self.parts["rate"].state, runs.rows
        closed_by, values, times = np.arange(len(times)), table.T.flatten(), times.copy()
        if self.width > 1:
            variable = np.arange(self.width)[:, None]
            bounds = np.append(0, runs.bounds[1:] + variable * len(times))
            runs, times = Runs((runs.rows * self.width + variable).ravel(), bounds), np.tile(times, self.width)

        values, resolutions, is_rate = rate.scan(early["rate"], *runs, times, values, self._types)
        grain.scan(early["grain"], *runs, values, resolutions, self._grain_margin)
        starts = times
        if settings.bucket:
            how = buckets.AGGREGATES.index(settings.aggregate)
            closed = buckets.scan(early["buckets"], *runs, times, values, resolutions, settings.bucket, how)
            bounds, times, values, resolutions, closed_by = closed
            is_rate = is_rate[closed_by]
            runs, starts, closed_by = (
                Runs(runs.rows, bounds),
                times - settings.bucket,
                closed_by[: len(times) // self.width],
            )
        if settings.windows:
            values[settings.windows.contain(starts)] = np.nan

        fits = baseline.scan(learned["baseline"], *runs, to_local(starts, settings.timezone), values, resolutions)
        fits["is_rate"] = is_rate
        seen = views.scan(learned["views"], *runs, fits)
        trends = trend.scan(learned["trend"], *runs, times, fits, seen)
        if self._detectors:
            self._run_detectors(runs, fits, seen)
        features = calibration.scan(learned["calibration"], *runs, fits, seen)
        persistence.scan(learned["persistence"], *runs, fits, features)
        departures = departure.scan(learned["departure"], *runs, times, fits)
        return Observed(
            Runs(streams, runs.bounds[: len(streams) + 1]), closed_by, times, fits, trends, departures, features
        )

    def _run_detectors(self, runs: Runs, fits: Records, seen: Floats) -> None:
        taken = readings.take(fits, 1)
        runs = taken.runs(runs)
        for name, detector in self._detectors.items():
            scores = detector.scan(self.parts[name].state, runs, taken.suited_to(detector))
            readings.view(taken.scored, scores, detector.floor, seen, View[name.upper()].value)

    def forget_detector(self, name: str, streams: Ints) -> None:
        """A detector that starts again has no past to be compared with."""
        for field in ("now", "pasts"):
            self.learned["calibration"][field][self.parts["learned"].rows(streams), View[name.upper()]] = 0
