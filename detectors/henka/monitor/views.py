"""Cheap ways of looking at a point. Each is a size, larger when stranger, that calibration then makes comparable.

Each has a floor, a little under what plain noise or one step of the value's resolution would give. Without it,
the first flicker of a still stream would be infinitely many times its record.
"""

import numpy as np

from henka.kernel import Floats, Ints, Record, Records, kernel
from henka.monitor.features import VIEWS, View
from henka.monitor.robust import clip, learning_rate
from henka.state import fields
from henka.subroutine import subroutine
from henka.units import DAY, HOUR

_LAGS = np.array([1, 2, 4, 8])

STATE = np.dtype(
    [
        *fields("f8", "value miss excess slope"),  # At the point before.
        *fields("f8", "centre scatter roughness"),
        *fields("f8", "excess_mean unusual z_few z_dozen z_many"),
        *fields("f8", "local_level local_noise local"),
        *fields("f8", "repeat_chance repeat_cost"),
        *fields("f8", "rhythm_mean rhythm_power"),
        ("noise", "f8", 2),
        ("usual_noise", "f8", 2),
        ("lagged", "f4", 8),
        ("products", "f4", len(_LAGS)),
        ("usual_rhythm", "f4", len(_LAGS)),
    ]
)

_SETTLING = 8
NOISE_MEMORY = 400
"""The points in which more noise becomes usual."""


@kernel
def scan(states: Records, rows: Ints, bounds: Ints, fits: Records) -> Floats:
    """A row of views per point. Those after `RHYTHM`, and those that have nothing to say yet, are NaN."""
    views = np.full((len(fits), VIEWS), np.nan)
    for run in range(len(rows)):
        state = states[rows[run]]
        for i in range(bounds[run], bounds[run + 1]):
            fit, out = fits[i], views[i]
            if np.isnan(fit["value"]):
                continue
            if fit["seen"] == 1:
                state["value"] = state["centre"] = state["local_level"] = fit["value"]
            jump = fit["value"] - state["value"] - state["slope"]
            _see_value(state, fit, abs(jump), out)
            _see_excess(state, fit, out)
            _see_locally(state, fit, out)
            _see_noise(state, fit, abs(jump), out)
            _see_repeats(state, fit, out)
            _see_rhythm(state, fit, out)
            jump = _tame(fit, jump, 5 * max(state["usual_noise"][0], 0.4 * fit["resolution"]))
            state["slope"] += learning_rate(max(fit["seen"] - 1, 1), 64.0) * jump
            state["value"], state["miss"], state["excess"] = fit["value"], fit["value"] - fit["expected"], fit["excess"]
    return views


@subroutine
def _tame(fit: Record, x: float, limit: float) -> float:
    return clip(x, limit) if fit["seen"] > _SETTLING else x


@subroutine
def _see_value(state: Record, fit: Record, jump: float, out: Floats) -> None:
    x, seen, resolution = fit["value"], fit["seen"], fit["resolution"]
    away = x - state["centre"]
    state["roughness"] += (jump - state["roughness"]) / 24
    out[View.HIGH.value] = max(away, 1.2 * resolution)
    out[View.LOW.value] = max(-away, 1.2 * resolution)
    out[View.JUMP.value] = max(jump, 1.5 * resolution)
    out[View.ROUGHNESS.value] = max(state["roughness"], 0.5 * resolution)
    away = _tame(fit, away, 5 * state["scatter"] + resolution)
    state["centre"] += learning_rate(seen, max(7 * DAY / fit["cadence"], 300.0)) * away
    state["scatter"] += learning_rate(seen, 300.0) * (abs(away) - state["scatter"])


