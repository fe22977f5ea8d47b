"""The distance from the principal subspace: the Q statistic."""

from typing import ClassVar

import numpy as np

from henka.errors import InputError
from henka.fitted.method import Method, Training, row_sums
from henka.fitted.null import Law
from henka.fitted.options import MOST_VARIABLES
from henka.fitted.quadratic import LEAST_VARIANCE, covariance_of, project
from henka.kernel import Floats
from henka.online.parameters import Range


class Subspace(Method):
    """The squared error of rebuilding a row from the leading principal components. It misses a move along them.

    Unless `components` is given, they end at the widest gap in the spectrum.
    """

    name = "subspace"
    accepted: ClassVar = {"components": Range(0, 0, MOST_VARIABLES - 1)}
    shapes: ClassVar = {"mean": "m", "axes": "mr"}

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
        self.keep(mean=mean, axes=axes[:, :rank])
        self._variances, rest = variances[:rank], variances[rank:]
        freedom = rest.sum() ** 2 / (rest**2).sum()
        return Law(rest.sum() * (count + rank + 1) / (count - rank - 1), freedom, freedom * (count - rank - 1))

    def prepare(self) -> None:
        self.back = self.arrays["axes"].T.copy()

    def score(self, rows: Floats) -> Floats:
        return row_sums(self._squared_errors(rows))

    def parts(self, rows: Floats) -> Floats:
        """How far the score would fall if each variable alone were set right."""
        return self._squared_errors(rows) / np.maximum(1 - row_sums(self.arrays["axes"] ** 2), 1e-9)

    def left_out(self, training: Training) -> Floats:
        """As for a regression on the components: a residual grows by the row's leverage."""
        along = (training.normal - self.arrays["mean"]) @ self.arrays["axes"]
        leverage = (1 + along**2 @ (1 / self._variances)) / len(along)
        return np.asarray(self.score(training.normal) / np.maximum(1 - leverage, 1e-3) ** 2)

    def _squared_errors(self, rows: Floats) -> Floats:
        gaps = rows - self.arrays["mean"]
        return (gaps - project(project(gaps, self.arrays["axes"]), self.back)) ** 2


def _widest_gap(descending: Floats) -> int:
    """Collinear columns' gap does not count: beyond it there is nothing to measure."""
    real = descending[descending > LEAST_VARIANCE]
    return int((real[:-1] / real[1:]).argmax()) + 1 if len(real) > 1 else 1
