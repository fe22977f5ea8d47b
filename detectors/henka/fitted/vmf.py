"""Directions, under the von Mises-Fisher distribution."""

from typing import ClassVar

import numpy as np

from henka.fitted.method import Method, Training, row_sums
from henka.fitted.null import Law
from henka.formulas.directions import direction_score, half_chord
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
        units = _units(training.normal)
        total = np.ones(len(units)) @ units
        self.keep(direction=total / max(float(np.linalg.norm(total)), 1e-150))
        scores = self._left_out = _left_out_scores(units, total)
        mean, variance = float(scores.mean()), float(scores.var())
        if variance < 1e-30:  # All point one way, to rounding.
            return Law(max(mean, 1e-12), 1)
        return Law(mean, 2 * mean**2 / variance, max(len(units) - 1, 2) * (units.shape[1] - 1))

    def score(self, rows: Floats) -> Floats:
        return _scores(rows, self.arrays["direction"])

    def parts(self, rows: Floats) -> Floats:
        """How far the score falls without each variable. One that grows shortens all the others' part of the unit."""
        units, direction = _units(rows), self.arrays["direction"]
        cosines = row_sums(units * direction)[:, None]
        lengths = np.sqrt(np.maximum((1 - units**2) * (1 - direction**2), 0))
        # Where one variable is the whole length, to rounding, nothing is left to disagree.
        return np.where(lengths > 1e-6, (cosines - units * direction) / np.maximum(lengths, 1e-6), 1) - cosines

    def left_out(self, training: Training) -> Floats:
        return self._left_out


def _units(rows: Floats) -> Floats:
    return rows / np.maximum(np.sqrt(row_sums(rows**2)), 1e-150)[:, None]


@kernel
def _scores(rows: Floats, direction: Floats) -> Floats:
    scores, parts = np.empty(len(rows)), np.empty(len(direction))
    for i in range(len(rows)):
        square = 0.0
        for j in range(len(direction)):
            square += rows[i, j] * rows[i, j]
        scores[i] = square
    for i in range(len(rows)):  # On their own, the roots vectorise.
        scores[i] = 1 / np.sqrt(scores[i]) if scores[i] else 0.0
    for i in range(len(rows)):
        scores[i] = half_chord(rows[i], scores[i], direction, 1.0, parts)
    return scores


@kernel
def _left_out_scores(units: Floats, total: Floats) -> Floats:
    scores, rest, parts = np.empty(len(units)), np.empty(len(total)), np.empty(len(total))
    for i in range(len(units)):
        for j in range(len(total)):
            rest[j] = total[j] - units[i, j]
        scores[i] = direction_score(units[i], rest, parts)
    return scores
