"""Small steps that several stages share."""

from henka.kernel import Floats, Singles
from henka.subroutine import subroutine

NEW_LEVEL_AFTER = 24
"""So many points in a row away from the forecast make a new level."""


@subroutine
def clip(x: float, limit: float) -> float:
    return min(max(x, -limit), limit)


@subroutine
def largest(values: Floats | Singles, start: int, stop: int) -> float:
    """As `values[start:stop].max()`, which takes far longer to compile."""
    result = values[start]
    for k in range(start + 1, stop):
        result = max(result, values[k])
    return float(result)


@subroutine
def learning_rate(seen: int, memory: float) -> float:
    """The step of a running mean: exact over the first `memory` points, and then forgetting."""
    return 1 / min(seen, memory)


@subroutine
def insert_sorted(ascending: Floats, count: int, x: float) -> None:
    """Add `x` to the first `count` elements, which stay sorted."""
    while count > 0 and ascending[count - 1] > x:
        ascending[count] = ascending[count - 1]
        count -= 1
    ascending[count] = x
