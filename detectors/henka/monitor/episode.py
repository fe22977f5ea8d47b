"""One episode, from the point that starts it: what kind it is, what it changed, and whether it is still going on."""

from enum import IntEnum

import numpy as np

from henka.kernel import Record, Singles
from henka.monitor.links import LINK
from henka.monitor.robust import NEW_LEVEL_AFTER, largest, learning_rate
from henka.monitor.signs import Sign
from henka.state import fields
from henka.subroutine import subroutine
from henka.units import DAY


class Kind(IntEnum):
    NONE = 0
    SPIKE = 1
    SHIFT = 2
    VARIANCE = 3
    PATTERN = 4
    FLATLINE = 5
    DRIFT = 6
    CORRELATION = 7
    MISFIT = 8  # Only a chosen detector or a model sees it.


EPISODE = np.dtype(
    [
        # The present verdict. `fired_at` is 0 until it is an alert. `detectors` has a bit for each that agreed.
        *fields("i8", "kind side onset fired_at variable detectors is_rate"),
        *fields("f8", "score before after"),
        # A kind that is certain is not revised. A gradual shift came in many small steps, and is told as a drift.
        *fields("i8", "is_certain is_gradual"),
        # How it started. It is measured against the baseline of that moment, since the baseline soon follows a shift.
        *fields("i8", "start start_side"),
        # When it first crossed the line, its points since, the last of them, and the filter that holds it back.
        *fields("i8", "began age last_seen held_by"),
        *fields("f8", "adapted noise size"),
        # Points: all, up to the last sign of life, away on its side, on the other, outside the band, calm in a row.
        *fields("i8", "points active_points away_points opposite_points outside_points calm last_away back_at"),
        *fields("f8", "mean_before mean_after extreme extreme_before miss largest_step miss_mean miss_scatter"),
        ("peaks", "f8", len(Sign)),
        # Its variable's link at its most changed, and the correlation of that pair at the last point.
        ("link", LINK),
        ("correlation", "f8"),
    ]
)

_SHIFT_POINTS = 8  # Fewer make a spike.
_TEXTURE_LAG = 10  # The points that it takes a view of noise or rhythm to stir.
_TELLING = 0.7  # A sign this strong helps to explain an episode, and keeps it open.


@subroutine
def begin(episode: Record, variable: int, time: int, departure: Record) -> None:
    """`follow` takes the same point next."""
    episode["kind"], episode["variable"], episode["last_away"] = Kind.SPIKE.value, variable, time
    episode["began"], episode["age"], episode["last_seen"], episode["held_by"] = time, 0, time, 0
    episode["start"], episode["start_side"] = departure["onset"], departure["side"]
    episode["adapted"], episode["noise"] = departure["adapted"], departure["noise"]
    episode["points"] = episode["active_points"] = episode["away_points"] = departure["count"] - 1
    episode["mean_before"] = episode["extreme_before"] = departure["before"]
    episode["mean_after"] = episode["extreme"] = departure["after"]
    episode["size"] = abs(departure["after"] - departure["before"])
    episode["fired_at"] = episode["detectors"] = episode["is_certain"] = episode["outside_points"] = episode[
        "back_at"
    ] = 0
    episode["opposite_points"], episode["score"], episode["miss_scatter"] = 0, 0.0, 0.0
    episode["peaks"][:], episode["link"]["side"] = 0.0, 0
    episode["miss"], episode["largest_step"] = departure["after"] - departure["before"], episode["size"]
    episode["miss_mean"], episode["is_gradual"] = episode["miss"], False


@subroutine
def told_as(episode: Record) -> int:
    return int(Kind.DRIFT.value if episode["is_gradual"] else episode["kind"])


@subroutine
def expected_without_it(episode: Record, fit: Record) -> float:
    """The forecast, had the baseline learned nothing from this episode."""
    return float(fit["expected"] - fit["adapted"] + episode["adapted"])


@subroutine
def relate(episode: Record, link: Record) -> None:
    """Take in the link of the episode's variable. `follow` takes the same point next."""
    known = episode["link"]
    if known["side"] == 0 or abs(link["now"] - link["usual"]) > abs(known["now"] - known["usual"]):
        if known["side"] == 0 or link["partner"] != known["partner"]:
            known["partner"], known["side"], known["usual"] = link["partner"], link["side"], link["usual"]
        known["now"] = link["now"]
    episode["correlation"] = link["now"] if link["partner"] == known["partner"] else known["usual"]


