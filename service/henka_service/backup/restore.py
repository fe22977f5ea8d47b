"""Write an export's records to a store. Each replaces what the store has under its name, so it is safe to repeat."""

import secrets
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

import msgspec
import numpy as np

from henka_service.alerts import AlertObject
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
from henka_service.engine.records import HEAD
from henka_service.errors import StoreError
from henka_service.store.models import Entry
from henka_service.store.protocol import VERSION_SIZE, AlertWrite, Commit, stored_version
from henka_service.times import parse_time

_ROWS_AT_ONCE = 2000


async def restore(stores: Stores, pages: Iterable[Sequence[Record]]) -> None:
    for page in pages:
        for kind, alike in groupby(page, type):
            records = list(alike)
            for start in range(0, len(records), _ROWS_AT_ONCE):
                await _WRITERS[kind](stores, records[start : start + _ROWS_AT_ONCE])
    # A new version makes a running dispatcher load its tables again.
    while not await stores.dispatch.commit({}, (await stores.dispatch.version(), secrets.token_hex(8))):
        pass


async def _streams(stores: Stores, records: list[StreamRecord]) -> None:
    commit = Commit(
        ids=[record.id for record in records],
        heads=[record.head or bytes(VERSION_SIZE) for record in records],  # A damaged stream stays one.
        tails=[record.tail or b"" for record in records],
        snapshots={at: record.snapshot or b"" for at, record in enumerate(records)},
        abouts={at: record.about or b"" for at, record in enumerate(records)},
    )
    await _replace(stores, commit)


async def _steps(stores: Stores, records: list[StepsRecord]) -> None:
    ids, heads = [record.id for record in records], [record.head for record in records]
    await _replace(stores, Commit(ids=ids, heads=heads, tails=[b""] * len(ids)))


async def _replace(stores: Stores, commit: Commit) -> None:
    present = (await stores.streams.read(commit.ids, whole=False)).heads
    commit.expected = list(map(stored_version, present))
    if await stores.streams.commit(commit):
        raise StoreError(f"a server is writing to the same streams in {stores.streams.place}; stop it first")


async def _outbox(stores: Stores, records: list[OutboxRecord]) -> None:
    transitions = (record.transition for record in records)
    await stores.streams.write_alerts([AlertWrite(it.alert, transition=msgspec.json.encode(it)) for it in transitions])


async def _alerts(stores: Stores, records: list[AlertRecord]) -> None:
    writes = [
        AlertWrite(record.alert, window, opens=not at)
        for record in records
        for at, window in enumerate(record.windows or [b""])
    ]
    firing = [it.alert for it in records if it.alert.status == "firing" and it.alert.kind != "silence"]
    heads = (await stores.streams.read([alert.stream for alert in firing], whole=False)).heads
    for alert, head in zip(firing, heads, strict=True):
        if _fired_after_its_stream_was_copied(alert, head):  # So no point will ever resolve it.
            writes.append(AlertWrite.announcing(alert.ended()))
    await stores.streams.write_alerts(writes)


def _fired_after_its_stream_was_copied(alert: AlertObject, head: bytes | None) -> bool:
    if head is None or len(head) < HEAD.itemsize:
        return head is None
    return bool(np.frombuffer(head, HEAD, 1)["newest"][0] < parse_time(alert.fired_at))


async def _rows(stores: Stores, records: list[RowRecord]) -> None:
    await stores.dispatch.commit({(record.table, record.key): record.row for record in records})


async def _models(stores: Stores, records: list[ModelRecord]) -> None:
    for record in records:
        if record.name is None:
            await stores.models.hold(record.digest, record.content)
        else:
            await stores.models.put(record.name, Entry(record.digest, record.about), record.content)


_WRITERS: dict[type, Any] = {
    StreamRecord: _streams,
    StepsRecord: _steps,
    OutboxRecord: _outbox,
    AlertRecord: _alerts,
    RowRecord: _rows,
    ModelRecord: _models,
}
