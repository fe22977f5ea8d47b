"""Whether several variables moved abruptly at the same moment, each by more than it nearly ever does.

Real metrics spike on their own all day. A fault seldom moves only one, so three that lurch together say more than
any of them alone. A move that the season foresaw does not count.
"""

from typing import NamedTuple

import numpy as np

from henka.kernel import Floats, Ints, Record, Records, kernel
from henka.monitor.robust import clip, learning_rate
from henka.state import fields
from henka.subroutine import subroutine

STATE = np.dtype(fields("f8", "expected foreseen rare usual"))

_WITNESSES = 3
_RARE = 0.007  # The share of a variable's moves that are larger than its `rare`.
_SETTLING = 20


class Lurches(NamedTuple):
    together: Floats
    """At each point, the geometric mean of the largest few `sizes`."""
    sizes: Floats
    """A column per variable: its move as a multiple of a rare one. 0 if it is missing."""
    moves: Floats
    """The same moves with their signs, in deviations, and with outliers cut short. NaN if it is missing."""


@kernel
def scan(states: Records, rows: Ints, bounds: Ints, fits: Records) -> Lurches:
    """`states` has a column per variable, and `fits` holds one variable after another."""
    count, variables = bounds[-1], states.shape[1]
    out = Lurches(np.empty(count), np.zeros((count, variables)), np.full((count, variables), np.nan))
    largest = np.empty(min(_WITNESSES, variables))
    for run in range(len(rows)):
        for i in range(bounds[run], bounds[run + 1]):
            largest[:] = 0.1
            for variable in range(variables):
                fit = fits[variable * count + i]
                if not np.isnan(fit["value"]):
                    size, out.moves[i, variable] = _measure(states[rows[run], variable], fit)
                    out.sizes[i, variable] = size
                    for k in range(len(largest)):
                        largest[k], size = max(largest[k], size), min(largest[k], size)
            out.together[i] = largest.prod() ** (1 / len(largest))
    return out


@subroutine
def _measure(state: Record, fit: Record) -> tuple[float, float]:
    seen, floor = fit["seen"], 1.5 * fit["resolution"]
    if seen > 1:
        state["foreseen"] = 0.6 * state["foreseen"] + fit["expected"] - state["expected"]
    state["expected"] = fit["expected"]
    move = fit["ripple"] - state["foreseen"]
    size = min(abs(move), abs(fit["ripple"]), 4 * abs(fit["excess"]))
    rare, usual = max(state["rare"], floor, size * (seen <= _SETTLING)), max(state["usual"], floor / 3)
    state["rare"] = rare * (1 + min(max(30 / seen, 0.03), 0.5) * ((size > rare) - _RARE))
    taught = min(abs(move), 5 * usual) if seen > _SETTLING else abs(move)
    state["usual"] += learning_rate(seen, 200.0) * (1.25 * taught - state["usual"])
    return min(size / rare, 1e3), clip(move / usual, 2.5)
