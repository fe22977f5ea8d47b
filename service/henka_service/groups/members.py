"""Which groups a stream feeds, and members' points sorted out by the stream that they join."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from henka.kernel import Floats, Ints
from henka.monitor import rate
from henka_service.config import Config
from henka_service.config.groups import Group
from henka_service.series import Series

FEED = np.dtype([("variable", "i8"), ("kind", "i8"), ("source", "i8")])
"""The variable that a member feeds, as a place in `Group.members`; its type; and a number that tells it from others."""


class Place(NamedTuple):
    """One variable of one joined stream."""

    group: int
    id: str
    series: Series
    feed: tuple[int, int, int]


class Offer(NamedTuple):
    """Members' points for some streams of one group. Those of stream `i` are `bounds[i]:bounds[i + 1]`, by time."""

    group: Group
    ids: list[str]
    series: list[Series]
    bounds: Ints
    times: Ints
    values: Floats
    feeds: np.typing.NDArray[np.void]

    def of(self, streams: Ints) -> "Offer":
        points, bounds = spread(self.bounds[streams], np.diff(self.bounds)[streams])
        ids, series = ([column[at] for at in streams.tolist()] for column in (self.ids, self.series))
        return Offer(self.group, ids, series, bounds, self.times[points], self.values[points], self.feeds[points])

    def complete(self) -> Ints:
        """The streams that are offered every one of their variables."""
        fed = np.zeros((len(self.ids), len(self.group.members)), bool)
        fed[np.arange(len(self.ids)).repeat(np.diff(self.bounds)), self.feeds["variable"]] = True
        return np.flatnonzero(fed.all(axis=1))


def places_of(config: Config, series: Series) -> list[Place]:
    """For a scalar stream, once the rules have dropped their labels."""
    labels, places = series.selectable, []
    for position, variable in config.variables_fed_by(labels):
        kind = rate.TYPES.index(config.settings_for(labels, series.type).type)
        joined = config.groups[position].stream_for(series)
        places.append(Place(position, joined.id, joined, (variable, kind, int(series.id[:15], 16) + 1)))
    return places


def offers(
    config: Config, places: Sequence[Sequence[Place]], bounds: Ints, times: Ints, values: Floats
) -> Iterator[Offer]:
    """Given each member's places, and the bounds of its points."""
    by_group = defaultdict[int, list[tuple[int, Place]]](list)
    for member, own in enumerate(places):
        for place in own:
            by_group[place.group].append((member, place))
    for position, found in by_group.items():
        joined = {place.id: place.series for _, place in found}
        numbers = {stream: number for number, stream in enumerate(joined)}
        members = np.array([member for member, _ in found])
        counts = np.diff(bounds)[members]
        points, owners = spread(bounds[members], counts)[0], np.arange(len(found)).repeat(counts)
        streams = np.array([numbers[place.id] for _, place in found])[owners]
        order = np.lexsort((times[points], streams))
        points, feeds = points[order], np.array([place.feed for _, place in found], FEED)[owners[order]]
        edges = np.append(0, np.bincount(streams, minlength=len(joined)).cumsum())
        yield Offer(
            config.groups[position], list(joined), list(joined.values()), edges, times[points], values[points], feeds
        )


def spread(starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """The places of these runs' points, run after run, and their bounds when so gathered."""
    bounds = np.append(0, counts.cumsum())
    return np.arange(bounds[-1]) + (starts - bounds[:-1]).repeat(counts), bounds
