"""The dispatcher's rows: how each is written, found again, and how many are kept."""

from functools import cache, lru_cache
from typing import Any, TypeVar

import msgspec
import structlog

from henka_service.alerting.incident import Hold
from henka_service.store.dispatch import LAST, DispatchStore, Table
from henka_service.store.protocol import alert_rank

Row = TypeVar("Row")

KEPT: dict[Table, int] = {"closed": 20_000, "sent": 20_000, "fates": 200_000}
"""The tables of things past. Their keys start with a time, so trimming takes the oldest."""


class Fate(msgspec.Struct, frozen=True, omit_defaults=True):
    """What became of an alert: on one route, or before any."""

    incident: str | None = None
    aside: Hold | None = None


def alert_key(alert_id: str) -> str:
    """Sorts as the alerts fired. A route's name may follow."""
    return alert_rank(alert_id) + " "


def encode(row: object) -> bytes | None:
    return None if row is None else msgspec.msgpack.encode(row)


def decode(row: bytes, kind: type[Row]) -> Row | None:
    """None for a row that is damaged, or newer: it must not stop every notification."""
    try:
        decoded: Row = _decoder(kind).decode(row)  # type: ignore[arg-type]
    except ValueError as error:
        _report_once(kind.__name__, str(error), row[:100])
        return None
    return decoded


async def read(store: DispatchStore, table: Table, kind: type[Row], prefix: str = "") -> dict[str, Row]:
    """The rows whose keys start with `prefix`, highest first."""
    rows = ((key, decode(row, kind)) for key, row in await store.scan(table, prefix, prefix + LAST))
    return {key: row for key, row in rows if row is not None}


async def get(store: DispatchStore, table: Table, kind: type[Row], key: str) -> Row | None:
    rows = await store.scan(table, key, key + "\0")
    return decode(rows[0][1], kind) if rows else None


@lru_cache(1024)
def _report_once(kind: str, cause: str, start: bytes) -> None:
    structlog.get_logger().error("a dispatcher's record cannot be read", kind=kind, cause=cause, record=start)


@cache
def _decoder(kind: type) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(kind)
