"""Streams and alerts as the store has them, so that every server gives the same answer."""

import re
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from henka.errors import InputError
from henka.kernel import Records
from henka_service.alerts import AlertObject
from henka_service.engine.records import About
from henka_service.engine.window import HeldPoint, Reading, Window, merged, readings
from henka_service.errors import NotFoundError
from henka_service.selector import Selector
from henka_service.store.protocol import Listed, Store, alert_rank
from henka_service.times import format_time

_PAGE = 1000
_SEARCHED_A_CALL = 200_000
_REMEMBERED = 250_000
_ABOUT = msgspec.json.Decoder(About)

is_stream_id = re.compile("[0-9a-f]{24}").fullmatch
is_alert_id = re.compile("[0-9a-f]{24}-[0-9]{1,15}").fullmatch


class StreamSummary(msgspec.Struct, frozen=True):
    """`score` and `detectors` are the recent peak, as in /metrics. `cadence` is the usual seconds between points."""

    id: str
    name: str
    labels: dict[str, str]
    variables: tuple[str, ...]
    type: str | None
    state: Literal["warming", "scoring", "stale", "damaged"]
    points: int
    points_needed: int
    time: str | None
    arrived_at: str | None
    cadence: float | None
    alerting: bool
    score: float | None
    detectors: dict[str, float | None]
    value: Reading
    expected: Reading
    lower: Reading
    upper: Reading


class Group(NamedTuple):
    """Scored streams with the same detectors and number of variables."""

    ids: list[str]
    abouts: list[About]
    heads: Records


@lru_cache(_REMEMBERED)
def read_about(encoded: bytes | None) -> About | None:
    try:
        return _ABOUT.decode(encoded or b"")
    except ValueError:
        return None


def peaks(heads: Records) -> np.typing.NDArray[np.float64]:
    """The recent peak of the score, then of each detector; NaN while a stream warms up."""
    highest = np.fmax(heads["peaks"][:, 0], heads["peaks"][:, 1]).astype(float)
    return np.where(heads["needed"][:, None] > 0, np.nan, highest.round(6))


def summarise(stream_id: str, about: About, encoded: bytes | None) -> StreamSummary:
    dtype = about.head_type
    is_whole = encoded is not None and len(encoded) == dtype.itemsize
    heads = np.frombuffer(encoded if encoded and is_whole else bytes(dtype.itemsize), dtype)
    head, peak = heads[0], peaks(heads) if is_whole else np.full((1, 1 + len(about.detectors)), np.nan)
    return StreamSummary(
        stream_id,
        about.series.name,
        dict(about.series.labels),
        about.variables,
        about.type,
        "damaged" if not is_whole else "stale" if head["stale"] else "warming" if head["needed"] else "scoring",
        int(head["count"]),
        int(head["needed"]),
        format_time(int(head["newest"])) if head["count"] else None,
        format_time(int(head["arrived"])) if head["arrived"] else None,
        int(head["cadence"]) / 1000 or None,
        bool(head["fired_at"]),
        readings(peak, ())[0],
        readings(peak[:, 1:], about.detectors)[0],
        *readings(head["band"], about.variables),
    )


class Catalog:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def groups(self, after: str = "", before: str = "g") -> AsyncIterator[Group]:
        """Every scored stream that can be read, between these ids, a page at a time so that other work goes on."""
        async for page in self._pages(after):
            alike = defaultdict[tuple[int, tuple[str, ...]], list[tuple[str, About, bytes]]](list)
            for stream, about, head in _scored(page):
                if stream < before and head and len(head) == about.head_type.itemsize:
                    alike[len(about.variables), about.detectors].append((stream, about, head))
            for streams in alike.values():
                ids, abouts, heads = zip(*streams, strict=True)
                yield Group(list(ids), list(abouts), np.frombuffer(b"".join(heads), abouts[0].head_type))
            if page.ids[-1] >= before:
                return

    async def streams(
        self, selector: Selector | None = None, cursor: str | None = None, limit: int = 100
    ) -> tuple[list[StreamSummary], str | None]:
        """A page in the order of ids, and the cursor of the next."""
        _check_cursor(cursor, is_stream_id)
        found, searched = list[StreamSummary](), 0
        async for page in self._pages(cursor or "", _PAGE if selector else limit + 1):
            for stream, about, head in _scored(page):
                if selector is None or selector.matches(about.series.selectable):
                    if len(found) == limit:
                        return found, found[-1].id
                    found.append(summarise(stream, about, head))
            if (searched := searched + len(page.ids)) >= _SEARCHED_A_CALL:
                return found, page.ids[-1]
        return found, None

    async def alerts(
        self,
        selector: Selector | None = None,
        cursor: str | None = None,
        limit: int = 100,
        status: str | None = None,
        stream: str | None = None,
    ) -> tuple[list[AlertObject], str | None]:
        """A page, newest first, and the cursor of the next."""
        _check_cursor(cursor, is_alert_id)
        found, size = list[AlertObject](), _PAGE if selector else limit + 1
        for _ in range(_SEARCHED_A_CALL // _PAGE):
            page = await self._alert_page(cursor, size, status == "firing", stream)
            for alert in page:
                if status in (None, alert.status) and (
                    selector is None or selector.matches({**alert.labels, "__name__": alert.name})
                ):
                    if len(found) == limit:
                        return found, found[-1].id
                    found.append(alert)
            if not page:  # A short page is not the last: the store leaves out what cannot be read.
                return found, None
            cursor = page[-1].id
        return found, cursor

    async def alert(self, alert_id: str) -> tuple[AlertObject, list[HeldPoint]]:
        """With the points up to its opening and up to its latest change."""
        found = await self._store.read_alert(alert_id) if is_alert_id(alert_id) else None
        if found is None:
            raise NotFoundError(f"no alert has the id {alert_id[:64]!r}; GET /v1/alerts lists them")
        return found[0], merged([Window.decode(window) for window in found[1]])

    async def _alert_page(self, cursor: str | None, size: int, firing: bool, stream: str | None) -> list[AlertObject]:
        if stream is None:
            return await self._store.list_alerts(cursor, size, firing=firing)
        own = await self._store.alerts_of(stream) if is_stream_id(stream) else []
        return [alert for alert in own if not cursor or alert_rank(alert.id) < alert_rank(cursor)][:size]

    async def _pages(self, after: str, size: int = _PAGE) -> AsyncIterator[Listed]:
        while (page := await self._store.list_streams(after, size)).ids:
            yield page
            after = page.ids[-1]


def _scored(page: Listed) -> Iterator[tuple[str, About, bytes | None]]:
    streams = zip(page.ids, map(read_about, page.abouts), page.heads, strict=True)
    return ((stream, about, head) for stream, about, head in streams if about and about.type)


def _check_cursor(cursor: str | None, is_id: Callable[[str], object]) -> None:
    if cursor and not is_id(cursor):
        raise InputError(f"cursor must be the `next` of an earlier page, got {cursor[:64]!r}")
