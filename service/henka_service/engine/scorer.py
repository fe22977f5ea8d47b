"""Score points and commit them, however many servers share their streams."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from functools import partial

import numpy as np

from henka.kernel import Bytes, Ints
from henka_service.engine.cache import Cache, compute
from henka_service.engine.points import Points
from henka_service.engine.records import SNAPSHOT_EVERY
from henka_service.engine.scored import Scored
from henka_service.engine.transaction import Transaction
from henka_service.errors import UnavailableError
from henka_service.health import Health

ATTEMPTS = 8
BUSY = "other servers keep changing the same streams; try again"

_STREAMS_A_COMMIT = 2048
_SNAPSHOTS_A_COMMIT = 256
_STREAMS_A_PIECE = 512
_TURNS_TO_SEND = 8  # Of the event loop, for a commit to reach its socket. Too few would only lose the overlap.
_SHARING_SECONDS = 30

_Outcome = tuple[Ints, list[Scored]]
"""The slots that another server changed first, and the scores of the others."""


class Scorer:
    """One call at a time."""

    def __init__(self, cache: Cache, health: Health) -> None:
        self.observers: list[Callable[[Scored], None]] = []
        self.commits = 0
        """How many have been tried."""
        self._cache, self._health = cache, health
        self._sharing_until = 0.0

    async def take(
        self, points: Points, verdicts: Bytes, now: int, *, quiet: bool = False, keep_scores: bool = False
    ) -> list[Scored]:
        """Take points in order, and fill in their verdicts."""
        kept, is_wanted = [], keep_scores or bool(self.observers)

        async def score(piece: Points) -> Transaction:
            transaction = Transaction(self._cache, now, quiet=quiet)
            await compute(len(piece.times), partial(transaction.score, piece, verdicts, keep_scores=is_wanted))
            return transaction

        for part in self._parts(points):
            for _ in range(ATTEMPTS):
                outcomes = await self._try(part, verdicts, score)
                lost = np.concatenate([slots for slots, _ in outcomes])
                kept += [each for _, scored in outcomes for each in scored] * keep_scores
                if not len(lost):
                    break
                self._health.conflicts.inc(len(lost))
                self._sharing_until = time.monotonic() + _SHARING_SECONDS
                part = part.take(np.isin(part.slots, lost))
            else:
                raise UnavailableError(BUSY)
        return kept

    def publish(self, scored: list[Scored]) -> None:
        for observer in self.observers:
            for each in scored:
                observer(each)

    def _parts(self, points: Points) -> Iterator[Points]:
        """A commit of thousands of snapshots would stall Redis, and cost thrice as much a stream."""
        if points.values.size <= _SNAPSHOTS_A_COMMIT:
            return points.slices(_SNAPSHOTS_A_COMMIT)
        slots, bounds = points.runs()
        snapshots = np.where(self._cache.table["settled"][slots], np.diff(bounds) / SNAPSHOT_EVERY, 1)
        return points.slices(_SNAPSHOTS_A_COMMIT, snapshots.clip(_SNAPSHOTS_A_COMMIT / _STREAMS_A_COMMIT, 1))

    def _pieces(self, points: Points) -> list[Points]:
        """Of prepared streams. A cohort's stay together, since each call to one has a fixed cost."""
        if not self._cache.store.overlaps or points.values.size <= _STREAMS_A_PIECE:
            return [points]
        by_cohort = self._cache.table["cohort"][points.slots].argsort(kind="stable")
        return list(points.take(by_cohort).slices(_STREAMS_A_PIECE))

    async def _try(
        self, points: Points, verdicts: Bytes, score: Callable[[Points], Awaitable[Transaction]]
    ) -> list[_Outcome]:
        """The store commits each piece while the next is scored. No commit outlasts the call."""
        cache, slots, earlier = self._cache, points.runs()[0], list[asyncio.Task[_Outcome]]()
        try:
            if time.monotonic() < self._sharing_until and await cache.catch_up(slots):
                self._sharing_until = time.monotonic() + _SHARING_SECONDS
            await cache.prepare(slots, points.variables)
            verdicts[points.origin] = cache.excuses(points.slots)  # Stands for those that could not be prepared.
            *pieces, last = self._pieces(points)
            try:
                for piece in pieces:
                    earlier.append(asyncio.create_task(self._commit(await score(piece))))
                    for _ in range(_TURNS_TO_SEND):
                        await asyncio.sleep(0)
                outcome = await self._commit(await score(last))
            finally:
                await asyncio.gather(*earlier, return_exceptions=True)
            return [*(commit.result() for commit in earlier), outcome]
        except BaseException:
            cache.evict(slots)
            raise

    async def _commit(self, transaction: Transaction) -> _Outcome:
        self.commits += 1
        lost, scored = await transaction.commit()
        self.publish(scored)
        return lost, scored
