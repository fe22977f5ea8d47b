"""Support vector data description (Tax and Duin, 2004)."""

import math
from typing import ClassVar

import numpy as np

from henka.fitted.bumps import Bumps, median_distance, squared_distances
from henka.fitted.method import Method, Training
from henka.fitted.neighbours import Neighbours, reference_rows
from henka.fitted.options import BANDWIDTH
from henka.kernel import Floats
from henka.online.parameters import Range

MOST_ROWS = 10_000
MOST_ON_SURFACE = 2000


class Svdd(Method):
    """The smallest ball in a Gaussian kernel's space that leaves at most a share `outside` of the rows out.

    With s the weighted kernel sum and `surface` its value on the ball, distance² - radius² is 2 (surface - s).
    That levels off far from the data, so the score is ln(surface / s), which has the same sign and order.
    """

    name = "svdd"
    accepted: ClassVar = {"outside": Range(0.05, 1e-4, 0.9), "bandwidth": BANDWIDTH}
    shapes: ClassVar = {"centres": "nm", "weights": "n", "bandwidth": "", "surface": ""}

    def fit(self, training: Training) -> None:
        from sklearn.svm import OneClassSVM  # With this kernel it solves the same problem.

        self._points, bandwidth = reference_rows(training.normal, MOST_ROWS), self.options["bandwidth"]
        if not bandwidth:
            bandwidth = self.chosen["bandwidth"] = median_distance(self._points) / 2
        machine = OneClassSVM(nu=self.options["outside"], gamma=0.5 / bandwidth**2).fit(self._points)
        weights = machine.dual_coef_[0]
        self._support, self._on_surface = machine.support_, weights < 1
        self.keep(
            centres=machine.support_vectors_,
            weights=weights / weights.sum(),
            bandwidth=bandwidth,
            surface=machine.offset_[0] / weights.sum(),
        )

    def prepare(self) -> None:
        self.bumps = Bumps(self.arrays["centres"], self.arrays["weights"], float(self.arrays["bandwidth"]))
        self.neighbours, self.log_surface = Neighbours(self.arrays["centres"]), math.log(self.arrays["surface"])

    def score(self, rows: Floats) -> Floats:
        return self.bumps.minus_log(rows) + self.log_surface

    def parts(self, rows: Floats) -> Floats:
        return self.neighbours.blame(rows)

    def left_out(self, training: Training) -> Floats:
        """Only a support vector's absence moves the ball: by its weight times its span (Vapnik and Chapelle, 2000)."""
        centres, free = self.arrays["centres"], self._on_surface
        if not 2 <= np.count_nonzero(free) <= MOST_ON_SURFACE:
            return super().left_out(training._replace(normal=self._points))
        kernels = np.exp(-0.5 * squared_distances(centres, centres[free]) / self.arrays["bandwidth"] ** 2)
        kernels = np.pad(kernels, ((0, 0), (0, 1)), constant_values=1)
        bordered = np.vstack([kernels[free], np.append(np.ones(np.count_nonzero(free)), 0)])
        inverse = np.linalg.inv(bordered + 1e-8 * np.eye(len(bordered)))
        spans = 1 - (kernels @ inverse * kernels).sum(axis=1)
        spans[free] = 1 / inverse.diagonal()[:-1]
        scores = self.score(self._points)
        sums = np.exp(-scores[self._support]) - self.arrays["weights"] * spans / self.arrays["surface"]
        unaided = self.bumps.minus_log(centres, np.arange(len(centres))) + self.log_surface  # The worst it can be.
        scores[self._support] = np.minimum(-np.log(np.maximum(sums, 1e-300)), unaided)
        return scores
