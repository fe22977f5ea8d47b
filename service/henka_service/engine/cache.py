"""Streams in memory. The store holds the truth: any row here can be dropped, and rebuilt from snapshot and tail."""

import asyncio
import json
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import lru_cache, partial
from typing import TypeVar

import msgspec
import numpy as np

from henka.errors import InputError, SnapshotError
from henka.kernel import Bytes, Ints
from henka.monitor.settings import Settings
from henka.state import Runs
from henka_service.engine import kernels
from henka_service.engine.attached import Attached
from henka_service.engine.cohort import Cohort, read_header
from henka_service.engine.directory import Directory
from henka_service.engine.memory import Memory
from henka_service.engine.points import Verdict, bounds_keeping
from henka_service.engine.records import About
from henka_service.engine.room import Room
from henka_service.store.protocol import VERSION_SIZE, Store, Stored

Result = TypeVar("Result")

_WORTH_A_THREAD = 2500
_READ_AT_ONCE = 256
_NOT_REPLAYED = ("arrived", "stale", "quiet")


async def compute(size: int, work: Callable[[], Result]) -> Result:
    """Small work is done at once, and large work in a thread, so that the server keeps answering.

    `size` is in points to score. A thread waits for the GIL after every kernel, which is slow beside a scrape.
    """
    return work() if size < _WORTH_A_THREAD else await asyncio.to_thread(work)


def version_of(head: bytes | None) -> int:
    return int.from_bytes((head or b"")[:VERSION_SIZE], "little")


@lru_cache(1024)
def _read_settings(text: str) -> Settings:
    return Settings(**json.loads(text))


