"""The leading eigenvectors of a symmetric matrix in each lane: Householder, bisection, then inverse iteration.

Every step is taken whatever the numbers are, so the lanes never part ways.
"""

from henka.online.bisection import ROUNDING, two_eigenvalues
from henka.online.lanes import Lanes, Strip, after, each, if_above, keep_rolled, magnitude, minus, plus, root, signed
from henka.online.windows import dot
from henka.subroutine import subroutine

_INVERSE_STEPS = 2


@subroutine
def triangle(rows: int) -> int:
    """How many places so many rows of a lower triangle take."""
    return rows * (rows + 1) >> 1


@subroutine
def leading_vectors(matrix: Strip, size: int, rank: int, vectors: Strip, work: Strip) -> None:
    """Fill `vectors[r * size :]` with the unit eigenvector whose eigenvalue is r-th in magnitude, or zeros if it is 0.

    `matrix` is the lower triangle, row by row, with a Frobenius norm of 1 or 0. It is overwritten.
    `work` has `6 * size` places, and `rank` is less than `size`.
    """
    diagonal, beside, strengths = work, after(work, size), after(work, 2 * size)
    values, rest = after(work, 3 * size), after(work, 4 * size)
    _tridiagonalise(matrix, size, diagonal, beside, strengths, rest)
    for r in range(0, rank, 2):
        values[r], values[r + 1] = two_eigenvalues(diagonal, beside, size, r, rest)
    for r in range(rank):
        _eigenvector(diagonal, beside, size, values[r], vectors, r, rest)
    for m in range(2, size):
        for r in range(rank):
            _remove(after(vectors, r * size), after(matrix, triangle(m)), m, strengths[m])


@subroutine
def _remove(vector: Strip, direction: Strip, count: int, strength: Lanes) -> None:
    along = strength * dot(vector, direction, count)
    for j in range(count):
        keep_rolled()
        vector[j] = minus(vector[j], along, direction[j])


@subroutine
def _tridiagonalise(matrix: Strip, size: int, diagonal: Strip, beside: Strip, strengths: Strip, work: Strip) -> None:
    """Row m is cleared by the reflection I - strengths[m] u u', and then holds u. `beside[m]` joins m - 1 to m.

    A reflection takes v w' + w v' from the rows above. That is put off until the next one multiplies by those rows,
    so that each number is loaded once a step.
    """
    v, w, product = work, work, after(work, size)
    for j in range(size):
        keep_rolled()
        w[j] = each(0)
    for m in range(size - 1, 1, -1):
        u, vm, wm = after(matrix, triangle(m)), v[m], w[m]
        square = spare = last = each(0)
        for j in range(m):
            keep_rolled()
            u[j] = last = minus(minus(u[j], vm, w[j]), wm, v[j])
            square, spare = spare, plus(square, last, last)
        square += spare
        length = signed(root(square), last)
        strength = if_above(square, ROUNDING**2, 1 / plus(square, length, last), 0)
        diagonal[m], beside[m], strengths[m], u[m - 1] = minus(u[m], vm + vm, wm), 0 - length, strength, last + length
        if m & 1:
            matrix[0] = minus(matrix[0], v[0] + v[0], w[0])
            product[0] = matrix[0] * u[0]
        for i in range(m & 1, m, 2):  # Two rows a pass, to share their loads of u, v and w.
            upper = after(matrix, triangle(i))
            lower = after(upper, i + 1)
            u0, v0, w0, u1, v1, w1 = u[i], v[i], w[i], u[i + 1], v[i + 1], w[i + 1]
            a, b = minus(upper[i], v0 + v0, w0), minus(minus(lower[i], v1, w0), w1, v0)
            c = minus(lower[i + 1], v1 + v1, w1)
            upper[i], lower[i], lower[i + 1] = a, b, c
            sum0, sum1 = plus(a * u0, b, u1), plus(b * u0, c, u1)
            for j in range(i):
                keep_rolled()
                uj, vj, wj = u[j], v[j], w[j]
                a, b = minus(minus(upper[j], v0, wj), w0, vj), minus(minus(lower[j], v1, wj), w1, vj)
                upper[j], lower[j], product[j] = a, b, plus(plus(product[j], a, u0), b, u1)
                sum0, sum1 = plus(sum0, a, uj), plus(sum1, b, uj)
            product[i], product[i + 1] = sum0, sum1
        half = 0.5 * strength * dot(u, product, m)
        for j in range(m):
            keep_rolled()
            w[j] = strength * minus(product[j], half, u[j])
        v = u
    diagonal[0], diagonal[1] = minus(matrix[0], v[0] + v[0], w[0]), minus(matrix[2], v[1] + v[1], w[1])
    beside[0], beside[1] = each(0), minus(minus(matrix[1], v[1], w[0]), w[1], v[0])


@subroutine
def _eigenvector(diagonal: Strip, beside: Strip, size: int, value: Lanes, vectors: Strip, r: int, work: Strip) -> None:
    """Solve with the shifted matrix's L D L', keeping clear of the earlier vectors in case their eigenvalues tie."""
    x, inverses, ratios = after(vectors, r * size), work, after(work, size)
    inverse, shift = each(0), if_above(magnitude(value), 0, value, 2)
    for i in range(size):
        ratios[i] = beside[i] * inverse
        pivot = minus(diagonal[i] - shift, beside[i] * beside[i], inverse)
        inverses[i] = inverse = 1 / if_above(magnitude(pivot), ROUNDING, pivot, ROUNDING)
        x[i] = each(((i + 1) * (i + 7 + 22 * r) * 40503 & 1023) - 511.5)  # Any start with no pattern will do.
    for _ in range(_INVERSE_STEPS):
        carried = each(0)
        for i in range(size):
            carried = minus(x[i], ratios[i], carried)
            x[i] = carried * inverses[i]
        carried = x[size - 1]
        for i in range(size - 1, 0, -1):
            x[i - 1] = carried = minus(x[i - 1], ratios[i], carried)
        for earlier in range(r):
            _remove(x, after(vectors, earlier * size), size, each(1))
        shrink = if_above(magnitude(value), 0, 1 / root(dot(x, x, size) + 1e-30), 0)
        for i in range(size):
            x[i] = x[i] * shrink
