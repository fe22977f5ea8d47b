"""The first stage: counters become rates, and each value gets the smallest step that it could have taken."""

import numpy as np

from henka.kernel import Flags, Floats, Ints, Record, Records, kernel
from henka.state import fields
from henka.subroutine import subroutine
from henka.units import HOUR, MINUTE, SECOND

STATE = np.dtype(
    [*fields("i8", "seen newest time interval decimals falls rises"), *fields("f8", "value highest rate span")]
)

TYPES = ("gauge", "counter", "delta")
GAUGE, COUNTER, DELTA = range(3)

_MOST_DECIMALS = 18
_GRIDS = np.append(10.0 ** -np.arange(_MOST_DECIMALS), 0.0)
_LONG_GAP = 15 * MINUTE
_SETTLING = 48


@kernel
def scan(
    states: Records, rows: Ints, bounds: Ints, times: Ints, values: Floats, kinds: Ints
) -> tuple[Floats, Floats, Flags]:
    """Each point's value, NaN if it has none; the value's resolution; and whether it is a rate.

    `kinds` holds each variable's place in `TYPES`. A stream's variables have consecutive rows.
    """
    rates, resolutions, is_rate = np.empty(len(values)), np.empty(len(values)), np.empty(len(values), np.bool_)
    for run in range(len(rows)):
        state, kind = states[rows[run]], kinds[rows[run] % len(kinds)]
        for i in range(bounds[run], bounds[run + 1]):
            rates[i], resolutions[i], is_rate[i] = convert(state, times[i], values[i], kind)
    return rates, resolutions, is_rate


@subroutine
def convert(state: Record, time: int, x: float, kind: int) -> tuple[float, float, bool]:
    """`scan` for one point."""
    interval = time - (state["newest"] - 1 if kind == DELTA else state["time"])
    state["newest"] = time + 1  # So that 0 is none.
    if np.isnan(x):  # A missing variable.
        return x, _GRIDS[state["decimals"]], kind != GAUGE
    while state["decimals"] < _MOST_DECIMALS and _is_off_grid(x, _GRIDS[state["decimals"]]):
        state["decimals"] += 1
    value, resolution = x, _GRIDS[state["decimals"]]
    is_rate = kind == DELTA or (kind == COUNTER and _counts_up(state, x))
    if is_rate:
        value = _rate(state, x if kind == DELTA else x - state["value"], interval, kind)
        resolution *= SECOND / interval
    state["time"], state["interval"], state["value"] = time, interval, x
    state["seen"] += 1
    return value, resolution, is_rate


@subroutine
def _is_off_grid(x: float, grid: float) -> bool:
    steps = x / grid
    return bool(abs(steps - np.rint(steps)) > 1e-6 * min(abs(steps), 1.0) + 1e-15 * abs(steps))


@subroutine
def _counts_up(state: Record, x: float) -> bool:
    """A name can mislead: `thread_count` falls a little and often, where a counter falls to nearly zero."""
    state["highest"] = max(state["highest"], x)
    if x < state["value"]:
        state["falls"], state["rises"] = state["falls"] + (x > state["highest"] / 2), 0
    elif x > state["value"]:
        state["rises"] += 1
        state["falls"] *= state["rises"] < 100
    return bool(state["falls"] < 3)


@subroutine
def _rate(state: Record, amount: float, interval: int, kind: int) -> float:
    """Unknown at a reset, and of no one moment after a long gap."""
    is_after_a_gap = interval > _LONG_GAP and interval > 5 * state["interval"]
    if state["seen"] == 0 or is_after_a_gap or (amount < 0 and kind == COUNTER):
        return np.nan
    # A rate over a far shorter time than usual is far noisier. So it is blended in, while the span shrinks over hours.
    rate, share = amount * SECOND / interval, 3 * interval / state["span"] if state["seen"] > _SETTLING else 1.0
    state["rate"] = rate if share >= 1 else state["rate"] + share * (rate - state["rate"])
    pace = max(min(interval / (8 * HOUR), 1.0), 1 / state["seen"] if state["seen"] <= _SETTLING else 0.0)
    state["span"] += pace * (interval - state["span"])
    return float(state["rate"])
