"""Points on their way through the engine, and what becomes of each."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from henka.kernel import Flags, Floats, Ints
from henka_service.ingest.batch import NO_TIME

UNTIMED = np.iinfo(np.int64).max
"""Sorts a point with no time after its stream's others."""


class Verdict(IntEnum):
    """The lowercase name is the reason that users read."""

    ACCEPTED = 0
    DUPLICATE = 1
    # Skipped:
    UNWANTED = 2
    NAN = 3
    STALE = 4
    ALREADY_WARM = 5
    # Rejected:
    INVALID = 6
    NOT_FINITE = 7
    FUTURE = 8
    LATE = 9
    CONFLICT = 10
    VARIABLES = 11
    DAMAGED = 12
    BAD_TIME = 13
    STREAM_LIMIT = 14


class Points(NamedTuple):
    """Points with the same variables. `slots` numbers their streams, and `origin` the points as they came."""

    slots: Ints
    times: Ints
    values: Floats
    origin: Ints
    variables: tuple[str, ...]

    def take(self, which: Ints | Flags | slice) -> "Points":
        return Points(self.slots[which], self.times[which], self.values[which], self.origin[which], self.variables)

    def widened(self, variables: tuple[str, ...]) -> "Points":
        return self._replace(values=widen(self.values, self.variables, variables), variables=variables)

    def in_order(self) -> "Points":
        """By stream, then time. Of two at one time, the earlier to come stays first."""
        timed = self._replace(times=np.where(self.times == NO_TIME, UNTIMED, self.times))
        return timed.take(np.lexsort((timed.times, self.slots)))

    def runs(self) -> tuple[Ints, Ints]:
        """Of points in order: their streams' slots, and the bounds of each one's points."""
        edges = np.ones(len(self.slots) + 1, bool)
        np.not_equal(self.slots[1:], self.slots[:-1], out=edges[1:-1])
        bounds = edges.nonzero()[0]
        return self.slots[bounds[:-1]], bounds

    def slices(self, variables: int, weights: Floats | None = None) -> Iterator["Points"]:
        """Of points in order: whole streams, of about so many variables in all, at a time.

        With `weights`, each stream counts for that share of its variables.
        """
        if self.values.size <= variables:
            return iter([self] if len(self.slots) else [])
        bounds = self.runs()[1]
        sizes = self.values.shape[1] * (np.ones(len(bounds) - 1) if weights is None else weights)
        turns = (sizes.cumsum() - sizes) // variables
        starts = [*bounds[:-1][np.diff(turns, prepend=-1) > 0].tolist(), len(self.slots)]
        return (self.take(span) for span in map(slice, starts, starts[1:]))


def together(parts: Sequence[Points]) -> Points:
    """Of parts with the same variables."""
    slots, times, values, origin = (np.concatenate([part[column] for part in parts]) for column in range(4))
    return Points(slots, times, values, origin, parts[0].variables)


def covers(variables: tuple[str, ...], given: tuple[str, ...]) -> bool:
    """Whether a stream of these variables takes a point with the given ones. Any may be missing, and none unknown."""
    return variables == given or (bool(given) and set(given) <= set(variables))


def widen(values: Floats, given: tuple[str, ...], variables: tuple[str, ...]) -> Floats:
    """With NaN for the variables that are not given."""
    if given == variables:
        return values
    wide = np.full((len(values), len(variables)), np.nan)
    wide[:, [variables.index(name) for name in given]] = values
    return wide


def bounds_keeping(bounds: Ints, kept: Flags) -> Ints:
    """The same runs' bounds over only the kept points."""
    return np.concatenate(([0], np.cumsum(kept)))[bounds]


def numbered(slots: Ints, times: Ints, values: Floats, variables: tuple[str, ...] = ()) -> Points:
    return Points(slots, times, values.reshape(len(times), len(variables) or 1), np.arange(len(times)), variables)
