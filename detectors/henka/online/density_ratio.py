"""The divergence between two adjacent windows, from a direct fit of their density ratio (RuLSIF)."""

import math
from functools import cached_property
from typing import ClassVar

import numpy as np

from henka.kernel import Floats, Ints, Singles, kernel
from henka.online.detector import Detector
from henka.online.lanes import (
    WIDTH,
    Lanes,
    Strip,
    after,
    each,
    half_to_the,
    keep_rolled,
    minus,
    numbers,
    plus,
    root,
    strip,
)
from henka.online.parameters import Accepted, Range
from henka.online.standardise import SETTLING
from henka.online.windows import dot, next_windows, window_layout
from henka.state import Layout, Runs, State
from henka.subroutine import subroutine


class DensityRatio(Detector):
    """The relative Pearson divergence of the newest window from the one before. With `alpha=0` it is Pearson's.

    >>> scores = DensityRatio().update(np.r_[np.tile([9.0, 11.0], 200), np.tile([19.0, 21.0], 20)])
    >>> round(float(scores[399]), 1), int(scores[400:].argmax())
    (0.0, 28)
    """

    name = "density_ratio"
    by_default = True
    floor = 0.5
    accepted: ClassVar[Accepted] = {
        "window": Range(25, 4, 128),
        "lags": Range(5, 1, 32),
        "alpha": Range(0.1, 0, 0.9),
        "bandwidth": Range(1.0, 0.1, 100),
        "ridge": Range(0.1, 0.001, 100),
    }

    @property
    def warmup(self) -> int:
        return int(SETTLING + 2 * self.parameters["window"] + self.parameters["lags"] - 2)

    def _layout(self) -> Layout:
        return window_layout(2 * self.parameters["window"] + self.parameters["lags"] - 1)

    def _score(self, state: State, runs: Runs, z: Floats) -> None:
        _scan(state["seen"], state["recent"], runs.rows, runs.bounds, z, self._settings)

    @cached_property
    def _settings(self) -> tuple[float, ...]:
        p = self.parameters
        sharpness = 1 / (2 * p["lags"] * p["bandwidth"] ** 2 * math.log(2))  # The kernel is a power of a half.
        return float(p["window"]), float(self.warmup), p["alpha"], sharpness, p["ridge"]


@kernel
def _scan(seen: Ints, recent: Singles, rows: Ints, bounds: Ints, z: Floats, settings: tuple[float, ...]) -> None:
    window, warmup, alpha, sharpness, ridge = settings
    n, span = int(window), recent.shape[1]
    owners = np.empty((WIDTH, 2), np.int64)
    room = np.empty(WIDTH * (span + 3 * (n + 4) ** 2), np.float32)
    run = np.int64(0)
    for first in range(0, len(z), WIDTH):
        windows = strip(room)
        phi = after(windows, span)
        run = next_windows(seen, recent, rows, bounds, z, first, run, windows, owners)
        _fill_basis(windows, n, span - 2 * n + 1, sharpness, phi)
        windows[0] = relative_pearson(phi, n, alpha, ridge)
        for lane in range(min(WIDTH, len(z) - first)):
            z[first + lane] = numbers(windows)[lane] if owners[lane, 1] > warmup else np.nan


@subroutine
def _fill_basis(x: Strip, n: int, lags: int, sharpness: float, phi: Strip) -> None:
    """`phi[c * 2n + j]` is the Gaussian kernel between centre c, which is lagged vector n + c, and lagged vector j.

    Along a diagonal, each squared distance is the one before with one term in and one out.
    """
    for offset in range(1, 2 * n):
        start = max(n - offset, 0)
        distance = each(0)
        for j in range(start, start + lags - 1):
            gap = x[j + offset] - x[j]
            distance = plus(distance, gap, gap)
        for j in range(start, 2 * n - offset):
            coming, going = x[j + offset + lags - 1] - x[j + lags - 1], x[j + offset] - x[j]
            c = j + offset - n
            phi[c * 2 * n + j] = near = half_to_the(plus(distance, coming, coming) * sharpness)
            if j >= n:
                phi[(j - n) * 2 * n + n + c] = near
            distance += minus(coming * coming, going, going)


