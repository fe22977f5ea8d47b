"""Which streams have stopped, judged by how far ingest as a whole has got. The caller brings the time."""

from typing import NamedTuple

import numpy as np

from henka.kernel import Flags, Ints
from henka.units import HOUR, MINUTE, SECOND, WEEK

FORGOTTEN_AFTER = WEEK
"""A stream silent for this long is taken to be retired, and its alert ends."""

_MISSED_POINTS = 5
_SHORTEST_SILENCE = MINUTE
_REAL_TIME = 5 * MINUTE
_SENDERS_DELAY = 15 * SECOND


class Pulses(NamedTuple):
    """Streams' signs of life, in columns. `newest` is by the points' time, `arrived` by the server's."""

    newest: Ints
    arrived: Ints
    cadence: Ints
    warm: Flags
    stale: Flags
    missing_after: Ints
    """0 where no rule sets it."""
    filled: Flags
    """Under `missing: zero`."""

    def patience(self) -> Ints:
        return _given_or(self.missing_after, np.maximum(_MISSED_POINTS * self.cadence, _SHORTEST_SILENCE))

    def are_live(self, allowance: int = 0) -> Flags:
        """Whether their points come as they happen, so that their absence means something."""
        late = self.arrived - self.newest > _REAL_TIME + 4 * self.cadence + allowance
        return (self.arrived > 0) & (self.cadence > 0) & ~self.stale & ~late


class Findings(NamedTuple):
    """A stream goes by its position in the columns."""

    silent: list[int]
    zeros: list[tuple[int, range]]
    """The times at which a stream under `missing: zero` should have had a point."""
    last_arrival: int
    stopped_at: int | None
    """When all input counted as stopped, if it has."""


class Watch:
    """Make a new one after any time in which henka itself could not take points."""

    def __init__(self, now: int) -> None:
        self._started = self._resumed = now

    def look(self, pulses: Pulses, now: int) -> Findings:
        newest, arrived, filled, patience = pulses.newest, pulses.arrived, pulses.filled, pulses.patience()
        # henka's own zeros arrive too, and must not pass for input.
        last = int(np.where(filled, np.minimum(arrived, newest), arrived).max(initial=0))
        armed = pulses.warm & pulses.are_live() & (last - arrived < FORGOTTEN_AFTER)
        usual = int(np.quantile(patience[armed], 0.5, method="lower")) if armed.any() else _SHORTEST_SILENCE
        if now - last > usual // 2:
            self._resumed = now
        stopped = armed.any() and _overdue(last, usual, self._started, now) and now - last < FORGOTTEN_AFTER

        lags = np.sort((arrived - newest)[(last - arrived <= usual) & ~filled])
        lag = max(int(lags[len(lags) * 9 // 10]), 0) if len(lags) else 0
        progress = last - lag
        silent = armed & ~filled & (progress - newest > patience) & _overdue(arrived, patience, self._resumed, now)

        # A zero makes any real point of its time late, so it stays well behind the rest of ingest.
        first = newest + pulses.cadence
        until = progress - _given_or(pulses.missing_after, 2 * pulses.cadence + _SENDERS_DELAY)
        lacking = filled & pulses.are_live(min(lag, HOUR)) & (first < until)
        gaps = np.flatnonzero(lacking & _had_time(arrived, patience, self._resumed, now)).tolist()
        zeros = [(at, range(first[at], until[at], pulses.cadence[at])) for at in gaps]
        return Findings(np.flatnonzero(silent).tolist(), zeros, last, last + usual if stopped else None)


def _overdue(arrived: Ints | int, patience: Ints | int, since: int, now: int) -> Flags:
    return np.asarray((now - arrived > patience) & _had_time(arrived, patience, since, now))


def _had_time(arrived: Ints | int, patience: Ints | int, since: int, now: int) -> Flags:
    """After a break in ingest, a sender gets twice the time to come out of its back-off."""
    return np.asarray((arrived > since) | (now - since > 2 * patience))


def _given_or(given: Ints, otherwise: Ints) -> Ints:
    return np.where(given > 0, given, otherwise)
