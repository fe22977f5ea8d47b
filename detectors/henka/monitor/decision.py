"""The last stage: when an episode starts, whether it becomes an alert, and when it is over."""

from enum import IntEnum
from typing import Any

import numpy as np

from henka.kernel import Flags, Floats, Ints, Record, Records, Singles, kernel
from henka.monitor import episode as episodes
from henka.monitor.episode import EPISODE, Kind
from henka.monitor.robust import largest
from henka.monitor.signs import FORMULAS, Sign
from henka.monitor.views import NOISE_MEMORY
from henka.state import fields
from henka.subroutine import subroutine
from henka.units import DAY, HOUR, MINUTE


class Filter(IntEnum):
    """Why an episode has not become an alert."""

    NONE = 0
    DIRECTION = 1
    MIN_CHANGE = 2
    FOR = 3
    RECOVERY = 4


POLICY = np.dtype([("side", "i8"), ("amount", "f8"), ("share", "f8"), ("wait", "i8"), ("patience", "f8")])
"""The side that may alert, or 0 for both; the smallest change; the shortest episode; how long a shift stays open."""

STATE = np.dtype(
    [
        *fields("i8", "time filtered_at filtered_by reported_kind revisions home_until"),
        *fields("f8", "reported_score home home_reach"),
        ("resting", "i8", len(Sign)),  # Points until each sign may fire again. At 1, it waits for the sign to ebb.
        ("rising_since", "i8", len(Sign)),
        ("episode", EPISODE),
    ]
)

_RESTS = np.array([FORMULAS[sign].rest + 1 for sign in Sign])
_EBBED, _STIRRING, _AGREEING = 0.8, 0.05, 0.5
_CALM, _FEWEST_CALM, _MOST_CALM = 10 * MINUTE, 1, 20
_MOST_REVISIONS = 8
_ZERO: Any = np.int64(0)  # numba compiles a callee again for each plain integer that it is handed.
_STILL_OPEN = _ZERO
_LONGEST_ABSENCE = HOUR


REPORT = np.dtype([("point", "i8"), ("resolved_at", "i8"), ("episode", EPISODE)])
"""An alert as it opened, was revised or resolved. `resolved_at` is 0 unless it did."""

Inputs = tuple[Ints, Records, Records, Records, Records, Singles, Floats]
"""Times, fits, trends, departures, links and signs' strengths, one variable after another; and detectors' scores."""

_Log = tuple[Records, Floats, Ints]
"""Reports, the variables' blame at each, and how many there are."""


@kernel
def scan(
    states: Records, blame: Floats, rows: Ints, bounds: Ints, closed_by: Ints, inputs: Inputs, policies: Records
) -> tuple[Floats, Flags, tuple[Records, Floats]]:
    """Each observation's score, whether an alert is open after each point, and the reports with their blame."""
    times, _, _, _, _, strengths, _ = inputs
    count, variables = len(closed_by), blame.shape[1]
    scores, alerting = np.full(count, np.nan), np.empty(bounds[-1], np.bool_)
    log = np.empty(2 * count, REPORT), np.empty((2 * count, variables)), np.zeros(1, np.int64)
    strongest, own, i = np.empty(len(_RESTS), np.float32), np.empty(variables), _ZERO
    for run in range(len(rows)):
        state = states[rows[run]]
        for point in range(bounds[run], bounds[run + 1]):
            while i < count and closed_by[i] == point:
                state["time"] = times[i]
                lead = _gather(state, strengths, i, count, strongest, own)
                if lead >= 0:
                    scores[i] = own[lead]
                    if scores[i] >= 1 or state["episode"]["kind"] != Kind.NONE:
                        _decide(state, blame[rows[run]], inputs, i, point, lead, strongest, own, policies[0], log)
                i += 1
            alerting[point] = state["episode"]["fired_at"] != 0
    return scores, alerting, (log[0][: log[2][0]], log[1][: log[2][0]])


