"""The last stage: when an episode starts, whether it becomes an alert, and when it is over."""

from typing import Any

import numpy as np

from henka.kernel import Flags, Floats, Ints, Record, Records, Singles, kernel
from henka.monitor import episode as episodes
from henka.monitor import filters, roles
from henka.monitor.episode import EPISODE, Kind
from henka.monitor.filters import Filter
from henka.monitor.robust import largest
from henka.monitor.signs import Sign
from henka.state import fields
from henka.subroutine import subroutine
from henka.units import HOUR, MINUTE

STATE = np.dtype(
    [
        *fields("i8", "time filtered_at filtered_by reported_kind revisions"),
        ("reported_score", "f8"),
        ("rising_since", "i8", len(Sign)),
        ("episode", EPISODE),
    ]
)

_STIRRING = np.where(np.arange(len(Sign)) == Sign.UNLINKED, 0.35, 0.05)  # That one is seldom quite still.
_AGREEING = 0.5
_CALM, _FEWEST_CALM, _MOST_CALM = 10 * MINUTE, 1, 20
_MOST_REVISIONS = 8
_ZERO: Any = np.int64(0)  # numba compiles a callee again for each plain integer that it is handed.
_STILL_OPEN = _ZERO
_LONGEST_ABSENCE = HOUR


REPORT = np.dtype([("point", "i8"), ("resolved_at", "i8"), ("episode", EPISODE)])
"""An alert as it opened, was revised or resolved. `resolved_at` is 0 unless it did."""

Inputs = tuple[Ints, Records, Records, Records, Records, Singles, Floats]
"""Times, fits, trends, departures, links and signs' strengths, one variable after another; and detectors' scores."""

SHARE = np.dtype([("blame", "f8"), ("part", "i8")])
"""What a report says of each variable's role."""

_Log = tuple[Records, Records, Ints]
"""Reports, the variables' shares at each, and how many there are."""


@kernel
def scan(
    states: Records, casts: Records, rows: Ints, bounds: Ints, closed_by: Ints, inputs: Inputs, policies: Records
) -> tuple[Floats, Flags, tuple[Records, Records]]:
    """Each observation's score, whether an alert is open after each point, and the reports with their roles.

    `casts` has a role for each variable of each stream.
    """
    times, _, _, _, _, strengths, _ = inputs
    count, i = len(closed_by), _ZERO
    scores, alerting = np.full(count, np.nan), np.empty(bounds[-1], np.bool_)
    log = np.empty(2 * count, REPORT), np.empty((2 * count, casts.shape[1]), SHARE), np.zeros(1, np.int64)
    strongest, awake = np.empty(len(_STIRRING), np.float32), np.empty(len(_STIRRING), np.float32)
    for run in range(len(rows)):
        state, cast = states[rows[run]], casts[rows[run]]
        for point in range(bounds[run], bounds[run + 1]):
            while i < count and closed_by[i] == point:
                state["time"] = times[i]
                lead = roles.gather(cast, strengths, i, count, strongest, awake)
                if lead >= 0:
                    for sign in range(len(strongest)):
                        if strongest[sign] < _STIRRING[sign] or state["rising_since"][sign] == 0:
                            state["rising_since"][sign] = times[i]
                    scores[i] = cast[lead]["score"]
                    if scores[i] >= 1 or state["episode"]["kind"] != Kind.NONE:
                        _choose(state, cast, inputs, i, point, lead, strongest, policies[0], log)
                        _decide(state, cast, inputs, i, point, scores[i], awake, policies[0], log)
                i += 1
            alerting[point] = state["episode"]["fired_at"] != 0
    return scores, alerting, (log[0][: log[2][0]], log[1][: log[2][0]])


