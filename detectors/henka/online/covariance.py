"""Gaussians with a full covariance, learnt row by row with discounting.

A stream's Gaussian is one matrix of `2 * size + 1` rows: its covariance, its precision, then its mean. The precision
is that of the covariance plus a ridge, and is recomputed only every so many rows, which spreads the cubic cost.
"""

import numpy as np

from henka.formulas.gaussian import mahalanobis
from henka.formulas.linear import invert
from henka.kernel import Floats, Ints
from henka.subroutine import subroutine

RIDGE = 0.01
"""Of standardised variables, so constant and collinear ones keep a deviation of 0.1."""

_NOTHING = 1e-50  # Keeps a constant variable's entries from decaying to subnormal numbers, which some CPUs do slowly.


def gaussian_dtype(size: int, *leading: int) -> np.dtype[np.void]:
    return np.dtype(("f8", (*leading, 2 * size + 1, size)))


@subroutine
def inertia(size: int) -> int:
    """The identity that a Gaussian starts from counts as so many rows."""
    return 8 + size


@subroutine
def is_due(seen: int, size: int) -> bool:
    """Whether to refresh the precision after so many rows."""
    return seen % (8 + size // 2) == 0


@subroutine
def start(gaussian: Floats) -> None:
    for j in range(gaussian.shape[1]):
        gaussian[j, j] = 1.0


@subroutine
def refresh(gaussian: Floats) -> float:
    """Recompute the precision. Return the log determinant of its inverse."""
    size = gaussian.shape[1]
    for i in range(size):
        for j in range(size):
            gaussian[size + i, j] = gaussian[i, j]
        gaussian[size + i, i] += RIDGE
    return invert(gaussian[size : 2 * size], size)


@subroutine
def learn(
    gaussian: Floats, gap: Floats, distance: float, step: float, missing: int, absent: Ints, doubt: Floats
) -> None:
    """Move the covariance and the mean towards a row, given what `mahalanobis` made of it."""
    pace = step * np.sqrt(spread(gaussian, gap, distance, step, missing, absent, doubt))
    for j in range(len(gap)):
        gaussian[-1, j] += pace * gap[j]
        if abs(gaussian[-1, j]) < _NOTHING:
            gaussian[-1, j] = 0.0


@subroutine
def spread(
    covariance: Floats, gap: Floats, distance: float, step: float, missing: int, absent: Ints, doubt: Floats
) -> float:
    """Move a covariance alone, and return the row's weight: under 1 at a distance that chance hardly reaches.

    A missing variable adds its variance given the others, as in EM, or it would come to look like a function of them.
    """
    size, kept = len(gap), 1 - step
    trust = min(1.0, (size + 6 * np.sqrt(2.0 * size) + 8) / distance)
    for i in range(size):
        weight = step * trust * gap[i]
        for j in range(size):
            covariance[i, j] = kept * covariance[i, j] + weight * gap[j] + _NOTHING
    for a in range(missing):
        for b in range(missing):
            covariance[absent[a], absent[b]] += step * (doubt[a, b] - RIDGE * (a == b))
    return float(trust)


@subroutine
def compare(gaussian: Floats, seen: int, x: Floats, pulls: Floats, absent: Ints, doubt: Floats) -> tuple[float, int]:
    """`mahalanobis` for the next row of a stream with one Gaussian, which has `seen` rows. `x` becomes the gap."""
    size = len(x)
    if seen == 0:
        start(gaussian)
    if is_due(seen, size):
        refresh(gaussian)
    for j in range(size):
        x[j] -= gaussian[2 * size, j]
    return mahalanobis(x, gaussian[size : 2 * size], pulls, absent, doubt)


@subroutine
def rate(seen: int, size: int, memory: int) -> float:
    """The step for that row. A young stream forgets the identity as the square of its age."""
    return max(2 / (seen + 1 + 2 * inertia(size)), 1 / max(memory, inertia(size)))
