"""Read a whole store, a page at a time, while servers may be writing to it.

Streams come before alerts, and the outbox before the incidents that it feeds. So whatever a copied stream has
announced is in the copy too, in the outbox or past it. Models come last, so that none that a stream names is missed.
"""

import asyncio
from collections.abc import AsyncIterator
from typing import get_args

from henka_service.alerting import records
from henka_service.backup.records import (
    AlertRecord,
    ModelRecord,
    OutboxRecord,
    Record,
    RowRecord,
    StepsRecord,
    StreamRecord,
)
from henka_service.backup.stores import Stores
from henka_service.groups.stored import record_id
from henka_service.store.dispatch import LAST, Table
from henka_service.store.outbox import Cursors

_STREAMS_AT_ONCE = 128
_ALERTS_AT_ONCE = 50
_LISTED_AT_ONCE = 1000


async def dump(stores: Stores) -> AsyncIterator[Record]:
    for part in _streams, _outbox, _alerts, _rows, _models:
        async for record in part(stores):
            yield record


async def _streams(stores: Stores) -> AsyncIterator[Record]:
    after = ""
    while ids := (await stores.streams.list_streams(after, _STREAMS_AT_ONCE)).ids:
        names = list(map(record_id, ids))  # First, so that no step has closed whose row its stream lacks.
        for name, head in zip(names, (await stores.streams.read(names, whole=False)).heads, strict=True):
            if head:
                yield StepsRecord(name, head)
        for stream, *parts in zip(ids, *await stores.streams.read(ids, whole=True), strict=True):
            if any(parts):
                yield StreamRecord(stream, *parts)
        after = ids[-1]


async def _outbox(stores: Stores) -> AsyncIterator[Record]:
    """What the dispatcher has yet to read. Its cursors mean nothing to another store, and stay behind."""
    cursors: Cursors = await records.get(stores.dispatch, "state", dict[str, str], "cursors") or {}
    while (page := await stores.streams.read_outbox(cursors, _LISTED_AT_ONCE))[1] != cursors:
        transitions, cursors = page
        for transition in transitions:
            yield OutboxRecord(transition)


async def _alerts(stores: Stores) -> AsyncIterator[Record]:
    before = None
    while page := await stores.streams.list_alerts(before, _LISTED_AT_ONCE):
        for start in range(0, len(page), _ALERTS_AT_ONCE):
            reads = (stores.streams.read_alert(alert.id) for alert in page[start : start + _ALERTS_AT_ONCE])
            for found in filter(None, await asyncio.gather(*reads)):
                yield AlertRecord(*found)
        before = page[-1].id


async def _rows(stores: Stores) -> AsyncIterator[Record]:
    for table in get_args(Table):
        stop = LAST
        while rows := await stores.dispatch.scan(table, "", stop, _LISTED_AT_ONCE):
            for key, row in rows:
                if (table, key) != ("state", "cursors"):
                    yield RowRecord(table, key, row)
            stop = rows[-1][0]


async def _models(stores: Stores) -> AsyncIterator[Record]:
    held = [(None, digest, b"") for digest in await stores.models.held()]
    named = [(name, *entry) for name, entry in (await stores.models.entries()).items()]
    for name, digest, about in [*held, *named]:
        if (content := await stores.models.content(digest)) is not None:
            yield ModelRecord(name, digest, about, content)
