"""Large-margin nearest neighbours (Weinberger and Saul, 2009)."""

from typing import ClassVar

import numpy as np

from henka.errors import InputError
from henka.fitted.knn import Knn
from henka.fitted.method import Method, Training, row_sums, subsample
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

    def shortcut(self) -> None:
        """That of `knn` knows no embedding."""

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
        embedded = [gaps @ embedding for gaps in self.gaps]
        within = [(gaps**2).sum(axis=2) for gaps in embedded]
        pairs = ours @ theirs.T
        hinges, *actives = _hinges(pairs, row_sums(ours**2), row_sums(theirs**2), *within)
        loss, slope = PUSH * hinges + (1 - PUSH) * sum(squares.sum() for squares in within), np.zeros_like(embedding)
        for gaps, images, active in zip(self.gaps, embedded, actives, strict=True):
            slope += np.tensordot(gaps, images * (1 - PUSH + PUSH * active[..., None]), axes=([0, 1], [0, 1]))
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
    return np.asarray(best.x.reshape(start.shape))


@kernel
def _hinges(
    pairs: Floats, our_squares: Floats, their_squares: Floats, ours: Floats, theirs: Floats
) -> tuple[float, Floats, Floats]:
    """The sum of the hinges, and how many of those above 0 each target distance in `ours` and `theirs` is in.

    `pairs` holds the dot product of each normal and each anomalous row, and becomes that pair's weight in the slope.
    """
    total, our_active, their_active = 0.0, np.zeros(ours.shape), np.zeros(theirs.shape)
    reach = np.ones(len(theirs))
    for j in range(len(theirs)):
        for target in range(theirs.shape[1]):
            reach[j] = max(reach[j], 1 + theirs[j, target])
    for i in range(len(ours)):
        our_reach = 1.0
        for target in range(ours.shape[1]):
            our_reach = max(our_reach, 1 + ours[i, target])
        for j in range(len(theirs)):
            across, pairs[i, j] = our_squares[i] + their_squares[j] - 2 * pairs[i, j], 0.0
            if across < max(our_reach, reach[j]):
                for target in range(ours.shape[1]):
                    excess = 1 + ours[i, target] - across
                    if excess > 0:
                        total += excess
                        our_active[i, target] += 1
                        pairs[i, j] += PUSH
                for target in range(theirs.shape[1]):
                    excess = 1 + theirs[j, target] - across
                    if excess > 0:
                        total += excess
                        their_active[j, target] += 1
                        pairs[i, j] += PUSH
    return total, our_active, their_active


@kernel
def _project(rows: Floats, matrix: Floats) -> Floats:
    """`rows @ matrix`. BLAS would round a row differently according to its place in the batch."""
    products = np.empty(rows.shape)
    for i in range(len(rows)):
        combine(rows[i], matrix, products[i])
    return products
