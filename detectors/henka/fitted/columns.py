"""Kernels that measure and rescale a table's columns."""

import numpy as np

from henka.inputs import LARGEST_VALUE
from henka.kernel import Flags, Floats, kernel
from henka.subroutine import subroutine

FARTHEST = 1e30  # Deviations. Squares and their sums then stay finite.


@kernel
def complete_rows(values: Floats) -> Flags:
    complete, cells, unusable = np.ones(len(values), np.bool_), values.reshape(values.size), 0
    for j in range(len(cells)):  # Far quicker than by rows, and most tables have no such cell.
        unusable += not abs(cells[j]) <= LARGEST_VALUE
    for i in range(len(values) if unusable else 0):
        usable = True
        for j in range(values.shape[1]):
            usable &= abs(values[i, j]) <= LARGEST_VALUE
        complete[i] = usable
    return complete


@kernel
def moments(values: Floats, used: Flags) -> tuple[Floats, Floats]:
    """Means and deviations. They are taken about a row, so a constant column's are exact and an offset is harmless."""
    width, first, count = values.shape[1], 0, 0
    mean, spread = np.zeros(width), np.zeros(width)
    while not used[first]:
        first += 1
    for i in range(len(values)):
        if used[i]:
            count += 1
            for j in range(width):
                gap = values[i, j] - values[first, j]
                mean[j] += gap
                spread[j] += gap * gap
    for j in range(width):
        shift = mean[j] / count
        mean[j], spread[j] = values[first, j] + shift, np.sqrt(max(spread[j] / count - shift * shift, 0.0))
        if spread[j] < 1e-15 * abs(mean[j]):  # Rounding, as in a derived a / b * b.
            spread[j] = 0.0
    return mean, spread


def scaling_of(centre: Floats, scale: Floats) -> Floats:
    """Both are repeated for several rows, since one short row would not fill the vector lanes."""
    return np.array((centre, scale)).repeat(16, axis=0).reshape(2, -1)


@subroutine
def standardise(values: Floats, scaling: Floats, features: Floats) -> bool:
    """Fill `features`, with 0 for an unusable cell, and return whether there was any."""
    centres, scales = scaling[0], scaling[1]
    cells, results, unusable = values.reshape(values.size), features.reshape(values.size), 0
    for start in range(0, len(cells), len(centres)):
        run, out = cells[start : start + len(centres)], results[start:]
        for j in range(len(run)):
            usable = abs(run[j]) <= LARGEST_VALUE
            out[j] = min(max((run[j] - centres[j]) * scales[j], -FARTHEST), FARTHEST) if usable else 0.0
            unusable += not usable
    return unusable > 0


@kernel
def trailing_mean(values: Floats, window: int) -> Floats:
    """Each window is summed anew: a running sum would make a row's last bits depend on where the table began."""
    means = np.zeros(values.shape)
    for i in range(len(values)):
        for past in range(max(i - window + 1, 0), i + 1):
            for j in range(values.shape[1]):
                means[i, j] += values[past, j]
        for j in range(values.shape[1]):
            means[i, j] = means[i, j] / window if i >= window - 1 else np.nan
    return means
