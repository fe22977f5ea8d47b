"""Large-margin nearest neighbours (Weinberger and Saul, 2009)."""

from typing import ClassVar

import numpy as np

from henka.errors import InputError
from henka.fitted.knn import Knn
from henka.fitted.method import Method, Training, subsample
from henka.fitted.neighbours import Neighbours, mean_of, reference_rows, tile_order
from henka.formulas.linear import combine
from henka.kernel import Floats, kernel
from henka.online.parameters import Range

MOST_NORMAL, MOST_ANOMALOUS = 1000, 250
PUSH = 0.5


class Lmnn(Knn):
    """`knn` under a metric learned to keep the labelled anomalies a margin away from the normal rows.

    A share `plain` of the metric stays Euclidean, since a direction shrunk to nothing would hide new kinds of fault.
    """

    name = "lmnn"
    labels = "required"
    refits = 3
    accepted: ClassVar = {
        **Knn.accepted,
        "neighbours": Range(3, 1, 20),
        "iterations": Range(30, 1, 1000),
        "plain": Range(0.1, 0, 1),
    }
    shapes: ClassVar = {"points": "nm", "embedding": "mm"}

    def fit(self, training: Training) -> None:
        if not len(training.anomalous):
            raise InputError("lmnn needs labels, and got one class only: no row is anomalous; knn needs none")
        normal, anomalous = subsample(training.normal, MOST_NORMAL), subsample(training.anomalous, MOST_ANOMALOUS)
        learned = learn_embedding(normal, anomalous, self.options["neighbours"], self.options["iterations"])
        width, plain = len(learned), self.options["plain"]
        metric = learned @ learned.T
        # A fixed size keeps the scores of the cross-validated fits comparable.
        metric = (1 - plain) * metric * width / max(np.trace(metric), 1e-300) + plain * np.eye(width)
        weights, axes = np.linalg.eigh(metric)
        embedding, points = axes * np.sqrt(np.maximum(weights, 0)), reference_rows(training.normal)
        self.keep(points=points[tile_order(points @ embedding)], embedding=embedding)

    def embed(self, rows: Floats) -> Floats:
        return _project(rows, self.arrays["embedding"])

    def parts(self, rows: Floats) -> Floats:
        indices = self.neighbours.search(self.embed(rows), self.count)[1]
        weights = (self.arrays["embedding"] ** 2).sum(axis=1)
        return np.asarray((rows - mean_of(self.arrays["points"], indices)) ** 2 * weights)

    def left_out(self, training: Training) -> Floats:
        """The metric has seen every row, so leaving one out of the search alone would flatter it."""
        return Method.left_out(self, training._replace(normal=reference_rows(training.normal)))


class Objective:
    """The loss of an embedding L, whose metric is L L'. Each row's targets are its nearest rows of the same class."""

    def __init__(self, normal: Floats, anomalous: Floats, count: int) -> None:
        self.classes = normal, anomalous
        self.gaps = [rows[:, None] - rows[Neighbours(rows).search_others(count)[1]] for rows in self.classes]

    def __call__(self, flat: Floats) -> tuple[float, Floats]:
        normal, anomalous = self.classes
        embedding = flat.reshape(normal.shape[1], -1)
        ours, theirs = normal @ embedding, anomalous @ embedding
        across = (ours**2).sum(axis=1)[:, None] + (theirs**2).sum(axis=1) - 2 * ours @ theirs.T
        loss, slope, pushes = 0.0, np.zeros_like(embedding), []
        for gaps, others in zip(self.gaps, (across, across.T.copy()), strict=True):
            flat_gaps = gaps.reshape(-1, len(embedding))
            embedded = flat_gaps @ embedding
            within = (embedded**2).sum(axis=1).reshape(gaps.shape[:2])
            by_target, by_other = _hinges(within, others)
            hinges = np.vdot(by_target, 1 + within) - np.vdot(by_other, others)
            loss += (1 - PUSH) * within.sum() + PUSH * hinges
            slope += flat_gaps.T @ (embedded * (1 - PUSH + PUSH * by_target.reshape(-1, 1)))
            pushes.append(by_other)
        pairs = PUSH * (pushes[0] + pushes[1].T)
        slope -= normal.T @ (pairs.sum(axis=1)[:, None] * ours - pairs @ theirs)
        slope -= anomalous.T @ (pairs.sum(axis=0)[:, None] * theirs - pairs.T @ ours)
        return loss, 2 * slope.ravel()


def learn_embedding(normal: Floats, anomalous: Floats, count: int, iterations: int) -> Floats:
    """Descending on L keeps the metric positive semidefinite, and a line search needs no step size."""
    from scipy.optimize import minimize

    start = np.eye(normal.shape[1])
    best = minimize(
        Objective(normal, anomalous, count), start.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": iterations}
    )
    return best.x.reshape(start.shape)


@kernel
def _hinges(within: Floats, across: Floats) -> tuple[Floats, Floats]:
    """Of the terms max(0, 1 + within[i, j] - across[i, l]), how many that are above 0 each distance is in."""
    by_target, by_other = np.empty(within.shape), np.zeros(across.shape)
    for i in range(len(within)):
        for target in range(within.shape[1]):
            margin, count = 1 + within[i, target], 0
            for other in range(across.shape[1]):
                inside = across[i, other] < margin
                count += inside
                by_other[i, other] += inside
            by_target[i, target] = count
    return by_target, by_other


@kernel
def _project(rows: Floats, matrix: Floats) -> Floats:
    """`rows @ matrix`. BLAS would round a row differently according to its place in the batch."""
    products = np.empty(rows.shape)
    for i in range(len(rows)):
        combine(rows[i], matrix, products[i])
    return products
