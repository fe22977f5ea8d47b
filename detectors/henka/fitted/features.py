"""From a table's columns to the features that a method sees: derive, transform, average, standardise."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from henka.errors import InputError
from henka.expression import Expression
from henka.fitted.columns import complete_rows, moments, scaling_of, standardise, trailing_mean
from henka.fitted.file import check_shapes
from henka.fitted.options import MOST_VARIABLES
from henka.fitted.power import Power
from henka.inputs import LARGEST_VALUE
from henka.kernel import Flags, Floats

BLOCK = 1024  # Rows scored at a time, so that their features stay in the processor's cache.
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
        self.only_scales = not self.formulas and self.power_kind == "none" and self.window == 1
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
            if not spread.all():
                spread = np.where(spread > 0, spread, CONSTANT_SPREAD * np.where(centre, abs(centre), 1))
            self._keep(centre, 1 / np.maximum(spread, 1 / LARGEST_VALUE))
        else:
            self._keep(np.zeros(len(self.variables)), np.ones(len(self.variables)))
        standardise(values, self.scaling, features := np.empty(values.shape))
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
        self.centre, self.scale, self.scaling = centre, scale, scaling_of(centre, scale)

    def _apply(self, function: Callable[[Floats], Floats], values: Floats) -> Floats:
        features = np.empty(values.shape)
        incomplete = standardise(values, self.scaling, features)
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
    if len(set(variables)) < len(variables):
        name, count = Counter(variables).most_common(1)[0]
        raise InputError(f"{count} variables are named {name!r}")
