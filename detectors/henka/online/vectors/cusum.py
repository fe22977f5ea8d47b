"""Cumulative sums over rows: of each variable given the others (Hawkins), and of the energy in a subspace."""

from functools import cached_property

import numpy as np

from henka.formulas.linear import multiply
from henka.kernel import Floats, Ints, Singles, kernel
from henka.online.covariance import compare, gaussian_dtype, learn, rate
from henka.online.cusum import CLIP, Cusum, energy_terms, page
from henka.online.rows import RowDetector
from henka.state import Layout, Runs, State
from henka.subroutine import subroutine

_RISE, _FALL, _DIRECTION = range(3)
_SUBSPACE, _USUAL_ENERGY = range(2)


class VectorCusum(RowDetector, Cusum):
    """The log-likelihood ratio that one variable has left the others, or that some direction has gained energy."""

    @property
    def warmup(self) -> int:
        return int(32 + 2 * self.width + self.parameters["window"])

    def _row_layout(self) -> Layout:
        return {
            "seen": np.dtype("i8"),
            "gaussian": gaussian_dtype(self.width),
            "gaps": np.dtype(("f4", (self.parameters["window"], self.width))),
            "vectors": np.dtype(("f8", (3, self.width))),
            "sums": np.dtype(("f8", (2,))),
        }

    def _score_rows(self, state: State, runs: Runs, z: Floats) -> dict[str, Floats]:
        kept = state["seen"], state["gaussian"], state["gaps"], state["vectors"], state["sums"]
        return {"score": _scan(*kept, *runs, z, self._settings)}

    @cached_property
    def _settings(self) -> tuple[float, ...]:
        p = self.parameters
        drift, weight = energy_terms(p["gain"])
        shift, weight = p["shift"] * (p["part"] != "subspace"), weight * (p["part"] != "level")
        return shift, drift, weight, p["ceiling"], float(self.warmup), float(p["memory"])


@kernel
def _scan(
    seen: Ints,
    gaussians: Floats,
    gaps: Singles,
    vectors: Floats,
    sums: Floats,
    rows: Ints,
    bounds: Ints,
    z: Floats,
    settings: tuple[float, ...],
) -> Floats:
    shift, drift, weight, ceiling, warmup, memory = settings
    window, size = gaps.shape[1], z.shape[1]
    scores, pulls, stretched = np.empty(len(z)), np.empty(size), np.empty(size)
    absent, doubt, choice = np.empty(size, np.int64), np.empty((size, size)), np.log(size)
    for run in range(len(rows)):
        row = rows[run]
        gaussian, recent, direction = gaussians[row], gaps[row], vectors[row, _DIRECTION]
        precision = gaussian[size : 2 * size]
        for i in range(bounds[run], bounds[run + 1]):
            gap, age, ratio = z[i], seen[row], 0.0
            distance, missing = compare(gaussian, age, gap, pulls, absent, doubt)
            if weight:
                usual, along = max(sums[row, _USUAL_ENERGY], 1.0), 0.0
                for j in range(size):
                    along += direction[j] * gap[j]
                    recent[age % window, j] = gap[j] if abs(gap[j]) > 1e-9 else 0.0
                ratio = min(along * along / usual, CLIP**2)
                sums[row, _USUAL_ENERGY] += (ratio * usual - sums[row, _USUAL_ENERGY]) / min(age + 1, memory)
                _turn(direction, recent, gap, precision, stretched)
            scores[i] = np.nan
            if age >= warmup:
                top = 0.0
                for j in range(size):  # A missing variable has no pull, so its sums drain.
                    x = min(max(pulls[j] / np.sqrt(precision[j, j]), -CLIP), CLIP)
                    rise, fall = page(vectors[row, _RISE, j], vectors[row, _FALL, j], x, shift, ceiling)
                    vectors[row, _RISE, j], vectors[row, _FALL, j], top = rise, fall, max(top, rise, fall)
                sums[row, _SUBSPACE] = min(max(sums[row, _SUBSPACE] + weight * (ratio - drift), 0.0), ceiling)
                scores[i] = max(top - choice, sums[row, _SUBSPACE])  # Any one of the variables might have led.
            learn(gaussian, gap, distance, rate(age, size, int(memory)), missing, absent, doubt)
            seen[row] += 1
    return scores


@subroutine
def _turn(direction: Floats, recent: Singles, newest: Floats, precision: Floats, stretched: Floats) -> None:
    """One power step towards the direction in which the recent gaps most exceed their usual variance.

    That is the first eigenvector of the whitened window, with no need to whiten. Its usual variance is kept at 1.
    """
    size = len(direction)
    for j in range(size):
        stretched[j] = 1e-3 * newest[j]  # Or a direction of zeros would stay so.
    for k in range(len(recent)):
        along = 0.0
        for j in range(size):
            along += recent[k, j] * direction[j]
        for j in range(size):
            stretched[j] += along * recent[k, j]
    variance = multiply(precision, stretched, direction)
    shrink = 1 / np.sqrt(variance) if variance > 1e-30 else 0.0
    for j in range(size):
        direction[j] *= shrink
