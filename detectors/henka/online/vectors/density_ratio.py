"""The divergence between two adjacent windows of rows (RuLSIF)."""

import math
from functools import cached_property

import numpy as np

from henka.kernel import Floats, Ints, Singles, kernel
from henka.online.density_ratio import DensityRatio, relative_pearson
from henka.online.lanes import WIDTH, Strip, after, each, half_to_the, if_above, keep_rolled, numbers, strip
from henka.online.rows import RowDetector
from henka.online.vectors.channels import channel_layout, channels
from henka.online.windows import next_windows
from henka.state import Layout, Runs, State
from henka.subroutine import subroutine

_SLIVER = 1e-6  # Two rows that share no variable are as far apart as independent ones: 2 a variable.


class VectorDensityRatio(RowDetector, DensityRatio):
    """The relative Pearson divergence of the newest `window` rows from those before."""

    @property
    def warmup(self) -> int:
        return int(self._settling + 2 * self.parameters["window"] - 1)

    def _row_layout(self) -> Layout:
        return channel_layout(self.width, 2 * self.parameters["window"])

    def _score_rows(self, state: State, runs: Runs, z: Floats) -> dict[str, Floats]:
        return {"score": _scan(*channels(state, runs, z), self._settings)}

    @cached_property
    def _settings(self) -> tuple[float, ...]:
        p = self.parameters
        return float(self.warmup), p["alpha"], 1 / (2 * p["bandwidth"] ** 2 * math.log(2)), p["ridge"]


@kernel
def _scan(seen: Ints, recent: Singles, rows: Ints, bounds: Ints, z: Floats, settings: tuple[float, ...]) -> Floats:
    warmup, alpha, sharpness, ridge = settings
    (variables, points), n = z.shape, recent.shape[1] // 2
    owners, scores = np.empty((WIDTH, 2), np.int64), np.empty(points)
    room = np.empty(WIDTH * (variables * (2 * n + 1) + 3 * (n + 4) ** 2 + 1), np.float32)
    run = following = np.int64(0)
    for first in range(0, points, WIDTH):
        windows = strip(room)
        for c in range(variables):
            channel = after(windows, c * (2 * n + 1))  # An odd stride spreads the channels over the cache.
            following = next_windows(seen, recent, rows[c], bounds, z[c], first, run, channel, owners)
        run, phi = following, after(windows, variables * (2 * n + 1))
        _fill_basis(windows, n, variables, sharpness, phi)
        windows[0] = relative_pearson(phi, n, alpha, ridge)
        for lane in range(min(WIDTH, points - first)):
            scores[first + lane] = numbers(windows)[lane] if owners[lane, 1] > warmup else np.nan
    return scores


@subroutine
def _fill_basis(x: Strip, n: int, variables: int, sharpness: float, phi: Strip) -> None:
    """The kernel between centre c, which is row n + c, and each earlier row, over the variables that both have."""
    for c in range(n):
        for j in range(n + c):
            distance, shared = each(2 * _SLIVER), each(_SLIVER)
            for channel in range(0, variables * (2 * n + 1), 2 * n + 1):
                keep_rolled()
                gap = x[channel + n + c] - x[channel + j]
                square = gap * gap
                distance = if_above(square, -1, distance + square, distance)
                shared = if_above(square, -1, shared + 1, shared)
            phi[c * 2 * n + j] = near = half_to_the(distance / shared * sharpness)
            if j >= n:
                phi[(j - n) * 2 * n + n + c] = near