@subroutine
def _gather(state: Record, strengths: Singles, i: int, count: int, strongest: Singles, own: Floats) -> int:
    """Find each sign's strength and each variable's score. Return the variable that scores highest; -1 if none."""
    lead = -1
    for sign in range(len(strongest)):
        strongest[sign] = 0
    for variable in range(len(own)):
        at, own[variable] = variable * count + i, 0.0
        if not np.isnan(strengths[at, 0]):
            for sign in range(len(strongest)):
                strongest[sign] = max(strongest[sign], strengths[at, sign])
                if state["resting"][sign] == 0:
                    own[variable] = max(own[variable], strengths[at, sign])
            lead = variable if lead < 0 or own[variable] > own[lead] else lead
    if lead >= 0:
        for sign in range(len(strongest)):
            if state["resting"][sign] > (strongest[sign] >= _EBBED):
                state["resting"][sign] -= 1
            if strongest[sign] < _STIRRING or state["rising_since"][sign] == 0:
                state["rising_since"][sign] = state["time"]
    return lead


@subroutine
def _decide(
    state: Record,
    blame: Floats,
    inputs: Inputs,
    i: int,
    point: int,
    lead: int,
    strongest: Singles,
    own: Floats,
    policy: Record,
    log: _Log,
) -> None:
    _, fits, trends, departures, links, _, detectors = inputs
    episode, time, count = state["episode"], state["time"], len(fits) // len(own)
    fit = fits[episode["variable"] * count + i]
    if episode["kind"] != Kind.NONE and (_is_something_else(episode, strongest, own[lead], fit)):
        episode["last_away"] = episode["last_away"] if episode["calm"] else time
        _report(state, blame, point, time, log)
        episode["kind"] = Kind.NONE.value
    if episode["kind"] == Kind.NONE:
        episodes.begin(episode, lead, time, departures[lead * count + i])
        blame[:] = 0
    at = episode["variable"] * count + i
    fit, trend = fits[at], trends[at]
    if np.isnan(fit["value"]):  # Its variable is missing. The others go on, and so must not be hidden for ever.
        if time - episode["last_away"] > _LONGEST_ABSENCE or own[lead] >= max(episode["score"], 1):
            _report(state, blame, point, time, log)
            episode["kind"], episode["fired_at"] = Kind.NONE.value, 0
        return
    for sign in range(len(strongest)):
        strongest[sign] *= state["resting"][sign] == 0
    if len(links):
        episodes.relate(episode, links[at])
    episodes.follow(episode, time, fit, trend, strongest, policy["patience"])
    episodes.judge(episode, time, fit, trend, state["rising_since"])
    episode["score"] = max(episode["score"], own[lead])
    for variable in range(len(own)):
        blame[variable] += own[variable] ** 4  # Noise scores a little on every variable.
    for k in range(detectors.shape[1]):
        episode["detectors"] |= (detectors[i, k] >= _AGREEING) << k

    if episode["calm"] >= min(max(round(_CALM / fit["cadence"]), _FEWEST_CALM), _MOST_CALM):
        _report(state, blame, point, time, log)
        close(state, fit["adapted"])
    elif episode["fired_at"] == 0:
        if episode["calm"] > 0:
            return
        held_by = _filter(state, policy)
        if held_by != Filter.NONE:
            state["filtered_at"], state["filtered_by"] = time, held_by
        else:
            episode["fired_at"], state["revisions"] = time, 0
            _report(state, blame, point, _STILL_OPEN, log)
    elif episode["score"] >= state["reported_score"] + 0.3 or (
        episode["kind"] != state["reported_kind"] and state["revisions"] < _MOST_REVISIONS
    ):
        state["revisions"] += episode["kind"] != state["reported_kind"]
        _report(state, blame, point, _STILL_OPEN, log)


