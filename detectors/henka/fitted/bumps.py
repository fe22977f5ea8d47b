"""Weighted sums of Gaussian kernels, which Parzen windows, SVDD and the density ratios all come down to."""

from typing import Any

import numpy as np

from henka.fitted.columns import standardise
from henka.fitted.method import row_sums, subsample
from henka.kernel import Floats, Ints, kernel

NEGLIGIBLE = 50.0  # A term this far below the largest, in logarithms, counts as if it were just that far.
NO_ROWS = np.empty(0, np.int64)


class Bumps:
    """The sum of weight * exp(-distance² / (2 bandwidth²)) over the centres."""

    def __init__(self, centres: Floats, weights: Floats, bandwidth: float) -> None:
        if not (bandwidth > 0 and weights.min() > 0):
            raise ValueError("the bandwidth and the weights must be positive")
        self.unit = np.sqrt(0.5) / bandwidth
        padding = -len(centres) % 8  # Whole vectors. A weight of nothing makes the extra centres negligible.
        self.columns = np.concatenate([centres * self.unit, np.zeros((padding, centres.shape[1]))]).T.copy()
        self.costs = np.concatenate([-np.log(weights), np.full(padding, 1e300)])

    def minus_log(self, rows: Floats, own: Ints = NO_ROWS) -> Floats:
        """-ln of the sum, which keeps growing however far a row is. `own` names a centre to leave out of each."""
        return _minus_log_sums(rows, self.unit, self.columns, self.costs, own)

    def shortcut(self) -> tuple[Any, ...]:
        return _score_one, self.unit, self.columns, self.costs


def squared_distances(rows: Floats, others: Floats) -> Floats:
    """Every pair's, by BLAS: for fitting only."""
    squares = rows @ (-2 * others.T)
    squares += row_sums(rows**2)[:, None]
    squares += row_sums(others**2)
    return np.asarray(np.maximum(squares, 0, out=squares))


def median_distance(rows: Floats) -> float:
    """Among the pairs of rows that differ, or 1 if none do."""
    sample = subsample(rows, 128)
    squares = squared_distances(sample, sample)
    squares = squares[squares > 1e-10]
    return float(np.sqrt(np.median(squares))) if len(squares) else 1.0


@kernel
def _minus_log_sums(rows: Floats, unit: float, columns: Floats, costs: Floats, own: Ints) -> Floats:
    width, count = columns.shape
    results, terms = np.empty(len(rows)), np.empty(count)
    bits = terms.view(np.int64)
    floor = 0.0
    for c in range(count):
        floor = min(floor, costs[c])
    for i in range(len(rows)):
        for c in range(count):
            terms[c] = costs[c] - floor
        for j in range(0, width - 1, 2):
            x, y = rows[i, j] * unit, rows[i, j + 1] * unit
            for c in range(count):
                terms[c] += (x - columns[j, c]) ** 2 + (y - columns[j + 1, c]) ** 2
        if width % 2:
            x = rows[i, width - 1] * unit
            for c in range(count):
                terms[c] += (x - columns[width - 1, c]) ** 2
        if len(own):
            terms[own[i]] = 1e300
        lowest = bits[0]
        for c in range(count):  # Floats that are not negative sort as their bits do, and integers' minimum vectorises.
            lowest = min(lowest, bits[c])
        least = np.int64(lowest).view(np.float64)
        for c in range(count):
            terms[c] = _decay(min(terms[c] - least, NEGLIGIBLE))
        first = second = third = fourth = 0.0
        for c in range(0, count, 4):
            first, second = first + terms[c], second + terms[c + 1]
            third, fourth = third + terms[c + 2], fourth + terms[c + 3]
        results[i] = least + floor - np.log(first + second + third + fourth)
    return results


@kernel
def _score_one(unit: float, columns: Floats, costs: Floats, scaling: Floats, row: Floats) -> Floats:
    features = np.empty(row.shape)
    incomplete = standardise(row, scaling, features)
    score = _minus_log_sums(features, unit, columns, costs, np.empty(0, np.int64))
    score[0] = np.nan if incomplete else score[0]
    return score


@kernel
def _decay(x: float) -> float:
    """exp(-x), within 1e-13, as the 256th power of a short series. Unlike the library's, it vectorises."""
    r = x * (-1 / 256)
    value = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    for _ in range(8):
        value *= value
    return value