class Cache(Memory):
    """A stream whose version in memory is not the committed one has changes that its next commit must snapshot."""

    def __init__(self, store: Store, directory: Directory, executor: Executor | None, models: Attached) -> None:
        super().__init__(directory, executor, models)
        self.store, self.room = store, Room(store, directory)

    async def prepare(self, slots: Ints, variables: tuple[str, ...]) -> None:
        """Have these streams in memory under their settings, at the cost of any others. New ones get these variables.

        Damaged streams are left out, and so are new ones past the cap.
        """
        self.table["used"][slots] = time.monotonic()
        unsettled, step = slots[~self.table["settled"][slots]], max(_READ_AT_ONCE // (len(variables) or 1), 1)
        for start in range(0, len(unsettled), step):
            some = unsettled[start : start + step]
            absent = some[self.table["cohort"][some] == 0]
            stored = await self.store.read([self.directory.ids[slot] for slot in absent.tolist()], whole=True)
            await self.models.recall(stored.snapshots)
            refused = await self._past_the_cap(absent, stored, slots)
            await compute(30 * len(some), partial(self._load, some, absent, stored, variables, refused))
            self._make_space(slots)

    def tidy(self) -> None:
        """Only between batches, since slots may change hands."""
        self.room.expiry.ended += self._sweep()

    def excuses(self, slots: Ints) -> Bytes:
        """The verdict for each of these slots, should it have been left out by `prepare`."""
        verdicts = np.full(len(slots), Verdict.STREAM_LIMIT, np.uint8)
        if self.damaged:
            verdicts[np.isin(slots, list(self.damaged))] = Verdict.DAMAGED
        return verdicts

    async def _past_the_cap(self, absent: Ints, stored: Stored, in_use: Ints) -> set[int]:
        columns = zip(absent.tolist(), stored.heads, stored.snapshots, strict=True)
        if not (new := [slot for slot, head, snapshot in columns if head is None and snapshot is None]):
            return set()
        granted = await self.room.grant(
            len(new),
            unsaved=lambda: int(np.count_nonzero((self.table["cohort"] != 0) & (self.table["committed"] == 0))),
            spared=lambda: set(self.directory.identities(in_use)[0]),
        )
        if refused := new[granted:]:
            self.room.refuse(*self.directory.identities(np.array(refused)))
        return set(refused)

    async def catch_up(self, slots: Ints) -> bool:
        """Replay what other servers have added, and say if they had. Drop streams for which the tail is not enough."""
        slots = slots[self.table["cohort"][slots] != 0]
        heads, tails, _, _ = await self.store.read([self.directory.ids[slot] for slot in slots.tolist()], whole=False)
        behind = np.flatnonzero(np.array(list(map(version_of, heads)), np.uint64) != self.table["committed"][slots])
        heads, tails = [heads[at] for at in behind], [tails[at] for at in behind]
        await compute(10 * len(behind), lambda: self._replay(slots[behind], heads, tails))
        return len(behind) > 0

    def reload(self, slot: int, stored: Stored) -> None:
        slots = np.array([slot])
        self.evict(slots)
        self.table["used"][slot] = time.monotonic()
        self._load(slots, slots, stored, (), set())
        self._make_space(slots)

    def _load(self, slots: Ints, absent: Ints, stored: Stored, variables: tuple[str, ...], refused: set[int]) -> None:
        new, snapshots = defaultdict[int, list[int]](list), defaultdict[int, dict[int, bytes]](dict)
        for slot, head, snapshot, about in zip(absent.tolist(), stored.heads, *stored[2:], strict=True):
            self.table["committed"][slot] = version_of(head)
            self.damaged.pop(slot, None)
            if slot in refused:
                continue
            if head is None and snapshot is None:
                new[self._wanted(slot, variables)].append(slot)
                continue
            try:
                snapshots[self._recognise(slot, snapshot or b"", about or b"")][slot] = snapshot or b""
            except (InputError, msgspec.DecodeError, TypeError) as error:
                self.damaged[slot] = str(error)
        for number, started in new.items():
            self._cohort(number).start(self._place(np.array(started), number))
        for number, found in snapshots.items():
            self._cohort(number).restore(self._place(np.array(list(found)), number), list(found.values()))
        old = np.flatnonzero(np.isin(absent, [slot for found in snapshots.values() for slot in found]))
        for slot in self._replay(absent[old], [stored.heads[at] for at in old], [stored.tails[at] for at in old]):
            self.damaged[slot] = "its snapshot and recent points do not add up to its version"
        self._settle(slots[self.table["cohort"][slots] != 0])

    def _recognise(self, slot: int, snapshot: bytes, about: bytes) -> int:
        """The number of the cohort that wrote this snapshot."""
        header, series = read_header(snapshot), msgspec.json.decode(about, type=About).series
        number = self._number(_read_settings(header.settings) if header.settings else None, header.variables)
        if len(snapshot) != (size := self._cohort(number).snapshot_size):
            raise SnapshotError(f"its snapshot has {len(snapshot)} bytes, and this release writes {size}")
        ours = self.directory.series[slot]
        self.directory.describe(slot, *((ours, series) if self.table["redescribed"][slot] else (series, ours)))
        self.table["redescribed"][slot] = self.directory.series[slot] != series
        return number

    def _replay(self, slots: Ints, heads: Sequence[bytes | None], tails: Sequence[bytes | None]) -> list[int]:
        """Bring streams to these heads. Evict and return those that their tails do not lead there."""
        failed = list[int]()
        for cohort, own in self.by_cohort(slots):
            size, step = cohort.heads.itemsize, 8 * (1 + cohort.width)
            found = [(heads[at] or b"", tails[at] or b"") for at in np.flatnonzero(own).tolist()]
            found = [
                pair if len(pair[0]) == size and len(pair[1]) % step == 0 else (bytes(size), b"") for pair in found
            ]
            targets = np.frombuffer(b"".join(head for head, _ in found), cohort.heads.dtype)
            points = np.frombuffer(b"".join(tail for _, tail in found)).reshape(-1, 1 + cohort.width)
            counts = np.array([len(tail) // step for _, tail in found])
            runs = Runs(self.table["row"][slots[own]], np.concatenate(([0], np.cumsum(counts))))
            present = cohort.heads[runs.rows]

            unseen = ~(points[:, 0] <= np.repeat(np.where(present["count"], present["newest"], -np.inf), counts))
            runs, points = Runs(runs.rows, bounds_keeping(runs.bounds, unseen)), points[unseen]
            leads = kernels.chain(present["version"].copy(), runs.bounds, points) == targets["version"]
            sound = np.repeat(leads, np.diff(runs.bounds))
            cohort.advance(Runs(runs.rows, bounds_keeping(runs.bounds, sound)), points[sound])

            # On another type of CPU a replay may decide otherwise. The stored alert is what users were told.
            told = targets["fired_at"] | targets["lapsed"]
            cohort.renew(runs.rows[cohort.heads["fired_at"][runs.rows] != told])
            cohort.heads["fired_at"][runs.rows] = told
            for field in _NOT_REPLAYED:
                cohort.heads[field][runs.rows] = targets[field]
            self.table["committed"][slots[own]] = targets["version"]
            failed += slots[own][~leads].tolist()
        self.evict(np.array(failed, np.int64))
        return failed

    def _settle(self, slots: Ints) -> None:
        """Move streams to the settings that the configuration and their senders now give them."""
        moves = defaultdict[tuple[int, int], list[int]](list)
        for slot, number in zip(slots.tolist(), self.table["cohort"][slots].tolist(), strict=True):
            wanted = self._wanted(slot, self._cohort(number).variables)
            if wanted != number or (self.table["redescribed"][slot] and self.table["committed"][slot]):
                moves[number, wanted].append(slot)
        for (number, wanted), moving in moves.items():
            source, source_rows = self._cohort(number), self.table["row"][moving]
            self._cohort(wanted).adopt(self._place(np.array(moving), wanted), source, source_rows)
            self._release(number, source_rows)
        self.table["settled"][slots] = True

    def _wanted(self, slot: int, variables: tuple[str, ...]) -> int:
        """The number of the cohort that this stream belongs in."""
        return self._number(self.models.resolve(self.directory.settings(slot, variables), variables), variables)

    def replace(self, slot: int, variables: tuple[str, ...]) -> tuple[Cohort, int]:
        """Put a stream that has seen nothing in this one's place, whatever state it is in."""
        slots, number = np.array([slot]), self._wanted(slot, variables)
        self.evict(slots)
        self._cohort(number).start(self._place(slots, number))
        self.damaged.pop(slot, None)
        return self.locate(slot)
