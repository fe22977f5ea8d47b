"""Which stream a sender means. Each stream that this server has lately met has a number, its slot."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import compress
from typing import Any

import msgspec
import numpy as np

from henka.errors import InputError
from henka.kernel import Ints
from henka.monitor.settings import Settings
from henka.state import State
from henka_service.config import Config
from henka_service.ingest.batch import Batch
from henka_service.series import Series

INVALID = -1
"""In place of a slot. Lower numbers stand for a reason to skip the series."""

_SPELLING_BYTES_A_STREAM = 2048
_SPARE_SPELLING_BYTES = 2**27
_BYTES_AN_ENTRY = 160
_NOBODY = Series("")

_SLOT = {
    "cohort": np.dtype("i8"),  # Counted from 1; 0 while the stream is not in memory.
    "row": np.dtype("i8"),
    "committed": np.dtype("u8"),  # The version that the store had when last seen.
    "used": np.dtype("f8"),  # By the monotonic clock; 0 while the slot is free.
    "settled": np.dtype("?"),  # In memory, and under the settings that it should have.
    "redescribed": np.dtype("?"),  # Its sender has said something about it that the store does not know.
    "joined": np.dtype("?"),  # One half of a histogram.
}


class Directory:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.ids: list[str] = []
        self.series: list[Series] = []
        self.table = State(_SLOT)
        self.skip_reasons: list[str] = []
        self.forgetters: list[Callable[[set[int]], None]] = []
        """Each is told of slots that are about to be given to other streams."""
        self._slots: dict[str, int] = {}
        self._free: list[int] = []
        self._spellings: dict[str, dict[Any, int]] = {}
        self._spelling_bytes = self._pins = 0

    def __len__(self) -> int:
        return len(self._slots)

    def look_up(self, batch: Batch, problems: dict[Any, str]) -> list[int]:
        """Each entry's slot. `problems` gets the reason why a key is `INVALID`."""
        known = self._spellings.setdefault(batch.dialect, {})
        try:
            return list(map(known.__getitem__, batch.keys))
        except KeyError:
            pass
        if self._spelling_bytes > _SPARE_SPELLING_BYTES + _SPELLING_BYTES_A_STREAM * len(self):
            self._forget_spellings()
            known = self._spellings.setdefault(batch.dialect, {})
        new = []
        for key in batch.keys:
            if key not in known and key not in problems:
                try:
                    known[key] = self._identify(batch.identify(key))
                    new.append(key)
                except InputError as error:
                    problems[key] = str(error)
        self._spelling_bytes += _BYTES_AN_ENTRY * len(new) + sum(_text_sizes(new, {}).values())
        return [known.get(key, INVALID) for key in batch.keys]

    def _identify(self, series: Series | str) -> int:
        if isinstance(series, str):
            return self._skip(series)
        if series.name.startswith("henka_"):
            return self._skip("own")
        series.check()
        options = self.config.options_for(series.selectable)
        if options.ignored:
            return self._skip("ignored")
        labels = {label: value for label, value in sorted(series.labels.items()) if label not in options.drop_labels}
        series = msgspec.structs.replace(series, labels=labels)
        self.config.check_not_a_group(series)
        return self.enter(series)

    def _skip(self, reason: str) -> int:
        if reason not in self.skip_reasons:
            self.skip_reasons.append(reason)
        return INVALID - 1 - self.skip_reasons.index(reason)

    def enter(self, series: Series) -> int:
        stream = series.id
        if (slot := self._slots.get(stream)) is None:
            if not self._free:
                self._free.append(len(self.ids))
                self.ids.append("")
                self.series.append(_NOBODY)
                self.table.grow(len(self.ids))
            slot = self._slots[stream] = self._free.pop()
            self.ids[slot], self.series[slot] = stream, series
            self.table["redescribed"][slot], self.table["used"][slot] = True, time.monotonic()
        if self.describe(slot, series, self.series[slot]):
            self.table["settled"][slot], self.table["redescribed"][slot] = False, True
        return slot

    def describe(self, slot: int, newer: Series, older: Series) -> bool:
        """What the newer description leaves unsaid stays as it was. Return whether that changes anything."""
        declared = newer.type or older.type
        histogram = None if declared == "gauge" else newer.histogram or older.histogram
        before, derived = self.series[slot], newer.derived and older.derived
        self.series[slot] = Series(newer.name, newer.labels, declared, histogram, derived)
        self.table["joined"][slot] = histogram is not None
        return before != self.series[slot]

    def settings(self, slot: int, variables: tuple[str, ...] = ()) -> Settings | None:
        return self.config.scoring_of(self.series[slot], variables)

    def identities(self, slots: Ints) -> tuple[list[str], list[Series]]:
        numbers = slots.tolist()
        return [self.ids[slot] for slot in numbers], [self.series[slot] for slot in numbers]

    def slot_of(self, stream_id: str) -> int | None:
        return self._slots.get(stream_id)

    def forget(self, dialect: str) -> None:
        self._spellings.pop(dialect, None)

    def configure(self, config: Config) -> None:
        self.config = config
        self._forget_spellings()
        self.table["settled"][:] = False

    @contextmanager
    def pinned(self) -> Iterator[None]:
        """For work that keeps slots while others use the cache: none is dropped meanwhile."""
        self._pins += 1
        try:
            yield
        finally:
            self._pins -= 1

    @property
    def is_pinned(self) -> bool:
        return self._pins > 0

    def drop(self, slots: Ints) -> None:
        """Free the slots of streams that are not in memory."""
        if not (gone := set(slots.tolist())):
            return
        for forget in self.forgetters:
            forget(gone)
        before = sum(map(len, self._spellings.values()))
        for known in self._spellings.values():
            for key in list(compress(known, map(gone.__contains__, known.values()))):
                del known[key]
        self._spelling_bytes = self._spelling_bytes * sum(map(len, self._spellings.values())) // max(before, 1)
        for slot in gone:
            del self._slots[self.ids[slot]]
            self.ids[slot], self.series[slot] = "", _NOBODY
        self.table.clear(slots)
        self._free += slots[::-1].tolist()

    def _forget_spellings(self) -> None:
        self._spellings.clear()
        self._spelling_bytes = 0


def _text_sizes(keys: Iterable[Any], sizes: dict[int, int]) -> dict[int, int]:
    """By object, since the keys of one request may share a large part."""
    for key in keys:
        if isinstance(key, tuple):
            _text_sizes(key, sizes)
        elif isinstance(key, bytes | str):
            sizes[id(key)] = len(key)
    return sizes
