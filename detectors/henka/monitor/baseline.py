"""What each point was expected to be: a level, the season's shape on it, and the noise around both."""

import numpy as np

from henka.kernel import Floats, Ints, Record, Records, kernel
from henka.monitor import loudness, season, width
from henka.monitor.robust import NEW_LEVEL_AFTER, clip, learning_rate
from henka.state import fields
from henka.subroutine import subroutine
from henka.units import WEEK

STATE = np.dtype(
    [
        *fields("i8", "seen steady time repeats"),
        *fields("f8", "cadence steady_cadence value ripple repeat_share lowest"),  # What has been seen.
        *fields("f8", "level adapted shape unusual"),  # The forecast,
        *fields("f8", "noise misfits reach_up reach_down"),  # and the band around it.
        *fields("f8", "streak streak_mean"),  # The points in a row on one side, signed, and their mean miss.
        ("loudness", loudness.STATE),
        ("width", width.STATE),
        ("season", season.STATE),
    ]
)

FIT = np.dtype(
    [
        ("value", "f8"),  # NaN for a point that is not scored; the other fields then mean nothing.
        ("expected", "f8"),
        ("lower", "f8"),
        ("upper", "f8"),
        ("adapted", "f8"),  # How far misses have moved the level, all told. The season moves it too.
        ("excess", "f8"),  # How far the value is outside the range that the season allows.
        ("unusual", "f8"),  # The same, without following the level: large for days after a shift.
        ("ripple", "f8"),  # The value less the last few. Unlike a miss, it owes nothing to the forecast.
        ("noise", "f8"),  # The standard deviation at this time of day.
        ("width", "f8"),  # The same as a multiple of the usual one.
        ("reach", "f8"),  # How many of those the band spans on its wider side.
        ("resolution", "f8"),  # Smaller changes mean nothing.
        ("cadence", "f8"),
        ("repeats", "i8"),  # How many points in a row have equalled the one before.
        ("is_rate", "i8"),  # Only passing through, for the alert's sentence.
        ("seen", "i8"),
        ("steady", "i8"),  # How many of those came at about this cadence.
    ]
)

_LEVEL_MEMORY, _NOISE_MEMORY = 64.0, 400.0
_SETTLING = 8  # So many first points teach in full, since nothing says yet what an outlier is.
_TAUGHT = 3.0  # Later ones teach at most what a point this many deviations away would.
_OUTSIDE_BAND = 0.002  # On each side.


@kernel
def scan(states: Records, rows: Ints, bounds: Ints, times: Ints, values: Floats, resolutions: Floats) -> Records:
    """`times` are local."""
    fits, scratch = np.empty(len(values), FIT), np.empty((2, 7))
    for run in range(len(rows)):
        state = states[rows[run]]
        for i in range(bounds[run], bounds[run + 1]):
            fit = fits[i]
            fit["value"] = fit["expected"] = fit["lower"] = fit["upper"] = values[i]
            if not np.isnan(values[i]):
                _observe(state, times[i], values[i])
                _predict(state, fit, resolutions[i], scratch)
                _learn(state, fit)
    return fits


@subroutine
def _observe(state: Record, time: int, x: float) -> None:
    if state["seen"] == 0:
        state["level"], state["cadence"], state["reach_up"], state["reach_down"] = x, 1.0, 3.0, 3.0
    else:
        if time > state["time"]:  # Local time steps back in autumn.
            interval = time - state["time"] if state["seen"] == 1 else min(time - state["time"], 3 * state["cadence"])
            state["cadence"] += learning_rate(state["seen"], 10.0) * (interval - state["cadence"])
        state["ripple"] = 0.6 * state["ripple"] + (x - state["value"])
        repeated = x == state["value"]
        state["repeats"] = state["repeats"] + 1 if repeated else 0
        state["repeat_share"] += learning_rate(state["seen"], _NOISE_MEMORY) * (repeated - state["repeat_share"])
    if not 1 / 3 < state["cadence"] / state["steady_cadence"] < 3:
        state["steady"], state["steady_cadence"] = 0, state["cadence"]
    state["seen"] += 1
    state["steady"] += 1
    state["time"], state["value"], state["lowest"] = time, x, min(state["lowest"], x)


