"""What KLIEP and uLSIF share: a ratio of the normal rows' density to that of a batch under test."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from henka.fitted.bumps import Bumps, median_distance, squared_distances
from henka.fitted.method import Method, Training, subsample
from henka.fitted.neighbours import Neighbours
from henka.fitted.options import BANDWIDTH, Options
from henka.kernel import Floats
from henka.online.parameters import Range

MOST_ROWS = 5000
MOST_TRIAL_ROWS = 1000
WIDTHS = (1.0, 0.5, 0.25, 0.125)  # Of the median distance.


class Ratio(Method):
    """-ln of the ratio, a sum of kernels on normal rows. The ratio is near 1 for a normal row and 0 for an outlier.

    With no `unlabelled` batch, it is taken against the normal rows, a blurred copy of them, and any labelled anomalies.
    """

    labels = "optional"
    uses_batch = True
    refits = 3
    accepted: ClassVar[Options] = {"centres": Range(100, 1, 1000), "bandwidth": BANDWIDTH}
    shapes: ClassVar = {"centres": "nm", "weights": "n", "bandwidth": ""}

    @abstractmethod
    def weights(self, normal: Floats, batch: Floats) -> Floats:
        """The kernels' weights, given their values on the rows of each sample."""

    @abstractmethod
    def loss(self, normal: Floats, batch: Floats) -> float:
        """How badly these ratios fit, on held-out rows of each sample."""

    def trials(self, normal: Floats, batch: Floats) -> Iterator[tuple[dict[str, float], Floats]]:
        """Each setting of the other options that is worth trying, with its weights."""
        yield {}, self.weights(normal, batch)

    def fit(self, training: Training) -> None:
        normal, batch = subsample(training.normal, MOST_ROWS), subsample(_batch(training), MOST_ROWS)
        self.require_rows(batch, 2, "unlabelled")
        if not all(self.options[name] for name in self.accepted):
            self.chosen = self._choose(subsample(normal, MOST_TRIAL_ROWS), subsample(batch, MOST_TRIAL_ROWS))
        bandwidth = self.options["bandwidth"] or self.chosen["bandwidth"]
        centres = subsample(normal, self.options["centres"])
        weights = self.weights(*(_basis(rows, centres, bandwidth) for rows in (normal, batch)))
        self.keep(centres=centres, weights=np.maximum(weights, 1e-300), bandwidth=bandwidth)

    def prepare(self) -> None:
        self.bumps = Bumps(self.arrays["centres"], self.arrays["weights"], float(self.arrays["bandwidth"]))

    @cached_property
    def neighbours(self) -> Neighbours:
        return Neighbours(self.arrays["centres"])

    def score(self, rows: Floats) -> Floats:
        return self.bumps.minus_log(rows)

    def shortcut(self) -> tuple[Any, ...]:
        return self.bumps.shortcut()

    def parts(self, rows: Floats) -> Floats:
        return self.neighbours.blame(rows)

    def cross_validated(self, training: Training, blocks: int, gap: int = 0) -> Floats:
        """A refit's ratio has a slightly different level, which must not put a much repeated row above the line."""
        unseen, own = super().cross_validated(training, blocks, gap), self.score(training.normal)
        return np.maximum(np.sort(unseen), np.sort(own))

    def _choose(self, normal: Floats, batch: Floats) -> dict[str, float]:
        """Fit on every other row, and judge on the rest."""
        centres, median = subsample(normal[::2], self.options["centres"]), median_distance(normal)
        results = []
        for bandwidth in [given] if (given := self.options["bandwidth"]) else [median * width for width in WIDTHS]:
            ours, theirs = _basis(normal, centres, bandwidth), _basis(batch, centres, bandwidth)
            for setting, weights in self.trials(ours[::2].copy(), theirs[::2]):
                loss = self.loss(ours[1::2] @ weights, theirs[1::2] @ weights)
                results.append((loss, {"bandwidth": bandwidth, **setting}))
        return min(results, key=lambda result: result[0])[1]


def _batch(training: Training) -> Floats:
    if len(training.unlabelled):
        return training.unlabelled
    normal = subsample(training.normal, MOST_ROWS // 2)
    blurred = normal + np.random.default_rng(0).normal(size=normal.shape)
    return np.concatenate([normal, blurred, subsample(training.anomalous, len(normal))])


def _basis(rows: Floats, centres: Floats, bandwidth: float) -> Floats:
    exponents = squared_distances(rows, centres)
    exponents *= -0.5 / bandwidth**2
    return np.exp(np.maximum(exponents, -200, out=exponents), out=exponents)  # Subnormal products are very slow.
