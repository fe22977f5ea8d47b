"""What the methods built on a covariance matrix share."""

import numpy as np

from henka.formulas.gaussian import conditional_distance
from henka.formulas.linear import multiply
from henka.kernel import Floats, kernel

LEAST_VARIANCE = 1e-8  # Of a direction in standardised features. Below it, columns are taken to be collinear.


def covariance_of(rows: Floats) -> tuple[Floats, Floats]:
    """The mean and covariance of standardised rows, whose mean is too near 0 to cancel any digits."""
    mean = np.ones(len(rows)) @ rows / len(rows)
    return mean, rows.T @ rows / len(rows) - np.outer(mean, mean)


@kernel
def distances(rows: Floats, mean: Floats, precision: Floats) -> Floats:
    """Squared Mahalanobis distances."""
    scores, gap, pulls = np.empty(len(rows)), np.empty(len(mean)), np.empty(len(mean))
    for i in range(len(rows)):
        for j in range(len(gap)):
            gap[j] = rows[i, j] - mean[j]
        scores[i] = multiply(precision, gap, pulls)
    return scores


@kernel
def conditional_distances(rows: Floats, mean: Floats, precision: Floats) -> Floats:
    """Each feature's squared z given the others, which is how far the distance falls without that feature."""
    parts, gap, pulls = np.empty(rows.shape), np.empty(len(mean)), np.empty(len(mean))
    for i in range(len(rows)):
        for j in range(len(gap)):
            gap[j] = rows[i, j] - mean[j]
        multiply(precision, gap, pulls)
        for j in range(len(gap)):
            parts[i, j] = conditional_distance(pulls[j], precision[j, j])
    return parts


@kernel
def project(rows: Floats, matrix: Floats) -> Floats:
    """`rows @ matrix`. BLAS would round a row differently according to its place in the batch."""
    products = np.zeros((len(rows), matrix.shape[1]))
    for i in range(len(rows)):
        for j in range(len(matrix)):
            x = rows[i, j]
            for k in range(matrix.shape[1]):
                products[i, k] += x * matrix[j, k]
    return products
