"""Small symmetric matrices. Inner loops run along rows from 0, which is what LLVM vectorises."""

import numpy as np

from henka.kernel import Floats
from henka.subroutine import subroutine

_LEAST_PIVOT = 1e-12  # Of its diagonal entry. What is left below that is rounding error.
_TINY = 1e-300


@subroutine
def combine(weights: Floats, matrix: Floats, out: Floats) -> None:
    """Put `weights @ matrix` in `out`. The matrix may have any shape."""
    size = matrix.shape[1]
    for j in range(size):
        out[j] = 0.0
    for i in range(len(weights)):
        weight = weights[i]
        if weight != 0:
            for j in range(size):
                out[j] += weight * matrix[i, j]


@subroutine
def multiply(matrix: Floats, x: Floats, out: Floats) -> float:
    """Put `matrix @ x` in `out`, and return `x @ matrix @ x`."""
    combine(x, matrix, out)
    total = 0.0
    for j in range(len(x)):
        total += x[j] * out[j]
    return total


@subroutine
def invert(matrix: Floats, size: int) -> float:
    """Invert a positive definite `matrix[:size, :size]` in place, and return its log determinant before."""
    log_determinant = 0.0
    for k in range(size):
        pivot = max(matrix[k, k], _TINY)
        log_determinant += np.log(pivot)
        matrix[k, k], inverse = 1.0, 1 / pivot
        for j in range(size):
            matrix[k, j] *= inverse
        for i in range(size):
            if i != k:
                weight, matrix[i, k] = matrix[i, k], 0.0
                for j in range(size):
                    matrix[i, j] -= weight * matrix[k, j]
    return log_determinant


@subroutine
def cholesky(matrix: Floats, ridge: float, factor: Floats) -> float:
    """Put in `factor`'s lower triangle the L with L L' = `matrix` + `ridge` I, and return that sum's log determinant.

    Only the lower triangle is read, and `factor` may be `matrix`. A singular matrix gives a finite factor.
    """
    log_determinant = 0.0
    for i in range(len(matrix)):
        for k in range(i + 1):
            rest = matrix[i, k]
            for j in range(k):
                rest -= factor[i, j] * factor[k, j]
            if k < i:
                factor[i, k] = rest / factor[k, k]
            else:
                pivot = max(rest + ridge, _LEAST_PIVOT * matrix[i, i], _TINY)
                factor[i, i] = np.sqrt(pivot)
                log_determinant += np.log(pivot)
    return log_determinant


@subroutine
def solve(factor: Floats, x: Floats) -> float:
    """With A = L L' from `cholesky`, replace x by A⁻¹ x. Return x' A⁻¹ x, a squared Mahalanobis distance."""
    distance = 0.0
    for i in range(len(x)):
        rest = x[i]
        for j in range(i):
            rest -= factor[i, j] * x[j]
        x[i] = rest / factor[i, i]
        distance += x[i] * x[i]
    for i in range(len(x) - 1, -1, -1):
        x[i] = solved = x[i] / factor[i, i]
        for j in range(i):
            x[j] -= solved * factor[i, j]
    return distance
