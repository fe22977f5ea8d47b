"""Labelled rows in three parts: to fit on, to choose a threshold on, and to be judged on."""

from typing import NamedTuple, Self

import numpy as np

from henka.errors import InputError
from henka.kernel import Flags

_TRAINING = 0.6
_LEAST_NORMAL, _LEAST_ANOMALOUS = 10, 2


class Split(NamedTuple):
    training: Flags
    validation: Flags
    test: Flags

    @classmethod
    def of(cls, labels: Flags, usable: Flags, seed: int | None) -> Self:
        """60% of the normal rows train. The rest of each class is halved: at random, or with no seed in row order."""
        normal, anomalous = np.flatnonzero(usable & ~labels), np.flatnonzero(usable & labels)
        if len(normal) < _LEAST_NORMAL or len(anomalous) < _LEAST_ANOMALOUS:
            cause = "too few rows" if len(normal) and len(anomalous) else "one class only"
            raise InputError(
                f"{cause}: it takes {_LEAST_NORMAL} normal and {_LEAST_ANOMALOUS} anomalous rows with no empty cell,"
                f" got {len(normal):,} and {len(anomalous):,}"
            )
        if seed is not None:
            rng = np.random.default_rng(seed)
            normal, anomalous = rng.permutation(normal), rng.permutation(anomalous)
        part = np.full(len(labels), -1)
        trained = int(_TRAINING * len(normal))
        part[normal[:trained]] = 0
        for rows in normal[trained:], anomalous:
            part[rows] = 1 + (2 * np.arange(len(rows)) >= len(rows))
        return cls(part == 0, part == 1, part == 2)

    def teaching(self, labels: Flags) -> Self:
        """For a method that learns from anomalies too. The test part stays as it is."""
        lent = lent_anomalies(self.validation & labels)
        return self._replace(training=self.training | lent, validation=self.validation & ~lent)


def lent_anomalies(anomalous: Flags) -> Flags:
    """Half of a validation part's, to train on. A threshold chosen on rows that the method has seen would flatter."""
    return np.asarray(anomalous & (2 * np.cumsum(anomalous) <= np.count_nonzero(anomalous)))
