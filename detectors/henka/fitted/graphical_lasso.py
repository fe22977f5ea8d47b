"""Each variable given the others, under a sparse Gaussian graphical model."""

from typing import ClassVar

import numpy as np

from henka.fitted.method import Training, folds
from henka.fitted.options import Auto
from henka.fitted.quadratic import Ellipsoid, covariance_of, without_ties
from henka.formulas.structure import graphical_lasso
from henka.kernel import Floats

PENALTIES = (0.4, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002)
SWEEPS = 100
TOLERANCE = 1e-4


class GraphicalLasso(Ellipsoid):
    """The largest squared z of a variable given the others. It works with fewer rows than variables.

    Unless it is given, the `penalty` on links is the one with the best held-out likelihood.
    """

    name = "graphical-lasso"
    most_variables = 200
    accepted: ClassVar = {"penalty": Auto(1e-6, 10)}

    def fit(self, training: Training) -> None:
        penalty = self.options["penalty"]
        if not penalty:
            penalty = self.chosen["penalty"] = _likeliest_penalty(training.normal)
        path = Path(training.normal)
        precision = path.precision_at(penalty)
        self.keep(mean=path.mean, precision=precision, untied=without_ties(precision))

    def score(self, rows: Floats) -> Floats:
        return np.asarray(self.parts(rows).T.max(axis=0))

    def shortcut(self) -> None:
        """The ellipsoid's is another score."""


class Path:
    """Fits to some rows, each starting from the one before."""

    def __init__(self, rows: Floats) -> None:
        self.mean, self.covariance = covariance_of(rows)
        self.precision, self.slack = np.zeros((2, *self.covariance.shape))

    def precision_at(self, penalty: float, tolerance: float = TOLERANCE) -> Floats:
        work = np.empty((2, len(self.mean)))
        graphical_lasso(self.covariance, penalty, self.precision, self.slack, work, SWEEPS, tolerance)
        return np.asarray(self.precision)


def _likeliest_penalty(rows: Floats) -> float:
    trials = []
    for kept, held in folds(len(rows), 3):
        path = Path(rows[kept])
        gaps = rows[held] - path.mean
        trials.append((path, gaps.T @ gaps / len(gaps)))
    best, least = PENALTIES[0], np.inf
    for penalty in PENALTIES:
        loss = 0.0
        for path, scatter in trials:
            precision = path.precision_at(penalty, 100 * TOLERANCE)
            loss += (scatter * precision).sum() - np.linalg.slogdet(precision)[1]
        if loss >= least:
            break
        best, least = penalty, loss
    return best
