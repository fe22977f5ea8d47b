"""Where streams sit in memory, and which of them leave so that it stays within its limit."""

import os
import time
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

from henka.kernel import Flags, Ints
from henka.monitor.settings import Settings
from henka.units import SECOND
from henka_service.engine.attached import Attached
from henka_service.engine.cohort import Cohort
from henka_service.engine.directory import Directory

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_COHORT_BYTES = 2**16
_REFILL_TO = 0.98
_MOST_UNUSED = 0.25
_SWEEP_SECONDS = 30
_IDLE_SECONDS = 900
_IDLE_POINTS = 3
_SPARE_SLOTS = 50_000


def default_limit() -> int:
    """Half the memory of the machine or, if that is less, of the container."""
    sizes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            sizes.append(int(Path(path).read_text()))
    return min(sizes) // 2


@dataclass(slots=True)
class _Shelf:
    """A row that is released is used again, but only dropping the cohort gives its memory back."""

    cohort: Cohort
    row_size: int
    rows: int = 0
    most_rows: int = 0

    @property
    def unused(self) -> int:
        return (self.most_rows - self.rows) * self.row_size + (0 if self.rows else _COHORT_BYTES)


class Memory:
    def __init__(self, directory: Directory, executor: Executor | None, models: Attached) -> None:
        self.directory, self.table = directory, directory.table
        self.limit, self.used, self.streams = default_limit(), 0, 0
        self.evictions = 0
        """Of streams that had to make space for others."""
        self.damaged: dict[int, str] = {}
        """Why each of these slots could not be read when last tried."""
        self.models, self._executor = models, executor
        self._shelves: dict[int, _Shelf] = {}
        self._numbers: dict[tuple[Settings | None, tuple[str, ...]], int] = {}
        self._counter, self._random = count(1), np.random.default_rng(0)
        self._swept = time.monotonic()

    def locate(self, slot: int) -> tuple[Cohort, int]:
        return self._cohort(int(self.table["cohort"][slot])), int(self.table["row"][slot])

    def by_cohort(self, slots: Ints) -> Iterator[tuple[Cohort, Flags]]:
        """The cohorts of those slots that are in memory, each with its share of them."""
        numbers = self.table["cohort"][slots]
        return ((self._cohort(number), numbers == number) for number in sorted(set(numbers.tolist())) if number)

    def evict(self, slots: Ints) -> None:
        slots = np.unique(slots)
        numbers = self.table["cohort"][slots]
        for number in set(numbers.tolist()) - {0}:
            self._release(number, self.table["row"][slots[numbers == number]])
        self.table["cohort"][slots], self.table["settled"][slots] = 0, False

    def _sweep(self) -> list[tuple[str, int]]:
        """Now and then, drop idle streams, and free the slots of all that are not in memory.

        Returns those that had ended, each with when it was last written.
        """
        is_crowded = len(self.directory) > self.streams + len(self.damaged) + _SPARE_SLOTS
        if self.directory.is_pinned or not (is_crowded or time.monotonic() - self._swept > _SWEEP_SECONDS):
            return []
        self._swept, ended = time.monotonic(), list[tuple[str, int]]()
        idle = self._swept - self.table["used"]
        resting = np.flatnonzero((self.table["cohort"] != 0) & (idle > _SWEEP_SECONDS))
        for cohort, own in self.by_cohort(resting):
            heads, slots = cohort.heads[self.table["row"][resting[own]]], resting[own]
            patience = np.maximum(_IDLE_POINTS * heads["cadence"] / SECOND, _IDLE_SECONDS)
            ids, _ = self.directory.identities(slots[heads["stale"]])
            ended += zip(ids, heads["written"][heads["stale"]].tolist(), strict=True)
            self.evict(slots[heads["stale"] | (idle[slots] > patience)])
        self._drop([number for number, shelf in self._shelves.items() if not shelf.rows])
        for slot in [slot for slot in self.damaged if idle[slot] > _IDLE_SECONDS]:
            del self.damaged[slot]
        absent = np.flatnonzero((self.table["cohort"] == 0) & (self.table["used"] != 0))
        self.directory.drop(np.setdiff1d(absent, list(self.damaged)))
        return ended

    def _make_space(self, spared: Ints) -> None:
        """Idle streams go first, then any. Senders go round their streams, so the least recently used is the next."""
        if self.used > self.limit:
            slots = self._random.permutation(np.flatnonzero(self.table["cohort"]))
            slots = slots[~np.isin(slots, spared)]
            is_idle = time.monotonic() - self.table["used"][slots] > _IDLE_SECONDS
            slots = np.concatenate((slots[is_idle], slots[~is_idle]))
            numbers, kinds = np.unique(self.table["cohort"][slots], return_inverse=True)
            freed = np.array([self._shelves[number].row_size for number in numbers.tolist()])[kinds].cumsum()
            leaving = slots[: freed.searchsorted(self.used - _REFILL_TO * self.limit) + 1]
            self.evictions += len(leaving)
            self.evict(leaving)
        unused = {number: shelf.unused for number, shelf in self._shelves.items()}
        excess = self.used + sum(unused.values()) - (1 + _MOST_UNUSED) * self.limit
        if excess > 0 and not self.directory.is_pinned:
            others = sorted(unused.keys() - set(self.table["cohort"][spared].tolist()), key=lambda at: -unused[at])
            freed = np.cumsum([unused[number] for number in others if unused[number]])
            self._drop(others[: min(int(freed.searchsorted(excess)) + 1, len(freed))])

    def _drop(self, numbers: list[int]) -> None:
        if numbers:
            self.evict(np.flatnonzero(np.isin(self.table["cohort"], numbers)))
            for number in numbers:
                del self._shelves[number]
            self._numbers = {key: number for key, number in self._numbers.items() if number in self._shelves}

    def _cohort(self, number: int) -> Cohort:
        return self._shelves[number].cohort

    def _number(self, settings: Settings | None, variables: tuple[str, ...]) -> int:
        if (number := self._numbers.get((settings, variables))) is None:
            cohort = Cohort(settings, variables, self._executor, self.models.named_by(settings))
            number = self._numbers[settings, variables] = next(self._counter)
            self._shelves[number] = _Shelf(cohort, cohort.snapshot_size)
        return number

    def _place(self, slots: Ints, number: int) -> Ints:
        rows = self._cohort(number).allocate(len(slots))
        self.table["cohort"][slots], self.table["row"][slots] = number, rows
        self._count(self._shelves[number], len(rows))
        return rows

    def _release(self, number: int, rows: Ints) -> None:
        self._cohort(number).release(rows)
        self._count(self._shelves[number], -len(rows))

    def _count(self, shelf: _Shelf, rows: int) -> None:
        self.used += rows * shelf.row_size + _COHORT_BYTES * (bool(shelf.rows + rows) - bool(shelf.rows))
        self.streams, shelf.rows = self.streams + rows, shelf.rows + rows
        shelf.most_rows = max(shelf.most_rows, shelf.rows)
