"""Live points go to their own streams, and then on to those made from them: histograms' means, and groups."""

import numpy as np

from henka.kernel import Bytes, Flags
from henka_service.engine.cache import Cache, compute
from henka_service.engine.means import Means
from henka_service.engine.points import UNTIMED, Points, Verdict, numbered, together
from henka_service.engine.records import HELD
from henka_service.engine.scored import Scored
from henka_service.engine.scorer import Scorer
from henka_service.groups.live import Groups

_POINTS_A_UNIT = 50  # For `compute`: sorting a point is much less work than scoring it.

_IS_OFFERED = np.zeros(len(Verdict), bool)
# A retry's points are duplicates or, past those that a stream holds, late. A group knows which it has had.
_IS_OFFERED[[Verdict.ACCEPTED, Verdict.DUPLICATE, Verdict.LATE, Verdict.STALE]] = True


class Flow:
    """One call at a time."""

    def __init__(self, cache: Cache, scorer: Scorer, means: Means, groups: Groups) -> None:
        self._cache, self._scorer, self._means, self._groups = cache, scorer, means, groups

    async def take(self, points: Points, verdicts: Bytes, now: int, *, keep_scores: bool) -> list[Scored]:
        """Take points in order, and fill in their verdicts."""
        feeds_groups = bool(self._cache.directory.config.groups) and not points.variables
        is_untimed = feeds_groups and bool((points.times == UNTIMED).any())
        scored, made = list[Scored](), list[Points]()
        for part in self._rounds(points):
            scored += await self._scorer.take(part, verdicts, now, keep_scores=keep_scores or is_untimed)
            if (is_half := self._halves(part)).any():
                made.append(means := await self._means.derive(np.unique(part.slots[is_half])))
                await self._scorer.take(means, np.zeros(len(means.times), np.uint8), now)
        if feeds_groups:
            members = _with_times(points, scored, len(verdicts)) if is_untimed else points
            members = members.take(_IS_OFFERED[verdicts[points.origin]] & (members.times != UNTIMED))
            if made:
                members = together([members, *made, *await self._repeated_means(points, verdicts)]).in_order()
            for offer in await compute(len(members.times) // _POINTS_A_UNIT, lambda: self._groups.offers(members)):
                await self._groups.take(offer, now)
        return scored

    def _halves(self, points: Points) -> Flags:
        return np.asarray(self._cache.table["joined"][points.slots])

    def _rounds(self, points: Points) -> list[Points]:
        """A histogram's halves are paired from their held points, so they must not go by faster than that."""
        if len(points.slots) <= HELD // 2 or not (is_half := self._halves(points)).any():
            return [points]
        bounds = points.runs()[1]
        turns = (np.arange(len(is_half)) - bounds[:-1].repeat(np.diff(bounds))) // (HELD // 2) * is_half
        return [points.take(own) for own in np.split(turns.argsort(kind="stable"), np.bincount(turns).cumsum()[:-1])]

    async def _repeated_means(self, points: Points, verdicts: Bytes) -> list[Points]:
        """A retry makes no new means, and its first try may have stopped before it reached their groups."""
        repeated = points.slots[self._halves(points) & (verdicts[points.origin] == Verdict.DUPLICATE)]
        means = self._means.families(np.unique(repeated))[:, 2]
        means, found = means[np.array(list(map(bool, self._groups.places(means))), bool)], list[Points]()
        if not len(means):
            return found
        await self._cache.catch_up(means)
        await self._cache.prepare(means, ())
        for cohort, own in self._cache.by_cohort(means):
            for slot in means[own].tolist() if not cohort.variables else ():
                held = cohort.window(self._cache.table["row"][slot]).points
                found.append(numbered(np.full(len(held), slot), held[:, 0].astype(np.int64), held[:, 1]))
        self._cache.evict(means[self._cache.table["committed"][means] == 0])
        return found


def _with_times(points: Points, scored: list[Scored], count: int) -> Points:
    """With the times that their streams gave to points that had none."""
    times = np.empty(count, np.int64)
    times[points.origin] = points.times
    for each in scored:
        times[each.origin] = each.times
    return points._replace(times=times[points.origin])
