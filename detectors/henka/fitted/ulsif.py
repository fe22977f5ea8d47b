"""Unconstrained least-squares importance fitting (Kanamori, Hido and Sugiyama, 2009)."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from henka.fitted.options import Auto
from henka.fitted.ratio import Ratio
from henka.formulas.ratios import rulsif
from henka.kernel import Floats

RIDGES = (1.0, 0.1, 0.01, 0.001)


class Ulsif(Ratio):
    """The density ratio by least squares, with its negative weights set to 0."""

    name = "ulsif"
    accepted: ClassVar = {**Ratio.accepted, "ridge": Auto(1e-9, 1e6)}

    def weights(self, normal: Floats, batch: Floats) -> Floats:
        return _solve(batch.T @ batch / len(batch), normal.mean(axis=0), self.options["ridge"] or self.chosen["ridge"])

    def loss(self, normal: Floats, batch: Floats) -> float:
        return float((batch**2).mean() / 2 - normal.mean())

    def trials(self, normal: Floats, batch: Floats) -> Iterator[tuple[dict[str, float], Floats]]:
        gram, mean = batch.T @ batch / len(batch), normal.mean(axis=0)
        for ridge in [self.options["ridge"]] if self.options["ridge"] else RIDGES:
            yield {"ridge": ridge}, _solve(gram, mean, ridge)


def _solve(gram: Floats, mean: Floats, ridge: float) -> Floats:
    weights = np.empty_like(mean)
    rulsif(gram, mean, ridge, weights, np.empty_like(gram))
    return np.maximum(weights, 0)
