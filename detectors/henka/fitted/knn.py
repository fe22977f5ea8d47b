"""Distances to the nearest normal rows."""

import math
from typing import Any, ClassVar

import numpy as np

from henka.fitted.columns import standardise
from henka.fitted.hull import hull_distances
from henka.fitted.method import Method, Training, row_sums
from henka.fitted.neighbours import Neighbours, mean_of, nearest, reference_rows, tile_order
from henka.kernel import Floats, Ints, kernel
from henka.online.parameters import Choice, Range

LEAST_RADIUS = 1e-9  # Repeated rows would have an infinite density.


class Knn(Method):
    """The distance to the farthest of the neighbours (`max`), their `average` distance, or that to their `mean`.

    `hybrid` is Kang and Cho's (2009): the average, up to doubled as the row leaves the neighbours' convex hull.
    `density` is -ln of the k-nearest-neighbour density.
    """

    name = "knn"
    accepted: ClassVar = {
        "neighbours": Range(10, 1, 100),
        "distance": Choice("average", ("average", "max", "mean", "hybrid", "density")),
    }
    shapes: ClassVar = {"points": "nm"}

    def fit(self, training: Training) -> None:
        points = reference_rows(training.normal)
        self.keep(points=points[tile_order(points)])

    def prepare(self) -> None:
        self.require_rows(self.arrays["points"], 2)
        self.neighbours = Neighbours(self.embed(self.arrays["points"]))
        self.count = self.chosen["neighbours"] = min(self.options["neighbours"], len(self.arrays["points"]) - 1)

    def embed(self, rows: Floats) -> Floats:
        return rows

    def score(self, rows: Floats) -> Floats:
        rows = self.embed(rows)
        return self._summarise(rows, *self.neighbours.search(rows, self.count), len(self.neighbours.points))

    def shortcut(self) -> tuple[Any, ...] | None:
        search = self.neighbours.tiles, self.neighbours.low, self.neighbours.high, self.count
        return (_score_one, *search) if self.options["distance"] == "average" else None

    def parts(self, rows: Floats) -> Floats:
        return self.neighbours.blame(rows, self.count)

    def left_out(self, training: Training) -> Floats:
        points = self.neighbours.points
        return self._summarise(points, *self.neighbours.search_others(self.count), len(points) - 1)

    def _summarise(self, rows: Floats, distances: Floats, indices: Ints, among: int) -> Floats:
        kind, width = self.options["distance"], rows.shape[1]
        if kind == "max":
            return distances[:, -1]
        if kind == "density":
            log_radius = np.log(np.maximum(distances[:, -1], LEAST_RADIUS))
            return np.asarray(width * log_radius + (math.log(among / self.count) + log_unit_ball(width)))
        if kind == "mean":
            return np.sqrt(row_sums((rows - mean_of(self.neighbours.points, indices)) ** 2))
        average = row_sums(distances) / self.count
        if kind == "average":
            return average
        return np.asarray(2 * average / (1 + np.exp(-hull_distances(rows, self.neighbours.points, indices, average))))


def log_unit_ball(dimensions: int) -> float:
    return dimensions / 2 * math.log(math.pi) - math.lgamma(dimensions / 2 + 1)


@kernel
def _score_one(tiles: Floats, low: Floats, high: Floats, count: int, scaling: Floats, row: Floats) -> Floats:
    features = np.empty(row.shape)
    incomplete = standardise(row, scaling, features)
    score = row_sums(nearest(features, tiles, low, high, count)[0])
    score[0] = np.nan if incomplete else score[0] / count
    return score