@subroutine
def _predict(state: Record, fit: Record, resolution: float, scratch: Floats) -> None:
    x, cadence = state["value"], state["cadence"]
    forecast = season.forecast(state["season"], state["time"], x, cadence, scratch)
    # A stream that mostly stands still has no noise to judge by. There, a step of a few per mille is not news.
    stillness = max(2 * state["repeat_share"] - 1, 0.0) ** 2
    size, swing = abs(state["level"]), season.size(state["season"])
    resolution = max(resolution, stillness * max(0.003 * size, 0.2 * swing), 1e-14 * size, 1e-100)
    usual_noise = max(state["noise"], 0.3 * resolution, 0.02 * swing)
    widening = width.at(state["width"], state["time"], cadence, usual_noise, scratch[0])
    if widening <= 1:
        quiet = 1.25 * loudness.at(state["loudness"], state["level"] + forecast.high)
        widening = min(widening, max(quiet / usual_noise, width.NARROWEST))
    noise = max(usual_noise * widening, 0.3 * resolution)

    # When opening hours end, so does a shift that belonged to them: the season steps, and the value is as ever.
    miss, step = x - state["level"] - forecast.shape, forecast.shape - state["shape"]
    was_shifted = miss * step < 0 and min(abs(step), abs(state["unusual"])) > max(abs(miss) / 2, 3 * noise)
    if was_shifted and abs(miss) > 3 * abs(forecast.unusual):
        _adapt(state, miss - forecast.unusual)
    state["shape"], state["unusual"], level = forecast.shape, forecast.unusual, state["level"]

    low, high = level + forecast.low, level + forecast.high
    fit["expected"], fit["adapted"], fit["unusual"] = level + forecast.shape, state["adapted"], forecast.unusual
    fit["lower"], fit["upper"] = low - state["reach_down"] * noise, high + state["reach_up"] * noise
    if state["lowest"] >= 0:
        fit["expected"], fit["lower"], fit["upper"] = (
            max(fit["expected"], 0),
            max(fit["lower"], 0),
            max(fit["upper"], 0),
        )
    fit["excess"], fit["ripple"] = x - min(max(x, low), high), state["ripple"]
    fit["noise"], fit["width"], fit["resolution"], fit["cadence"] = noise, noise / usual_noise, resolution, cadence
    fit["reach"] = max(state["reach_up"], state["reach_down"])
    fit["repeats"], fit["seen"], fit["steady"] = state["repeats"], state["seen"], state["steady"]


@subroutine
def _learn(state: Record, fit: Record) -> None:
    x, seen, noise = fit["value"], state["seen"], fit["noise"]
    miss = x - state["level"] - state["shape"]
    limit = _TAUGHT * noise if seen > _SETTLING else np.inf
    # Where the forecast often misses, as around a job, a point says little about the level.
    tamed, rate = clip(miss, limit), learning_rate(seen, _LEVEL_MEMORY) / max(fit["width"], 1.0)
    width.learn(state["width"], abs(miss))
    season.learn(
        state["season"], state["time"], x - state["level"], state["shape"] + tamed, limit, seen, state["cadence"], rate
    )
    state["level"] += rate * state["shape"]
    _adapt(state, rate * tamed)

    _follow_streak(state, miss, noise)
    state["misfits"] += ((abs(miss) > limit) - state["misfits"]) / 32
    if abs(state["streak"]) < 3 or seen < 32:  # A shift is not noise.
        memory = min(max(2 * WEEK / state["cadence"], 50.0), _NOISE_MEMORY)
        rate = learning_rate(seen, memory) + 0.1 * state["misfits"] ** 2  # Hurry while the noise is misjudged.
        state["noise"] += rate * (1.25 * abs(tamed) / fit["width"] - state["noise"])
        loudness.learn(
            state["loudness"], fit["expected"], tamed, learning_rate(seen, max(WEEK / state["cadence"], 200.0))
        )
        state["reach_up"] = _follow_quantile(state["reach_up"], fit["excess"] / noise)
        state["reach_down"] = _follow_quantile(state["reach_down"], -fit["excess"] / noise)
    if abs(state["streak"]) >= NEW_LEVEL_AFTER:
        adopt_level(state)
    season.keep_precision(state["season"], state["level"], noise)


@subroutine
def _follow_streak(state: Record, miss: float, noise: float) -> None:
    """A streak grows with each point two deviations out on its side, and ends with one that is back within one."""
    side, on_side = np.sign(miss), miss * state["streak"] > 0
    if abs(miss) > 2 * noise:
        state["streak"] = state["streak"] + side if on_side else side
    elif not on_side or abs(miss) < noise:
        state["streak"] = 0
    state["streak_mean"] += learning_rate(max(abs(state["streak"]), 1), 5.0) * (miss - state["streak_mean"])


@subroutine
def _follow_quantile(reach: float, z: float) -> float:
    return max(reach * (1 + 0.08 * ((z > reach) - _OUTSIDE_BAND)), 3.0)


@subroutine
def _adapt(state: Record, by: float) -> None:
    state["level"] += by
    state["adapted"] += by


@subroutine
def adopt_level(state: Record) -> None:
    """Move the level to where the stream has lately been."""
    if state["streak"] != 0:
        _adapt(state, state["streak_mean"])
    state["streak"], state["misfits"] = 0, 0.0
