"""What the methods built on a covariance matrix share.

Rows are scored a tile at a time, one in each vector lane. Every lane does the same sums in the same order, which BLAS
does not promise, so a row's score is the same to the last bit in any batch.
"""

from typing import Any, ClassVar

import numpy as np

from henka.fitted.columns import standardise
from henka.fitted.method import Method
from henka.formulas.gaussian import conditional_distance
from henka.formulas.linear import combine, multiply
from henka.kernel import Floats, kernel
from henka.subroutine import subroutine

LEAST_VARIANCE = 1e-8  # Of a direction in standardised features. Below it, columns are taken to be collinear.
TIED = 0.01  # Below this, they are as good as collinear when it comes to blame.
LANES = 128


class Ellipsoid(Method):
    """A method that scores by the squared Mahalanobis distance from a mean."""

    shapes: ClassVar = {"mean": "m", "precision": "mm", "untied": "mm"}

    def prepare(self) -> None:
        self.means, self.halves = self.arrays["mean"][None], lower_half(self.arrays["precision"][None])
        self.blame = Blame(self.arrays["mean"], self.arrays["precision"], self.arrays["untied"])

    def score(self, rows: Floats) -> Floats:
        return np.asarray(distances(rows, self.means, self.halves)[0])

    def shortcut(self) -> tuple[Any, ...] | None:
        return _score_one, np.vstack([self.halves[0].T, self.means])

    def parts(self, rows: Floats) -> Floats:
        return self.blame(rows)


class Blame:
    """Each feature's squared z given the others, which is how far the distance falls without that feature.

    Collinear features predict one another exactly, so that would clear them all however far they moved together.
    They are therefore also judged under the `untied` precision, and take the larger blame.
    """

    def __init__(self, mean: Floats, precision: Floats, untied: Floats) -> None:
        self.mean, self.precision, self.untied = mean, precision, None if (untied == precision).all() else untied

    def __call__(self, rows: Floats) -> Floats:
        squares = _conditional_distances(rows, self.mean, self.precision)
        if self.untied is not None:
            np.maximum(squares, _conditional_distances(rows, self.mean, self.untied), out=squares)
        return squares.T


def without_ties(precision: Floats) -> Floats:
    """The precision less the directions in which the features hardly vary: a pseudo-inverse of the correlation."""
    covariance = np.linalg.inv(precision)
    scales = np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))
    variances, axes = np.linalg.eigh(covariance / scales)
    free = variances > TIED
    return precision if free.all() else np.asarray(axes[:, free] / variances[free] @ axes[:, free].T / scales)


def covariance_of(rows: Floats) -> tuple[Floats, Floats]:
    """The mean and covariance of standardised rows, whose mean is too near 0 to cancel any digits."""
    mean = np.ones(len(rows)) @ rows / len(rows)
    return mean, rows.T @ rows / len(rows) - np.outer(mean, mean)


def lower_half(precisions: Floats) -> Floats:
    """Triangular matrices with the same quadratic forms, at half the cost."""
    places = np.arange(precisions.shape[-1])
    return np.asarray(precisions * (1 + np.sign(places[:, None] - places)))


@subroutine
def _fill_tile(rows: Floats, start: int, mean: Floats, gaps: Floats) -> int:
    count = min(gaps.shape[1], len(rows) - start)
    for j in range(len(mean)):
        centre = mean[j]
        for lane in range(count):
            gaps[j, lane] = rows[np.uint64(start + lane), j] - centre
    return count


@kernel
def distances(rows: Floats, means: Floats, halves: Floats) -> Floats:
    """Squared Mahalanobis distances: a row of results for each Gaussian."""
    results, lanes = np.zeros((len(means), len(rows))), min(len(rows), LANES)
    gaps, pulls = np.empty((rows.shape[1], lanes)), np.empty(lanes)
    for start in range(0, len(rows), LANES):
        for c in range(len(means)):
            count, totals = _fill_tile(rows, start, means[c], gaps), results[c, start:]
            for j in range(len(gaps)):
                combine(halves[c, j], gaps, pulls)
                for lane in range(count):
                    totals[lane] += gaps[j, lane] * pulls[lane]
    return results


@kernel
def _score_one(half_and_mean: Floats, scaling: Floats, row: Floats) -> Floats:
    """Each argument costs about as much as the arithmetic, so the mean comes as the matrix's last row."""
    work, score = np.empty((2, row.size)), np.empty(1)
    incomplete = standardise(row, scaling, work[:1])
    for j in range(row.size):
        work[0, j] -= half_and_mean[-1, j]
    score[0] = np.nan if incomplete else multiply(half_and_mean, work[0], work[1])
    return score


@kernel
def _conditional_distances(rows: Floats, mean: Floats, precision: Floats) -> Floats:
    """A row of results for each feature."""
    results, lanes = np.empty((len(mean), len(rows))), min(len(rows), LANES)
    gaps, pulls = np.empty((len(mean), lanes)), np.empty(lanes)
    for start in range(0, len(rows), LANES):
        count = _fill_tile(rows, start, mean, gaps)
        for j in range(len(gaps)):
            combine(precision[j], gaps, pulls)
            squares, own = results[j, start:], precision[j, j]
            for lane in range(count):
                squares[lane] = conditional_distance(pulls[lane], own)
    return results
