"""A query's history as the streams that remote write would have fed."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from henka.errors import InputError
from henka.kernel import Floats, Ints
from henka.units import SECOND
from henka_service import limits
from henka_service.engine.means import mean_of, means_of
from henka_service.prometheus import groups
from henka_service.prometheus.families import series_for
from henka_service.prometheus.query import History, Labels, Progress, Prometheus, is_selector
from henka_service.series import Series

_GROUP_SAMPLES = 500_000
_USUAL_SCRAPE = 15 * SECOND
_LARGEST_GROUP = 200


class Stream(NamedTuple):
    series: Series
    times: Ints
    values: Floats


def scorable(source: Prometheus, selector: str, start: int, end: int, types: dict[str, str]) -> list[Labels]:
    """The selector's series, but for those that henka would skip, such as buckets and its own."""
    return [
        labels
        for labels in source.series(selector, start, end)
        if not (name := labels.get("__name__", "henka_")).startswith("henka_")
        and isinstance(series_for(labels, types.get(name)), Series)
    ]


def in_groups(series: Sequence[Labels], span: int) -> Iterator[tuple[str, list[Labels]]]:
    """Groups whose history over `span` milliseconds fits in memory, each with its selector."""
    return groups.split(series, int(np.clip(_GROUP_SAMPLES * _USUAL_SCRAPE // max(span, 1), 2, _LARGEST_GROUP)))


def read_group(source: Prometheus, selector: str, members: list[Labels], start: int, end: int) -> list[History]:
    """The members' raw samples. Series that have begun since the members were listed are left out."""
    wanted = {frozenset(labels.items()) for labels in members}
    return [
        history
        for history in source.history(selector, start, end)
        if frozenset(history.labels.items()) in wanted or frozenset(_by_family(history.labels).items()) in wanted
    ]


def streams(
    source: Prometheus,
    expression: str,
    start: int,
    end: int,
    step: int | None = None,
    progress: Progress | None = None,
    *,
    sums: bool = False,
) -> Iterator[Stream]:
    """With external labels, and with each histogram as its count and its mean. A nameless result is a gauge.

    A selector's streams come a group at a time, so memory does not grow with their number.
    With `sums`, histograms' sums come too: they are not scored, but may feed a group.
    """
    external, types = source.external_labels(), source.types()
    if step or not is_selector(expression):
        found = source.history(expression, start, end, step, progress)
        yield from _as_streams(found, external, types, expression.strip()[: limits.NAME_LENGTH], sums)
        if not found:
            raise InputError(f"{source.url} has no samples of {expression} in that time")
        return
    series, done = scorable(source, expression, start, end, types), 0
    if not series:
        raise nothing_found(source, expression)
    for selector, members in in_groups(series, end - start):
        yield from _as_streams(read_group(source, selector, members, start, end), external, types, "", sums)
        done += len(members)
        if progress:
            progress(done / len(series))


def nothing_found(source: Prometheus, selector: str) -> InputError:
    return InputError(
        f"{source.url} has no series to score for {selector} in that time; buckets, quantiles and henka_* do not count"
    )


def _as_streams(
    found: list[History], external: Labels, types: dict[str, str], nameless: str, with_sums: bool
) -> Iterator[Stream]:
    halves: dict[str, Stream] = {}
    for labels, times, values in found:
        name = labels.get("__name__")
        series = series_for({"__name__": nameless} | external | labels, types.get(name) if name else "gauge")
        if isinstance(series, str):
            continue
        stream, is_sum = Stream(series, times, values), series.name == f"{series.histogram}_sum"
        if with_sums or not is_sum:
            yield stream
        if series.histogram:
            mean = mean_of(series)
            if (other := halves.setdefault(mean.id, stream)) is not stream:
                sums, counts = (stream, other) if is_sum else (other, stream)
                means = Stream(mean, *means_of(sums.times, sums.values, counts.times, counts.values))
                if len(means.times):
                    yield means


def _by_family(labels: Labels) -> Labels:
    """A native histogram is listed under its family's name."""
    return labels | {"__name__": groups.family(labels)}
