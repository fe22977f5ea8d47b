"""Each stream's running level and scale, so that detectors work alike on values of any size and offset."""

import numpy as np

from henka.kernel import Floats, Ints, Record, Records
from henka.subroutine import subroutine

SCALE = np.dtype(
    [("age", "i4"), ("moves", "i2"), ("misfits", "i2"), ("level", "f8"), ("spread", "f8"), ("previous", "f8")]
)

SETTLING = 8
"""So many first points come out as 0."""

_LIMIT = 8.0  # No standardised value is larger.
_TAUGHT = 4.0  # A point teaches at most what one this many spreads away would.
_DWARFED = 1e-3  # Moves that stay this close to the level say that the spread is far too large.
_LOST, _LOST_SOONEST = 32, 10  # After so many points in a row too far or too close, level and spread start again.
_MOVES = 3  # The first spread comes from the smallest of so many moves. An outlier makes only two.
_NEGLIGIBLE = 1e-6  # Products of smaller values would be subnormal in float32, which some CPUs do slowly.
_SMALLEST_SPREAD = 1e-300


@subroutine
def standardise(scales: Records, rows: Ints, bounds: Ints, values: Floats, memory: int, out: Floats) -> None:
    """Write each value's distance from the level before it, in spreads."""
    for run in range(len(rows)):
        scale = scales[rows[run]]
        for i in range(bounds[run], bounds[run + 1]):
            out[i] = next_z(scale, values[i], memory, 0.0)


@subroutine
def standardise_rows(scales: Records, rows: Ints, bounds: Ints, values: Floats, memory: int) -> None:
    """The same for each variable, in place. One that is settling is missing: a 0 would break its ties to the others."""
    for run in range(len(rows)):
        for i in range(bounds[run], bounds[run + 1]):
            for j in range(values.shape[1]):
                if not np.isnan(values[i, j]):
                    values[i, j] = next_z(scales[rows[run], j], values[i, j], memory, np.nan)


@subroutine
def next_z(scale: Record, x: float, memory: int, unsettled: float) -> float:
    scale["age"] = age = min(scale["age"] + 1, memory)
    z = _follow(scale, x) if scale["moves"] == _MOVES else _start(scale, x)
    misfit = abs(z) > _TAUGHT or (0 < abs(z) < _DWARFED and x != scale["previous"])
    scale["previous"], scale["misfits"] = x, scale["misfits"] + 1 if misfit else 0
    # A young stream learns fast, so it gives up sooner: before a shift has passed for noise.
    if scale["misfits"] >= min(max(age // 8, _LOST_SOONEST), _LOST):
        scale["age"] = scale["moves"] = scale["misfits"] = 0
    return unsettled if age <= SETTLING else 0.0 if abs(z) < _NEGLIGIBLE else min(max(z, -_LIMIT), _LIMIT)


@subroutine
def _start(scale: Record, x: float) -> float:
    """The level starts at the median of three points. Until the spread is known, any other value is far from it."""
    level, previous = scale["level"], scale["previous"]
    if scale["age"] <= 3:
        scale["level"] = max(min(level, previous), min(max(level, previous), x)) if scale["age"] == 3 else previous
        return 0.0
    if x != previous:
        spread = max(abs(x - previous) * np.sqrt(_MOVES / scale["age"]), _SMALLEST_SPREAD)
        scale["spread"] = min(scale["spread"], spread) if scale["moves"] else spread
        scale["moves"] += 1
    return 0.0 if x == level else _LIMIT if x > level else -_LIMIT


@subroutine
def _follow(scale: Record, x: float) -> float:
    rate, spread = 1 / scale["age"], scale["spread"]
    z: float = (x - scale["level"]) / spread
    taught = min(max(z, -_TAUGHT), _TAUGHT)
    scale["level"] += rate * spread * taught
    if x != scale["previous"] or abs(z) > 1:  # Otherwise an idle stream's spread would shrink without end.
        scale["spread"] = max(spread * np.sqrt(1 - rate + rate * taught * taught), _SMALLEST_SPREAD)
    return z
