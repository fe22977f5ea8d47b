"""The distance from the principal subspace: the Q statistic."""

from typing import ClassVar

import numpy as np

from henka.errors import InputError
from henka.fitted.method import Training
from henka.fitted.null import Law
from henka.fitted.options import MOST_VARIABLES, Auto
from henka.fitted.quadratic import LEAST_VARIANCE, Ellipsoid, covariance_of
from henka.kernel import Floats, kernel


class Subspace(Ellipsoid):
    """The squared error of rebuilding a row from the leading principal components. It misses a move along them.

    Unless `components` is given, they end at the widest gap in the spectrum.
    """

    name = "subspace"
    accepted: ClassVar = {"components": Auto(1, MOST_VARIABLES - 1)}

    def fit(self, training: Training) -> Law:
        self.require_variables(2)
        count, width = training.normal.shape
        mean, covariance = covariance_of(training.normal)
        variances, axes = np.linalg.eigh(covariance)
        variances, axes = np.maximum(variances[::-1], LEAST_VARIANCE), axes[:, ::-1]
        rank = self.options["components"]
        if not rank:
            rank = self.chosen["components"] = _widest_gap(variances[: max(count // 2, 1)])
        if rank >= width:
            raise InputError(f"subspace: components must be fewer than the {width} variables, got {rank}")
        self.require_rows(training.normal, rank + 2)
        # The projection on the other axes. The hair added lets a variable that lies within the subspace take no blame.
        projection = axes[:, rank:] @ axes[:, rank:].T + 1e-13 * np.eye(width)
        self.keep(mean=mean, precision=projection, untied=projection)
        rest = variances[rank:]
        freedom = rest.sum() ** 2 / (rest**2).sum()
        self._axes, self._gaps = axes[:, :rank], np.maximum(variances[:rank] - rest.sum() / freedom, LEAST_VARIANCE)
        return Law(rest.sum() * (count + rank + 1) / (count - rank - 1), freedom, freedom * (count - rank - 1))

    def left_out(self, training: Training) -> Floats:
        """To first order: a row pulls each axis towards itself, the more so the narrower the axis's gap."""
        rows, axes = training.normal, self._axes.copy()
        return _left_out_errors(self.score(rows), rows @ axes, self.arrays["mean"] @ axes, 1 / self._gaps)


@kernel
def _left_out_errors(errors: Floats, along: Floats, centre: Floats, looseness: Floats) -> Floats:
    count = len(errors)
    for i in range(count):
        pull, whole = 1.0, errors[i]
        for axis in range(len(centre)):
            square = (along[i, axis] - centre[axis]) ** 2
            pull, whole = pull + square * looseness[axis], whole + square
        errors[i] = min(errors[i] / max(1 - pull * (1 / count), 1e-3) ** 2, whole * (count / (count - 1)) ** 2)
    return errors


def _widest_gap(descending: Floats) -> int:
    """Collinear columns' gap does not count: beyond it there is nothing to measure."""
    real = descending[descending > LEAST_VARIANCE]
    return int((real[:-1] / real[1:]).argmax()) + 1 if len(real) > 1 else 1