@subroutine
def _choose(
    state: Record,
    cast: Records,
    inputs: Inputs,
    i: int,
    point: int,
    lead: int,
    strongest: Singles,
    policy: Record,
    log: _Log,
) -> None:
    """Begin an episode if there is none, or if a new fault has come, which the present one must not hide."""
    _, fits, _, departures, _, _, _ = inputs
    episode, time, count = state["episode"], state["time"], len(fits) // len(cast)
    is_new = episode["kind"] == Kind.NONE
    is_hushed = episode["fired_at"] == 0 and episode["held_by"] in (Filter.DIRECTION.value, Filter.MIN_CHANGE.value)
    rival = -1  # The strongest variable that would alert on its own, and that the episode does not speak for.
    for variable in range(len(cast)):
        role, departure = cast[variable], departures[variable * count + i]
        if role["alone"] >= 1 and (rival < 0 or role["alone"] > cast[rival]["alone"]):
            is_other = variable != episode["variable"] and (is_hushed or roles.is_newcomer(role, departure, episode))
            if (is_new or is_other) and filters.would_pass(policy, departure):
                rival = variable

    if not is_new:
        own = episode["variable"]
        if rival < 0 and not _is_something_else(episode, strongest, cast[own]["score"], fits[own * count + i]):
            return
        episode["last_away"] = episode["last_away"] if episode["calm"] else time
        _report(state, cast, point, time, log)
        if rival >= 0 and episode["fired_at"] != 0:
            close(state, cast)
        lead = own
    elif rival >= 0 and filters.would_pass(policy, departures[lead * count + i]):
        rival = lead
    lead = lead if rival < 0 else rival
    episodes.begin(episode, lead, time, departures[lead * count + i])
    roles.begin(cast, not is_new)
    cast[lead]["part"] = roles.INVOLVED


@subroutine
def _decide(
    state: Record,
    cast: Records,
    inputs: Inputs,
    i: int,
    point: int,
    score: float,
    awake: Singles,
    policy: Record,
    log: _Log,
) -> None:
    _, fits, trends, departures, links, _, detectors = inputs
    episode, time, count = state["episode"], state["time"], len(fits) // len(cast)
    at = episode["variable"] * count + i
    fit, trend = fits[at], trends[at]
    if np.isnan(fit["value"]):
        if time - episode["last_seen"] > _LONGEST_ABSENCE:
            _report(state, cast, point, time, log)
            close(state, cast)
        return
    for variable in range(len(cast)):
        if not np.isnan(fits[variable * count + i]["value"]):
            roles.follow(cast[variable], fits[variable * count + i], departures[variable * count + i], episode)
    if len(links):
        episodes.relate(episode, links[at])
    episodes.follow(episode, time, fit, trend, awake, policy["patience"])
    episodes.judge(episode, time, fit, trend, state["rising_since"])
    episode["score"] = max(episode["score"], score)
    for k in range(detectors.shape[1]):
        episode["detectors"] |= (detectors[i, k] >= _AGREEING) << k

    if episode["calm"] >= min(max(round(_CALM / fit["cadence"]), _FEWEST_CALM), _MOST_CALM):
        _report(state, cast, point, time, log)
        close(state, cast)
    elif episode["fired_at"] == 0:
        if episode["calm"] > 0:
            return
        episode["held_by"] = filters.holding(episode, cast[episode["variable"]], time, policy)
        if episode["held_by"] != Filter.NONE:
            state["filtered_at"], state["filtered_by"] = time, episode["held_by"]
        else:
            episode["fired_at"], state["revisions"] = time, 0
            _report(state, cast, point, _STILL_OPEN, log)
    elif episode["score"] >= state["reported_score"] + 0.3 or (
        episodes.told_as(episode) != state["reported_kind"] and state["revisions"] < _MOST_REVISIONS
    ):
        state["revisions"] += episodes.told_as(episode) != state["reported_kind"]
        _report(state, cast, point, _STILL_OPEN, log)


@subroutine
def _is_something_else(episode: Record, strongest: Singles, score: float, fit: Record) -> bool:
    """Whether a new fault has come on the episode's own variable."""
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
def _report(state: Record, cast: Records, point: int, resolved_at: int, log: _Log) -> None:
    episode, (reports, shares, filled) = state["episode"], log
    if episode["fired_at"] != 0:
        report = reports[filled[0]]
        report["point"], report["resolved_at"], report["episode"] = point, resolved_at, episode
        for variable in range(len(cast)):
            share = shares[filled[0], variable]
            share["blame"], share["part"] = cast[variable]["blame"], cast[variable]["part"]
        filled[0] += 1
        state["reported_kind"], state["reported_score"] = episodes.told_as(episode), episode["score"]


@subroutine
def close(state: Record, cast: Records) -> None:
    for variable in range(len(cast)):
        roles.retire(cast[variable], state["episode"], state["time"], variable == state["episode"]["variable"])
    state["episode"]["kind"], state["episode"]["fired_at"] = Kind.NONE.value, 0
