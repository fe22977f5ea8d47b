"""A stream's state is in parts, so that new settings restart only the parts that they concern."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np

from henka.errors import SnapshotError
from henka.kernel import Bytes, Ints
from henka.state import State


class Part(NamedTuple):
    state: State
    meaning: Hashable
    """The settings without which the state means nothing."""
    each: int
    """How many rows a stream has: one per variable, or one."""

    def rows(self, streams: Ints) -> Ints:
        return streams if self.each == 1 else (streams[:, None] * self.each + np.arange(self.each)).ravel()


class Parts:
    def __init__(self, parts: Mapping[str, Part]) -> None:
        self._parts = parts
        self._ends = np.cumsum([part.state.row_size * part.each for part in parts.values()])
        self._streams = 0
        self.row_size = int(self._ends[-1])

    def hold(self, streams: Ints) -> None:
        """Make room for these streams."""
        needed = int(streams.max(initial=0)) + 1
        if needed > self._streams:
            self._streams = needed
            for part in self._parts.values():
                part.state.grow(self._streams * part.each)

    def clear(self, streams: Ints) -> None:
        self.hold(streams)
        for part in self._parts.values():
            part.state.clear(part.rows(streams))

    def dump(self, streams: Ints) -> Bytes:
        self.hold(streams)
        dumped = np.empty((len(streams), self.row_size), np.uint8)
        for part, piece in zip(self._parts.values(), self._pieces(dumped), strict=True):
            piece[:] = part.state.dump(part.rows(streams)).reshape(piece.shape)
        return dumped

    def load(self, streams: Ints, dumped: Bytes) -> None:
        if dumped.shape[1] != self.row_size:
            raise SnapshotError(f"expected {self.row_size} bytes of state, got {dumped.shape[1]}")
        self.hold(streams)
        for part, piece in zip(self._parts.values(), self._pieces(dumped), strict=True):
            part.state.load(part.rows(streams), piece.reshape(-1, part.state.row_size))

    def adopt(self, streams: Ints, source: "Parts", source_streams: Ints) -> set[str]:
        """Copy the parts that mean the same in `source`, and clear the others. Return the names of those copied."""
        self.clear(streams)
        source.hold(source_streams)
        copied = set()
        for name, part in self._parts.items():
            theirs = source._parts.get(name)
            if theirs and theirs.meaning == part.meaning:
                part.state.load(part.rows(streams), theirs.state.dump(theirs.rows(source_streams)))
                copied.add(name)
        return copied

    def _pieces(self, dumped: Bytes) -> list[Bytes]:
        return np.split(dumped, self._ends[:-1], axis=1)
