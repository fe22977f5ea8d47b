"""An independent Gaussian for each feature."""

from typing import ClassVar

import numpy as np

from henka.fitted.features import moments
from henka.fitted.method import Method, Training
from henka.fitted.null import Law
from henka.formulas.gaussian import feature_distance
from henka.kernel import Floats, kernel


class Gaussian(Method):
    """The sum of the squared z-scores. It ranks rows as -ln p does, and is blind to a broken correlation."""

    name = "gaussian"
    shapes: ClassVar = {"mean": "m", "variance": "m"}

    def fit(self, training: Training) -> Law:
        count = len(training.normal)
        mean, spread = moments(training.normal, np.ones(count, np.bool_))
        self.keep(mean=mean, variance=np.where(spread > 0, spread**2, 1))
        # Each term is a scaled t(N - 1) squared. This F is that for one feature, and has its sum's first two moments.
        varying, freedom = max(np.count_nonzero(spread), 1), count - 1
        below = max(((varying - 2) * (freedom - 4) + 4 * (freedom - 1)) / 3, freedom)
        inflation = (count + 1) / freedom * (freedom / (freedom - 2) * (below - 2) / below if freedom > 4 else 1)
        return Law(varying * inflation, varying, below)

    def score(self, rows: Floats) -> Floats:
        return squared_z(rows, self.arrays["mean"], self.arrays["variance"])

    def parts(self, rows: Floats) -> Floats:
        return (rows - self.arrays["mean"]) ** 2 / self.arrays["variance"]

    def left_out(self, training: Training) -> Floats:
        return np.asarray(left_out_distance(self.parts(training.normal), len(training.normal)).sum(axis=1))


def left_out_distance(distances: Floats, count: float | Floats) -> Floats:
    """A training row's squared distance from the Gaussian of the other rows, given that from the Gaussian of all."""
    return count * distances / np.maximum(count - 1 - distances, 1e-6)


@kernel
def squared_z(rows: Floats, mean: Floats, variance: Floats) -> Floats:
    scores, gap = np.empty(len(rows)), np.empty(len(mean))
    for i in range(len(rows)):
        for j in range(len(gap)):
            gap[j] = rows[i, j] - mean[j]
        scores[i] = feature_distance(gap, variance, gap)
    return scores
