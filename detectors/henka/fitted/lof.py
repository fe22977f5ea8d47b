"""The local outlier factor (Breunig and others, 2000)."""

from typing import ClassVar

import numpy as np

from henka.fitted.method import Method, Training
from henka.fitted.neighbours import Neighbours, distinct, reference_rows, tile_order
from henka.kernel import Floats, Ints, kernel
from henka.online.parameters import Range


class Lof(Method):
    """How much sparser a row's surroundings are than its neighbours'. About 1 in any cluster, dense or sparse.

    Repeated rows count once: their density is infinite, and any row beside them would be an extreme outlier.
    """

    name = "lof"
    accepted: ClassVar = {"neighbours": Range(20, 1, 100)}
    shapes: ClassVar = {"points": "nm", "radii": "n", "densities": "n"}

    def fit(self, training: Training) -> None:
        points = reference_rows(distinct(training.normal))
        self.require_rows(points, 2, "different")
        points = points[tile_order(points)]
        distances, indices = Neighbours(points).search_others(self._count(points))
        radii = distances[:, -1].copy()
        reaches = _factors(distances, indices, radii, np.ones(len(points)))
        self.keep(points=points, radii=radii, densities=1 / (reaches + 1e-10))
        self._own_factors = _factors(distances, indices, radii, self.arrays["densities"])

    def prepare(self) -> None:
        self.require_rows(self.arrays["points"], 2)
        self.neighbours = Neighbours(self.arrays["points"])
        self.count = self.chosen["neighbours"] = self._count(self.arrays["points"])

    def score(self, rows: Floats) -> Floats:
        return _factors(*self.neighbours.search(rows, self.count), self.arrays["radii"], self.arrays["densities"])

    def parts(self, rows: Floats) -> Floats:
        return self.neighbours.blame(rows, self.count)

    def left_out(self, training: Training) -> Floats:
        """No row is its own neighbour, though it still counts in its neighbours' densities."""
        return self._own_factors

    def _count(self, points: Floats) -> int:
        """Were most rows one another's neighbours, all their factors would be 1, and tell nothing of a new row's."""
        return int(min(self.options["neighbours"], max(len(points) // 3, 1)))


@kernel
def _factors(distances: Floats, indices: Ints, radii: Floats, densities: Floats) -> Floats:
    """Each row's mean reach to its neighbours, times their mean density."""
    factors, count = np.empty(len(indices)), indices.shape[1]
    for i in range(len(indices)):
        reach = density = 0.0
        for place in range(count):
            reach += max(distances[i, place], radii[indices[i, place]])
            density += densities[indices[i, place]]
        factors[i] = reach * density / count**2
    return factors
