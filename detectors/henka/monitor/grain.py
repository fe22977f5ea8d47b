"""The smallest step of a value that is on no decimal grid, such as the rate of a rare event.

Such a value rests at one exact level and leaves it by about the same amount each time. Once that has happened twice,
the least of those amounts is its resolution. A value that also moves by much less has none.
"""

import numpy as np

from henka.kernel import Floats, Ints, Records
from henka.state import fields
from henka.subroutine import subroutine

STATE = np.dtype([*fields("i4", "repeats support"), *fields("f8", "value grain")])

_RESTING = 3  # Equal values in a row.
_ALIKE = 1.5
_ENOUGH, _MOST_SUPPORT = 2, 16


@subroutine
def scan(states: Records, rows: Ints, bounds: Ints, values: Floats, resolutions: Floats, margin: float) -> None:
    """Raise `resolutions` where the values are over `margin` times coarser."""
    for run in range(len(rows)):
        state = states[rows[run]]
        for i in range(bounds[run], bounds[run + 1]):
            if np.isnan(values[i]):
                continue
            if state["support"] >= _ENOUGH and state["grain"] > margin * resolutions[i]:
                resolutions[i] = state["grain"]
            jump = abs(values[i] - state["value"])
            if jump > 1e-12 * abs(values[i]):
                if state["repeats"] >= _RESTING:
                    if jump < state["grain"] / _ALIKE:
                        state["support"] = min(state["support"], 0)
                    state["grain"] = min(state["grain"] or jump, jump)
                    state["support"] = min(state["support"] + (jump < _ALIKE * state["grain"]), _MOST_SUPPORT)
                elif jump < state["grain"] / 2:
                    state["support"] = max(state["support"] - 1, -_MOST_SUPPORT)
                state["repeats"] = 0
            state["value"], state["repeats"] = values[i], min(state["repeats"] + 1, _RESTING)
