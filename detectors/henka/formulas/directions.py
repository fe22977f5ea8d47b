"""The von Mises-Fisher score."""

import numpy as np

from henka.kernel import Floats
from henka.subroutine import subroutine


@subroutine
def direction_score(x: Floats, mean: Floats, shares: Floats) -> float:
    """1 - cos of the angle between two vectors of any length, over the variables that `x` has: from 0 to 2.

    It is summed as half a squared chord, which keeps small angles, and each variable's term goes in `shares`.
    A vector of zeros has no direction: it scores 1/2 against any other, and 0 against its like.
    """
    x_square = mean_square = 0.0
    for j in range(len(x)):
        if not np.isnan(x[j]):
            x_square += x[j] * x[j]
            mean_square += mean[j] * mean[j]
    x_unit = 1 / np.sqrt(x_square) if x_square else 0.0
    mean_unit = 1 / np.sqrt(mean_square) if mean_square else 0.0
    return half_chord(x, x_unit, mean, mean_unit, shares)


@subroutine
def half_chord(x: Floats, x_unit: float, mean: Floats, mean_unit: float, shares: Floats) -> float:
    """`direction_score`, given one over each vector's length."""
    total = 0.0
    for j in range(len(x)):
        shares[j] = 0.5 * (x[j] * x_unit - mean[j] * mean_unit) ** 2
        if not np.isnan(x[j]):
            total += shares[j]
    return total
