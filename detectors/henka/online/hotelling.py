"""Hotelling's T²: the squared Mahalanobis distance from the recent rows."""

from functools import cached_property
from typing import ClassVar

import numpy as np

from henka.formulas.gaussian import conditional_distance
from henka.kernel import Floats, Ints, kernel
from henka.online.covariance import compare, gaussian_dtype, learn, rate
from henka.online.parameters import Accepted, Range
from henka.online.rows import RowDetector, chi_square_floor
from henka.state import Layout, Runs, State


class Hotelling(RowDetector):
    """About a chi-square with a degree for each variable. A variable's "outlier" score is its squared z given the rest.

    >>> load = np.random.default_rng(0).normal(size=(1000, 1))
    >>> result = Hotelling(variables=3).update_variables([*load * [1, 2, 3], [1, -2, 3]])
    >>> bool(result["score"][-1] > 100), int(result["outlier"][-1].argmax())
    (True, 1)
    """

    name = "hotelling"
    accepted: ClassVar[Accepted] = {"lags": Range(8, 1, 64)}

    @cached_property
    def floor(self) -> float:  # type: ignore[override]
        return chi_square_floor(self.width)

    @property
    def warmup(self) -> int:
        return 32 + 2 * self.width

    def _row_layout(self) -> Layout:
        return {"seen": np.dtype("i8"), "gaussian": gaussian_dtype(self.width)}

    def _score_rows(self, state: State, runs: Runs, z: Floats) -> dict[str, Floats]:
        scores = _scan(state["seen"], state["gaussian"], *runs, z, self.parameters["memory"], self.warmup)
        return {"score": scores, "outlier": z}


@kernel
def _scan(seen: Ints, gaussians: Floats, rows: Ints, bounds: Ints, z: Floats, memory: int, warmup: int) -> Floats:
    """Each row becomes its variables' scores."""
    size = z.shape[1]
    scores, pulls, absent, doubt = np.empty(len(z)), np.empty(size), np.empty(size, np.int64), np.empty((size, size))
    for run in range(len(rows)):
        row = rows[run]
        gaussian = gaussians[row]
        for i in range(bounds[run], bounds[run + 1]):
            x, warm = z[i], seen[row] >= warmup
            distance, missing = compare(gaussian, seen[row], x, pulls, absent, doubt)
            learn(gaussian, x, distance, rate(seen[row], size, memory), missing, absent, doubt)
            seen[row] += 1
            scores[i] = distance + missing if warm else np.nan
            for j in range(size):
                x[j] = conditional_distance(pulls[j], gaussian[size + j, j]) if warm else np.nan
            for a in range(missing):
                x[absent[a]] = np.nan
    return scores