@subroutine
def relative_pearson(phi: Strip, n: int, alpha: float, ridge: float) -> Lanes:
    """From the kernels between distinct points. `phi` has room for `3 * (n + 4) ** 2` places."""
    for c in range(n):
        phi[c * 2 * n + n + c] = each(1)
    for j in range(n * 2 * n, (n + 3) * 2 * n):
        phi[j] = each(0)
    system = after(phi, (n + 3) * 2 * n)
    _fill_system(phi, n, alpha, system)
    return _divergence(system, n, ridge)


@subroutine
def _fill_system(phi: Strip, n: int, alpha: float, system: Strip) -> None:
    """G's lower triangle, with e as row n, in rows of n + 3. Blocks of 3 by 3 stay in registers and may overhang."""
    stride, odds, weight = n + 3, each(alpha / (1 - alpha)), each((1 - alpha) / n)
    for i in range(0, n, 3):
        for k in range(0, i + 3, 3):
            left, right = after(phi, i * 2 * n), after(phi, k * 2 * n)
            a = b = c = each(0), each(0), each(0)
            for j in range(2 * n - 1, -1, -1):
                if j == n - 1:  # From the newest window, which weighs alpha, to the older.
                    a, b, c = _scaled(a, odds), _scaled(b, odds), _scaled(c, odds)
                three = right[j], right[j + 2 * n], right[j + 4 * n]
                a, b, c = (
                    _added(a, left[j], three),
                    _added(b, left[j + 2 * n], three),
                    _added(c, left[j + 4 * n], three),
                )
            block = after(system, i * stride + k)
            block[0], block[1], block[2] = _scaled(a, weight)
            block[stride], block[stride + 1], block[stride + 2] = _scaled(b, weight)
            block[2 * stride], block[2 * stride + 1], block[2 * stride + 2] = _scaled(c, weight)
    for j in range((n + 1) * stride, (n + 3) * stride):
        system[j] = each(0)
    for centre in range(n):
        total = each(0)
        for j in range(n, 2 * n):
            total += phi[centre * 2 * n + j]
        system[n * stride + centre] = total / n


Three = tuple[Lanes, Lanes, Lanes]


@subroutine
def _added(totals: Three, factor: Lanes, three: Three) -> Three:
    return plus(totals[0], factor, three[0]), plus(totals[1], factor, three[1]), plus(totals[2], factor, three[2])


@subroutine
def _scaled(three: Three, factor: Lanes) -> Three:
    return three[0] * factor, three[1] * factor, three[2] * factor


@subroutine
def _divergence(system: Strip, n: int, ridge: float) -> Lanes:
    """With (G + ridge I) theta = e, the estimate e'theta - theta'G theta / 2 - 1/2 needs only e'theta and |theta|."""
    stride = n + 3
    for k in range(n):  # Cholesky's factor L, with its diagonal inverted. Row n becomes the solution of L y = e.
        pivot = after(system, k * stride)
        inverse = 1 / root(pivot[k] + ridge - dot(pivot, pivot, k))
        pivot[k] = inverse
        for i in range(k + 1, n + 1, 3):
            row = after(system, i * stride)
            sums = each(0), each(0), each(0)
            for j in range(k):
                keep_rolled()
                sums = _added(sums, pivot[j], (row[j], row[j + stride], row[j + 2 * stride]))
            row[k] = (row[k] - sums[0]) * inverse
            row[k + stride] = (row[k + stride] - sums[1]) * inverse
            row[k + 2 * stride] = (row[k + 2 * stride] - sums[2]) * inverse
    y = after(system, n * stride)
    fit = dot(y, y, n)
    for k in range(n - 1, -1, -1):
        y[k] = solved = y[k] * system[k * stride + k]
        for j in range(k):
            y[j] = minus(y[j], solved, system[k * stride + j])
    return 0.5 * (plus(fit, ridge, dot(y, y, n)) - 1)
