"""The largest eigenvalues, by magnitude, of a tridiagonal matrix in each lane."""

from henka.online.lanes import Lanes, Strip, each, if_above, keep_rolled, magnitude, minus, plus, root, signed
from henka.subroutine import subroutine

FAINTEST = 1e-3
"""An eigenvalue smaller than this counts as zero. The matrix has a Frobenius norm of 1."""
ROUNDING = 1e-8

_HALVINGS = 16
_SAFE_ROWS = 8  # Minors cannot underflow in so few.

Sturm = tuple[Lanes, Lanes, Lanes, Lanes]
"""A leading minor, the one before, its sign, and a total that ends as twice the number of changes of sign."""

Bracket = tuple[Lanes, Lanes, Lanes, Lanes]
"""A magnitude's low and high bounds, how many eigenvalues are over the low one, and how many under minus the high."""


@subroutine
def two_eigenvalues(diagonal: Strip, beside: Strip, size: int, r: int, work: Strip) -> tuple[Lanes, Lanes]:
    """Those r-th and next in magnitude, each a little too large. Two at once keep the multipliers busy.

    The minors of s I - T change sign once for each eigenvalue over s, and those of s I + T for each under -s.
    """
    for i in range(size):
        work[i] = minus(-(ROUNDING**2), beside[i], beside[i])
    first = second = each(FAINTEST), each(1.001), each(size), each(0)
    for _ in range(_HALVINGS):
        s, t = root(first[0] * first[1]), root(second[0] * second[1])
        a = b = c = d = each(1), each(0), each(1), each(size)
        for start in range(0, size, _SAFE_ROWS):
            if start:
                a, b, c, d = _rescaled(a), _rescaled(b), _rescaled(c), _rescaled(d)
            for i in range(start, min(start + _SAFE_ROWS, size)):
                keep_rolled()
                x, coupling = diagonal[i], work[i]
                a, b = _next_minor(a, s - x, coupling), _next_minor(b, s + x, coupling)
                c, d = _next_minor(c, t - x, coupling), _next_minor(d, t + x, coupling)
        first = _narrowed(first, s, 0.5 * a[3], 0.5 * b[3], r)
        second = _narrowed(second, t, 0.5 * c[3], 0.5 * d[3], r + 1)
    return _settled(first, r), _settled(second, r + 1)


@subroutine
def _next_minor(sturm: Sturm, diagonal: Lanes, coupling: Lanes) -> Sturm:
    minor, before, sign, changes = sturm
    following = plus(coupling * before, diagonal, minor)
    return following, minor, signed(1, following), minus(changes, sign, signed(1, following))


@subroutine
def _rescaled(sturm: Sturm) -> Sturm:
    minor, before, sign, changes = sturm
    growth = 1 / (magnitude(minor) + magnitude(before) + 1e-37)
    return minor * growth, before * growth, sign, changes


@subroutine
def _narrowed(bracket: Bracket, middle: Lanes, over: Lanes, under: Lanes, r: int) -> Bracket:
    low, high, over_low, under_high = bracket
    beyond = over + under
    return (
        if_above(beyond, r, middle, low),
        if_above(beyond, r, high, middle),
        if_above(beyond, r, over, over_low),
        if_above(beyond, r, under_high, under),
    )


@subroutine
def _settled(bracket: Bracket, r: int) -> Lanes:
    """Of eigenvalues that share a bracket, the positive ones come first."""
    low, high, over_low, under_high = bracket
    return if_above(low, FAINTEST, if_above(over_low + under_high, r, high, 0 - high), 0)
