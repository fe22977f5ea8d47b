"""Parzen windows: a kernel density estimate."""

import math
from typing import ClassVar

import numpy as np

from henka.fitted.bumps import NO_ROWS, Bumps
from henka.fitted.knn import log_unit_ball
from henka.fitted.method import Method, Training, subsample
from henka.fitted.neighbours import Neighbours, distinct, reference_rows
from henka.fitted.options import BANDWIDTH
from henka.kernel import Floats, Ints, kernel
from henka.online.parameters import Choice

MOST_JUDGES = 500  # Rows whose left-out likelihood chooses the bandwidth. Each is still scored against all others.
BANDWIDTHS = (1e-3, 10.0)
LEAST_MASS = 1e-3  # Of one row at the kernel's peak.


class Parzen(Method):
    """-ln of the density. A box's `bandwidth` is its whole side, and an Epanechnikov kernel's is its radius.

    Where those two give no density, the score goes on rising with the distance to the nearest row.
    """

    name = "parzen"
    accepted: ClassVar = {
        "kernel": Choice("gaussian", ("gaussian", "epanechnikov", "box")),
        "bandwidth": BANDWIDTH,
    }
    shapes: ClassVar = {"points": "nm", "bandwidth": ""}

    def fit(self, training: Training) -> None:
        points, bandwidth = reference_rows(training.normal), self.options["bandwidth"]
        if not bandwidth:
            same_variance = {"gaussian": 1, "box": 12, "epanechnikov": points.shape[1] + 4}[self.options["kernel"]]
            bandwidth = self.chosen["bandwidth"] = likeliest_bandwidth(points) * math.sqrt(same_variance)
        self.keep(points=points, bandwidth=bandwidth)

    def prepare(self) -> None:
        points, self.bandwidth = self.arrays["points"], float(self.arrays["bandwidth"])
        width = points.shape[1]
        self.bumps, self.neighbours = Bumps(points, np.ones(len(points)), self.bandwidth), Neighbours(points)
        self.log_volume = (
            width * math.log(self.bandwidth)
            + {
                "gaussian": width / 2 * math.log(2 * math.pi),
                "epanechnikov": log_unit_ball(width) - math.log(width / 2 + 1),
                "box": 0.0,
            }[self.options["kernel"]]
        )

    def score(self, rows: Floats, own: Ints = NO_ROWS) -> Floats:
        count, kind = len(self.neighbours.points), self.options["kernel"]
        if kind == "gaussian":
            scores = self.bumps.minus_log(rows, own)
        else:
            scores = _minus_log_mass(rows, self.neighbours.tiles, self.bandwidth, kind == "box", own)
        return np.asarray(scores + (self.log_volume + math.log(count - bool(len(own)))))

    def parts(self, rows: Floats) -> Floats:
        return self.neighbours.blame(rows)

    def left_out(self, training: Training) -> Floats:
        return self.score(self.arrays["points"], np.arange(len(self.arrays["points"])))


def likeliest_bandwidth(rows: Floats) -> float:
    """Of the Gaussian kernel, each row left out of its own estimate. Repeats count once, or it would go to 0."""
    from scipy.optimize import minimize_scalar

    points = distinct(rows)
    if len(points) < 2:
        return 1.0
    own, varying = subsample(np.arange(len(points)), MOST_JUDGES), np.count_nonzero(np.ptp(points, axis=0))
    judges, weights = points[own], np.ones(len(points))

    def loss(log_bandwidth: float) -> float:
        scores = Bumps(points, weights, math.exp(log_bandwidth)).minus_log(judges, own)
        return math.log(scores.mean() + varying * (log_bandwidth - math.log(BANDWIDTHS[0])) + math.log(len(points)))

    best = minimize_scalar(loss, bounds=tuple(np.log(BANDWIDTHS)), options={"xatol": 0.01})
    return math.exp(best.x)


@kernel
def _minus_log_mass(rows: Floats, tiles: Floats, bandwidth: float, box: bool, own: Ints) -> Floats:
    """-ln of the sum of a kernel that is 1 at its peak and 0 beyond its edge."""
    results, (_, width, lanes) = np.empty(len(rows)), tiles.shape
    gaps, mass, nearest = np.empty(lanes), np.empty(lanes), np.empty(lanes)
    unit = 4 / bandwidth**2 if box else 1 / bandwidth**2
    for i in range(len(rows)):
        for lane in range(lanes):
            mass[lane], nearest[lane] = 0.0, np.inf
        for tile in range(len(tiles)):
            for lane in range(lanes):
                gaps[lane] = 0.0
            for j in range(width):
                x = rows[i, j]
                for lane in range(lanes):
                    square = (x - tiles[tile, j, lane]) ** 2
                    gaps[lane] = max(gaps[lane], square) if box else gaps[lane] + square
            if len(own) and own[i] // lanes == tile:
                gaps[own[i] % lanes] = np.inf
            for lane in range(lanes):
                gap = gaps[lane] * unit  # Squared, and 1 at the edge.
                mass[lane] += (1.0 if gap <= 1 else 0.0) if box else max(1 - gap, 0.0)
                nearest[lane] = min(nearest[lane], gap)
        total, least = 0.0, np.inf
        for lane in range(lanes):
            total, least = total + mass[lane], min(least, nearest[lane])
        results[i] = -np.log(max(total, 0.5 if box else LEAST_MASS)) + width / 2 * np.log(max(least, 1.0))
    return results
