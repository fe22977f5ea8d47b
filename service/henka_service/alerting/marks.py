"""People's verdicts on alerts. Each is kept with the alert's points, as a line that `henka backtest` reads."""

from collections.abc import AsyncIterator
from typing import Literal

import msgspec

from henka.errors import InputError
from henka_service.alerting.records import alert_key
from henka_service.catalog import Catalog, read_about
from henka_service.engine.window import Reading
from henka_service.errors import NotFoundError
from henka_service.store.dispatch import LAST, DispatchStore
from henka_service.store.protocol import Store

MOST_MARKS = 10_000
_PAGE = 100

Verdict = Literal["useful", "noise"]


class Mark(msgspec.Struct, frozen=True):
    """`values` are as they were sent, from before the onset to the alert's latest change."""

    id: str
    name: str
    labels: dict[str, str]
    verdict: Verdict
    kind: str
    start: str
    end: str
    type: str | None
    times: list[str]
    values: list[Reading]


async def mark(store: DispatchStore, streams: Store, alert_id: str, verdict: Verdict) -> Mark:
    """The points are copied, so the mark outlives its alert."""
    alert, points = await Catalog(streams).alert(alert_id)
    if not points:
        raise InputError("a silence has no points for a backtest to judge; set `missing` in a rule instead")
    if await store.count("marks") >= MOST_MARKS and not await verdict_on(store, alert_id):
        raise InputError(f"at most {MOST_MARKS:,} alerts can be marked; export the marks, then delete some")
    times, values = [point.time for point in points], [point.raw for point in points]
    about = read_about((await streams.read([alert.stream], whole=True)).abouts[0])
    type_ = about.type if about else None
    end = alert.resolved_at or times[-1]
    marked = Mark(alert.id, alert.name, alert.labels, verdict, alert.kind, alert.onset, end, type_, times, values)
    await store.commit({("marks", alert_key(alert_id)): msgspec.json.encode(marked)})
    return marked


async def unmark(store: DispatchStore, alert_id: str) -> None:
    if not await verdict_on(store, alert_id):
        raise NotFoundError(f"no marked alert has the id {alert_id[:64]!r}")
    await store.commit({("marks", alert_key(alert_id)): None})


async def export(store: DispatchStore) -> AsyncIterator[bytes]:
    """JSON Lines, newest first."""
    cursor = LAST
    while rows := await store.scan("marks", "", cursor, _PAGE):
        yield b"".join(row + b"\n" for _, row in rows)
        cursor = rows[-1][0]


async def verdict_on(store: DispatchStore, alert_id: str) -> Verdict | None:
    rows = await store.scan("marks", alert_key(alert_id), alert_key(alert_id) + LAST, 1)
    return msgspec.json.decode(rows[0][1], type=Mark).verdict if rows else None
