"""A mixture of Gaussians with full covariances, learnt by sequential EM with discounting."""

import numpy as np

from henka.formulas.gaussian import mahalanobis, mixture_score, normal_score
from henka.kernel import Floats, Ints, kernel
from henka.online.covariance import gaussian_dtype, inertia, is_due, learn, refresh, start
from henka.online.mixture import Mixture
from henka.online.rows import RowDetector
from henka.online.standardise import SETTLING
from henka.state import Layout, Runs, State
from henka.subroutine import subroutine

_LEAST_COUNT = 0.025  # Of rows that a component stands for. An idle one can still be woken.
_SORTING = 128  # So many first rows each teach only the nearest mean. k-means parts clusters that EM would span.
_LEAST_SHARE = 1e-4  # A component that is less responsible for a row skips the work of learning it.


class VectorMixture(RowDetector, Mixture):
    """Minus a row's log density, less the recent mean of that, over the root of the number of variables.

    The density itself moves with the number of variables and their correlation. This is 0 ± 0.7 on any Gaussian.
    """

    floor = 1.5

    @property
    def warmup(self) -> int:
        return 32 + 2 * self.width

    def _row_layout(self) -> Layout:
        count = self.parameters["components"]
        tallies = np.dtype(("f8", (2, count)))  # Each component's count of rows, and its log determinant.
        gaussians = gaussian_dtype(self.width, count)
        return {"seen": np.dtype("i8"), "usual": np.dtype("f8"), "tallies": tallies, "gaussians": gaussians}

    def _score_rows(self, state: State, runs: Runs, z: Floats) -> dict[str, Floats]:
        kept = state["seen"], state["usual"], state["tallies"], state["gaussians"]
        return {"score": _scan(*kept, *runs, z, self.parameters["memory"], self.warmup)}


@kernel
def _scan(
    seen: Ints,
    usual: Floats,
    tallies: Floats,
    gaussians: Floats,
    rows: Ints,
    bounds: Ints,
    z: Floats,
    memory: int,
    warmup: int,
) -> Floats:
    count, size = gaussians.shape[1], z.shape[1]
    scores, shares, distances, pulls = np.empty(len(z)), np.empty(count), np.empty(count), np.empty(size)
    gaps, doubts, absent = np.empty((count, size)), np.empty((count, size, size)), np.empty(size, np.int64)
    spread, missing = np.sqrt(size), size
    for run in range(len(rows)):
        row = rows[run]
        for i in range(bounds[run], bounds[run + 1]):
            age, total = seen[row] - SETTLING, 0.0
            seen[row] += 1
            scores[i] = np.nan
            if age < 0:
                continue
            if age < count:  # Equal starts would never part, so each component starts at one of the first rows.
                start(gaussians[row, age])
                tallies[row, 0, age], tallies[row, 1, age] = 1.0, refresh(gaussians[row, age])
                for j in range(size):
                    gaussians[row, age, 2 * size, j] = 0.0 if np.isnan(z[i, j]) else min(max(z[i, j], -2.0), 2.0)
                continue
            for c in range(count):
                total += tallies[row, 0, c]
            for c in range(count):
                for j in range(size):
                    gaps[c, j] = z[i, j] - gaussians[row, c, 2 * size, j]
                precision = gaussians[row, c, size : 2 * size]
                distances[c], missing = mahalanobis(gaps[c], precision, pulls, absent, doubts[c])
                score = normal_score(distances[c] + missing, tallies[row, 1, c], size)
                shares[c] = np.log(tallies[row, 0, c] / total) - score
            surprise = mixture_score(shares) - usual[row]
            taught = surprise if age == count else min(surprise, 3 * spread)
            usual[row] += taught / min(1 + (age - count) / 4, memory / 4)
            if seen[row] > warmup:
                scores[i] = surprise / spread
            if age < _SORTING:
                _give_to_nearest(gaps, shares)
            for c in range(count):
                tallies[row, 0, c] = max((1 - 1 / memory) * tallies[row, 0, c] + shares[c], _LEAST_COUNT)
                if shares[c] > _LEAST_SHARE:
                    step = shares[c] / (tallies[row, 0, c] + inertia(size))
                    learn(gaussians[row, c], gaps[c], distances[c], step, missing, absent, doubts[c])
                if is_due(seen[row], size):
                    tallies[row, 1, c] = refresh(gaussians[row, c])
    return scores


@subroutine
def _give_to_nearest(gaps: Floats, shares: Floats) -> None:
    nearest, least = 0, np.inf
    for c in range(len(shares)):
        square = shares[c] = 0.0
        for j in range(gaps.shape[1]):
            square += gaps[c, j] * gaps[c, j]
        if square < least:
            nearest, least = c, square
    shares[nearest] = 1.0
