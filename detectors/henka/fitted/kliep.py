"""The Kullback-Leibler importance estimation procedure (Sugiyama and others, 2008)."""

import numpy as np

from henka.fitted.ratio import Ratio
from henka.formulas.ratios import LEAST_RATIO, kliep
from henka.kernel import Floats

PASSES = 200
TOLERANCE = 1e-4


class Kliep(Ratio):
    """The density ratio that is likeliest for the normal rows."""

    name = "kliep"

    def weights(self, normal: Floats, batch: Floats) -> Floats:
        weights = np.ones(normal.shape[1])
        mean = np.maximum(batch.mean(axis=0), 0.1 / len(batch))  # Or a centre far from the batch has no bound.
        kliep(normal, mean, weights, np.empty_like(weights), PASSES, TOLERANCE)
        return weights

    def loss(self, normal: Floats, batch: Floats) -> float:
        return float(batch.mean() - np.log(normal + LEAST_RATIO).mean())
