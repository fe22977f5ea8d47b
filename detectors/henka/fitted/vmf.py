"""Directions, under the von Mises-Fisher distribution."""

from typing import ClassVar

import numpy as np

from henka.fitted.method import Method, Training, row_sums
from henka.fitted.null import Law
from henka.formulas.directions import direction_score
from henka.kernel import Floats, kernel


class Vmf(Method):
    """1 - cos of the angle to the mean direction. A row's length does not matter, and its columns keep their units."""

    name = "vmf"
    shapes: ClassVar = {"direction": "m"}

    @property
    def standardised(self) -> bool:
        return False

    def fit(self, training: Training) -> Law | None:
        self.require_variables(2)
        units = training.normal / np.maximum(np.sqrt(row_sums(training.normal**2)), 1e-150)[:, None]
        total = np.ones(len(units)) @ units
        self.keep(direction=total / max(np.linalg.norm(total), 1e-150))
        scores = self._left_out = _left_out_scores(units, total)
        mean, variance = float(scores.mean()), float(scores.var())
        if variance < 1e-30:  # All point one way, to rounding.
            return Law(max(mean, 1e-12), 1)
        return Law(mean, 2 * mean**2 / variance, max(len(units) - 1, 2) * (units.shape[1] - 1))

    def score(self, rows: Floats) -> Floats:
        return _scores(rows, self.arrays["direction"])[0]

    def parts(self, rows: Floats) -> Floats:
        return _scores(rows, self.arrays["direction"])[1]

    def left_out(self, training: Training) -> Floats:
        return self._left_out


@kernel
def _scores(rows: Floats, direction: Floats) -> tuple[Floats, Floats]:
    scores, parts = np.empty(len(rows)), np.empty(rows.shape)
    for i in range(len(rows)):
        scores[i] = direction_score(rows[i], direction, parts[i])
    return scores, parts


@kernel
def _left_out_scores(units: Floats, total: Floats) -> Floats:
    scores, rest, parts = np.empty(len(units)), np.empty(len(total)), np.empty(len(total))
    for i in range(len(units)):
        for j in range(len(total)):
            rest[j] = total[j] - units[i, j]
        scores[i] = direction_score(units[i], rest, parts)
    return scores
