"""Which links between variables changed. Permutation says which pairs may have, and the direct estimate which did."""

import math

import numpy as np

from henka.comparison.blocks import Deals
from henka.comparison.columns import Tables
from henka.comparison.direct import network_change
from henka.comparison.evidence import Evidence, spread_over_deals
from henka.comparison.result import LinkChange
from henka.kernel import Floats, Ints

_LEAST_CHANGE = 0.05
"""In Fisher's z. Long tables show even the trace that a change leaves on the links next to it."""
_FITTED_CELLS = 100_000


class LinkTest:
    """The change in each pair's partial correlation under every deal, from blocks of both tables' joint scores."""

    def __init__(self, blocks: Floats, deals: Deals, ridge: float) -> None:
        self._ridge, self._split = ridge, deals.counts[0]
        self._pairs = np.triu_indices(blocks.shape[2], 1)
        moments = _moments(blocks)
        sides = (deals.means(moments, piece) for piece in deals.pieces(moments[0].size))
        changes = np.concatenate([self._fisher_z(after) - self._fisher_z(before) for before, after in sides])
        self._spread = spread_over_deals(changes)
        self._observed = changes[0] / self._spread
        self.largest: Floats = np.abs(changes / self._spread).max(axis=1)

    def changed(self, own_blocks: Floats, own: Tables, evidence: Evidence, level: float) -> list[LinkChange]:
        """A variable that merely moved bends the joint scores, so a change must show in each table's `own` too."""
        halves = np.split(_moments(own_blocks), [self._split])
        before, after = self._fisher_z(np.array([half.mean(axis=0) for half in halves]))
        agreed = np.minimum(abs(self._observed), np.sign(self._observed) * (after - before) / self._spread).clip(0)
        p_values = evidence.p_values("links", agreed)
        suspects = np.flatnonzero((p_values <= level) & (abs(after - before) >= _LEAST_CHANGE))
        if not len(suspects):
            return []
        suspects = suspects[np.argsort(-agreed[suspects], kind="stable")]
        pairs = np.transpose(self._pairs)[suspects]
        return [
            LinkChange(
                (own.names[i], own.names[j]), -change, math.tanh(before[at]), math.tanh(after[at]), float(p_values[at])
            )
            for at, (i, j), change in zip(suspects, pairs, _direct_changes(own, pairs).tolist(), strict=True)
            if change
        ]

    def _fisher_z(self, moments: Floats) -> Floats:
        mean = moments[:, 0, 1:]
        covariance = moments[:, 1:, 1:] - mean[:, :, None] * mean[:, None, :]
        diagonal = np.einsum("nii->ni", covariance)
        diagonal += self._ridge * abs(diagonal) + 1e-9
        precision = np.linalg.inv(covariance)
        scale = np.sqrt(np.einsum("nii->ni", precision))
        i, j = self._pairs
        return np.asarray(np.arctanh(-precision[:, i, j] / (scale[:, i] * scale[:, j])))


def _moments(blocks: Floats) -> Floats:
    """Each block's mean of (1, x) (1, x)'."""
    padded = np.concatenate([np.ones((*blocks.shape[:2], 1)), blocks], axis=2)
    return np.asarray(padded.transpose(0, 2, 1) @ padded / blocks.shape[1])


def _direct_changes(own: Tables, pairs: Ints) -> Floats:
    """A ratio that depends on a few variables is also the ratio of their marginals, so the fit needs no others."""
    involved, places = np.unique(pairs, return_inverse=True)
    i, j = places.reshape(-1, 2).T
    before, after = (it[:: len(it) * len(involved) // _FITTED_CELLS + 1, involved] for it in own[:2])
    before, after = before - before.mean(axis=0), after - after.mean(axis=0)
    chance = np.sqrt(2 * np.log(len(involved) ** 2) * (1 / len(before) + 1 / len(after)))
    penalty = np.full((len(involved),) * 2, chance)
    np.fill_diagonal(penalty, 0)
    penalty[i, j] = np.minimum(abs(after.T @ after / len(after) - before.T @ before / len(before))[i, j], chance) / 4
    return network_change(before, after, penalty)[i, j]
