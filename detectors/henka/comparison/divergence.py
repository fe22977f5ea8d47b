"""The relative Pearson divergence between two tables, from a direct fit of their density ratio (RuLSIF)."""

import numpy as np

from henka.comparison.blocks import Deals
from henka.formulas.ratios import rulsif
from henka.kernel import Floats

_CENTRES = 48
_RIDGE = 3e-3


class Basis:
    """A constant, and Gaussian kernels of two widths on some of the rows. It is chosen blind to their table."""

    def __init__(self, rows: Floats, rng: np.random.Generator) -> None:
        self._centres = rows[rng.choice(len(rows), min(_CENTRES, len(rows)), replace=False)]
        usual = max(2 * rows.var(axis=0).sum(), 1e-12)  # The mean squared distance between two rows.
        # Distances vary less the more variables there are, and then a narrow kernel would see only its own centre.
        narrow = min(0.25, rows.shape[1] / 32)
        self._scales = -0.5 / (usual * np.resize([1, narrow], len(self._centres)))

    def moments(self, rows: Floats) -> Floats:
        """The mean of phi phi' over the rows. Its first row is the mean of phi."""
        distances = np.square(rows).sum(axis=1)[:, None] - 2 * rows @ self._centres.T + np.square(self._centres).sum(1)
        phi = np.ones((len(rows), 1 + len(self._centres)))
        np.exp(distances * self._scales, out=phi[:, 1:])
        return phi.T @ phi / len(rows)


def divergence(before: Floats, after: Floats) -> float:
    """From the two tables' moments: the mean of ((p - q) / (p + q))² over an even mixture of the densities p and q.

    Against that mixture the ratios of p and q add up to 2, so one fit of their difference serves both directions.
    """
    theta, factor = np.empty(len(before)), np.empty_like(before)
    return 2 * rulsif((before + after) / 2, (before[0] - after[0]) / 2, _RIDGE, theta, factor) + 1


def divergences(blocks: Floats, deals: Deals, rng: np.random.Generator) -> Floats:
    """Under each deal."""
    basis = Basis(blocks.reshape(-1, blocks.shape[2]), rng)
    moments = np.array([basis.moments(block) for block in blocks])
    sides = (zip(*deals.means(moments, piece), strict=True) for piece in deals.pieces(moments[0].size))
    return np.array([divergence(*pair) for piece in sides for pair in piece]).clip(0, 1)
