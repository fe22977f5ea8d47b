"""Warm streams from history, even after their live points have begun.

A second state learns the history that comes before the points that a stream still holds. It replays those, and
takes the stream's place by version. Live points wait only for the replay and the swap.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np

from henka.kernel import Bytes, Floats, Ints
from henka.state import Runs
from henka_service.engine.cache import Cache
from henka_service.engine.cohort import Cohort
from henka_service.engine.means import Means, means_of
from henka_service.engine.points import UNTIMED, Points, Verdict, numbered, together
from henka_service.engine.records import HELD
from henka_service.engine.scored import Scored
from henka_service.engine.scorer import ATTEMPTS, BUSY, Scorer
from henka_service.engine.transaction import Transaction
from henka_service.errors import UnavailableError
from henka_service.groups.join import Join
from henka_service.groups.live import Groups

_STREAMS_AT_ONCE = 256
_SECOND_CORE = ThreadPoolExecutor(1, "backfill")
"""Not the live cohorts' threads, so that no live batch queues behind history."""


class Backfill:
    def __init__(self, cache: Cache, scorer: Scorer, means: Means, groups: Groups, lock: asyncio.Lock) -> None:
        self._cache, self._scorer, self._means, self._groups, self._lock = cache, scorer, means, groups, lock

    async def take(self, points: Points, verdicts: Bytes, now: int) -> None:
        """Take history in order, and fill in its verdicts."""
        verdicts[points.origin[points.times == UNTIMED]] = Verdict.BAD_TIME
        verdicts[points.origin[np.isnan(points.values).all(axis=1)]] = Verdict.STALE
        points = points.take(verdicts[points.origin] == Verdict.ACCEPTED)
        repeats = np.flatnonzero((np.diff(points.slots) == 0) & (np.diff(points.times) == 0)) + 1
        verdicts[points.origin[repeats]] = Verdict.DUPLICATE
        points = points.take(verdicts[points.origin] == Verdict.ACCEPTED)
        await self._warm_all(points, now, verdicts)
        if points.variables:
            return
        async with self._lock:
            slots = self._means.families(self._halves(points))[:, 2]
            await self._freshen(slots, ())  # The store may say that a mean is a sender's own.
            self._cache.evict(slots[self._cache.table["committed"][slots] == 0])
            means = self._means_in(points)
        await self._warm_all(means, now)
        if self._cache.directory.config.groups:
            await self._warm_groups(together([points.take(verdicts[points.origin] < Verdict.DAMAGED), means]), now)

    async def _warm_groups(self, members: Points, now: int) -> None:
        """Only a joined stream that is given all its variables: a partial history would keep out a later whole one."""
        async with self._lock:
            offers = await asyncio.to_thread(self._groups.offers, members)
        for offer in offers:
            if (whole := offer.of(offer.complete())).ids:
                rows = await asyncio.to_thread(Join(whole.group, len(whole.ids)).take, whole)
                async with self._lock:
                    history = self._groups.points(whole, rows)
                await self._warm_all(history, now)
                async with self._lock:  # So that live points carry on from the history's open steps.
                    await self._groups.take(whole, now, quiet=True)

    async def _warm_all(self, points: Points, now: int, verdicts: Bytes | None = None) -> None:
        verdicts = np.zeros(len(points.times), np.uint8) if verdicts is None else verdicts
        for part in points.slices(_STREAMS_AT_ONCE):
            await self._warm(part, verdicts, now)

    def _halves(self, points: Points) -> Ints:
        slots = points.runs()[0]
        return slots.compress(self._cache.table["joined"][slots])

    def _means_in(self, points: Points) -> Points:
        directory, (slots, bounds) = self._cache.directory, points.runs()
        spans = dict(zip(slots.tolist(), map(slice, bounds, bounds[1:]), strict=True))
        found = [(points.slots[:0], points.times[:0], np.zeros(0))]
        for total, count, mean in self._means.families(self._halves(points)).tolist():
            if total in spans and count in spans:
                sums, counts, settings = points.take(spans[total]), points.take(spans[count]), directory.settings(count)
                delta = settings is not None and settings.type == "delta"
                times, values = means_of(sums.times, sums.values[:, 0], counts.times, counts.values[:, 0], delta=delta)
                found.append((np.full(len(times), mean), times, values))
        slots, times, values = map(np.concatenate, zip(*found, strict=True))
        return numbered(slots, times, values).in_order()

    async def _warm(self, points: Points, verdicts: Bytes, now: int) -> None:
        verdicts[points.origin], unswapped = Verdict.ALREADY_WARM, points
        for _ in range(ATTEMPTS):
            async with self._lock:
                await self._freshen(unswapped.runs()[0], points.variables)
                seconds = [
                    _Second(self._cache, cohort, unswapped.take(own))
                    for cohort, own in self._cache.by_cohort(unswapped.slots)
                    if cohort.variables == points.variables
                ]
            lost = [await self._swap(second, verdicts, now) for second in seconds if len(second.slots)]
            unswapped = unswapped.take(np.isin(unswapped.slots, np.concatenate([points.slots[:0], *lost])))
            if not len(unswapped.slots):
                break
        else:
            raise UnavailableError(BUSY)
        async with self._lock:
            await self._freshen(points.runs()[0], points.variables)
            is_left = verdicts[points.origin] == Verdict.ALREADY_WARM
            for cohort, own in self._cache.by_cohort(points.slots):
                heads = cohort.heads[["count", "newest"]][self._cache.table["row"][points.slots[own]]]
                if cohort.variables == points.variables:
                    is_left[own] &= (points.times[own] > heads["newest"]) | (heads["count"] == 0)
            await self._scorer.take(points.take(is_left), verdicts, now, quiet=True)

    async def _swap(self, second: "_Second", verdicts: Bytes, now: int) -> Ints:
        """Return the slots to try again."""
        scored = await asyncio.to_thread(second.learn)
        async with self._lock:
            await self._freshen(second.slots, second.history.variables)
            try:
                swapped, transaction = second.swap(), Transaction(self._cache, now, quiet=True)
                transaction.rewrite(second.live, swapped)
                swapped = np.setdiff1d(swapped, (await transaction.commit())[0])
            except BaseException:
                self._cache.evict(second.slots)
                raise
        verdicts[second.history.origin[np.isin(second.history.slots, swapped)]] = Verdict.ACCEPTED
        if second.live.fleet:
            self._scorer.publish([scored.keeping(np.isin(second.slots, swapped))])
        return np.setdiff1d(second.slots, swapped)

    async def _freshen(self, slots: Ints, variables: tuple[str, ...]) -> None:
        try:
            await self._cache.catch_up(slots)
            await self._cache.prepare(slots, variables)
        except BaseException:
            self._cache.evict(slots)
            raise


