"""A stream's past as a ring of means, one per slot of local time."""

from typing import Any

import numpy as np

from henka.kernel import Record
from henka.subroutine import subroutine

_LARGEST = 1e36  # Means are float32, counted from an anchor that the caller keeps near the level.


def layout(slots: int) -> np.dtype[Any]:
    """Two spare slots let the oldest be read with both its neighbours."""
    head = [("slot", "i8"), ("time", "i8"), ("count", "f8"), ("total", "f8"), ("last", "f8")]
    return np.dtype([*head, ("means", "f4", slots + 2)])


@subroutine
def record(ring: Record, width: int, time: int, x: float, cadence: float) -> None:
    """Slots between two ordinary points take the nearer one's value. Those in a gap are NaN."""
    slot, means, x = time // width, ring["means"], min(max(x, -_LARGEST), _LARGEST)
    if ring["count"] == 0:
        means[:] = np.nan
    elif slot != ring["slot"]:
        means[ring["slot"] % len(means)] = ring["total"] / ring["count"]
        is_gap = time - ring["time"] > 3 * cadence
        for skipped in range(max(ring["slot"] + 1, slot - len(means)), slot):
            nearer = ring["last"] if 2 * skipped <= ring["slot"] + slot else x
            means[skipped % len(means)] = np.nan if is_gap else nearer
        ring["count"] = ring["total"] = 0
    ring["slot"], ring["time"], ring["last"] = slot, time, x
    ring["count"] += 1
    ring["total"] += x


@subroutine
def recall(ring: Record, width: int, slots_ago: int, cadence: float) -> float:
    """The value so many slots before the newest point. Ramps are followed within a slot, and steps stay steps."""
    means = ring["means"]
    at = (ring["slot"] - slots_ago) % len(means)
    mean = np.float64(means[at])
    if cadence < width:
        rise, next_rise = mean - means[at - 1], means[at + 1 - len(means)] - mean
        if rise * next_rise > 0:
            from_middle = ring["time"] - ring["slot"] * width - (width - cadence) / 2
            mean += (rise if abs(rise) < abs(next_rise) else next_rise) * from_middle / width
    return float(mean)


@subroutine
def move_anchor(ring: Record, by: float) -> None:
    means = ring["means"]
    for at in range(len(means)):
        if not np.isnan(means[at]):
            means[at] = min(max(means[at] - by, -_LARGEST), _LARGEST)
    ring["last"] = min(max(ring["last"] - by, -_LARGEST), _LARGEST)
    ring["total"] = min(max(ring["total"] / ring["count"] - by, -_LARGEST), _LARGEST) * ring["count"]
