"""The distance from a row to the convex hull of its neighbours."""

import numpy as np

from henka.formulas.linear import cholesky, solve
from henka.kernel import Floats, Ints, kernel


@kernel
def hull_distances(rows: Floats, points: Floats, indices: Ints, units: Floats) -> Floats:
    """With the neighbours' offsets as columns of Z, minimise |Z v|² + (sum v - 1)² over v >= 0.

    Then v / sum v weighs the nearest point of the hull. Offsets are taken in `units`, to balance the two terms.
    """
    count, width = indices.shape[1], rows.shape[1]
    distances, offsets, gram = np.zeros(len(rows)), np.empty((count, width)), np.empty((count, count))
    for i in range(len(rows)):
        if not units[i] > 0:
            continue
        for a in range(count):
            for j in range(width):
                offsets[a, j] = (points[indices[i, a], j] - rows[i, j]) / units[i]
            for b in range(a + 1):
                product = 1.0
                for j in range(width):
                    product += offsets[a, j] * offsets[b, j]
                gram[a, b] = gram[b, a] = product
        weights, square, total = _least_squares(gram), 0.0, 0.0
        for a in range(count):
            total += weights[a]
        for j in range(width):
            gap = 0.0
            for a in range(count):
                gap += weights[a] * offsets[a, j]
            square += gap * gap
        distances[i] = units[i] * np.sqrt(square) / total
    return distances


@kernel
def _least_squares(gram: Floats) -> Floats:
    """Minimise v'G v - 2 sum v over v >= 0, by Lawson and Hanson's active set."""
    count, size = len(gram), 0
    weights, free = np.zeros(count), np.empty(count, np.int64)
    trial, scratch = np.empty(count), np.empty(count * count)
    for _ in range(3 * count):
        entering, steepest = -1, 1e-13
        for a in range(count):
            slope = 1.0
            for b in range(size):
                slope -= gram[a, free[b]] * weights[free[b]]
            if weights[a] == 0 and slope > steepest:
                entering, steepest = a, slope
        if entering < 0:
            break
        free[size] = entering
        size += 1
        while size:
            factor = scratch[: size * size].reshape(size, size)
            for a in range(size):
                trial[a] = 1.0
                for b in range(a + 1):
                    factor[a, b] = gram[free[a], free[b]]
            cholesky(factor, 0.0, factor)
            solve(factor, trial[:size])
            step, leaving = 1.0, -1  # Go towards the trial until a weight reaches 0.
            for a in range(size):
                if trial[a] < 0 and weights[free[a]] / (weights[free[a]] - trial[a]) < step:
                    step, leaving = weights[free[a]] / (weights[free[a]] - trial[a]), a
            kept = 0
            for a in range(size):
                weight = weights[free[a]] + step * (trial[a] - weights[free[a]])
                weights[free[a]] = weight if a != leaving and weight > 0 else 0.0
                if weights[free[a]]:
                    free[kept] = free[a]
                    kept += 1
            size = kept
            if leaving < 0:
                break
    return weights
