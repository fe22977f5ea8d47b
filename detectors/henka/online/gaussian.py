"""An independent Gaussian for each feature."""

from functools import cached_property
from typing import ClassVar

import numpy as np

from henka.formulas.gaussian import feature_distance
from henka.kernel import Floats, Ints, kernel
from henka.online.parameters import Accepted
from henka.online.rows import RowDetector, chi_square_floor
from henka.state import Layout, Runs, State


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
        return 32

    def _row_layout(self) -> Layout:
        return {"seen": np.dtype("i8")}

    def _score_rows(self, state: State, runs: Runs, z: Floats) -> dict[str, Floats]:
        return {"score": _scan(state["seen"], *runs, z, self.warmup), "outlier": z}


@kernel
def _scan(seen: Ints, rows: Ints, bounds: Ints, z: Floats, warmup: int) -> Floats:
    """Each z becomes its square."""
    scores, variances = np.empty(len(z)), np.empty(z.shape[1])
    for j in range(len(variances)):
        variances[j] = 1.0
    for run in range(len(rows)):
        for i in range(bounds[run], bounds[run + 1]):
            seen[rows[run]] += 1
            scores[i] = feature_distance(z[i], variances, z[i])
            if seen[rows[run]] <= warmup:
                scores[i] = np.nan
                for j in range(len(variances)):
                    z[i, j] = np.nan
    return scores