@subroutine
def _see_excess(state: Record, fit: Record, out: Floats) -> None:
    widening, resolution = max(fit["width"], 1.0), fit["resolution"]
    excess, before, z = fit["excess"] / widening, state["excess"] / widening, fit["excess"] / fit["noise"]
    state["excess_mean"] += (excess - state["excess_mean"]) / 3
    state["unusual"] += min(fit["cadence"] / (2 * HOUR), 0.25) * (fit["unusual"] - state["unusual"])
    state["z_few"] += (clip(z, 12.0) - state["z_few"]) / 2.5
    state["z_dozen"] += (clip(z, 4.0) - state["z_dozen"]) / 7
    state["z_many"] += (clip(z, 4.0) - state["z_many"]) / 24
    out[View.EXCESS.value] = max(abs(excess), 1.2 * resolution)
    out[View.EXCESS_MEAN.value] = max(abs(state["excess_mean"]), 0.6 * resolution)
    out[View.EXCESS_PAIR.value] = max(min(excess, before), -max(excess, before), 0.8 * resolution)
    if fit["seen"] * fit["cadence"] > 3 * DAY:  # Until then, each day brings a witness and changes what this means.
        out[View.UNUSUAL.value] = max(abs(state["unusual"]), 0.2 * resolution, 0.1 * fit["noise"] / fit["width"])
    out[View.Z.value] = max(abs(z), 2.5)
    out[View.Z_FEW.value] = max(abs(state["z_few"]), 1.2)
    out[View.Z_DOZEN.value] = max(abs(state["z_dozen"]), 0.6)
    out[View.Z_MANY.value] = max(abs(state["z_many"]), 0.3)


@subroutine
def _see_locally(state: Record, fit: Record, out: Floats) -> None:
    away, noise = fit["value"] - state["local_level"], max(state["local_noise"], 0.3 * fit["resolution"])
    unforeseen = away if abs(away) < 2 * abs(fit["excess"]) else 2 * fit["excess"]
    state["local"] += (unforeseen / noise / max(fit["width"], 1.0) - state["local"]) / 2.5
    out[View.LOCAL.value] = max(abs(state["local"]), 1.2)
    away = _tame(fit, away, 5 * noise)
    state["local_level"] += learning_rate(fit["seen"], 10.0) * away
    state["local_noise"] += learning_rate(fit["seen"], 100.0) * (abs(away) - state["local_noise"])


@subroutine
def _see_noise(state: Record, fit: Record, jump: float, out: Floats) -> None:
    """The noise must have changed both as it is and for this time of day."""
    jump = min(jump, abs(fit["value"] - fit["expected"] - state["miss"]))
    floor, noisier, calmer = 0.4 * fit["resolution"], np.inf, np.inf
    for k, size in enumerate((jump, jump / fit["width"])):
        usual = max(state["usual_noise"][k], floor)
        size = _tame(fit, size, 5 * usual)
        state["noise"][k] += learning_rate(fit["seen"], 14.0) * (size - state["noise"][k])
        state["usual_noise"][k] += learning_rate(fit["seen"], float(NOISE_MEMORY)) * (size - state["usual_noise"][k])
        noisier, calmer = min(noisier, state["noise"][k] / usual), min(calmer, usual / max(state["noise"][k], floor))
    out[View.NOISIER.value] = max(noisier - 1, 0.5)
    out[View.CALMER.value] = np.log(min(max(calmer, 1.65), 50.0))


@subroutine
def _see_repeats(state: Record, fit: Record, out: Floats) -> None:
    if fit["repeats"] == 1:
        state["repeat_cost"] = -np.log(max(state["repeat_chance"], 0.02, 2 / fit["seen"]))
    state["repeat_chance"] += learning_rate(fit["seen"], 1000.0) * ((fit["repeats"] > 0) - state["repeat_chance"])
    out[View.STUCK.value] = max(fit["repeats"] * state["repeat_cost"], 12.0)


@subroutine
def _see_rhythm(state: Record, fit: Record, out: Floats) -> None:
    seen, z = fit["seen"], clip((fit["value"] - fit["expected"]) / fit["noise"], 4.0)
    state["rhythm_mean"] += (z - state["rhythm_mean"]) / 6
    z, rate, change = z - state["rhythm_mean"], learning_rate(seen, 48.0), 0.0
    state["rhythm_power"] += rate * (z * z - state["rhythm_power"])
    for k in range(len(_LAGS)):
        state["products"][k] += rate * (z * state["lagged"][(seen - _LAGS[k]) & 7] - state["products"][k])
        gap = state["products"][k] / (state["rhythm_power"] + 0.1) - state["usual_rhythm"][k]
        state["usual_rhythm"][k] += learning_rate(seen, 500.0) * gap
        change += gap * gap
    state["lagged"][seen & 7] = z
    out[View.RHYTHM.value] = max(np.sqrt(change), 0.2)
