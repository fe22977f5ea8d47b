"""A histogram's mean, from its sum and its count.

Both halves are streams that hold their recent points, so they may come in any order and through any server. After
either is committed, every time that both hold and the mean has not reached gives a point. Repeats are duplicates.
If a sender has a series of the mean's name, the stream is the sender's and nothing is derived.
"""

import numpy as np

from henka.inputs import LARGEST_VALUE
from henka.kernel import Flags, Floats, Ints, kernel
from henka_service.engine.cache import Cache
from henka_service.engine.points import Points, numbered
from henka_service.engine.records import HELD
from henka_service.ingest.batch import NO_TIME, STALE_BITS
from henka_service.series import Series

_STALE = np.array(STALE_BITS, np.uint64).view(np.float64)


def mean_of(half: Series) -> Series:
    return Series(f"{half.histogram}_mean", half.labels, "gauge", derived=True)


def means_of(
    sum_times: Ints, sums: Floats, count_times: Ints, counts: Floats, *, delta: bool = False
) -> tuple[Ints, Floats]:
    """The times and values of the mean, given the whole of both halves."""
    times, in_sums, in_counts = np.intersect1d(sum_times, count_times, return_indices=True)
    follows = np.arange(len(times)) > 0
    observed, means = _divide(sums[in_sums], counts[in_counts], follows, np.full(len(times), delta))
    return times[observed], means


def _divide(sums: Floats, counts: Floats, follows: Flags, is_delta: Flags) -> tuple[Flags, Floats]:
    """Which pairs saw something observed, and its mean. Running totals need the pair that they follow."""
    added, observed = (np.where(is_delta, each, np.diff(each, prepend=0.0)) for each in (sums, counts))
    rose = (observed * LARGEST_VALUE > np.abs(added)) & (follows | is_delta)  # So the mean is not too large either.
    return rose, added[rose] / observed[rose]


@kernel
def pair_up(sums: Floats, counts: Floats, halves: Ints, after: Ints) -> Floats:
    """Rows of family, time, sum and count for the times past `after` that both rings hold, and the one before.

    A row of `halves` is the sum's row and number of points, then the count's. The result is newest first.
    """
    pairs, filled = np.empty((len(halves) * HELD, 4)), 0
    for family, (sum_row, i, count_row, j) in enumerate(halves):
        first_i, first_j = max(i - HELD, 0), max(j - HELD, 0)
        while i > first_i and j > first_j:
            total, count = sums[sum_row, (i - 1) % HELD], counts[count_row, (j - 1) % HELD]
            i, j = i - (total[0] >= count[0]), j - (count[0] >= total[0])
            if total[0] == count[0]:
                pair = pairs[filled]  # Assigning the whole row would take seconds longer to compile.
                pair[0], pair[1], pair[2], pair[3] = family, total[0], total[1], count[1]
                filled += 1
                if total[0] <= after[family]:
                    break
    return pairs[:filled].copy()


class Means:
    def __init__(self, cache: Cache) -> None:
        self._cache, self._config = cache, cache.directory.config
        self._families: dict[int, tuple[int, ...]] = {}
        cache.directory.forgetters.append(self._forget)

    def _forget(self, gone: set[int]) -> None:
        self._families = {slot: family for slot, family in self._families.items() if gone.isdisjoint((slot, *family))}

    def families(self, slots: Ints) -> Ints:
        """A row for each histogram that these halves belong to: the slots of its sum, its count and its mean."""
        directory = self._cache.directory
        if self._config is not directory.config:
            self._config, self._families = directory.config, {}
        for slot in set(slots.tolist()) - self._families.keys():
            name, labels = directory.series[slot].histogram, directory.series[slot].labels
            family = Series(f"{name}_sum", labels), Series(f"{name}_count", labels), mean_of(directory.series[slot])
            is_ignored = self._config.options_for(family[2].selectable).ignored
            self._families[slot] = () if is_ignored else tuple(map(directory.enter, family))
        found = {self._families[slot] for slot in slots.tolist()} - {()}
        return np.array([family for family in found if directory.series[family[2]].derived], np.int64).reshape(-1, 3)

    async def derive(self, committed: Ints) -> Points:
        """The means' new points, in order, now that these halves have been committed."""
        cache, table = self._cache, self._cache.table
        families = self.families(committed)
        others = np.setdiff1d(families[:, :2], committed)
        if len(others):
            await cache.catch_up(others)
        await cache.prepare(families.ravel(), ())
        usable = self.families(committed)  # The store may have said whose the mean is.
        usable = usable[(table["cohort"][usable] != 0).all(axis=1)]
        numbers = table["cohort"][usable]
        kinds = {tuple(kind) for kind in numbers.tolist()}
        found = [self._derive(usable[(numbers == kind).all(axis=1)]) for kind in kinds]
        slots, times, values = (np.concatenate(column) for column in zip(_nothing(), *found, strict=True))
        # What does not exist yet is read afresh next time: another server may have made it.
        cache.evict(np.setdiff1d(families[table["committed"][families] == 0], slots))
        return numbered(slots, times, values).in_order()

    def _derive(self, families: Ints) -> tuple[Ints, Ints, Floats]:
        """For families whose sums share a cohort, as do their counts and their means."""
        sums, counts, means = (self._cache.locate(slot)[0] for slot in families[0])
        if sums.variables or counts.variables or means.variables or not counts.settings:
            return _nothing()
        sum_rows, count_rows, mean_rows = self._cache.table["row"][families].T
        halves = np.stack((sum_rows, sums.heads["count"][sum_rows], count_rows, counts.heads["count"][count_rows]), 1)
        begun = means.heads["count"][mean_rows] > 0
        after = np.where(begun, means.heads["newest"][mean_rows], NO_TIME)
        pairs = pair_up(sums.records["points"], counts.records["points"], halves, after)[::-1]
        family, times = pairs[:, 0].astype(np.int64), pairs[:, 1].astype(np.int64)
        is_delta = np.full(len(pairs), counts.settings.type == "delta")
        rose, values = _divide(pairs[:, 2], pairs[:, 3], np.diff(family, prepend=-1) == 0, is_delta)
        is_new = times[rose] > after[family[rose]]
        ended = counts.heads["stale"][count_rows] & begun & ~means.heads["stale"][mean_rows]
        return (
            np.concatenate((families[family[rose][is_new], 2], families[ended, 2])),
            np.concatenate((times[rose][is_new], counts.heads["newest"][count_rows[ended]] + 1)),
            np.concatenate((values[is_new], np.full(ended.sum(), _STALE))),
        )


def _nothing() -> tuple[Ints, Ints, Floats]:
    return np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0)
