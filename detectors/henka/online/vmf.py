"""The direction of each row, under a von Mises-Fisher law."""

from typing import ClassVar

import numpy as np

from henka.formulas.directions import direction_score
from henka.kernel import Floats, Ints, kernel
from henka.online.parameters import Accepted, Range
from henka.online.rows import RowDetector
from henka.state import Layout, Runs, State
from henka.subroutine import subroutine

_LEAST_USUAL = 1e-12  # An angle of about a millionth.
_TAUGHT = 32.0  # A row teaches at most what one with this score would.
_HASTE = 4  # A young mean forgets its first rows as the fourth power of its age, in case they were outliers.


class VonMisesFisher(RowDetector):
    """1 - cos of the angle between a row and the mean direction, over the usual value of that.

    It watches proportions, such as the traffic of each server behind a balancer, and ignores their total.

    >>> traffic = np.random.default_rng(0).normal([50, 30, 20], 1, size=(500, 3))
    >>> doubled, skewed = VonMisesFisher(variables=3).update([*traffic, [100, 60, 40], [50, 20, 30]])[-2:]
    >>> bool(doubled < 1 and skewed > 50)
    True
    """

    name = "vmf"
    floor = 3.0
    standardises = False
    accepted: ClassVar[Accepted] = {"lags": Range(8, 2, 64)}

    @property
    def warmup(self) -> int:
        return self._settling + 24

    def _row_layout(self) -> Layout:
        vectors = np.dtype(("f8", (2, self.width)))  # The mean of the unit rows, and how often each variable came.
        return {"seen": np.dtype("i8"), "usual": np.dtype("f8"), "vectors": vectors}

    def _score_rows(self, state: State, runs: Runs, z: Floats) -> dict[str, Floats]:
        kept = state["seen"], state["usual"], state["vectors"]
        return {"score": _scan(*kept, *runs, z, self.parameters["memory"], self.warmup), "outlier": z}


@kernel
def _scan(
    seen: Ints, usual: Floats, vectors: Floats, rows: Ints, bounds: Ints, z: Floats, memory: int, warmup: int
) -> Floats:
    """Each row becomes its variables' shares of the score."""
    size = z.shape[1]
    scores, known, shares = np.empty(len(z)), np.empty(size), np.empty(size)
    for run in range(len(rows)):
        row = rows[run]
        mean, ages = vectors[row, 0], vectors[row, 1]
        for i in range(bounds[run], bounds[run + 1]):
            x, largest = z[i], 1e-300
            for j in range(size):
                if abs(x[j]) > largest:
                    largest = abs(x[j])
            for j in range(size):
                x[j] /= largest  # So that squares neither overflow nor vanish.
                known[j] = x[j] if ages[j] else np.nan
            angle, unit = direction_score(known, mean, shares), max(usual[row], _LEAST_USUAL)
            seen[row] += 1
            warm = seen[row] > warmup
            trust = min(1.0, _TAUGHT * unit / angle) if warm else 1.0
            if _learn(mean, ages, x, np.sqrt(trust), memory) > 1:
                usual[row] = unit + (trust * angle - unit) * max(_HASTE / (seen[row] + _HASTE - 1), 1 / memory)
            scores[i] = angle / unit if warm else np.nan
            for j in range(size):
                x[j] = shares[j] / unit if warm else np.nan
    return scores


@subroutine
def _learn(mean: Floats, ages: Floats, x: Floats, pace: float, memory: int) -> int:
    """Move the mean towards the unit row, whose variables keep the length that they have in the mean's direction.

    Return how many variables were both present and known.
    """
    whole = part = own = 0.0
    shared = 0
    for j in range(len(x)):
        whole += mean[j] * mean[j]
        if ages[j] and not np.isnan(x[j]):
            part, own, shared = part + mean[j] * mean[j], own + x[j] * x[j], shared + 1
    scale = np.sqrt(part / whole / own) if part > 1e-30 and own > 1e-30 else 1.0
    shrink = 1 / np.sqrt(max(whole, 1.0))  # A variable that joins late can make it longer than a mean of unit rows.
    for j in range(len(x)):
        mean[j] *= shrink
        if not np.isnan(x[j]):
            step = max(_HASTE / (ages[j] + _HASTE), 1 / memory) * (pace if ages[j] else 1.0)
            mean[j] += step * (scale * x[j] - mean[j])
            ages[j] += 1
    return shared
