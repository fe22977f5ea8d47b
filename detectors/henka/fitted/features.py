"""From a table's columns to the features that a method sees: derive, transform, average, standardise."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from henka.errors import InputError
from henka.expression import Expression
from henka.fitted.file import check_shapes
from henka.fitted.options import MOST_VARIABLES
from henka.fitted.power import Power
from henka.inputs import LARGEST_VALUE
from henka.kernel import Flags, Floats, kernel
from henka.subroutine import subroutine

BLOCK = 1024  # Rows scored at a time, so that their features stay in the processor's cache.
FARTHEST = 1e30  # Deviations. Squares and their sums then stay finite.
CONSTANT_SPREAD = 1e-3  # A constant column is taken to vary by this share of its value, so that a change shows.


class Features:
    def __init__(self, columns: Sequence[str], options: Mapping[str, Any]) -> None:
        self.columns = tuple(columns)
        self.variables = (*self.columns, *options["derived"])
        _check_names(self.variables)
        self.formulas = {name: Expression(text) for name, text in options["derived"].items()}
        self.window: int = options["window"]
        self.power_kind: str = options["power"]
        self.power: Power | None = None
        self._keep(np.zeros(len(self.variables)), np.ones(len(self.variables)))
        self.derive(np.empty((0, len(self.columns))))  # Refuses a formula that names an unknown column.

    def fit(self, rows: Floats, normal: Flags, standardised: bool) -> tuple[Floats, Flags]:
        """Learn from the normal rows. Returns every row's features, and which rows are complete."""
        values = self.derive(rows)
        if self.power_kind != "none":
            complete = self._complete(values, normal)
            self.power = Power.fit(values[complete & normal], self.power_kind, self.variables)
            values = self.power(values)
        if self.window > 1:
            values = trailing_mean(values, self.window)
        complete = self._complete(values, normal)
        if standardised:
            centre, spread = moments(values, complete & normal)
            spread = np.where(spread > 0, spread, CONSTANT_SPREAD * np.where(centre, abs(centre), 1))
            self._keep(centre, 1 / np.maximum(spread, 1 / LARGEST_VALUE))
        standardise(values, self._centres, self._scales, features := np.empty(values.shape))
        return features, complete

    def derive(self, rows: Floats) -> Floats:
        if not self.formulas:
            return rows
        table = dict(zip(self.columns, rows.T, strict=True))
        for name, formula in self.formulas.items():
            table[name] = formula(table)
        return np.column_stack(list(table.values()))

    def apply(self, function: Callable[[Floats], Floats], rows: Floats) -> Floats:
        """The function's results on the rows' features, and NaN for an incomplete row."""
        values = self.derive(rows) if self.formulas else rows
        if self.power is not None:
            values = self.power(values)
        if self.window > 1:
            values = trailing_mean(values, self.window)
        if len(values) <= BLOCK:
            return self._apply(function, values)
        return np.concatenate([self._apply(function, values[i : i + BLOCK]) for i in range(0, len(values), BLOCK)])

    def arrays(self) -> dict[str, Floats]:
        return {"centre": self.centre, "scale": self.scale, **(self.power._asdict() if self.power else {})}

    def restore(self, arrays: Mapping[str, Floats]) -> None:
        powers = Power._fields if self.power_kind != "none" else ()
        check_shapes(arrays, dict.fromkeys(("centre", "scale", *powers), "m"), m=len(self.variables))
        self._keep(arrays["centre"], arrays["scale"])
        self.power = Power(*(arrays[name] for name in powers)) if powers else None

    def _keep(self, centre: Floats, scale: Floats) -> None:
        self.centre, self.scale = centre, scale
        self._centres, self._scales = (array[None].repeat(16, axis=0).ravel() for array in (centre, scale))

    def _apply(self, function: Callable[[Floats], Floats], values: Floats) -> Floats:
        features = np.empty(values.shape)
        incomplete = standardise(values, self._centres, self._scales, features)
        results = function(features)
        if incomplete:
            results[~complete_rows(values)] = np.nan
        return results

    def _complete(self, values: Floats, normal: Flags) -> Flags:
        complete = complete_rows(values)
        if (count := np.count_nonzero(complete & normal)) >= 3:
            return complete
        cause = f" with a full window of {self.window}" if self.window > 1 else ""
        missing = np.count_nonzero(~(np.abs(values) <= LARGEST_VALUE), axis=0)
        if missing.max() >= self.window:
            cause += f"; {self.variables[missing.argmax()]!r} has no number in {missing.max()} of {len(values)} rows"
        raise InputError(f"too few rows: a model needs at least 3 complete normal rows, got {count}{cause}")


def _check_names(variables: tuple[str, ...]) -> None:
    if not 0 < len(variables) <= MOST_VARIABLES:
        raise InputError(f"a model takes 1 to {MOST_VARIABLES} variables, got {len(variables)}")
    if not all(isinstance(name, str) for name in variables):
        raise InputError("the names of columns must be text")
    name, count = Counter(variables).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} variables are named {name!r}")


@kernel
def complete_rows(values: Floats) -> Flags:
    complete = np.empty(len(values), np.bool_)
    for i in range(len(values)):
        usable = True
        for j in range(values.shape[1]):
            usable &= abs(values[i, j]) <= LARGEST_VALUE
        complete[i] = usable
    return complete


@kernel
def moments(values: Floats, used: Flags) -> tuple[Floats, Floats]:
    """Means and deviations. They are taken about a row, so a constant column's are exact and an offset is harmless."""
    width, first, count = values.shape[1], 0, 0
    mean, spread = np.zeros(width), np.zeros(width)
    while not used[first]:
        first += 1
    for i in range(len(values)):
        if used[i]:
            count += 1
            for j in range(width):
                gap = values[i, j] - values[first, j]
                mean[j] += gap
                spread[j] += gap * gap
    for j in range(width):
        shift = mean[j] / count
        mean[j], spread[j] = values[first, j] + shift, np.sqrt(max(spread[j] / count - shift * shift, 0.0))
        if spread[j] < 1e-15 * abs(mean[j]):  # Rounding, as in a derived a / b * b.
            spread[j] = 0.0
    return mean, spread


@subroutine
def standardise(values: Floats, centres: Floats, scales: Floats, features: Floats) -> bool:
    """Fill `features`, with 0 for an unusable cell, and return whether there was any.

    `centres` and `scales` are repeated for several rows, since one short row would not fill the vector lanes.
    """
    cells, results, unusable = values.reshape(values.size), features.reshape(values.size), 0
    for start in range(0, len(cells), len(centres)):
        run, out = cells[start : start + len(centres)], results[start:]
        for j in range(len(run)):
            usable = abs(run[j]) <= LARGEST_VALUE
            out[j] = min(max((run[j] - centres[j]) * scales[j], -FARTHEST), FARTHEST) if usable else 0.0
            unusable += not usable
    return unusable > 0


@kernel
def trailing_mean(values: Floats, window: int) -> Floats:
    """Each window is summed anew: a running sum would make a row's last bits depend on where the table began."""
    means = np.zeros(values.shape)
    for i in range(len(values)):
        for past in range(max(i - window + 1, 0), i + 1):
            for j in range(values.shape[1]):
                means[i, j] += values[past, j]
        for j in range(values.shape[1]):
            means[i, j] = means[i, j] / window if i >= window - 1 else np.nan
    return means
