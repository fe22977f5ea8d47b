"""Which episodes a rule's settings, or a recovery, keep from becoming alerts."""

from enum import IntEnum

import numpy as np

from henka.kernel import Record
from henka.monitor.episode import Kind
from henka.subroutine import subroutine


class Filter(IntEnum):
    """Why an episode has not become an alert."""

    NONE = 0
    DIRECTION = 1
    MIN_CHANGE = 2
    FOR = 3
    RECOVERY = 4


POLICY = np.dtype([("side", "i8"), ("amount", "f8"), ("share", "f8"), ("wait", "i8"), ("patience", "f8")])
"""The side that may alert, or 0 for both; the smallest change; the shortest episode; how long a shift stays open."""


@subroutine
def holding(episode: Record, role: Record, time: int, policy: Record) -> int:
    """The `Filter` that holds the episode back. `role` is its variable's."""
    kind, change = episode["kind"], abs(episode["after"] - episode["before"])
    if kind < Kind.FLATLINE or kind == Kind.DRIFT:  # The others have neither a direction nor a size.
        level = episode["mean_before"] if kind in (Kind.VARIANCE.value, Kind.PATTERN.value) else episode["before"]
        held_by = _by_change(policy, episode["side"], level, change)
        if held_by != Filter.NONE:
            return held_by
    is_patchy = kind == Kind.SPIKE and episode["away_points"] < 0.75 * episode["points"]
    if time - episode["onset"] < policy["wait"] or (policy["wait"] > 0 and is_patchy):
        return Filter.FOR.value
    from_home = episode["adapted"] + episode["mean_after"] - episode["mean_before"] - role["home"]
    if kind <= Kind.PATTERN and episode["start"] < role["home_until"] and abs(from_home) < role["home_reach"]:
        return Filter.RECOVERY.value
    return Filter.NONE.value


@subroutine
def would_pass(policy: Record, departure: Record) -> bool:
    """Whether a variable's departure has the direction and the size to alert."""
    return not _by_change(policy, departure["side"], departure["before"], abs(departure["after"] - departure["before"]))


@subroutine
def _by_change(policy: Record, side: int, level: float, change: float) -> int:
    if policy["side"] not in (0, side):
        return Filter.DIRECTION.value
    return (
        Filter.MIN_CHANGE.value if change < max(policy["amount"], policy["share"] * abs(level)) else Filter.NONE.value
    )
