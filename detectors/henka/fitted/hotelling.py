"""Hotelling's T2: one Gaussian over all the features."""

import numpy as np

from henka.fitted.method import Training
from henka.fitted.null import Law
from henka.fitted.quadratic import LEAST_VARIANCE, TIED, Ellipsoid, covariance_of, without_ties
from henka.kernel import Floats


class Hotelling(Ellipsoid):
    """The squared Mahalanobis distance. Collinear columns add no degree of freedom, and breaking their tie shows."""

    name = "hotelling"

    def fit(self, training: Training) -> Law:
        mean, covariance = covariance_of(training.normal)
        constant = covariance.diagonal() < 1e-12
        variances, axes = np.linalg.eigh(covariance + np.diag(constant))
        count, rank = len(training.normal), max(np.count_nonzero(variances > LEAST_VARIANCE) - constant.sum(), 1)
        if count < rank + 2:  # So few rows always look collinear, and their rank says nothing.
            self.require_rows(training.normal, int(np.count_nonzero(~constant)) + 2)
        precision = axes / np.maximum(variances, LEAST_VARIANCE) @ axes.T
        self.keep(mean=mean, precision=precision, untied=without_ties(precision) if variances[0] < TIED else precision)
        return Law((count + 1) * rank / (count - rank), rank, count - rank)

    def left_out(self, training: Training) -> Floats:
        distances, count = self.score(training.normal), len(training.normal)
        return count * distances / np.maximum(count - 1 - distances, 1e-6)
