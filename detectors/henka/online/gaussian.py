"""An independent Gaussian for each feature."""

from collections.abc import Callable
from functools import cached_property
from typing import ClassVar

import numpy as np

from henka.formulas.gaussian import feature_distance
from henka.kernel import Floats, Ints, Records, kernel
from henka.online.parameters import Accepted
from henka.online.rows import RowDetector, chi_square_floor
from henka.online.standardise import next_z
from henka.state import Layout, Runs, State
from henka.subroutine import bound, shortcut

_WARMUP = 32


class Gaussian(RowDetector):
    """The sum of the variables' squared distances from their levels, in spreads. It is blind to their relations.

    >>> round(float(Gaussian().update(np.r_[np.tile([9.0, 11.0], 500), 13])[-1]))
    9
    """

    name = "gaussian"
    accepted: ClassVar[Accepted] = {}

    @cached_property
    def floor(self) -> float:  # type: ignore[override]
        return chi_square_floor(self.width)

    @property
    def warmup(self) -> int:
        return _WARMUP

    def _row_layout(self) -> Layout:
        return {"seen": np.dtype("i8")}

    def _score_rows(self, state: State, runs: Runs, z: Floats) -> dict[str, Floats]:
        return {"score": _scan(state["seen"], *runs, z), "outlier": z}

    def _bind_one(self) -> Callable[[float], float]:
        return bound(_score_one, self._state["scale"], self._state["seen"], self.parameters["memory"], last=0.0)


@shortcut
def _score_one(scales: Records, seen: Ints, memory: int, x: float) -> float:
    """What `standardise` and `_scan` make of one point of stream 0."""
    z = next_z(scales[0], x, memory, 0.0)
    seen[0] += 1
    return z * z if seen[0] > _WARMUP else np.nan


@kernel
def _scan(seen: Ints, rows: Ints, bounds: Ints, z: Floats) -> Floats:
    """Each z becomes its square."""
    scores, variances = np.empty(len(z)), np.empty(z.shape[1])
    for j in range(len(variances)):
        variances[j] = 1.0
    for run in range(len(rows)):
        for i in range(bounds[run], bounds[run + 1]):
            seen[rows[run]] += 1
            scores[i] = feature_distance(z[i], variances, z[i])
            if seen[rows[run]] <= _WARMUP:
                scores[i] = np.nan
                for j in range(len(variances)):
                    z[i, j] = np.nan
    return scores