@subroutine
def follow(episode: Record, time: int, fit: Record, trend: Record, strengths: Singles, patience: float) -> None:
    """Take in a point, and count it in `calm` if the episode shows no life. A shift counts for `patience` at most."""
    expected, episode["is_rate"] = expected_without_it(episode, fit), fit["is_rate"]
    miss, side = fit["value"] - expected, episode["start_side"]
    episode["points"], episode["age"], episode["last_seen"] = episode["points"] + 1, episode["age"] + 1, time
    episode["miss"], episode["largest_step"] = miss, max(episode["largest_step"], abs(miss - episode["miss"]))
    gap, rate = miss - episode["miss_mean"], learning_rate(episode["points"], 32.0)
    episode["miss_mean"] += rate * gap
    episode["miss_scatter"] = (1 - rate) * (episode["miss_scatter"] + rate * gap * gap)
    for sign in range(len(strengths)):
        episode["peaks"][sign] = max(episode["peaks"][sign], strengths[sign])

    episode["opposite_points"] += side * miss < -2 * episode["noise"]
    is_away = side * miss > max(episode["size"] / 2.5, episode["noise"] / 2)
    if is_away:
        episode["away_points"] += 1
        episode["last_away"], rate = time, learning_rate(episode["away_points"], 32.0)
        episode["mean_before"] += rate * (expected - episode["mean_before"])
        episode["mean_after"] += rate * (fit["value"] - episode["mean_after"])
    elif episode["back_at"] <= episode["last_away"]:
        episode["back_at"] = time
    if side * miss > side * (episode["extreme"] - episode["extreme_before"]):
        episode["extreme"], episode["extreme_before"] = fit["value"], expected

    age = time - episode["start"]
    if episode["kind"] == Kind.FLATLINE:
        is_active = fit["repeats"] > 0 and age < max(patience, DAY)
    elif episode["kind"] == Kind.DRIFT:
        is_active = trend["strength"] > 1
    elif episode["kind"] == Kind.CORRELATION:
        link = episode["link"]
        is_changed = abs(episode["correlation"] - link["usual"]) > max(abs(link["now"] - link["usual"]) / 2, 0.25)
        is_active = (is_changed and age < patience) or _relation(strengths) >= _TELLING
    elif episode["kind"] == Kind.MISFIT:
        is_active = False
    else:
        is_outside = not fit["lower"] <= fit["value"] <= fit["upper"] and abs(miss) > 3 * episode["noise"]
        is_new_level = age >= patience and episode["points"] > NEW_LEVEL_AFTER
        episode["outside_points"] += is_outside
        is_restless = not episode["is_certain"] and _texture(episode, strengths)[1] >= _TELLING
        is_active = (is_away and not is_new_level) or is_outside or is_restless or episode["score"] == 0
    is_active |= strengths[Sign.CHOSEN.value] >= _TELLING
    episode["calm"] = 0 if is_active else episode["calm"] + 1
    if is_active:
        episode["active_points"] = episode["points"]


@subroutine
def _relation(strengths: Singles) -> float:
    return float(max(strengths[Sign.APART.value], strengths[Sign.UNLINKED.value]))


@subroutine
def _texture(episode: Record, strengths: Singles) -> tuple[int, float]:
    """The strongest of the signs that are not about the level. A lone outlier stirs those too, and is no texture."""
    strongest = Sign.NOISIER.value
    if episode["size"] > 8 * episode["noise"] and episode["outside_points"] <= 2:
        return strongest, 0.0
    for sign in (Sign.CALMER.value, Sign.RHYTHM.value):
        if strengths[sign] > strengths[strongest]:
            strongest = sign
    return strongest, float(strengths[strongest])


