"""Whole histories joined, for a backtest: the rows that the service makes of the same points."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from henka_service.config import Config
from henka_service.files.names import spell
from henka_service.files.stream import Stream
from henka_service.files.table import Warn, counted
from henka_service.groups.join import Join
from henka_service.groups.members import Place, offers, places_of


def joined(streams: Sequence[Stream], config: Config, warn: Warn) -> Iterator[Stream]:
    """The groups' streams, one at a time so that only one's points are copied."""
    by_stream = defaultdict[str, list[tuple[Stream, Place]]](list)
    for stream in streams:
        for place in () if stream.variables else places_of(config, stream.series):
            by_stream[place.id].append((stream, place))
    troubled: dict[str, list[str]] = {}
    for members in by_stream.values():
        bounds = np.cumsum([0, *(len(stream.times) for stream, _ in members)])
        times = np.concatenate([stream.times for stream, _ in members])
        values = np.concatenate([stream.values[:, 0] for stream, _ in members])
        (offer,) = offers(config, [[place] for _, place in members], bounds, times, values)
        join, series = Join(offer.group, 1), offer.series[0]
        rows, complaints = join.take(offer), troubled.setdefault(series.name, [])
        if problems := join.problems(0):
            complaints.append(f"{spell(series)}: {'; '.join(problems)}")
        if len(rows.times):
            sources = tuple(dict.fromkeys(source for stream, _ in members for source in stream.sources))
            yield Stream(series, rows.times, rows.values, offer.group.columns, sources)
    for group in config.groups:
        if group.name not in troubled:
            warn(f"the group {group.name} has no members among these streams")
        elif complaints := troubled[group.name]:
            others = f" ({counted(len(complaints) - 1, 'more stream')} of the group too)" * (len(complaints) > 1)
            warn(complaints[0] + others)
