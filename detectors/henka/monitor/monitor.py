"""The default pipeline for callers of the library: named streams, checked input, snapshots."""

import base64
import hashlib
import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from henka import snapshot as snapshots
from henka.errors import InputError
from henka.inputs import Stream, StreamRows, checked_values
from henka.kernel import Flags, Floats, Ints
from henka.limits import VARIABLES
from henka.monitor.alert import Alert
from henka.monitor.fleet import FORMAT, Fleet
from henka.monitor.settings import Settings
from henka.state import Runs
from henka.units import SECOND

if TYPE_CHECKING:
    from henka.fitted import Model

_LATEST = 10**11 * SECOND  # The year 5138. A larger number is no count of seconds.


class Result(NamedTuple):
    """An element per point, NaN while its stream warms up. On a vector stream the band has a column per variable."""

    score: Floats
    """1 is the alert line."""
    value: Floats
    """What was scored: the rate, on a counter."""
    expected: Floats
    lower: Floats
    upper: Floats
    detectors: dict[str, Floats]
    alerting: Flags
    alerts: list[tuple[Stream, Alert]]
    """Each alert that opened, changed or resolved, with its stream, as it stood after the last point."""


class Monitor:
    """Scores and alerts for one stream or many, exactly as the service gives them. `settings` are those of a rule.

    With `variables`, each point is a row of them, in which NaN is missing. A fitted `model` scores the points too.

    >>> values = np.random.default_rng(0).normal(np.repeat([100, 130], 600))
    >>> [(stream, alert)] = Monitor().update(60 * np.arange(1, 1201), values).alerts
    >>> alert.summary("load")
    'load rose 30%, from 100 to 130, at 10:01 UTC and stayed there'
    """

    def __init__(self, *, variables: Sequence[str] = (), model: "Model | None" = None, **settings: Any) -> None:
        if isinstance(variables, str) or not len(set(variables)) == len(variables) <= VARIABLES:
            raise InputError(f"variables must be a list of at most {VARIABLES} different names, got {variables!r}")
        self._model = model.to_bytes() if model else None
        digest = hashlib.sha256(self._model).hexdigest() if self._model else None
        self._fleet = Fleet(Settings(**settings, model=digest), variables, model=model)
        if unknown := sorted(set(self._fleet.settings.counters) - set(variables)):
            raise InputError(f"counters: there is no variable {unknown[0]!r}")
        self._rows = StreamRows()

    def update(self, times: ArrayLike, values: ArrayLike, streams: ArrayLike | None = None) -> Result:
        """Score points and learn them. A call that raises has changed no stream.

        `times` are Unix seconds or numpy datetimes, and rise within each stream. `streams` names each point's stream
        by a string or an integer, in any mix of streams. Without it all points are stream 0's.
        """
        width = len(self._fleet.variables) or None
        values, times = checked_values(values, width), _milliseconds(times)
        if times.shape != values.shape[:1]:
            raise InputError(f"need a time for each of the {len(values)} values, got shape {times.shape}")
        order: Ints | slice = slice(None)
        runs = Runs(np.zeros(1, np.int64), np.array([0, len(times)]))
        if streams is not None and len(times):
            order, runs = self._rows.group(streams, len(times))
        self._check_order(runs, times[order], order)
        scores = self._fleet.update(runs, times[order], values[order].reshape(len(times), width or 1))

        back = order if isinstance(order, slice) else np.argsort(order)
        band = (scores.value, scores.expected, scores.lower, scores.upper)
        value, expected, lower, upper = (column[back] if width else column[back, 0] for column in band)
        detectors = dict(zip(self._fleet.detectors, scores.detectors[back].T, strict=True))
        rows = runs.rows[runs.bounds.searchsorted([change.point for change in scores.changes], side="right") - 1]
        latest = {(alert.fired_at, row): alert for row, (_, alert) in zip(rows, scores.changes, strict=True)}
        names = list(self._rows) if latest else []
        alerts = [(names[row], latest[fired_at, row]) for fired_at, row in sorted(latest)]
        return Result(scores.score[back], value, expected, lower, upper, detectors, scores.alerting[back], alerts)

    def update_one(self, time: float | datetime, value: float | Sequence[float], stream: Stream = 0) -> Result:
        """`update` for one point."""
        seconds = time.timestamp() if isinstance(time, datetime) else time
        return self.update([seconds], np.asarray([value]), None if stream == 0 else [stream])

    def _check_order(self, runs: Runs, times: Ints, order: Ints | slice) -> None:
        if not len(times):
            return
        previous = np.empty_like(times)
        previous[1:], previous[runs.bounds[:-1]] = times[:-1], self._fleet.newest(runs.rows)
        if (times <= previous).any():
            index = np.arange(len(times))[order][times <= previous].min()
            raise InputError(f"a stream's times must rise, but the one at index {index} is not after the one before")

    def snapshot(self) -> dict[str, Any]:
        """Everything that `restore` needs to carry on exactly, in types that JSON holds."""
        parameters = {"variables": list(self._fleet.variables), **json.loads(self._fleet.settings.json)}
        parameters["model"] = self._model and base64.b64encode(self._model).decode()
        return snapshots.pack(FORMAT, "monitor", parameters, self._rows, self._fleet.dump(np.arange(len(self._rows))))

    @classmethod
    def restore(cls, snapshot: Mapping[str, Any]) -> Self:
        """The monitor that made this snapshot, as it was then."""
        with snapshots.restoring(snapshot, FORMAT, "monitor"):
            parameters = dict(snapshot["parameters"])
            if parameters["model"]:
                from henka.fitted import Model

                parameters["model"] = Model.from_bytes(base64.b64decode(parameters["model"]))
            monitor = cls(**parameters)
            monitor._rows, state = snapshots.unpack(snapshot, monitor._fleet.row_size)
        monitor._fleet.load(np.arange(len(state)), state)
        return monitor


def _milliseconds(times: ArrayLike) -> Ints:
    given = np.asarray(times)
    if given.dtype.kind not in "Mfiu":
        raise InputError(f"times must be Unix seconds or numpy datetimes, got {given.dtype} values")
    exact = given.astype("datetime64[ms]").view(np.int64) if given.dtype.kind == "M" else np.rint(given * float(SECOND))
    usable = (exact >= 0) & (exact < _LATEST)
    if not usable.all():
        raise InputError(f"times must be Unix seconds from 1970 on, got {given[~usable].flat[0]}")
    return exact.astype(np.int64)
