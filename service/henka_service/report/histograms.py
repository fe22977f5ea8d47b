"""How each column is spread in two sets of rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from henka.kernel import Floats

_MOST_BINS = 40
_TAIL = 0.005


class Histogram(NamedTuple):
    name: str
    edges: Floats
    first: Floats
    """The share of its rows in each bin. The outer bins also hold what lies beyond them."""
    second: Floats

    @property
    def overlap(self) -> float:
        return float(np.minimum(self.first, self.second).sum())


def histograms(names: Sequence[str], first: Floats, second: Floats) -> list[Histogram]:
    """Columns that are empty in either set are left out."""
    columns = (
        (name, a[np.isfinite(a)], b[np.isfinite(b)]) for name, a, b in zip(names, first.T, second.T, strict=True)
    )
    return [_histogram(*column) for column in columns if len(column[1]) and len(column[2])]


def _histogram(name: str, *samples: Floats) -> Histogram:
    ends = [np.quantile(sample, (_TAIL, 1 - _TAIL), method="nearest") for sample in samples]
    low, high = float(np.min(ends)), float(np.max(ends))
    if high - low < _MOST_BINS and abs(high) < 1e15 and all((sample == sample.round()).all() for sample in samples):
        edges = np.arange(low - 0.5, high + 1)
    else:
        margin = 1e-9 * max(abs(low), abs(high))
        bins = int(np.clip(1.5 * np.sqrt(min(map(len, samples))), 8, _MOST_BINS))
        edges = np.linspace(low - margin, high + margin, bins + 1)
    first, second = (np.histogram(sample.clip(low, high), edges)[0] / len(sample) for sample in samples)
    return Histogram(name, edges, first.round(5), second.round(5))
