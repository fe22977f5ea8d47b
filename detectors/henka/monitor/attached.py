"""The evidence of a fitted model that is attached to a stream.

A model's threshold lets through about one normal row in a hundred, far more than a stream's budget. So surprise
beyond the threshold's is summed, as in a CUSUM: one gross row reaches the line, and so do a few marginal ones in a row.
"""

from typing import TYPE_CHECKING

import numpy as np

from henka.errors import InputError
from henka.kernel import Floats, Ints, Record, Records, kernel
from henka.monitor.robust import learning_rate
from henka.state import Layout, Runs, State, fields
from henka.subroutine import subroutine

if TYPE_CHECKING:
    from henka.fitted import Model

_SUM = np.dtype(fields("f8", "total seen previous mean power product"))

_LEAST_SLACK = 2.0  # A normal row's surprise is 1 on average, so the sum falls even under a lax threshold.
_WORTH_BLAME = 0.5
_LONGEST_WINDOW = 128


class AttachedModel:
    """Without the `model` it scores nothing, but keeps the same state, so that a stream outlives its model."""

    def __init__(self, model: "Model | None", variables: tuple[str, ...], period: float) -> None:
        earlier = np.dtype(("f8", (_LONGEST_WINDOW - 1, len(variables) or 1)))
        self.layout: Layout = {"sum": _SUM, "rows": np.dtype("i8"), "earlier": earlier}
        self._model, self._period = model, period
        if model is None:
            return
        if model.window > _LONGEST_WINDOW:
            raise InputError(f"the model's window is {model.window} rows, but a stream keeps {_LONGEST_WINDOW}")
        if not variables and len(model.columns) > 1:
            raise InputError(f"the model reads {', '.join(model.columns)}, but the stream holds one number")
        if variables and (absent := [name for name in model.columns if name not in variables]):
            raise InputError(f"the model reads {', '.join(absent)}, but the stream has {', '.join(variables)}")
        self._columns = [variables.index(name) for name in model.columns] if variables else [0]
        self._slack = max(float(model.surprise_of([model.threshold])[0]), _LEAST_SLACK)

    def scan(self, state: State, runs: Runs, clock: Records, table: Floats) -> tuple[Floats, Floats]:
        """Each row's strength, and where that is high each variable's share of it."""
        shares = np.zeros(table.shape)
        if self._model is None:
            return np.full(len(table), np.nan), shares
        window, columns = self._model.window, np.ascontiguousarray(table[:, self._columns])
        padded, places = _prepend(state["earlier"], state["rows"], *runs, columns, window - 1)
        surprises = self._model.surprise(padded)[places]
        strengths = _add_up(state["sum"], *runs, clock, surprises, self._slack, self._period)
        if len(telling := np.flatnonzero(strengths >= _WORTH_BLAME)):
            rows = padded[(places[telling, None] + np.arange(1 - window, 1)).ravel()]
            own = self._model.shares(rows)[window - 1 :: window, : len(self._columns)]
            shares[telling[:, None], self._columns] = np.nan_to_num(own) + 1e-9  # Derived variables may have it all.
        return strengths, shares


@kernel
def _prepend(
    earlier: Floats, counts: Ints, rows: Ints, bounds: Ints, table: Floats, needed: int
) -> tuple[Floats, Ints]:
    """Put before each stream's rows those that its first window needs. Return where the new rows went, too."""
    padded, places = np.empty((len(table) + needed * len(rows), table.shape[1])), np.empty(len(table), np.int64)
    at = 0
    for run in range(len(rows)):
        row, first, stop = rows[run], bounds[run], bounds[run + 1]
        for column in range(table.shape[1]):
            for k in range(needed):
                padded[at + k, column] = earlier[row, k, column] if needed - k <= counts[row] else np.nan
            for i in range(first, stop):
                places[i] = at + needed + i - first
                padded[places[i], column] = table[i, column]
            for k in range(needed):
                earlier[row, k, column] = padded[at + stop - first + k, column]
        counts[row] += stop - first
        at += needed + stop - first
    return padded, places


@kernel
def _add_up(
    sums: Records, rows: Ints, bounds: Ints, clock: Records, surprises: Floats, slack: float, period: float
) -> Floats:
    strengths = np.full(len(surprises), np.nan)
    for run in range(len(rows)):
        for i in range(bounds[run], bounds[run + 1]):
            if np.isnan(surprises[i]):
                continue
            line = max(np.log1p(period / clock[i]["cadence"]) + 3, slack)
            kept = sums[rows[run]]
            total = kept["total"] + surprises[i]
            strengths[i] = total / line if total < line else 1 + np.log(total / line)
            gain, novelty = surprises[i] - slack, _novelty(kept, min(surprises[i], slack), total < line)
            # Capped, so that it ebbs quickly.
            kept["total"] = min(max(kept["total"] + gain * (novelty if gain > 0 else 1), 0.0), line - slack)
    return strengths


@subroutine
def _novelty(kept: Record, surprise: float, is_ordinary: bool) -> float:
    """How much a row adds to the one before: little, where ordinary rows' surprises resemble their neighbours'."""
    if is_ordinary:
        kept["seen"] += 1
        rate, gap = learning_rate(kept["seen"], 2000.0), surprise - kept["mean"]
        kept["mean"] += rate * gap
        kept["power"] += rate * (gap * gap - kept["power"])
        kept["product"] += rate * (gap * kept["previous"] - kept["product"])
        kept["previous"] = gap
    return float((1 - min(max(kept["product"] / (kept["power"] + 1e-9), 0.0), 0.95)) ** 2)
