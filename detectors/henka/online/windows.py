"""Each point's latest values, laid out in lanes for the detectors that score a window."""

import numpy as np

from henka.kernel import Floats, Ints, Singles
from henka.online.lanes import WIDTH, Lanes, Strip, each, keep_rolled, numbers, plus
from henka.state import Layout
from henka.subroutine import subroutine


def window_layout(span: int) -> Layout:
    """A ring of the latest `span` values, and a count that says where it turns."""
    return {"seen": np.dtype("i8"), "recent": np.dtype(("f4", (span,)))}


@subroutine
def next_windows(
    seen: Ints,
    recent: Singles,
    rows: Ints,
    bounds: Ints,
    z: Floats,
    first: int,
    run: np.int64,
    windows: Strip,
    owners: Ints,
) -> np.int64:
    """Take in up to `WIDTH` points from `first` on, and put the window that ends at each, oldest first, in its lane.

    `owners[lane]` becomes the point's row and how many points that row has now seen. Pass the result as the next `run`.
    """
    span, out = recent.shape[1], numbers(windows)
    for j in range(span):
        windows[j] = each(0)
    for lane in range(min(WIDTH, len(z) - first)):
        while bounds[run + 1] <= first + lane:
            run += 1
        row = rows[run]
        newest = np.uint64(seen[row]) % np.uint64(span)
        recent[row, newest] = z[first + lane]
        seen[row] += 1
        owners[lane, 0], owners[lane, 1] = row, seen[row]
        oldest = np.int64(newest) + 1
        for j in range(oldest, span):
            out[(j - oldest) * WIDTH + lane] = recent[row, np.uint64(j)]
        for j in range(oldest):
            out[(j - oldest + span) * WIDTH + lane] = recent[row, np.uint64(j)]
    return run


@subroutine
def dot(a: Strip, b: Strip, count: int) -> Lanes:
    """Two totals, so that neither waits for the other."""
    even, odd = each(0), a[0] * b[0] if count & 1 else each(0)
    for j in range(count & 1, count, 2):
        keep_rolled()
        even, odd = plus(even, a[j], b[j]), plus(odd, a[j + 1], b[j + 1])
    return even + odd
