"""Score points and commit them, however many servers share their streams."""

import time
from collections.abc import Callable, Iterator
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
_SHARING_SECONDS = 30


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
        kept = []
        for part in self._parts(points):
            for _ in range(ATTEMPTS):
                transaction = Transaction(self._cache, now, quiet=quiet)
                lost, scored = await self._try(transaction, part, verdicts, keep_scores or bool(self.observers))
                self.publish(scored)
                kept += scored * keep_scores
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
        """One for each commit. With thousands of snapshots it would stall Redis, and cost thrice as much a stream."""
        if points.values.size <= _SNAPSHOTS_A_COMMIT:
            return points.slices(_SNAPSHOTS_A_COMMIT)
        slots, bounds = points.runs()
        snapshots = np.where(self._cache.table["settled"][slots], np.diff(bounds) / SNAPSHOT_EVERY, 1)
        return points.slices(_SNAPSHOTS_A_COMMIT, snapshots.clip(_SNAPSHOTS_A_COMMIT / _STREAMS_A_COMMIT, 1))

    async def _try(
        self, transaction: Transaction, points: Points, verdicts: Bytes, keep_scores: bool
    ) -> tuple[Ints, list[Scored]]:
        cache, (slots, _) = self._cache, points.runs()
        try:
            if time.monotonic() < self._sharing_until and await cache.catch_up(slots):
                self._sharing_until = time.monotonic() + _SHARING_SECONDS
            await cache.prepare(slots, points.variables)
            verdicts[points.origin] = cache.excuses(points.slots)  # Stands for those that could not be prepared.
            await compute(len(points.times), partial(transaction.score, points, verdicts, keep_scores=keep_scores))
            self.commits += 1
            return await transaction.commit()
        except BaseException:
            cache.evict(slots)
            raise
