"""The singular spectrum transformation over several channels, whose Hankel matrices stand side by side."""

import numpy as np

from henka.kernel import Floats, Ints, Singles, kernel
from henka.online.eigen import triangle
from henka.online.lanes import WIDTH, Strip, after, each, if_above, magnitude, minus, numbers, plus, root, strip
from henka.online.rows import RowDetector
from henka.online.sst import Shorts, Sst, novelty
from henka.online.vectors.channels import channel_layout, channels
from henka.online.windows import dot, next_windows
from henka.state import Layout, Runs, State
from henka.subroutine import subroutine


class VectorSst(RowDetector, Sst):
    """How much of the variables' main shared pattern lies outside those of half a window ago, from 0 to 1."""

    def _row_layout(self) -> Layout:
        return {**Sst._layout(self), **channel_layout(self.width, 2 * self.parameters["window"] - 1)}

    def _score_rows(self, state: State, runs: Runs, z: Floats) -> dict[str, Floats]:
        return {"score": _scan(*channels(state, runs, z), state["bases"], self.warmup)}


@kernel
def _scan(seen: Ints, recent: Singles, rows: Ints, bounds: Ints, z: Floats, bases: Shorts, warmup: int) -> Floats:
    (variables, points), span = z.shape, recent.shape[1]
    window = (span + 1) // 2
    room = np.empty(WIDTH * (span + 2 * bases.shape[2] + triangle(window) + 6 * window + 1), np.float32)
    owners, slots, scores = np.empty((WIDTH, 2), np.int64), np.empty(WIDTH, np.int64), np.empty(points)
    run = following = np.int64(0)
    for first in range(0, points, WIDTH):
        windows, count = strip(room), min(WIDTH, points - first)
        gram = after(windows, span)
        for j in range(triangle(window)):
            gram[j] = each(0)
        for c in range(variables):
            following = next_windows(seen, recent, rows[c], bounds, z[c], first, run, windows, owners)
            _add_steps(windows, window, gram)
        run = following
        _total_steps(gram, window)
        for lane in range(count):
            owners[lane, 0] //= variables
        windows[0] = novelty(gram, window, bases, owners, slots, count)
        for lane in range(count):
            scores[first + lane] = numbers(windows)[lane] if owners[lane, 1] > warmup else np.nan
    return scores


@subroutine
def _add_steps(x: Strip, window: int, gram: Strip) -> None:
    """Add a channel's H H': its first column, and elsewhere each entry's step from the one before on its diagonal.

    Products with a missing value are left out of the sums.
    """
    for j in range(2 * window - 1):
        x[j] = if_above(magnitude(x[j]), 0, x[j], 0)
    for i in range(window):
        row = after(gram, triangle(i))
        row[0] += dot(x, after(x, i), window)
        for j in range(i):
            row[j + 1] = plus(minus(row[j + 1], x[i - 1], x[j]), x[i - 1 + window], x[j + window])


@subroutine
def _total_steps(gram: Strip, window: int) -> None:
    """Turn the steps into entries, with a Frobenius norm of 1."""
    square = each(1e-30)
    for i in range(window):
        row, above = after(gram, triangle(i)), after(gram, triangle(i) - i)
        for j in range(i):
            row[j + 1] += above[j]
        square += plus(2 * dot(row, row, i), row[i], row[i])
    shrink = 1 / root(square)
    for j in range(triangle(window)):
        gram[j] *= shrink
