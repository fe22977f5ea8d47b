"""The singular spectrum transformation."""

from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from henka.kernel import Floats, Ints, Singles, kernel
from henka.online.detector import Detector
from henka.online.eigen import leading_vectors, triangle
from henka.online.lanes import (
    WIDTH,
    Lanes,
    Strip,
    after,
    each,
    if_above,
    minus,
    numbers,
    plus,
    prefetch,
    root,
    signed,
    strip,
)
from henka.online.parameters import Accepted, Range
from henka.online.standardise import SETTLING
from henka.online.windows import dot, next_windows, window_layout
from henka.state import Layout, Runs, State
from henka.subroutine import subroutine

Shorts = NDArray[np.int16]

_UNIT = 32000.0  # Past bases are kept as 16-bit multiples of its inverse, which halves the state.
_CACHE_LINE = 32  # In such numbers.


class Sst(Detector):
    """How much of the main pattern now lies outside the main patterns of half a window ago, from 0 to 1.

    >>> wave = np.sin(np.r_[np.arange(500) / 2, np.arange(60)])
    >>> scores = Sst().update(wave)
    >>> round(float(scores[499]), 2), round(float(scores[500:].max()), 1)
    (0.0, 1.0)
    """

    name = "sst"
    by_default = True
    floor = 0.02
    studies_shape = True
    accepted: ClassVar[Accepted] = {"window": Range(32, 8, 128), "rank": Range(2, 1, 6)}

    @cached_property
    def warmup(self) -> int:
        window: int = self.parameters["window"]
        return SETTLING + 2 * window - 2 + window // 2

    def _layout(self) -> Layout:
        window, rank = self.parameters["window"], self.parameters["rank"]
        return {**window_layout(2 * window - 1), "bases": np.dtype(("i2", (window // 2, rank * window)))}

    def _score(self, state: State, runs: Runs, z: Floats) -> None:
        _scan(state["seen"], state["recent"], state["bases"], runs.rows, runs.bounds, z, self.warmup)


@kernel
def _scan(seen: Ints, recent: Singles, bases: Shorts, rows: Ints, bounds: Ints, z: Floats, warmup: int) -> None:
    span, window = recent.shape[1], (recent.shape[1] + 1) // 2
    room = np.empty(WIDTH * (span + 2 * bases.shape[2] + triangle(window) + 6 * window + 1), np.float32)
    owners, slots = np.empty((WIDTH, 2), np.int64), np.empty(WIDTH, np.int64)
    run = np.int64(0)
    for first in range(0, len(z), WIDTH):
        windows, count = strip(room), min(WIDTH, len(z) - first)
        run = next_windows(seen, recent, rows, bounds, z, first, run, windows, owners)
        _fill_hankel(windows, window, after(windows, span))
        windows[0] = novelty(after(windows, span), window, bases, owners, slots, count)
        for lane in range(count):
            z[first + lane] = numbers(windows)[lane] if owners[lane, 1] > warmup else np.nan


@subroutine
def novelty(matrix: Strip, window: int, bases: Shorts, owners: Ints, slots: Ints, count: int) -> Lanes:
    """How far the matrix's first eigenvector lies outside the oldest basis kept, which its own then replaces.

    `matrix` is as `leading_vectors` takes it, with room after it for two bases and `6 * window` more places.
    """
    _, lag, length = bases.shape
    rank, now = length // window, after(matrix, triangle(window))
    before = after(now, length)
    for lane in range(count):
        slots[lane] = (owners[lane, 0] * lag + owners[lane, 1] % lag) * length
        for j in range(0, length + _CACHE_LINE, _CACHE_LINE):
            prefetch(bases, slots[lane] + j)
    leading_vectors(matrix, window, rank, now, after(before, length))
    _exchange(bases, slots, count, now, before)
    outside = dot(now, now, window)  # 1, or 0 when the window is flat and has no pattern.
    for r in range(rank):
        along = dot(after(before, r * window), now, window) / _UNIT
        outside = minus(outside, along, along)
    return if_above(outside, 1, 1, if_above(0, outside, 0, outside))


@subroutine
def _fill_hankel(values: Strip, window: int, hankel: Strip) -> None:
    """A square Hankel matrix is symmetric, so its singular vectors are its eigenvectors."""
    square = each(1e-30)
    for j in range(2 * window - 1):
        square = plus(square, values[j] * min(j + 1, 2 * window - 1 - j), values[j])
    shrink = 1 / root(square)
    for i in range(window):
        row = after(hankel, triangle(i))
        for j in range(i + 1):
            row[j] = values[i + j] * shrink


@subroutine
def _exchange(bases: Shorts, slots: Ints, count: int, now: Strip, before: Strip) -> None:
    """Put each lane's basis in its slot, and take out the one that was there, in multiples of 1 / `_UNIT`."""
    length, kept, moving = bases.shape[2], bases.flat, numbers(before)
    for j in range(length):
        before[j] = plus(signed(0.5, now[j]), now[j], _UNIT)
    for lane in range(count):
        for j in range(length):
            slot, place = np.uint64(slots[lane] + j), j * WIDTH + lane
            kept[slot], moving[place] = np.int32(moving[place]), kept[slot]
