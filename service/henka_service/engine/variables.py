"""A stream's points may name different subsets of its variables. They must still be scored in one order."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from henka.kernel import Ints
from henka_service.engine.cache import Cache
from henka_service.engine.points import Points, covers, together

_VARIABLES_AT_ONCE = 2048


async def unify(
    cache: Cache, sets: Sequence[Points], arrival: Callable[[], Ints], *, every: bool = False
) -> list[Points]:
    """Widen to their stream's variables the points of streams that are in several sets; with `every`, of all.

    Points that do not fit their stream come last, as they are. A new stream takes the variables of its earliest
    point. `arrival` gives, by origin, the order in which points came.
    """
    if len(sets) < 2 and not (every and sets and sets[0].variables):
        return list(sets)
    slots, counts = np.unique(np.concatenate([points.runs()[0] for points in sets]), return_counts=True)
    if not len(slots := slots if every else slots[counts > 1]):
        return list(sets)
    turns = arrival()
    kinds, taken = await _variables_of(cache, slots, sets, turns)
    fitting, others = defaultdict[tuple[str, ...], list[Points]](list), []
    for points in sets:
        places = np.minimum(slots.searchsorted(points.slots), len(slots) - 1)
        numbers = np.where(slots[places] == points.slots, taken[places], -1)
        for number in np.unique(numbers).tolist():
            part, variables = points.take(numbers == number), kinds[number] if number >= 0 else points.variables
            if covers(variables, part.variables):
                fitting[variables].append(part.widened(variables))
            else:
                others.append(part)
    joined = map(together, fitting.values())
    return [*(points.take(turns[points.origin].argsort()).in_order() for points in joined), *others]


async def _variables_of(
    cache: Cache, slots: Ints, sets: Sequence[Points], turns: Ints
) -> tuple[list[tuple[str, ...]], Ints]:
    """Some sets of variables, and which of them each of these slots has."""
    owners = np.arange(len(sets)).repeat([len(points.slots) for points in sets])
    every_slot, times, origin = (np.concatenate([points[column] for points in sets]) for column in (0, 1, 3))
    order = np.lexsort((turns[origin], times, every_slot))
    earliest = owners[order[every_slot[order].searchsorted(slots)]]
    kinds, taken = {points.variables: number for number, points in enumerate(sets)}, earliest.copy()
    for number in np.unique(earliest).tolist():
        variables, own = sets[number].variables, np.flatnonzero(earliest == number)
        for some in np.array_split(own, len(own) * (len(variables) or 1) // _VARIABLES_AT_ONCE + 1):
            await cache.prepare(slots[some], variables)
            for cohort, among in cache.by_cohort(slots[some]):
                taken[some[among]] = kinds.setdefault(cohort.variables, len(kinds))
            cache.evict(slots[some][cache.table["committed"][slots[some]] == 0])  # Only a point makes a stream.
    return list(kinds), taken