class _Second:
    """A second state for those of a cohort's streams that would gain by their history."""

    def __init__(self, cache: Cache, live: Cohort, points: Points) -> None:
        self._cache, self.live = cache, live
        wanted, self._held, self._counts = np.zeros(len(points.times), bool), list[Floats](), list[int]()
        slots, bounds = points.runs()
        for row, (start, stop) in zip(cache.table["row"][slots], pairwise(bounds.tolist()), strict=True):
            held, head = live.window(row).points, live.heads[row]
            older = int(points.times[start:stop].searchsorted(held[0, 0])) if len(held) else stop - start
            # What a stream learnt from points that it no longer holds is given up only for more.
            if older + len(held) > head["count"] and (not len(held) or points.times[start] < head["first"]):
                wanted[start : start + older] = True
                self._held.append(held)
                self._counts.append(int(head["count"]))
        self.history = points.take(wanted)
        self.slots, self._bounds = self.history.runs() if wanted.any() else (slots[:0], bounds[:1])
        self._cohort = Cohort(live.settings, live.variables, _SECOND_CORE, live.model)
        self._rows = self._cohort.allocate(len(self.slots))

    def learn(self) -> Scored:
        history = self.history
        self._cohort.start(self._rows)
        runs = Runs(self._rows, self._bounds)
        scores = self._cohort.advance(runs, np.column_stack((history.times, history.values))).scores
        self._replay(self._rows, self._held)
        ids, series = self._cache.directory.identities(self.slots)
        variables, detectors = history.variables, self._cohort.detectors
        return Scored(ids, series, self._bounds, history.times, scores, variables, True, history.origin, detectors)

    def swap(self) -> Ints:
        """Take the place of those streams that have only grown meanwhile, and return their slots."""
        fitting, missed = [], []
        for row, (slot, count, held) in enumerate(zip(self.slots, self._counts, self._held, strict=True)):
            if not self._cache.table["cohort"][slot] or self._cache.locate(slot)[0] is not self.live:
                continue
            live_row = self._cache.locate(slot)[1]
            grown, points = int(self.live.heads["count"][live_row]) - count, self.live.window(live_row).points
            seen = points[: len(points) - grown]
            if (grown == 0 or (count and 0 < grown < HELD)) and np.array_equal(seen[-1:], held[-1:], equal_nan=True):
                fitting.append(row)
                missed.append(points[len(seen) :])
        rows = np.array(fitting, np.int64)
        live_rows = self._cache.table["row"][self.slots[rows]]
        self._replay(rows, missed)
        for field in "arrived", "stale", "quiet", "fired_at":
            self._cohort.heads[field][rows] = self.live.heads[field][live_rows]
        self.live.adopt(live_rows, self._cohort, rows)
        return self.slots[rows]

    def _replay(self, rows: Ints, points: list[Floats]) -> None:
        if points:
            self._cohort.advance(Runs(rows, np.cumsum([0, *map(len, points)])), np.concatenate(points))
