"""A Gaussian mixture learnt by sequential EM with discounting."""

from typing import ClassVar

import numpy as np

from henka.kernel import Floats, Ints, kernel
from henka.online.detector import Detector
from henka.online.parameters import Accepted, Range
from henka.state import Layout, Runs, State

_WARMUP = 32
_PRIOR = 8  # The starting components count as so many points.
_LEAST_VARIANCE = 0.01  # Or a component would shrink onto a repeated value.
_LEAST_WEIGHT = 1e-4
_LARGEST_STEP = 0.25  # Or one point would erase an idle component.


class Mixture(Detector):
    """How improbable each value is under the stream's recent values: minus its log density.

    >>> two_levels = np.tile([10.0, 50.0, 11.0, 51.0], 100)
    >>> usual, between = Mixture().update([*two_levels, 30])[-2:]
    >>> bool(between > usual + 5)
    True
    """

    name = "mixture"
    by_default = True
    floor = 3.0
    accepted: ClassVar[Accepted] = {"components": Range(3, 1, 16)}

    @property
    def warmup(self) -> int:
        return _WARMUP

    def _layout(self) -> Layout:
        return {"seen": np.dtype("i8"), "components": np.dtype(("f8", (3, self.parameters["components"])))}

    def _score(self, state: State, runs: Runs, z: Floats) -> None:
        _scan(state["seen"], state["components"], runs.rows, runs.bounds, z, self.parameters["memory"])


@kernel
def _scan(seen: Ints, components: Floats, rows: Ints, bounds: Ints, z: Floats, memory: int) -> None:
    count = components.shape[2]
    share = np.empty(count)
    for run in range(len(rows)):
        row = rows[run]
        weight, mean, variance = components[row, 0], components[row, 1], components[row, 2]
        for i in range(bounds[run], bounds[run + 1]):
            if seen[row] == 0:
                for c in range(count):
                    weight[c], mean[c], variance[c] = 1 / count, (2 * c + 1 - count) / count * 1.5, 1 / count
            seen[row] += 1
            x, rate = z[i], 1 / min(seen[row] + _PRIOR, memory)
            top = -np.inf  # Exponents are taken from the largest, so that the total cannot underflow.
            for c in range(count):
                share[c] = -0.5 * (x - mean[c]) ** 2 / variance[c]
                top = max(top, share[c])
            total = 0.0
            for c in range(count):
                share[c] = weight[c] / np.sqrt(2 * np.pi * variance[c]) * np.exp(share[c] - top)
                total += share[c]
            z[i] = -top - np.log(total) if seen[row] > _WARMUP else np.nan
            for c in range(count):
                gain, gap = rate * share[c] / total, x - mean[c]
                weight[c] = max((1 - rate) * weight[c] + gain, _LEAST_WEIGHT)
                step = min(gain / weight[c], _LARGEST_STEP)
                mean[c] += step * gap
                variance[c] = max((1 - step) * (variance[c] + step * gap * gap), _LEAST_VARIANCE)
