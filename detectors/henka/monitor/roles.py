"""Each variable's part in its stream's episodes. A stream has one episode at a time, which follows one variable."""

import numpy as np

from henka.kernel import Record, Records, Singles
from henka.monitor.episode import Kind
from henka.monitor.signs import FORMULAS, Sign
from henka.monitor.views import NOISE_MEMORY
from henka.state import fields
from henka.subroutine import subroutine
from henka.units import DAY, HOUR

ROLE = np.dtype(
    [
        *fields("f8", "score alone"),  # At this point: its score, and the same without the signs of the whole stream.
        ("blame", "f8"),
        ("part", "i8"),
        *fields("f8", "adapted noise moved"),  # Its baseline as the episode began, and how far that has moved since.
        ("home_until", "i8"),  # Until then, a return to within `home_reach` of `home` is a recovery.
        *fields("f8", "home home_reach"),
        ("resting", "i4", len(Sign)),  # Points until each sign may fire again. At 1, it waits for the sign to ebb.
    ]
)

BYSTANDER, INVOLVED, TOLD = range(3)
"""A variable's `part`. One that is `TOLD` was in an earlier episode, which the present one may have taken over from."""

_RESTS = np.array([FORMULAS[sign].rest + 1 for sign in Sign])
_EBBED, _STIRRED = 0.8, 0.5
_OPENING = 8  # Variables that stir within so many points of an episode's first alarm are part of it.
_JOINT = Sign.TOGETHER.value


@subroutine
def gather(roles: Records, strengths: Singles, i: int, count: int, strongest: Singles, awake: Singles) -> int:
    """Score each variable, and find each sign's strength, with and without those at rest. Return the leader, or -1."""
    lead = -1
    for sign in range(len(strongest)):
        strongest[sign] = awake[sign] = 0
    for variable in range(len(roles)):
        role, at = roles[variable], variable * count + i
        role["score"] = role["alone"] = 0.0
        if not np.isnan(strengths[at, 0]):
            for sign in range(len(strongest)):
                strongest[sign] = max(strongest[sign], strengths[at, sign])
                if role["resting"][sign] == 0:
                    role["score"] = max(role["score"], strengths[at, sign])
                    role["alone"] = role["score"] if sign < _JOINT else role["alone"]
            lead = variable if lead < 0 or role["score"] > roles[lead]["score"] else lead
    for variable in range(len(roles)):
        resting, at = roles[variable]["resting"], variable * count + i
        if not np.isnan(strengths[at, 0]):
            for sign in range(len(strongest)):
                if resting[sign] > 0:
                    strength = strengths[at, sign] if sign < _JOINT else strongest[sign]
                    resting[sign] -= resting[sign] > (strength >= _EBBED)
                if resting[sign] == 0:
                    awake[sign] = max(awake[sign], strengths[at, sign])
    return lead


@subroutine
def begin(roles: Records, takes_over: bool) -> None:
    """`follow` takes the same point next."""
    for variable in range(len(roles)):
        role = roles[variable]
        role["part"] = TOLD if takes_over and role["part"] != BYSTANDER else BYSTANDER
        role["blame"] = role["noise"] = role["moved"] = 0.0


@subroutine
def is_newcomer(role: Record, departure: Record, episode: Record) -> bool:
    """Whether whatever this variable does now is another fault than the episode's."""
    return bool(role["part"] == BYSTANDER and episode["age"] >= _OPENING and departure["onset"] > episode["began"])


@subroutine
def follow(role: Record, fit: Record, departure: Record, episode: Record) -> None:
    if role["noise"] == 0:
        role["adapted"], role["noise"] = departure["adapted"], departure["noise"]
    role["moved"] = abs(fit["adapted"] - role["adapted"])
    role["blame"] += role["score"] ** 4  # Noise scores a little on every variable.
    is_off = role["alone"] >= _STIRRED or abs(fit["excess"]) > 4 * fit["noise"]
    if role["part"] == BYSTANDER and is_off and not is_newcomer(role, departure, episode):
        role["part"] = INVOLVED


@subroutine
def retire(role: Record, episode: Record, time: int, is_its_variable: bool) -> None:
    """The episode is over. For a while its signs would only be describing it, and the way back is no alert."""
    resting, kind, is_involved = role["resting"], episode["kind"], role["part"] == INVOLVED
    for sign in range(0 if is_involved else _JOINT, len(_RESTS)):
        resting[sign] = max(resting[sign], _RESTS[sign])
    if not is_involved:
        return
    if kind == Kind.VARIANCE and episode["side"] > 0:
        resting[Sign.NOISIER.value], resting[Sign.CALMER.value] = NOISE_MEMORY, 4 * NOISE_MEMORY
    elif kind == Kind.FLATLINE:  # It has forgotten its noise.
        resting[Sign.NOISIER.value] = min(2 * episode["points"], NOISE_MEMORY)
    role["part"], role["home_until"] = TOLD, 0
    if (kind == Kind.SHIFT or not is_its_variable) and role["moved"] > 2 * role["noise"]:
        is_back = episode["last_away"] < episode["back_at"]  # Then only the baseline has yet to return.
        grace = min(time - episode["start"], DAY) if is_back else 6 * HOUR if episode["fired_at"] else DAY
        role["home_until"], role["home"] = time + grace, role["adapted"]
        role["home_reach"] = min(3 * role["noise"] + role["moved"] / 10, role["moved"] / 2)
