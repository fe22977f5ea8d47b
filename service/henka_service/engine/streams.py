"""Looking at one stream, and acting on it."""

import asyncio
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
import numpy as np

from henka.state import Runs
from henka_service.alerts import AlertObject, alert_id
from henka_service.catalog import StreamSummary, is_stream_id, read_about, summarise
from henka_service.engine.cache import Cache, version_of
from henka_service.engine.records import HEAD, About
from henka_service.engine.refusals import Refusal, Refusals
from henka_service.engine.scorer import ATTEMPTS, BUSY
from henka_service.engine.transaction import Transaction
from henka_service.engine.window import HeldPoint, Reading, Window, readings
from henka_service.errors import DamagedError, NotFoundError, UnavailableError
from henka_service.store.protocol import AlertWrite
from henka_service.times import format_time, now

Result = TypeVar("Result")


class Shape(msgspec.Struct, frozen=True):
    """What is usual, in equal slots of the stream's own zone, from midnight and from Monday. Null is not yet seen."""

    day: list[Reading]
    week: list[Reading]


class StreamDetail(StreamSummary, frozen=True):
    """`filtered_at` is when a score over the line was last held back, and `filtered_by` the setting that did it."""

    settings: dict[str, Any] | None
    alert: AlertObject | None
    filtered_at: str | None
    filtered_by: str | None
    refusal: Refusal | None
    recent: list[HeldPoint]
    shape: Shape | None


class Streams:
    """Each call raises `NotFoundError` for an id that the store does not have."""

    def __init__(self, cache: Cache, refusals: Refusals, lock: asyncio.Lock) -> None:
        self._cache, self._refusals, self._lock = cache, refusals, lock

    async def inspect(self, stream_id: str) -> StreamDetail:
        async with self._lock:
            slot, about, head = await self._open(stream_id)
            self._require_readable(slot)
            cohort, row = self._cache.locate(slot)
            status = cohort.fleet.status(np.array([row])) if cohort.fleet else None
            alert = cohort.fleet.open_alert(row) if cohort.fleet else None
            learnt = [readings(part, cohort.variables) for part in cohort.fleet.shape(row)] if cohort.fleet else None
            fired_at, recent = int(cohort.heads["fired_at"][row]), cohort.window(row).readable()
        stored = await self._cache.store.read_alert(alert_id(stream_id, fired_at)) if fired_at else None
        open_alert = stored[0] if stored else None
        if open_alert and alert and alert.fired_at == fired_at:
            open_alert = msgspec.structs.replace(open_alert, score=alert.score)
        settings = json.loads(cohort.settings.json) if cohort.settings else None
        return StreamDetail(
            **msgspec.structs.asdict(summarise(stream_id, about, head)),
            settings=settings and {name.rstrip("_"): value for name, value in settings.items()},
            alert=open_alert if open_alert and open_alert.status == "firing" else None,
            filtered_at=format_time(int(status.filtered_at[0])) if status and status.filtered_at[0] else None,
            filtered_by=status.filtered_by[0] if status else None,
            refusal=self._refusals.latest.get(stream_id),
            recent=recent,
            shape=Shape(*learnt) if learnt else None,
        )

    async def windows(self, stream_ids: Sequence[str]) -> dict[str, Window]:
        """Each stream's recent points. Those that are gone or cannot be read are left out."""
        found = {}
        for stream_id in stream_ids:
            async with self._lock:  # For one stream at a time, so that points need not wait for all.
                with suppress(NotFoundError, DamagedError):
                    slot, _, _ = await self._open(stream_id)
                    self._require_readable(slot)
                    cohort, row = self._cache.locate(slot)
                    found[stream_id] = cohort.window(row)
        return found

    async def accept(self, stream_id: str) -> AlertObject | None:
        """Take the stream's present level as normal. Return the alert that this resolves, if one was open."""

        def change(transaction: Transaction, slot: int, *_: object) -> AlertObject | None:
            self._require_readable(slot)
            cohort, row = self._cache.locate(slot)
            transaction.reconcile(slot)
            alert = cohort.fleet.accept(row) if cohort.fleet else None
            cohort.heads["fired_at"][row] = 0
            resolved = transaction.announce(slot, alert, cohort.window(row), opens=False) if alert else None
            transaction.rewrite(cohort, np.array([slot]))
            return resolved

        return await self._change(stream_id, change)

    async def reset(self, stream_id: str) -> None:
        """Forget all that the stream has learnt and held, damaged or not."""

        def change(transaction: Transaction, slot: int, about: About, head: bytes | None) -> None:
            self._blank(slot, about, head)
            transaction.rewrite(self._cache.locate(slot)[0], np.array([slot]))

        await self._change(stream_id, change)

    async def delete(self, stream_id: str) -> None:
        def change(transaction: Transaction, slot: int, about: About, head: bytes | None) -> None:
            self._blank(slot, about, head)
            transaction.delete(self._cache.locate(slot)[0], slot)

        await self._change(stream_id, change)

    def _blank(self, slot: int, about: About, head: bytes | None) -> None:
        """Start the stream again in memory, remembering only which alert is still to be resolved."""
        cohort, row = self._cache.replace(slot, about.variables)
        self._cache.table["committed"][slot] = version_of(head)
        if head and len(head) >= HEAD.itemsize:
            for field in "fired_at", "quiet", "newest":
                cohort.heads[field][row] = np.frombuffer(head, HEAD, 1)[field][0]
        cohort.advance(Runs(np.array([row]), np.zeros(2, np.int64)), np.zeros((0, 1 + cohort.width)))

    async def _change(
        self, stream_id: str, change: Callable[[Transaction, int, About, bytes | None], Result]
    ) -> Result:
        for _ in range(ATTEMPTS):
            async with self._lock:
                slot, about, head = await self._open(stream_id)
                try:
                    transaction = Transaction(self._cache, now())
                    result = change(transaction, slot, about, head)
                    if len(head or b"") < HEAD.itemsize:
                        await self._end_alerts(stream_id)
                    lost, _ = await transaction.commit()
                finally:
                    self._cache.evict(np.array([slot]))
            if not len(lost):
                return result
        raise UnavailableError(BUSY)

    async def _end_alerts(self, stream_id: str) -> None:
        """For a stream whose head is damaged, and no longer says which alert is open. The survey ends a silence."""
        alerts = await self._cache.store.alerts_of(stream_id)
        firing = [alert for alert in alerts if alert.status == "firing" and alert.kind != "silence"]
        await self._cache.store.write_alerts([AlertWrite.announcing(alert.ended()) for alert in firing])

    async def _open(self, stream_id: str) -> tuple[int, About, bytes | None]:
        """Load the stream afresh, if it can be read."""
        stored = await self._cache.store.read([stream_id], whole=True) if is_stream_id(stream_id) else None
        if stored is None or not any(column[0] for column in stored):
            raise NotFoundError(f"no stream has the id {stream_id[:64]!r}; GET /v1/streams lists them")
        directory, about = self._cache.directory, read_about(stored.abouts[0])
        slot = directory.slot_of(stream_id)
        if slot is None:
            if about is None:
                raise DamagedError("the stream's name cannot be read; send it a point, then try again")
            slot = directory.enter(about.series)
        await self._cache.models.refresh()
        await self._cache.models.recall(stored.snapshots)
        self._cache.reload(slot, stored)
        return slot, about or About(directory.series[slot], (), None), stored.heads[0]

    def _require_readable(self, slot: int) -> None:
        if slot in self._cache.damaged:
            raise DamagedError(f"the stream cannot be read: {self._cache.damaged[slot]}; reset or delete it")
