"""The way in for points. Requests that arrive while a batch is being scored become the next batch."""

import asyncio
import time
from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from henka_service import limits
from henka_service.config import Config
from henka_service.engine.attached import Attached
from henka_service.engine.backfill import Backfill
from henka_service.engine.cache import Cache, compute
from henka_service.engine.directory import Directory
from henka_service.engine.flow import Flow
from henka_service.engine.means import Means
from henka_service.engine.merge import Merged
from henka_service.engine.refusals import Refusals
from henka_service.engine.scorer import Scorer
from henka_service.engine.streams import Streams
from henka_service.engine.variables import unify
from henka_service.errors import TooLargeError, UnavailableError
from henka_service.groups.live import Groups
from henka_service.health import Health
from henka_service.ingest.batch import NO_TIME, Batch, Receipt
from henka_service.series import Series
from henka_service.store.protocol import Store
from henka_service.tables.models import Models
from henka_service.times import now

_BY_INDEX = attrgetter("index")
_FAILED_PART_WAY = "the batch that held this request failed part of the way; try again"
_POINTS_A_UNIT = 50  # For `compute`: naming or reporting a point is much less work than scoring it.


class _Request(NamedTuple):
    batches: Sequence[Batch]
    size: int
    wants_scores: bool
    answer: asyncio.Future[Receipt]


class Engine:
    """A call returns only once its changes are in the store. After `UnavailableError` it is safe to repeat."""

    def __init__(self, store: Store, config: Config, health: Health, executor: Executor | None = None) -> None:
        self.store, self._health = store, health
        self._directory = Directory(config)
        self.models = Models(store)
        self._attached = Attached(self.models, self._directory)
        self.cache = self._cache = cache = Cache(store, self._directory, executor, self._attached)
        self.lock = self._lock = asyncio.Lock()  # Guards the cache.
        self._scorer, means, self._refusals = Scorer(cache, health), Means(cache), Refusals(cache)
        self._groups = groups = Groups(cache, self._scorer, self._refusals)
        self._flow = Flow(cache, self._scorer, means, groups)
        self._backfill = Backfill(cache, self._scorer, means, groups, self._lock)
        cache.room.expiry.observers.append(groups.forget)
        self._waiting: list[_Request] = []
        self._queued = 0
        self._worker: asyncio.Task[None] | None = None
        health.queued.set_function(lambda: self._queued)
        health.damaged.set_function(lambda: len(cache.damaged))

        streams = Streams(cache, self._refusals, self._lock)
        self.inspect, self.windows, self.accept = streams.inspect, streams.windows, streams.accept
        self._reset, self._delete = streams.reset, streams.delete
        self.forget = self._directory.forget
        self.refusals = self._refusals.latest
        self.observers = self._scorer.observers
        """Each is called on the event loop after every commit, and must not block."""

    @property
    def config(self) -> Config:
        return self._directory.config

    async def configure(self, config: Config) -> None:
        """Streams take their new settings at their next point."""
        async with self._lock:
            self._directory.configure(config)

    async def reset(self, stream_id: str) -> None:
        await self._reset(stream_id)
        await self._groups.forget([stream_id])

    async def delete(self, stream_id: str) -> None:
        await self._delete(stream_id)
        await self._groups.forget([stream_id])

    async def problems(self, series: Series, variables: tuple[str, ...]) -> list[str]:
        """What the stream is scored without, and why: its model, or some of its group's variables."""
        async with self._lock:
            await self._attached.refresh()
            model = self._attached.problem(self.config.settings_for(series.selectable, None, variables), variables)
        return [*filter(None, [model]), *await self._groups.problems(series)]

    async def ingest(self, *batches: Batch, scores: bool = False) -> Receipt:
        request = _Request(batches, self._enqueue(batches), scores, asyncio.get_running_loop().create_future())
        self._waiting.append(request)
        self._worker = self._worker or asyncio.create_task(self._work())
        return await request.answer

    async def backfill(self, *batches: Batch) -> Receipt:
        """Warm streams from their whole history. Repeating it changes nothing, and it notifies nobody."""
        size, receipt = self._enqueue(batches), Receipt()
        try:
            with self._directory.pinned():
                async with self._lock:
                    await self._attached.refresh()
                    merged = Merged([(batch, receipt) for batch in batches], self._directory)
                sets = await compute(size, partial(merged.usable, now()))
                async with self._lock:
                    sets = await unify(self._cache, sets, merged.arrival, every=True)
                for points in sets:
                    await self._backfill.take(points, merged.verdicts, now())
                async with self._lock:
                    merged.account(self._refusals.explain)
        finally:
            self._queued -= size
        self._finish([receipt])
        return receipt

    def _enqueue(self, batches: Sequence[Batch]) -> int:
        size = sum([len(batch.times) for batch in batches])
        if size > limits.POINTS:
            raise TooLargeError(f"a request can have at most {limits.POINTS} points, got {size}; send smaller batches")
        if self._queued + size > limits.QUEUED_POINTS:
            self._health.overloads.inc()
            raise UnavailableError(f"{self._queued} points are waiting to be scored; try again")
        self._queued += size
        return size

    async def _work(self) -> None:
        while self._waiting:
            async with self._lock:
                requests, self._waiting, started = self._waiting, [], time.perf_counter()
                outcomes = await self._outcomes(requests)
                self._cache.tidy()
            self._health.batches.observe(time.perf_counter() - started)
            for request, outcome in zip(requests, outcomes, strict=True):
                self._queued -= request.size
                if request.answer.cancelled():
                    continue
                if isinstance(outcome, Exception):
                    request.answer.set_exception(outcome)
                else:
                    request.answer.set_result(outcome)
            await asyncio.sleep(0)  # Answers go out before the next batch takes the CPU.
        self._worker = None

    async def _outcomes(self, requests: list[_Request]) -> Sequence[Receipt | Exception]:
        """After an unforeseen error each request is tried alone, so that only the one that causes it fails."""
        commits = self._scorer.commits
        try:
            return await self._serve(requests)
        except Exception as error:
            if len(requests) == 1 or isinstance(error, UnavailableError):
                return [error] * len(requests)
        outcomes, is_untouched = list[Receipt | Exception](), self._scorer.commits == commits
        for request in requests:
            # A point with no time would be stored twice.
            is_safe = is_untouched or not any((batch.times == NO_TIME).any() for batch in request.batches)
            outcomes += await self._outcomes([request]) if is_safe else [UnavailableError(_FAILED_PART_WAY)]
        return outcomes

    async def _serve(self, requests: list[_Request]) -> list[Receipt]:
        receipts, arrived = [Receipt() for _ in requests], now()
        parts, wanted = list[tuple[Batch, Receipt]](), set[int]()
        for request, receipt in zip(requests, receipts, strict=True):
            parts += [(batch, receipt) for batch in request.batches]
            if request.wants_scores:
                wanted.add(id(receipt))
        await self._attached.refresh()
        size = sum([request.size for request in requests]) // _POINTS_A_UNIT
        merged = await compute(size, partial(Merged, parts, self._directory))
        for points in await unify(self._cache, merged.usable(arrived), merged.arrival):
            for scored in await self._flow.take(points, merged.verdicts, arrived, keep_scores=bool(wanted)):
                await compute(len(scored.times) // _POINTS_A_UNIT, partial(merged.report, scored, wanted))
        merged.account(self._refusals.explain)
        self._finish(receipts)
        return receipts

    def _finish(self, receipts: list[Receipt]) -> None:
        for receipt in receipts:
            receipt.rejected.sort(key=_BY_INDEX)
            receipt.scores.sort(key=_BY_INDEX)
        self._health.count(receipts)
