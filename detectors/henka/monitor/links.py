"""Each pair of variables: how its correlation over the last few dozen points compares with its usual one.

Some pairs hold their correlation and others wander, so a change counts in deviations of that pair's own.
"""

from typing import Any, NamedTuple

import numpy as np

from henka.kernel import Floats, Ints, Record, Records, Singles, kernel
from henka.monitor.robust import clip
from henka.state import Layout
from henka.subroutine import subroutine
from henka.units import DAY, MINUTE

LINK = np.dtype([("partner", "i4"), ("side", "i4"), ("usual", "f4"), ("now", "f4")])
"""A variable's most changed pair or, if none has changed, its closest. `side` is 1 if it is high for that partner."""

# What a stream keeps of each pair. Moves are nearly independent in time, so they show a change soonest.
_RECENT, _USUAL, _WANDER, _LEVELS = range(4)
_RECENT_MEMORY, _USUAL_MEMORY, _USUAL_SPAN = 32.0, 1500.0, 3 * DAY
_SETTLING = 200
_CHANCE = 0.125  # The deviation of the recent correlation between unrelated variables.
_STEADIEST = 0.08
_QUIETEST = 0.3  # A variable with less than this share of its usual power is idle, and correlates with nothing.
_CHANGED, _KNOWN = 4.0, 2.5
_NEW_NORMAL_AFTER, _SOONEST, _LATEST = 150 * MINUTE, 48, 150  # The last two are points.
_RELATED = 0.4
_STRAY_MEMORY, _MOST_STRAY = 8.0, 36.0


class Links(NamedTuple):
    """A row per point and a column per variable."""

    changes: Floats
    """Of the variable's most changed pair, in deviations."""
    strays: Floats
    """How many deviations the variable has lately been from what the others imply. 0 if it is related to none."""
    links: Records


def layout(variables: int) -> Layout:
    pairs: np.dtype[Any] = np.dtype(("f4", (4, variables, variables)))
    return {"pairs": pairs, "strays": np.dtype(("f8", (variables,))), "changed_for": np.dtype("i8")}


@kernel
def scan(
    states: tuple[Singles, Floats, Ints], rows: Ints, bounds: Ints, fits: Records, moves: Floats, shares: Floats
) -> Links:
    """`moves` are from `lurch`, and `shares` are each variable's squared distance from what the others imply."""
    all_pairs, all_strays, changed_for = states
    count, variables = moves.shape
    out = Links(np.zeros((count, variables)), np.zeros((count, variables)), np.zeros((count, variables), LINK))
    point, changes = np.empty((5, variables), np.float32), np.empty(variables, np.float32)
    for run in range(len(rows)):
        row = rows[run]
        pairs, strays = all_pairs[row], all_strays[row]
        for i in range(bounds[run], bounds[run + 1]):
            _read_point(pairs, fits, i, moves, point)
            is_changed = adopts = False
            for own in range(variables):
                if np.isnan(moves[i, own]):
                    continue
                cadence = fits[own * count + i]["cadence"]
                adopts = changed_for[row] >= min(max(_NEW_NORMAL_AFTER / cadence, _SOONEST), _LATEST)
                _compare(pairs, own, point, max(_USUAL_SPAN / cadence, _USUAL_MEMORY), adopts, changes)
                change, closeness = _describe(pairs, own, point, changes, out.links[i, own])
                if not np.isnan(shares[i, own]):
                    strays[own] += (min(shares[i, own], _MOST_STRAY) - strays[own]) / _STRAY_MEMORY
                out.changes[i, own], out.strays[i, own] = change, np.sqrt(strays[own]) * (closeness >= _RELATED)
                is_changed |= change >= _CHANGED
            changed_for[row] = (changed_for[row] + 1) * (is_changed and not adopts)
    return out


_MOVE, _LEVEL, _PRESENT, _AGE, _SCALE = range(5)  # The rows of `point`.


