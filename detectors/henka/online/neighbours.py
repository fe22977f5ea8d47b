"""The distance from the latest subsequence to the most similar earlier ones."""

from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from henka.kernel import Floats, Ints, Singles, kernel
from henka.online.parameters import Accepted, Range
from henka.online.rows import RowDetector
from henka.online.standardise import SETTLING
from henka.state import Layout, Runs, State
from henka.subroutine import subroutine

Counts = NDArray[np.int32]


class Neighbours(RowDetector):
    """The mean distance to the nearest earlier subsequences, as a root mean square in spreads. A repeat is not news.

    >>> beats = np.tile([0.0, 0, 5, 1, 0, 0, 0], 100)
    >>> scores = Neighbours().update(np.r_[beats, 0, 0, 1, 5])
    >>> round(float(scores[699]), 1), round(float(scores[-1]), 1)
    (0.0, 0.6)
    """

    name = "neighbours"
    floor = 0.25
    studies_shape = True
    accepted: ClassVar[Accepted] = {
        "length": Range(16, 1, 256),
        "history": Range(512, 32, 4096),
        "neighbours": Range(1, 1, 16),
    }

    @property
    def warmup(self) -> int:
        return int(SETTLING + 2 * self.parameters["length"] + 32)

    def _row_layout(self) -> Layout:
        length, history = self.parameters["length"], self.parameters["history"]
        return {
            "seen": np.dtype("i8"),
            "recent": np.dtype(("f4", (self.width, history + 2 * length))),
            "sums": np.dtype(("f8", (history,))),  # Of squared gaps, to the subsequence `length + k` points back,
            "counts": np.dtype(("i4", (history,))),  # and how many of those gaps are missing.
        }

    def _score_rows(self, state: State, runs: Runs, z: Floats) -> dict[str, Floats]:
        kept = state["seen"], state["recent"], state["sums"], state["counts"]
        return {"score": _scan(*kept, *runs, z, self.parameters["neighbours"], self.warmup)}


@kernel
def _scan(
    seen: Ints,
    recent: Singles,
    sums: Floats,
    lacks: Counts,
    rows: Ints,
    bounds: Ints,
    z: Floats,
    neighbours: int,
    warmup: int,
) -> Floats:
    """Each distance is the one of a point ago, with one term in and one out. Terms are bounded, so none drifts."""
    (_, size, span), history = recent.shape, sums.shape[1]
    length = (span - history) // 2
    scores, nearest = np.empty(len(z)), np.empty(neighbours)
    for run in range(len(rows)):
        row = rows[run]
        totals, lacking = sums[row], lacks[row]
        for i in range(bounds[run], bounds[run + 1]):
            seen[row] += 1
            newest = -seen[row] % span  # The ring runs backwards, so that older points come later.
            for j in range(size):
                ring = recent[row, j]
                ring[newest] = z[i, j]
                for sign in range(1, -2, -2):
                    _add_gaps(ring, (newest + length * (sign < 0)) % span, length, sign, totals, lacking)
            scores[i] = np.nan
            if seen[row] > warmup:
                candidates = min(seen[row] - SETTLING - 2 * length + 1, history)
                scores[i] = _mean_of_nearest(totals, lacking, candidates, length * size, nearest)
    return scores


@subroutine
def _add_gaps(ring: Singles, place: int, length: int, sign: int, totals: Floats, lacking: Counts) -> None:
    """Add or remove the squared gaps between one point and those from `length` points before it on."""
    x, start, done = ring[place], (place + length) % len(ring), 0
    while done < len(totals):
        count = min(len(ring) - start, len(totals) - done)
        for k in range(count):
            gap, slot = x - ring[np.uint64(start + k)], np.uint64(done + k)
            totals[slot] += 0.0 if np.isnan(gap) else sign * np.float64(gap * gap)
            lacking[slot] += sign if np.isnan(gap) else 0
        start, done = 0, done + count


@subroutine
def _mean_of_nearest(totals: Floats, lacking: Counts, candidates: int, terms: int, nearest: Floats) -> float:
    """A subsequence that shares few values with the latest is near only by chance, and is passed over."""
    fewest, last = terms, len(nearest) - 1
    for k in range(candidates):
        fewest = min(fewest, lacking[k])
    for n in range(len(nearest)):
        nearest[n] = np.inf
    least_shared, farthest = max((terms - fewest + 1) // 2, 1), np.inf
    for k in range(candidates):
        shared = terms - lacking[k]
        if totals[k] < farthest * shared and shared >= least_shared:
            square, n = max(totals[k], 0.0) / shared, last
            while n and nearest[n - 1] > square:
                nearest[n], n = nearest[n - 1], n - 1
            nearest[n] = square
            farthest = nearest[last]
    total, found = 0.0, 0
    for n in range(len(nearest)):
        if nearest[n] < np.inf:
            total, found = total + np.sqrt(nearest[n]), found + 1
    return total / max(found, 1)
