"""Which streams score highest now, and which metric names alert most."""

import asyncio
import re
from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from operator import itemgetter
from typing import NamedTuple

import msgspec
import numpy as np

from henka.errors import InputError
from henka.kernel import Flags
from henka.monitor.alert import Kind
from henka_service.alerts import AlertObject
from henka_service.catalog import Catalog, Group, StreamSummary, peaks, summarise
from henka_service.engine.records import About
from henka_service.selector import Selector
from henka_service.store.protocol import Store
from henka_service.times import format_time, parse_time

ALERTS_COUNTED = 20_000
_CURSOR = re.compile(r"(-?[0-9.]{1,20}(?:e[+-][0-9]{1,3})?)_([0-9a-f]{24})")
_NO_SCORE = -1.0
_ORDER = itemgetter(0, 1)

_Leader = tuple[float, str, About, bytes]
"""The score negated, the id, and the rest of the stream's summary."""


class Ranked(NamedTuple):
    streams: list[StreamSummary]
    next: str | None
    total: int


class NoisyName(msgspec.Struct):
    """`kind` is the most common one."""

    name: str
    alerts: int
    streams: int
    kind: Kind


class Noisiest(msgspec.Struct):
    """Unless `complete`, there were too many alerts to count, and `since` is later than was asked."""

    since: str
    complete: bool
    alerts: int
    names: list[NoisyName]


async def by_score(catalog: Catalog, selector: Selector | None, cursor: str | None, limit: int) -> Ranked:
    """Highest first, and then by id. Streams that are warming or have ended come last."""
    start = _read_cursor(cursor)
    # Both halves of the ids at once, so that the store reads one while the other is ranked.
    halves = [_leaders(catalog.groups(*ids), selector, start, limit + 1) for ids in (("", "80"), ("80", "g"))]
    (first, first_total), (second, second_total) = await asyncio.gather(*halves)
    best, total = sorted(first + second, key=_ORDER), first_total + second_total
    following = f"{-best[limit - 1][0]!r}_{best[limit - 1][1]}" if len(best) > limit else None
    return Ranked([summarise(*it[1:]) for it in best[:limit]], following, total)


async def _leaders(
    groups: AsyncIterator[Group], selector: Selector | None, start: tuple[float, str], count: int
) -> tuple[list[_Leader], int]:
    """The first `count` matching streams past this score and id, and how many match in all."""
    (below, after), best, total = start, list[_Leader](), 0
    async for ids, abouts, heads in groups:
        scores = np.nan_to_num(np.where(heads["stale"], np.nan, peaks(heads)[:, 0]), nan=_NO_SCORE)
        wanted = _matching(selector, abouts)
        total += int(wanted.sum())
        wanted &= scores <= below
        for at in np.flatnonzero(scores == below).tolist():
            wanted[at] &= ids[at] > after
        rows = np.flatnonzero(wanted & (scores >= (-best[-1][0] if len(best) == count else _NO_SCORE)))
        leading = rows[np.argsort(-scores[rows], kind="stable")[:count]].tolist()
        best += [(-float(scores[at]), ids[at], abouts[at], heads[at].tobytes()) for at in leading]
        best = sorted(best, key=_ORDER)[:count]
    return best, total


def _matching(selector: Selector | None, abouts: list[About]) -> Flags:
    """A label at a time: building each stream's `selectable` would cost more than matching it."""
    wanted = np.ones(len(abouts), bool)
    for label, accepts, _, _ in selector.matchers if selector else ():
        values = (it.series.name if label == "__name__" else it.series.labels.get(label, "") for it in abouts)
        wanted &= np.fromiter(map(accepts, values), bool, len(abouts))
    return wanted


def _read_cursor(cursor: str | None) -> tuple[float, str]:
    if not cursor:
        return np.inf, ""
    try:
        if parts := _CURSOR.fullmatch(cursor):
            return float(parts[1]), parts[2]
    except ValueError:
        pass
    raise InputError(f"cursor must be the `next` of an earlier page, got {cursor[:64]!r}")


async def noisiest(store: Store, since: int, limit: int) -> Noisiest:
    """The names with the most alerts fired since this time."""
    newest = await store.list_alerts(None, ALERTS_COUNTED)
    recent = [alert for alert in newest if parse_time(alert.fired_at) >= since]
    by_name = defaultdict[str, list[AlertObject]](list)
    for alert in recent:
        by_name[alert.name].append(alert)
    names = [
        NoisyName(name, len(own), len({it.stream for it in own}), Counter(it.kind for it in own).most_common(1)[0][0])
        for name, own in sorted(by_name.items(), key=lambda pair: (-len(pair[1]), pair[0]))[:limit]
    ]
    is_complete = len(recent) < ALERTS_COUNTED
    return Noisiest(format_time(since) if is_complete else recent[-1].fired_at, is_complete, len(recent), names)
