"""Two cumulative sums: of the level (Page), and of the energy in a subspace (Xie, Xie and Moustakides)."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import ClassVar

import numpy as np

from henka.kernel import Floats, Ints, Records, Singles, kernel
from henka.online.detector import Detector
from henka.online.lanes import WIDTH, Lanes, Strip, after, each, minus, numbers, plus, root, strip
from henka.online.parameters import Accepted, Choice, Range
from henka.online.standardise import next_z
from henka.online.windows import dot, next_windows, window_layout
from henka.state import Layout, Runs, State
from henka.subroutine import bound, shortcut, subroutine

_SUMS = np.dtype([("rise", "f8"), ("fall", "f8"), ("subspace", "f8"), ("usual_energy", "f8")])
CLIP = 4.0  # One spike is not a change.
_LEARNING = 32
_POWER_STEPS = 8  # An inexact direction costs delay, never false alarms.


class Cusum(Detector):
    """The log-likelihood ratio that the level has moved, or that a new pattern has appeared, whichever is larger.

    >>> scores = Cusum(part="level").update(np.r_[np.tile([9.0, 11.0], 200), 13, 13, 13, 13])
    >>> scores[-4:].round().tolist()
    [3.0, 5.0, 8.0, 10.0]
    """

    name = "cusum"
    by_default = True
    floor = 4.0
    accepted: ClassVar[Accepted] = {
        "part": Choice("both", ("both", "level", "subspace")),
        "shift": Range(1.0, 0.1, 6),
        "gain": Range(3.0, 1.1, 10),
        "lags": Range(8, 2, 64),
        "window": Range(32, 4, 1024),
        "ceiling": Range(200.0, 1, 1e9),
    }

    @property
    def _span(self) -> int:
        """`window` lagged vectors, then one that shares no point with them."""
        p = self.parameters
        return 1 if p["part"] == "level" else int(p["window"] + 2 * p["lags"] - 1)

    @property
    def warmup(self) -> int:
        return _LEARNING + self._span

    def _layout(self) -> Layout:
        return {**window_layout(self._span), "sums": _SUMS}

    def _score(self, state: State, runs: Runs, z: Floats) -> None:
        _scan(state["seen"], state["recent"], state["sums"], runs.rows, runs.bounds, z, self._settings)

    def _bind_one(self) -> Callable[[float], float]:
        state, p = self._state, self.parameters
        if p["part"] != "level":
            return super()._bind_one()
        kept = state["scale"], state["seen"], state["recent"], state["sums"]
        return bound(_level_of_one, *kept, p["memory"], p["shift"], p["ceiling"], last=0.0)

    @cached_property
    def _settings(self) -> tuple[float, ...]:
        """A part that is off gets a weight of 0."""
        part, shift, gain, lags = (self.parameters[name] for name in ("part", "shift", "gain", "lags"))
        drift, weight = energy_terms(gain)
        weight = 2 * weight / lags  # Lagged vectors overlap, so each counts for less.
        shift, weight = shift * (part != "subspace"), weight * (part != "level")
        return shift, drift, weight, self.parameters["ceiling"], float(lags), float(self.parameters["memory"])


def energy_terms(gain: float) -> tuple[float, float]:
    """A squared projection's log-likelihood ratio, for a variance of `gain` against 1, is weight * (it - drift)."""
    return gain * math.log(gain) / (gain - 1), (1 - 1 / gain) / 2


@kernel
def _scan(
    seen: Ints, recent: Singles, sums: Records, rows: Ints, bounds: Ints, z: Floats, settings: tuple[float, ...]
) -> None:
    shift, drift, weight, ceiling, lags, memory = settings
    span = recent.shape[1]
    owners = np.empty((WIDTH, 2), np.int64)
    for i in range(len(z)):
        z[i] = min(max(z[i], -CLIP), CLIP)
    room = np.empty(WIDTH * (span + int(lags + 2) ** 2), np.float32)
    run = np.int64(0)
    for first in range(0, len(z), WIDTH):
        windows = strip(room)
        run = next_windows(seen, recent, rows, bounds, z, first, run, windows, owners)
        if weight:
            windows[0] = _energy(windows, span, int(lags), after(windows, span))
        for lane in range(min(WIDTH, len(z) - first)):
            s, age, x = sums[owners[lane, 0]], owners[lane, 1] - span, z[first + lane]
            ratio = 0.0
            if weight and age > 0:
                usual = max(s["usual_energy"], 1.0)
                energy = min(numbers(windows)[lane], CLIP**2 * usual)
                ratio = energy / usual
                s["usual_energy"] += (energy - s["usual_energy"]) * (1 / min(age, memory))
            if age > _LEARNING:
                s["rise"], s["fall"] = page(s["rise"], s["fall"], x, shift, ceiling)
                s["subspace"] = min(max(s["subspace"] + weight * (ratio - drift), 0.0), ceiling)
            z[first + lane] = max(s["rise"], s["fall"], s["subspace"]) if age > _LEARNING else np.nan


@subroutine
def page(rise: float, fall: float, x: float, shift: float, ceiling: float) -> tuple[float, float]:
    """The two sums of the level, after one more value."""
    rise, fall = rise + shift * (x - shift / 2), fall - shift * (x + shift / 2)
    return min(max(rise, 0.0), ceiling), min(max(fall, 0.0), ceiling)


@shortcut
def _level_of_one(
    scales: Records, seen: Ints, recent: Singles, sums: Records, memory: int, shift: float, top: float, x: float
) -> float:
    """What `standardise` and `_scan` make of one point of stream 0, when only the level runs."""
    z, s = min(max(next_z(scales[0], x, memory, 0.0), -CLIP), CLIP), sums[0]
    seen[0], recent[0, 0] = seen[0] + 1, z
    if seen[0] <= _LEARNING + 1:
        return np.nan
    s["rise"], s["fall"] = page(s["rise"], s["fall"], z, shift, top)
    return float(max(s["rise"], s["fall"]))


@subroutine
def _energy(x: Strip, span: int, lags: int, scatter: Strip) -> Lanes:
    """The newest lagged vector's squared length along the main direction of those before it."""
    window = span - 2 * lags + 1
    for offset in range(lags):
        total = dot(x, after(x, offset), window)
        for i in range(lags - offset):
            k = i + offset
            scatter[i * lags + k] = scatter[k * lags + i] = total
            total = plus(minus(total, x[i], x[k]), x[i + window], x[k + window])
    direction, stretched = after(scatter, lags * lags), after(scatter, lags * lags + lags)
    for i in range(lags):
        direction[i] = each(i == lags - 1)
    for _ in range(_POWER_STEPS):
        for i in range(lags):
            stretched[i] = dot(after(scatter, i * lags), direction, lags)
        shrink = 1 / root(dot(stretched, stretched, lags) + 1e-30)
        for i in range(lags):
            direction[i] = stretched[i] * shrink
    along = dot(direction, after(x, span - lags), lags)
    return along * along
