"""One stream's history, and how parts of it from several places become one."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from henka.kernel import Floats, Ints
from henka_service.files.names import spell
from henka_service.files.table import Warn, counted, listing
from henka_service.series import Series
from henka_service.times import format_time


@dataclass(frozen=True)
class Stream:
    series: Series
    times: Ints
    """Unix milliseconds."""
    values: Floats
    """Shaped (points, variables), with one column for a stream of single numbers."""
    variables: tuple[str, ...] = ()
    """Sorted, as the service sorts them."""
    sources: tuple[str, ...] = ()
    """The files that it came from."""


def in_order(stream: Stream) -> tuple[Stream, Ints]:
    """Sorted by time, keeping the first of the points that share one; and the times of those dropped."""
    if (stream.times[1:] > stream.times[:-1]).all():
        return stream, stream.times[:0]
    times, first = np.unique(stream.times, return_index=True)
    return replace(stream, times=times, values=stream.values[first]), np.delete(stream.times, first)


def join(parts: Sequence[Stream]) -> tuple[Stream, Ints]:
    """Parts of one stream, by `in_order`."""
    if len(parts) == 1:
        return in_order(parts[0])
    times, values = np.concatenate([it.times for it in parts]), np.concatenate([it.values for it in parts])
    sources = tuple(dict.fromkeys(source for it in parts for source in it.sources))
    return in_order(replace(parts[0], times=times, values=values, sources=sources))


def by_identity(streams: Iterable[Stream]) -> list[list[Stream]]:
    groups = defaultdict(list)
    for stream in streams:
        groups[stream.series.id, stream.variables].append(stream)
    return list(groups.values())


def sort_and_join(streams: Iterable[Stream], place: str, warn: Warn) -> list[Stream]:
    joined = [join(parts) for parts in by_identity(streams)]
    if repeats := [dropped for _, dropped in joined if len(dropped)]:
        warn(
            f"{place}: dropped {counted(sum(map(len, repeats)), 'point')} with a duplicate time,"
            f" such as {format_time(int(repeats[0][0]))}; of rows with one time the first is kept"
        )
    return [stream for stream, _ in joined]


def across_files(streams: Iterable[Stream], warn: Warn) -> list[Stream]:
    """Files that continue each other are one stream. Those that tell different stories of one period stay apart."""
    result, continued, apart = [], [], []
    for parts in by_identity(streams):
        if len(parts) == 1:
            result += parts
        elif _continue_each_other(parts):
            result.append(join(parts)[0])
            continued.append(spell(parts[0].series))
        else:
            result += [replace(it, series=_with_file(it)) for it in parts]
            apart.append(spell(parts[0].series))
    if continued:
        warn(f"joined the files that share a stream: {listing(continued)}")
    if apart:
        warn(f"files differ on the same period of {listing(apart)}, so each is its own stream, with a label `file`")
    return result


def _continue_each_other(parts: Sequence[Stream]) -> bool:
    """Exports that overlap must agree there, but for a last point that was still filling."""
    parts = sorted(parts, key=lambda it: int(it.times[0]))
    reach = parts[0]
    for part in parts[1:]:
        overlap = int(np.searchsorted(part.times, reach.times[-1]))
        there = np.searchsorted(reach.times, part.times[:overlap])
        agree = np.isclose(reach.values[there], part.values[:overlap], 0, 0, equal_nan=True).all(axis=1)
        same = (reach.times[there] == part.times[:overlap]) & agree
        if (~same).sum() > overlap // 100:
            return False
        reach = max(reach, part, key=lambda it: int(it.times[-1]))
    return True


def _with_file(stream: Stream) -> Series:
    return Series(stream.series.name, {**stream.series.labels, "file": stream.sources[0]}, stream.series.type)