@subroutine
def _read_point(pairs: Singles, fits: Records, i: int, moves: Floats, point: Singles) -> None:
    for variable in range(moves.shape[1]):
        fit, move = fits[variable * len(moves) + i], moves[i, variable]
        if np.isnan(move):
            point[:, variable] = 0
            continue
        power = pairs[_RECENT, variable, variable]
        power += (move * move - power) / _RECENT_MEMORY
        point[_MOVE, variable], point[_LEVEL, variable] = move, clip((fit["value"] - fit["expected"]) / fit["noise"], 3)
        point[_PRESENT, variable], point[_SCALE, variable] = 1, 1 / np.sqrt(max(power, _QUIETEST))
        point[_AGE, variable] = fit["seen"]


@subroutine
def _compare(pairs: Singles, own: int, point: Singles, memory: float, adopts: bool, changes: Singles) -> None:
    """Write the change in each of this variable's pairs, and learn.

    If it `adopts`, changed pairs become usual, and for some days so wide that the way back, or a repeat, is no news.
    """
    one, recent_rate = np.float32(1), np.float32(1 / _RECENT_MEMORY)
    recent, usual, wander, levels = pairs[_RECENT, own], pairs[_USUAL, own], pairs[_WANDER, own], pairs[_LEVELS, own]
    move, level, age, scale = point[_MOVE, own], point[_LEVEL, own], point[_AGE, own], point[_SCALE, own]
    for other in range(len(changes)):
        present, together = point[_PRESENT, other], min(age, point[_AGE, other])
        recent[other] += present * recent_rate * (move * point[_MOVE, other] - recent[other])
        gap = min(max(recent[other] * scale * point[_SCALE, other], -one), one) - usual[other]
        floor = max(np.float32(_CHANCE) * (one - usual[other] * usual[other]), np.float32(_STEADIEST))
        deviation = max(np.sqrt(wander[other]), floor)
        is_settled = together > np.float32(_SETTLING)
        changes[other] = abs(gap) / deviation if is_settled else np.float32(0)

        rate = present / min(max(together - np.float32(_RECENT_MEMORY), one), np.float32(memory))
        taught = min(max(gap, np.float32(-3) * deviation), np.float32(3) * deviation)
        is_adopted = adopts and changes[other] >= np.float32(_CHANGED - 1)
        usual[other] += gap if is_adopted else rate * taught
        learned = wander[other] + rate * (changes[other] < np.float32(_CHANGED)) * (taught * taught - wander[other])
        wander[other] = (gap / np.float32(_KNOWN)) ** 2 if is_adopted else learned
        levels[other] += rate * (level * point[_LEVEL, other] - levels[other])
    changes[own] = 0


@subroutine
def _describe(pairs: Singles, own: int, point: Singles, changes: Singles, link: Record) -> tuple[float, float]:
    """Fill in the variable's link. Return its largest change, and its closest correlation."""
    levels, changed, closest, closeness = pairs[_LEVELS], own, own, 0.0
    for other in range(len(changes)):
        if changes[other] > changes[changed]:
            changed = other
        # Squares spare a root for each pair.
        squared = levels[own, other] ** 2 / max(levels[other, other], np.float32(_QUIETEST))
        if other != own and point[_PRESENT, other] and squared >= closeness:
            closest, closeness = other, squared
    partner = changed if changes[changed] >= _CHANGED else closest
    slope = levels[own, partner] / max(levels[partner, partner], _QUIETEST)
    link["partner"], link["side"] = partner, 1 if point[_LEVEL, own] >= slope * point[_LEVEL, partner] else -1
    link["usual"] = pairs[_USUAL, own, partner]
    link["now"] = clip(pairs[_RECENT, own, partner] * point[_SCALE, own] * point[_SCALE, partner], 1)
    return changes[changed], np.sqrt(closeness / max(levels[own, own], _QUIETEST))
