"""An independent Gaussian for each feature."""

from typing import ClassVar

import numpy as np

from henka.fitted.columns import moments
from henka.fitted.method import Method, Training
from henka.fitted.null import Law
from henka.fitted.quadratic import covariance_of
from henka.formulas.gaussian import feature_distance
from henka.kernel import Floats, kernel


class Gaussian(Method):
    """The sum of the squared z-scores. It ranks rows as -ln p does, and is blind to a broken correlation."""

    name = "gaussian"
    shapes: ClassVar = {"mean": "m", "variance": "m"}

    def fit(self, training: Training) -> Law:
        self.learn(training.normal)
        count = len(training.normal)
        # Each term is a scaled t(N - 1) squared. This F is that for one feature, and has its sum's first two moments.
        terms, freedom = _independent_terms(training.normal[:: count // 500 + 1, self._varying]), count - 1
        below = max(((terms - 2) * (freedom - 4) + 4 * (freedom - 1)) / 3, freedom)
        inflation = (count + 1) / freedom * (freedom / (freedom - 2) * (below - 2) / below if freedom > 4 else 1)
        return Law(max(int(self._varying.sum()), 1) * inflation, terms, below)

    def learn(self, rows: Floats) -> None:
        mean, spread = moments(rows, np.ones(len(rows), np.bool_))
        self._varying = spread > 0
        self.keep(mean=mean, variance=np.where(self._varying, spread**2, 1))

    def score(self, rows: Floats) -> Floats:
        return squared_z(rows, self.arrays["mean"], self.arrays["variance"])

    def parts(self, rows: Floats) -> Floats:
        return (rows - self.arrays["mean"]) ** 2 / self.arrays["variance"]

    def left_out(self, training: Training) -> Floats:
        return left_out_scores(training.normal, self.arrays["mean"], self.arrays["variance"])[0]


def _independent_terms(rows: Floats) -> float:
    """How many independent squares would vary as much, for its mean, as the sum of these correlated ones does."""
    count, width = rows.shape
    squares = covariance_of(rows)[1] ** 2
    own = float(squares.trace())
    shared = squares.sum() - own - width * (width - 1) / (count - 1)  # Less what chance alone would give.
    return width / (1 + max(float(shared), 0) / own) if own else 1.0


@kernel
def left_out_scores(rows: Floats, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """Without each row: its sum of squared z, and the product of the factors by which the variances change."""
    count = len(rows)
    scores, factors = np.empty(count), np.empty(count)
    for i in range(count):
        score, factor = 0.0, 1.0
        for j in range(len(mean)):
            square = (rows[i, j] - mean[j]) ** 2 / variance[j]
            rest = max(count - 1 - square, 1e-6)
            score += count * square / rest
            factor *= rest * (count / (count - 1) ** 2)
        scores[i], factors[i] = score, max(factor, 1e-300)
    return scores, factors


@kernel
def squared_z(rows: Floats, mean: Floats, variance: Floats) -> Floats:
    scores, gap = np.empty(len(rows)), np.empty(len(mean))
    for i in range(len(rows)):
        for j in range(len(gap)):
            gap[j] = rows[i, j] - mean[j]
        scores[i] = feature_distance(gap, variance, gap)
    return scores
