"""Feed the service's groups from members' points that have been committed.

Open steps are read from the store for each batch. The rows that close are committed first, and the open steps
after them: if a server stops between the two, the sender's retry closes the same rows, which are then duplicates.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import structlog

from henka.kernel import Flags, Ints
from henka.state import Runs
from henka_service.engine.cache import Cache, compute
from henka_service.engine.points import Points, Verdict, numbered
from henka_service.engine.refusals import Refusals
from henka_service.engine.scorer import ATTEMPTS, BUSY, Scorer
from henka_service.engine.transaction import Transaction
from henka_service.errors import UnavailableError
from henka_service.groups import stored
from henka_service.groups.join import Join, Rows
from henka_service.groups.members import Offer, Place, offers, places_of
from henka_service.series import Series

_VARIABLES_A_COMMIT = 8192
_POINTS_A_UNIT = 200  # For `compute`: aligning a point is much less work than scoring it.
_REPORTED_STEPS = 60
_log = structlog.get_logger()


class Groups:
    """But for `problems` and `forget`, one call at a time."""

    def __init__(self, cache: Cache, scorer: Scorer, refusals: Refusals) -> None:
        self._cache, self._scorer, self._refusals, self._directory = cache, scorer, refusals, cache.directory
        self._config = cache.directory.config
        self._places: dict[int, tuple[Series, list[Place]]] = {}
        self._warned: set[tuple[str, int]] = set()

    def places(self, slots: Ints) -> list[list[Place]]:
        """They are worked out again when a slot's description changes, as it does when the slot is reused."""
        if self._config is not self._directory.config:
            self._config, self._places, self._warned = self._directory.config, {}, set()
        known, described, found = self._places, self._directory.series, []
        for slot in slots.tolist():
            entry = known.get(slot)
            if entry is None or entry[0] is not described[slot]:
                entry = known[slot] = described[slot], places_of(self._config, described[slot])
            found.append(entry[1])
        return found

    def offers(self, points: Points) -> list[Offer]:
        """Of scalar points, each stream's together."""
        slots, bounds = points.runs()
        places, found = self.places(slots), []
        for offer in offers(self._config, places, bounds, points.times, points.values[:, 0]):
            count, most = len(offer.ids), _VARIABLES_A_COMMIT // len(offer.group.columns)
            for first in range(0, count, most):
                found.append(offer if count <= most else offer.of(np.arange(first, min(first + most, count))))
        return found

    async def take(self, offer: Offer, now: int, *, quiet: bool = False) -> None:
        for _ in range(ATTEMPTS):
            join = await stored.StoredJoin.read(self._cache.store, offer.group, offer.ids)
            rows = await compute(len(offer.times) // _POINTS_A_UNIT, partial(join.take, offer))
            if len(outdated := np.flatnonzero(join.redefined | rows.retyped)):
                await self._start_again(self._slots(offer, outdated), offer.group.columns, now)
            await self._score(self.points(offer, rows), now, quiet)
            exists = np.ones(len(offer.ids), bool)
            if len(new := np.flatnonzero(join.is_new | join.redefined | rows.retyped)):
                exists[new] = await self._begin(self._slots(offer, new), offer.group.columns, now)
            self._warn(offer, join)
            # Open steps expire with their stream, so one that the cap refuses must have none.
            if not len(lost := await join.commit(self._cache.store, np.flatnonzero(exists))):
                return
            offer = offer.of(lost)
        raise UnavailableError(BUSY)

    def points(self, offer: Offer, rows: Rows) -> Points:
        streams, owners = np.unique(rows.streams, return_inverse=True)
        return numbered(self._slots(offer, streams)[owners], rows.times, rows.values, offer.group.columns).in_order()

    def _slots(self, offer: Offer, streams: Ints) -> Ints:
        directory = self._directory
        slots = [(directory.slot_of(offer.ids[at]), offer.series[at]) for at in streams.tolist()]
        return np.array([directory.enter(series) if slot is None else slot for slot, series in slots], np.int64)

    async def _score(self, points: Points, now: int, quiet: bool) -> None:
        verdicts = np.zeros(len(points.times), np.uint8)
        await self._scorer.take(points, verdicts, now, quiet=quiet)
        if (is_other := verdicts[points.origin] == Verdict.VARIABLES).any():
            await self._start_again(np.unique(points.slots[is_other]), points.variables, now)
            await self._scorer.take(points.take(is_other), verdicts, now, quiet=quiet)
        for verdict in Verdict.DAMAGED, Verdict.STREAM_LIMIT:
            for slot in set(points.slots[verdicts[points.origin] == verdict].tolist()):
                self._refusals.explain(slot, verdict, points.variables)

    async def _begin(self, slots: Ints, variables: tuple[str, ...], now: int) -> Flags:
        """A joined stream exists from its first member's first point, so that it can be asked about, and expire.

        Return which of these the cap has room for.
        """
        cache = self._cache
        try:
            await cache.prepare(slots, variables)
            is_refused = (cache.table["cohort"][slots] == 0) & (cache.excuses(slots) == Verdict.STREAM_LIMIT)
            transaction, new = Transaction(cache, now), slots[cache.table["committed"][slots] == 0]
            for cohort, own in cache.by_cohort(new):
                rows = cache.table["row"][new[own]]
                cohort.advance(Runs(rows, np.zeros(len(rows) + 1, np.int64)), np.zeros((0, 1 + cohort.width)))
                transaction.rewrite(cohort, new[own])
            await transaction.commit()
        except BaseException:
            cache.evict(slots)
            raise
        for slot in slots[is_refused].tolist():
            self._refusals.explain(slot, Verdict.STREAM_LIMIT, variables)
        return np.asarray(~is_refused)

    async def _start_again(self, slots: Ints, variables: tuple[str, ...], now: int) -> None:
        """Delete these joined streams, whose variables have come to mean something else."""
        cache = self._cache
        cache.evict(slots)
        try:
            await cache.prepare(slots, variables)
            transaction, present = Transaction(cache, now), slots[cache.table["committed"][slots] != 0]
            for cohort, own in cache.by_cohort(present):
                if cohort.fleet:
                    cohort.fleet.reset(cache.table["row"][present[own]])  # So that an open alert resolves.
                for slot in present[own].tolist():
                    transaction.delete(cohort, slot)
            if len((await transaction.commit())[0]):
                raise UnavailableError(BUSY)
        finally:
            cache.evict(slots)
        if len(present):
            name = self._directory.series[present[0]].name
            _log.warning(
                "a group's definition or a member's type changed, so it learns anew", group=name, streams=len(present)
            )

    def _warn(self, offer: Offer, join: Join) -> None:
        """Once for each variable of a group, whatever the number of its streams."""
        members, group = join.state["members"], offer.group
        is_troubled = np.maximum(members["disputed"], members["late"]) > np.maximum(members["newest"] - group.step, 0)
        for variable in np.flatnonzero(is_troubled.any(axis=0)).tolist():
            if (group.name, variable) not in self._warned:
                self._warned.add((group.name, variable))
                stream = int(is_troubled[:, variable].argmax())
                cause = "; ".join(join.problems(stream, _REPORTED_STEPS))
                _log.warning(
                    "a group lacks a variable", group=group.name, labels=offer.series[stream].labels, cause=cause
                )

    async def problems(self, series: Series) -> list[str]:
        """Why this stream, if it is a group's, has lacked variables of late."""
        if group := self._directory.config.group_of(series):
            return (await stored.StoredJoin.read(self._cache.store, group, [series.id])).problems(0, _REPORTED_STEPS)
        return []

    async def forget(self, streams: Sequence[str]) -> None:
        """Drop the open steps of streams that have been deleted."""
        await stored.delete(self._cache.store, streams)