@subroutine
def _is_something_else(episode: Record, strongest: Singles, score: float, fit: Record) -> bool:
    """Whether a new fault has come, which the episode must not hide."""
    if score < 1:
        return False
    if episode["kind"] >= Kind.DRIFT and episode["is_certain"]:  # It is slow, and this is sudden.
        return bool(
            max(largest(strongest, Sign.SHARP.value, Sign.OFFSET.value), strongest[Sign.TOGETHER.value]) >= score
        )
    miss, noise = fit["value"] - episodes.expected_without_it(episode, fit), episode["noise"]
    if episode["fired_at"] == 0 and miss * episode["start_side"] < -3 * noise:
        return True
    # It has settled somewhere, and now leaps further than it first did, to anywhere but home.
    so_far = max(abs(episode["miss_mean"]), 6 * noise, 6 * np.sqrt(episode["miss_scatter"]))
    return bool(episode["is_certain"] and abs(miss - episode["miss"]) > so_far and abs(miss) > so_far / 2)


@subroutine
def _filter(state: Record, policy: Record) -> int:
    episode, time = state["episode"], state["time"]
    kind, change = episode["kind"], abs(episode["after"] - episode["before"])
    if kind < Kind.FLATLINE or kind == Kind.DRIFT:  # The others have neither a direction nor a size.
        if policy["side"] not in (0, episode["side"]):
            return Filter.DIRECTION.value
        level = episode["mean_before"] if kind in (Kind.VARIANCE.value, Kind.PATTERN.value) else episode["before"]
        if change < max(policy["amount"], policy["share"] * abs(level)):
            return Filter.MIN_CHANGE.value
    is_patchy = kind == Kind.SPIKE and episode["away_points"] < 0.75 * episode["points"]
    if time - episode["onset"] < policy["wait"] or (policy["wait"] > 0 and is_patchy):
        return Filter.FOR.value
    from_home = episode["adapted"] + episode["mean_after"] - episode["mean_before"] - state["home"]
    if kind <= Kind.PATTERN and episode["start"] < state["home_until"] and abs(from_home) < state["home_reach"]:
        return Filter.RECOVERY.value
    return Filter.NONE.value


@subroutine
def _report(state: Record, blame: Floats, point: int, resolved_at: int, log: _Log) -> None:
    episode, (reports, blames, filled) = state["episode"], log
    if episode["fired_at"] != 0:
        report = reports[filled[0]]
        report["point"], report["resolved_at"], report["episode"] = point, resolved_at, episode
        for variable in range(len(blame)):
            blames[filled[0], variable] = blame[variable]
        filled[0] += 1
        state["reported_kind"], state["reported_score"] = episode["kind"], episode["score"]


@subroutine
def close(state: Record, adapted: float) -> None:
    """End the episode. If the baseline has followed a shift, the way back to the old level is no alert for a while."""
    episode, time, moved = state["episode"], state["time"], abs(adapted - state["episode"]["adapted"])
    state["home_until"] = 0
    if episode["kind"] == Kind.SHIFT and moved > 2 * episode["noise"]:
        is_back = episode["last_away"] < episode["back_at"]  # Then only the baseline has yet to return.
        grace = min(time - episode["start"], DAY) if is_back else 6 * HOUR if episode["fired_at"] else DAY
        state["home_until"], state["home"] = time + grace, episode["adapted"]
        state["home_reach"] = min(3 * episode["noise"] + moved / 10, moved / 2)
    for sign in range(len(_RESTS)):
        state["resting"][sign] = max(state["resting"][sign], _RESTS[sign])
    if episode["kind"] == Kind.VARIANCE and episode["side"] > 0:
        state["resting"][Sign.NOISIER.value] = NOISE_MEMORY  # Or it would be news again and again.
        state["resting"][Sign.CALMER.value] = 4 * NOISE_MEMORY  # The end of it is a recovery.
    episode["kind"], episode["fired_at"] = Kind.NONE.value, 0
