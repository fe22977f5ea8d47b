"""How the noise falls with the level, as it does for counts and traffic: a running regression of one on the other."""

import numpy as np

from henka.kernel import Record
from henka.state import fields
from henka.subroutine import subroutine

STATE = np.dtype(fields("f8", "level miss variance covariance"))


@subroutine
def at(state: Record, expected: float) -> float:
    """The mean miss at this level, which falls at most in proportion to it. Infinite unless the level is low."""
    if not (state["covariance"] > 0 and 0 <= expected < 0.7 * state["level"]):
        return np.inf
    slope = min(state["covariance"] / state["variance"], state["miss"] / state["level"])
    return float(state["miss"] + slope * (expected - state["level"]))


@subroutine
def learn(state: Record, expected: float, miss: float, rate: float) -> None:
    level_gap, miss_gap = expected - state["level"], abs(miss) - state["miss"]
    state["level"] += rate * level_gap
    state["miss"] += rate * miss_gap
    state["variance"] = (1 - rate) * (state["variance"] + rate * level_gap * level_gap)
    state["covariance"] = (1 - rate) * (state["covariance"] + rate * level_gap * miss_gap)
