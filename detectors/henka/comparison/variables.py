"""Which variables changed: a test of each one's level and spread, and the KL scores that rank them."""

import numpy as np

from henka.comparison.blocks import Deals
from henka.comparison.evidence import spread_over_deals
from henka.formulas.structure import change_scores, graphical_lasso
from henka.kernel import Floats

_LEAST_VARIANCE = 0.01
"""Of a variable's scores in one table, where both together have about 1. It bounds a constant's score."""


def shifts(blocks: Floats, deals: Deals) -> Floats:
    """For each deal and column, the z of the difference in level or in spread, whichever is larger."""
    present = ~np.isnan(blocks)
    scores = np.where(present, blocks, 0)
    counts = deals.means(present.sum(axis=1, dtype=np.float64))
    largest = np.zeros_like(counts[0])
    for feature in scores, np.square(scores):
        before, after = deals.means(feature.sum(axis=1))
        # The difference of the means, weighted by the cells behind both: 0 for a deal that leaves one side none.
        weight = np.sqrt((counts[0] * counts[1]).clip(1e-12) * (counts[0] + counts[1]))
        differences = (after * counts[0] - before * counts[1]) / weight.clip(1e-6)
        largest = np.maximum(largest, np.abs(differences) / spread_over_deals(differences))
    return largest


def given_the_rest(blocks: Floats, ridge: float) -> Floats:
    """What the other variables do not predict of each. A gap that opens between two close ones shows only here."""
    rows = blocks.reshape(-1, blocks.shape[2])
    precision = np.linalg.inv(_covariance(rows) + ridge * np.eye(rows.shape[1]))
    return np.asarray((rows @ (precision / np.diag(precision))).reshape(blocks.shape))


def own_scores(before: Floats, after: Floats) -> Floats:
    """Each variable's KL divergence on its own, in the larger direction."""
    gap = np.nanmean(before, axis=0) - np.nanmean(after, axis=0)
    low, high = np.sort([np.nanvar(before, axis=0), np.nanvar(after, axis=0)], axis=0) + _LEAST_VARIANCE
    directions = [(np.log(to / of) + (of + gap**2) / to - 1) / 2 for of, to in ((low, high), (high, low))]
    return np.asarray(np.maximum(*directions))


def conditional_scores(before: Floats, after: Floats) -> Floats:
    """Each variable's expected KL divergence given the others, in the larger direction, under the graphical lasso."""
    width = before.shape[1]
    penalty = max(np.sqrt(np.log(width + 1) / min(len(before), len(after))) / 2, _LEAST_VARIANCE)
    precisions = [np.zeros((width, width)) for _ in range(2)]
    for table, precision in zip((before, after), precisions, strict=True):
        graphical_lasso(
            _covariance(table), penalty, precision, np.zeros_like(precision), np.empty((2, width)), 100, 1e-4
        )
    gap, scores = before.mean(axis=0) - after.mean(axis=0), np.empty((2, width))
    for own, (reference, current) in zip(scores, (precisions, precisions[::-1]), strict=True):
        change_scores(np.linalg.inv(reference).astype(np.float64), reference, current, own, np.empty(width))
        own += (current @ gap) ** 2 / (2 * np.diag(current))
    return np.asarray(scores.max(axis=0))


def _covariance(rows: Floats) -> Floats:
    centred = rows - rows.mean(axis=0)
    return np.ascontiguousarray(centred.T @ centred / len(rows))