@subroutine
def judge(episode: Record, time: int, fit: Record, trend: Record, rising_since: Record) -> None:
    """Revise the verdict. `rising_since` holds the time at which each sign last stirred."""
    swings_both_ways = episode["opposite_points"] >= 3 and episode["peaks"][Sign.NOISIER.value] >= _TELLING
    if episode["kind"] == Kind.SHIFT and swings_both_ways and episode["size"] < 8 * episode["noise"]:
        episode["is_certain"] = False  # New noise can start with a run on one side.
    if not episode["is_certain"]:
        _classify(episode, time, fit, trend, rising_since)
    kind = episode["kind"]
    if kind == Kind.SPIKE:
        episode["before"], episode["after"] = episode["extreme_before"], episode["extreme"]
    elif kind == Kind.SHIFT:
        episode["is_gradual"] |= abs(episode["extreme"] - episode["extreme_before"]) > 3 * episode["largest_step"]
        episode["before"] = episode["mean_before"]
        episode["after"] = episode["extreme"] if episode["is_gradual"] else episode["mean_after"]
    elif kind == Kind.DRIFT:
        episode["after"] = trend["after"] if episode["calm"] == 0 else episode["after"]
    elif kind == Kind.CORRELATION:
        episode["before"], episode["after"] = episode["link"]["usual"], episode["link"]["now"]
    elif kind == Kind.MISFIT:
        episode["before"], episode["after"] = episode["extreme_before"], episode["extreme"]
    elif kind != Kind.FLATLINE:
        episode["before"], episode["after"] = episode["noise"], np.sqrt(episode["miss_scatter"])


@subroutine
def _classify(episode: Record, time: int, fit: Record, trend: Record, rising_since: Record) -> None:
    peaks, away = episode["peaks"], episode["away_points"]
    is_level, is_large = away >= 0.75 * episode["active_points"], episode["size"] >= 2.5 * episode["noise"]
    texture, strength = _texture(episode, peaks)
    kind, side, onset = Kind.SPIKE.value, episode["start_side"], episode["start"]
    on_its_own, relation = largest(peaks, 0, Sign.APART.value), max(peaks[Sign.APART.value], peaks[Sign.UNLINKED.value])
    if on_its_own < 1 <= relation:  # No single graph shows it.
        kind, side, episode["is_certain"] = Kind.CORRELATION.value, episode["link"]["side"], episode["points"] > 24
        stirred = rising_since[Sign.APART.value]
        if relation > peaks[Sign.APART.value]:
            stirred = rising_since[Sign.UNLINKED.value] - round(_TEXTURE_LAG * fit["cadence"])
        onset = episode["onset"] if kind == episode["kind"] else stirred
    elif is_level and is_large and away >= _SHIFT_POINTS:
        kind, episode["is_certain"] = Kind.SHIFT.value, True
    elif peaks[Sign.STUCK.value] >= 1 and fit["repeats"] > 0 and not (is_level and is_large):
        kind, side, episode["is_certain"] = Kind.FLATLINE.value, -1, True
        onset = time - round(fit["repeats"] * fit["cadence"])
        episode["before"], episode["after"] = fit["expected"], fit["value"]
    elif peaks[Sign.TREND.value] >= 1 and peaks[Sign.TREND.value] == largest(peaks, 0, len(peaks)):
        kind, side, episode["is_certain"] = Kind.DRIFT.value, 1 if trend["after"] > trend["before"] else -1, True
        onset, episode["before"], episode["after"] = trend["onset"], trend["before"], trend["after"]
    elif is_level and away >= _SHIFT_POINTS and episode["miss_scatter"] < 4 * episode["noise"] ** 2:
        kind = Kind.SHIFT.value
    elif on_its_own < 1 <= peaks[Sign.CHOSEN.value] and not is_large:
        kind, onset = Kind.MISFIT.value, episode["onset"] if episode["kind"] == Kind.MISFIT else time
    elif strength >= _TELLING and not (is_level and is_large):
        kind = Kind.PATTERN.value if texture == Sign.RHYTHM else Kind.VARIANCE.value
        side = -1 if texture == Sign.CALMER else 1
        stirred = rising_since[texture] - round(_TEXTURE_LAG * fit["cadence"])
        onset = episode["onset"] if kind == episode["kind"] else min(onset, stirred)
    elif episode["outside_points"] >= 4 and abs(episode["miss_mean"]) < np.sqrt(episode["miss_scatter"]) / 3:
        kind, side = Kind.VARIANCE.value, 1
    elif away >= _SHIFT_POINTS and away >= 0.5 * episode["active_points"]:
        kind = Kind.SHIFT.value
    episode["kind"], episode["side"], episode["onset"] = kind, side, min(onset, episode["fired_at"] or time)
