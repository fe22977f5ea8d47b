"""How much wider or narrower than usual the band is at this time of day and week.

It follows the forecast's own misses, which covers noise that grows with the traffic and jobs that start a little
early or late. A miss counts once it has recurred: on several of the last seven days, or in both of the last two weeks.
"""

import numpy as np

from henka.kernel import Floats, Record
from henka.monitor.robust import insert_sorted, learning_rate
from henka.state import fields
from henka.subroutine import subroutine
from henka.units import DAY, HOUR, MINUTE

_SLOT = 15 * MINUTE
_SLOTS_A_DAY = DAY // _SLOT
_SLOTS = 14 * _SLOTS_A_DAY + 4
_STEPS = 48.0  # A peak is stored as its base-2 logarithm in such steps, which fits 16 bits. 0 is none.
_BIAS = 512.0
_CHANCE = 1.4  # Peaks differ at least this much by chance.
NARROWEST = 0.3

STATE = np.dtype(
    [
        *fields("i8", "slot compared"),
        *fields("f8", "peak typical scatter width"),
        ("peaks", "u2", _SLOTS),
    ]
)


@subroutine
def at(state: Record, time: int, cadence: float, noise: float, scratch: Floats) -> float:
    """The width for a point at this time. `scratch` holds seven numbers."""
    slot = time // _SLOT
    if state["width"] == 0:
        state["slot"], state["width"] = slot, 1.0
    elif slot != state["slot"]:
        state["peaks"][state["slot"] % _SLOTS] = (np.log2(max(state["peak"], 1e-150)) + _BIAS) * _STEPS
        for skipped in range(max(state["slot"] + 1, slot - _SLOTS), slot):
            state["peaks"][skipped % _SLOTS] = 0
        state["slot"], state["peak"] = slot, 0.0
        state["width"] = _compare(state, cadence, noise, scratch)
    return float(state["width"])


@subroutine
def learn(state: Record, miss: float) -> None:
    state["peak"] = max(state["peak"], miss)


@subroutine
def _compare(state: Record, cadence: float, noise: float, daily: Floats) -> float:
    stride, count = max(1, round(cadence / _SLOT)) if cadence <= 1.1 * HOUR else 0, 0
    for days_ago in range(1, 8):
        peak = _peak_near(state, days_ago, stride)
        if peak > 0:
            insert_sorted(daily, count, peak)
            count += 1
    if count < 2:
        return 1.0
    recurring = _decode(daily[min(count // 2 + (count >= 6), count - 2)])
    weekly = _decode(min(_peak_near(state, 7, stride), _peak_near(state, 14, stride)))
    state["compared"] += 1
    typical = max(state["typical"] if state["compared"] > 1 else recurring, noise / 2)
    rate = learning_rate(state["compared"], max(3 * DAY / max(cadence, _SLOT), 50.0))
    state["typical"] = typical + rate * (min(recurring, 3 * typical) - typical)
    ratio = max(recurring, weekly) / typical
    scatter = (daily[count - 1 - (count >= 5)] - daily[(count - 1) // 3]) / _STEPS
    state["scatter"] += rate * (min(scatter, 2.0) - state["scatter"])
    chance = max(np.exp2(1.3 * state["scatter"]), _CHANCE)
    return float(max(ratio / chance, min(1.0, max(ratio * chance, NARROWEST))))


@subroutine
def _peak_near(state: Record, days_ago: int, stride: int) -> float:
    peaks, slot = state["peaks"], state["slot"] - days_ago * _SLOTS_A_DAY
    return float(max(peaks[(slot - stride) % _SLOTS], peaks[slot % _SLOTS], peaks[(slot + stride) % _SLOTS]))


@subroutine
def _decode(stored: float) -> float:
    return float(np.exp2(stored / _STEPS - _BIAS))
