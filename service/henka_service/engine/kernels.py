"""The compiled loops over a batch's runs: which points are new, the version chain, and the held points.

Heads come as rows of words. As records, each new number of variables would stall the server to compile these again.
"""

import numpy as np

from henka.kernel import Bytes, Flags, Floats, Ints, Record, Singles, kernel
from henka_service.engine.points import UNTIMED, Verdict
from henka_service.engine.records import CHARTED, HEAD, HELD, PEAK_SPAN, SNAPSHOT_EVERY
from henka_service.ingest.batch import NO_TIME

Versions = np.typing.NDArray[np.uint64]
Halves = np.typing.NDArray[np.uint16]
"""The bits of 16-bit floats, which numba cannot read."""

_HEAD_WORDS = HEAD.itemsize // 8


@kernel
def _head(heads: Floats, row: int) -> Record:
    return heads[row, :_HEAD_WORDS].view(HEAD)[0]


@kernel
def admit(
    heads: Floats, held: Floats, rows: Ints, bounds: Ints, times: Ints, values: Floats, now: int
) -> tuple[Bytes, Ints, Floats, Flags]:
    """Each point's verdict; the accepted ones' bounds and rows of time and values; and which streams end stale.

    A NaN is a missing variable, and a point with nothing else is a stale marker.
    """
    verdicts, ended = np.zeros(len(times), np.uint8), np.zeros(len(rows), np.bool_)
    kept, points, filled = np.zeros(len(bounds), np.int64), np.empty((len(times), 1 + values.shape[1])), 0
    for run, row in enumerate(rows):
        head = _head(heads, row)
        count = head["count"]
        newest = head["newest"] if count else NO_TIME
        for i in range(bounds[run], bounds[run + 1]):
            time = max(now, newest + 1) if times[i] == UNTIMED else times[i]
            if _is_marker(values[i]):
                verdicts[i] = Verdict.STALE
                ended[run] |= time > newest
            elif time > newest:
                points[filled, 0] = newest = time
                for variable in range(values.shape[1]):
                    points[filled, 1 + variable] = values[i, variable]
                filled, ended[run] = filled + 1, False
            elif filled > kept[run]:
                verdicts[i] = _compare(points[filled - 1], time, values[i])
            else:
                verdicts[i] = _compare(held[row, _find(held[row], count, time)], time, values[i])
        kept[run + 1] = filled
    return verdicts, kept, points[:filled], ended


@kernel
def _is_marker(values: Floats) -> bool:
    missing = 0
    for value in values:
        missing += np.isnan(value)
    return missing == len(values)


@kernel
def _find(ring: Floats, count: int, time: int) -> int:
    """The place of the oldest held point at or after this time."""
    low, high = max(count - HELD, 0), count - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ring[middle % HELD, 0] < time else (low, middle)
    return low % HELD


@kernel
def _compare(point: Floats, time: int, values: Floats) -> int:
    if point[0] != time:
        return Verdict.LATE.value
    for variable, value in enumerate(values):
        if point[1 + variable] != value and not (np.isnan(value) and np.isnan(point[1 + variable])):
            return Verdict.CONFLICT.value
    return Verdict.DUPLICATE.value


@kernel
def chain(versions: Versions, bounds: Ints, points: Floats) -> Versions:
    """Each version after its run. Every word passes through SplitMix64's mixer, so batching makes no difference."""
    words, chained = points.view(np.uint64), versions.copy()
    for run, version in enumerate(versions):
        for i in range(bounds[run], bounds[run + 1]):
            for word in words[i]:
                version = (version ^ word) + np.uint64(0x9E3779B97F4A7C15)
                version = (version ^ version >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
                version = (version ^ version >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
                version ^= version >> np.uint64(31)
        chained[run] = version
    return chained


@kernel
def remember(
    heads: Floats,
    rings: tuple[Floats, Floats, Halves],
    rows: Ints,
    bounds: Ints,
    window: tuple[Floats, Floats, Halves],
    by: Floats,
) -> Flags:
    """Add the window to the rings, and bring the heads up to date. Return which streams are due a snapshot."""
    (held, charts, by_detector), (points, chart, rounded) = rings, window
    due, width = np.zeros(len(rows), np.bool_), points.shape[1] - 1
    versions = np.empty(len(rows), np.uint64)
    for run, row in enumerate(rows):
        versions[run] = _head(heads, row)["version"]
    versions = chain(versions, bounds, points)
    for run, row in enumerate(rows):
        head, raw, band = _head(heads, row), heads[row, _HEAD_WORDS:], heads[row, _HEAD_WORDS + width :]
        peaks = heads[row, _HEAD_WORDS + 5 * width :].view(np.float32)
        period = (head["count"] + head["phase"]) // SNAPSHOT_EVERY
        for i in range(bounds[run], bounds[run + 1]):
            count, head["newest"] = head["count"], points[i, 0]
            if count == 0:
                head["first"] = head["newest"]
            for column in range(1 + width):
                held[row, count % HELD, column] = points[i, column]
            for column in range(chart.shape[1]):
                charts[row, count % CHARTED, column] = chart[i, column]
            for column in range(rounded.shape[1]):
                by_detector[row, count % CHARTED, column] = rounded[i, column]
            for variable in range(width):
                raw[variable] = points[i, 1 + variable]
                if np.isnan(raw[variable]) or not np.isnan(chart[i, 1 + variable]):
                    for part in range(4):
                        band[part * width + variable] = chart[i, 1 + part * width + variable]
            if not np.isnan(chart[i, 0]):
                _raise_peaks(head, peaks, chart[i, 0], by, i)
            head["count"] = count + 1
        head["version"] = versions[run]
        due[run] = (head["count"] + head["phase"]) // SNAPSHOT_EVERY != period
    return due


@kernel
def _raise_peaks(head: Record, peaks: Singles, score: float, by: Floats, point: int) -> None:
    """`peaks` has this span's columns, then the last's."""
    columns, passed = len(peaks) // 2, head["newest"] // PEAK_SPAN - head["peak_span"]
    head["peak_span"] += passed
    for column in range(columns):
        if passed:
            peaks[columns + column], peaks[column] = peaks[column] if passed == 1 else np.nan, np.nan
        peaks[column] = np.fmax(peaks[column], by[point, column - 1] if column else score)
