"""The default pipeline over many streams that share their settings."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from typing import TYPE_CHECKING

import numpy as np

from henka.kernel import Bytes, Floats, Ints, Record, Records
from henka.monitor import baseline, decision, evidence, filters, links, roles, shape
from henka.monitor.alert import Alert
from henka.monitor.explain import explain
from henka.monitor.features import USUAL_DETECTORS
from henka.monitor.panel import Panel
from henka.monitor.parts import Part, Parts
from henka.monitor.pipeline import Pipeline
from henka.monitor.scores import Change, Scores, Status, fill
from henka.monitor.settings import Settings
from henka.state import Runs, State
from henka.units import HOUR

if TYPE_CHECKING:
    from henka.fitted import Model

FORMAT = 1
"""The version of the pipeline and of the bytes that `Fleet.dump` returns."""

_SLICE = 4096  # Values at a time: the stages' results then stay in the CPU's cache.
_WORTH_A_THREAD = 128
_NO_LINKS = np.empty(0, links.LINK)
_FILTERS = np.array([code.name.lower() if code else None for code in filters.Filter], object)


class Fleet:
    """The caller numbers the streams: each is a row, from 0 up. A row never used is a new stream.

    `variables` names a vector stream's variables; without them a stream holds one number.
    `model` is the fitted model that `settings` name; one that reads other variables raises `InputError`.
    With an `executor`, a large batch is spread over two threads. Results never depend on that, nor on batching.
    One call at a time.
    """

    def __init__(
        self,
        settings: Settings,
        variables: Sequence[str] = (),
        executor: Executor | None = None,
        model: "Model | None" = None,
    ) -> None:
        self.settings = settings
        self.variables = tuple(variables)
        self._executor = executor
        self._width = max(len(variables), 1)
        built = settings.build_detectors(self._width)
        self.detectors = (*dict.fromkeys((*USUAL_DETECTORS, *built)), *["model"] * (settings.model is not None))
        self._turned_off = [k for k, name in enumerate(USUAL_DETECTORS) if name not in built]

        viewed = {name: built.pop(name) for name in USUAL_DETECTORS if name in built and self._width == 1}
        self._pipeline = Pipeline(settings, self.variables, viewed)
        is_plain = self._width == 1 and not built and settings.model is None
        self._panel = None if is_plain else Panel(self._pipeline, built, model)
        self._evidence = evidence.Evidence(settings.false_alert_period, self._width, self.detectors, self._panel)
        self._decisions = State({"decision": decision.STATE, "roles": np.dtype((roles.ROLE, (self._width,)))})
        parts = self._pipeline.parts | (self._panel.parts if self._panel else {})
        self._parts = Parts({**parts, "decision": Part(self._decisions, self._pipeline.meaning, 1)})
        self.row_size = self._parts.row_size
        side, wait = {"both": 0, "up": 1, "down": -1}[settings.direction], settings.shortest_alert
        patience = math.inf if settings.on_shift == "hold" else HOUR + wait
        self._policy = np.array([(side, *settings.smallest_change, wait, patience)], filters.POLICY)

    def update(self, runs: Runs, times: Ints, values: Floats) -> Scores:
        """Score, then learn. `times` are Unix milliseconds, and `values` has a column per variable.

        The caller sees to it that each stream's times rise strictly and that values are within `LARGEST_VALUE`.
        """
        self._parts.hold(runs.rows)
        count = len(times)
        out = Scores.empty(count, self._width, len(self.detectors))

        def score(start: int, stop: int) -> list[Change]:
            slices = _slices(runs, start, stop, max(_SLICE // self._width, 1))
            return [change for part, span in slices for change in self._score(part, span, times, values, out)]

        middle = self._middle(runs.bounds)
        if self._executor is None or not middle:
            out.changes.extend(score(0, count))
        else:
            second_half = self._executor.submit(score, middle, count)
            try:
                out.changes.extend(score(0, middle))
            finally:
                out.changes.extend(second_half.result())
        if self._turned_off:
            out.detectors[:, self._turned_off] = np.nan
        return out

    def _middle(self, bounds: Ints) -> int:
        """The point between two streams at which to share the batch; 0 if that would not pay."""
        count = int(bounds[-1])
        if count * self._width < 2 * _WORTH_A_THREAD:
            return 0
        middle = int(bounds[np.abs(2 * bounds - count).argmin()])
        return middle if min(middle, count - middle) * self._width >= _WORTH_A_THREAD else 0

    def _score(self, runs: Runs, span: slice, times: Ints, values: Floats, out: Scores) -> list[Change]:
        """Fill in `out[span]`."""
        seen = self._pipeline.observe(runs, times[span], values[span])
        reviewed = self._panel.review(seen) if self._panel else None
        strengths, detectors = self._evidence.weigh(seen, reviewed)
        states, casts = self._decisions["decision"], self._decisions["roles"]
        pairs = reviewed.links if reviewed else _NO_LINKS
        inputs = (seen.times, seen.fits, seen.trends, seen.departures, pairs, strengths, detectors)
        scores, alerting, reports = decision.scan(
            states, casts, runs.rows, runs.bounds, seen.closed_by, inputs, self._policy
        )
        fill(out[:-1], span.start, seen.closed_by, seen.fits, strengths, detectors, scores, alerting)
        return [
            Change(
                span.start + int(report["point"]),
                self._explain(report["episode"], shares, int(report["resolved_at"]) or None),
            )
            for report, shares in zip(*reports, strict=True)
        ]

    def _explain(self, episode: Record, shares: Records, resolved_at: int | None) -> Alert:
        return explain(episode, shares, self.variables, self.detectors, resolved_at)

    def open_alert(self, row: int) -> Alert | None:
        self._parts.hold(np.array([row]))
        episode = self._decisions["decision"][row]["episode"]
        return self._explain(episode, self._decisions["roles"][row], None) if episode["fired_at"] else None

    def newest(self, rows: Ints) -> Ints:
        """The time of each stream's newest point; -1 if it has none."""
        self._parts.hold(rows)
        return np.asarray(self._pipeline.parts["rate"].state["rate"]["newest"][rows * self._width] - 1)

    def status(self, rows: Ints) -> Status:
        self._parts.hold(rows)
        baselines, decisions = self._pipeline.learned["baseline"], self._decisions["decision"]
        eldest = rows * self._width
        if self._width > 1:
            eldest += baselines["seen"][eldest[:, None] + np.arange(self._width)].argmax(axis=1)
        seen, cadence = baselines["seen"][eldest], baselines["cadence"][eldest]
        reasons = _FILTERS[decisions["filtered_by"][rows]]
        cadence = np.where(seen > 1, cadence.round(), 0).astype(np.int64)
        return Status(np.maximum(evidence.WARMUP - seen, 0), cadence, decisions["filtered_at"][rows], reasons)

    def shape(self, row: int) -> shape.Shape:
        self._parts.hold(np.array([row]))
        seasons = self._pipeline.learned["baseline"]["season"][row * self._width : (row + 1) * self._width]
        return shape.learned(seasons)

    def accept(self, row: int) -> Alert | None:
        """Take the stream's present level as normal. Return its open alert, if any, resolved at the newest point."""
        alert, state = self.open_alert(row), self._decisions["decision"][row]
        baselines = self._pipeline.learned["baseline"][row * self._width : (row + 1) * self._width]
        for variable in baselines:
            baseline.adopt_level(variable)
        cast = self._decisions["roles"][row]
        cast["moved"] = np.abs(baselines["adapted"] - cast["adapted"])
        decision.close(state, cast)
        return alert and dataclasses.replace(alert, resolved_at=int(state["time"]))

    def reset(self, rows: Ints) -> None:
        """Make these rows new streams."""
        self._parts.clear(rows)

    def dump(self, rows: Ints) -> Bytes:
        """These streams' whole state, shaped (rows, `row_size`). Keep `FORMAT`, settings and variables with it."""
        return self._parts.dump(rows)

    def load(self, rows: Ints, dumped: Bytes) -> None:
        self._parts.load(rows, dumped)

    def adopt(self, rows: Ints, source: "Fleet", source_rows: Ints) -> None:
        """Take over streams from a fleet with other settings. Only the stages whose parameters differ start again."""
        for name in set(USUAL_DETECTORS) - self._parts.adopt(rows, source._parts, source_rows):
            self._pipeline.forget_detector(name, rows)
        if self.detectors != source.detectors:  # An episode knows its detectors by their places.
            self._decisions["decision"]["episode"]["detectors"][rows] &= 2 ** len(USUAL_DETECTORS) - 1


def _slices(runs: Runs, start: int, stop: int, size: int) -> Iterator[tuple[Runs, slice]]:
    """The points from `start` to `stop`, `size` at a time, each time with the runs that they belong to."""
    for first in range(start, stop, size):
        last = min(first + size, stop)
        low, high = runs.bounds.searchsorted(first, side="right") - 1, runs.bounds.searchsorted(last)
        bounds = runs.bounds[low : high + 1] - first
        bounds[0], bounds[-1] = 0, last - first
        yield Runs(runs.rows[low:high].copy(), bounds), slice(first, last)
