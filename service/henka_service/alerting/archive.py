"""Incidents and deliveries as the store has them, so that every server gives the same answer."""

from collections.abc import Callable
from typing import Literal

import msgspec

from henka_service.alerting import records
from henka_service.alerting.incident import Incident, selectable
from henka_service.alerting.lanes import Lane
from henka_service.config import Config
from henka_service.errors import NotFoundError
from henka_service.selector import Selector
from henka_service.store.dispatch import LAST, DispatchStore, Table
from henka_service.times import format_time

Status = Literal["firing", "resolved"]

_PAGE = 200
_SEARCHED_A_CALL = 5000
_TABLES: dict[Status, Table] = {"firing": "open", "resolved": "closed"}


class Delivery(msgspec.Struct, frozen=True):
    """How one incident's messages to one receiver stand."""

    receiver: str
    state: Literal["delivered", "pending", "retrying", "failed"]
    error: str | None
    delivered_at: str | None


class ReceiverHealth(msgspec.Struct, frozen=True):
    """`pending` counts incidents with a message waiting, and `failed` the messages of recent ones given up on."""

    name: str
    pending: int
    failed: int
    error: str | None
    delivered_at: str | None


async def incidents(
    store: DispatchStore,
    status: Status | None,
    route: str | None,
    match: Selector | None,
    cursor: str | None,
    limit: int,
    where: Callable[[Incident], bool] = lambda _: True,
) -> tuple[list[Incident], str | None]:
    """A page, newest first, and the cursor of the next. An incident matches if one of its kept alerts does."""

    def is_wanted(incident: Incident) -> bool:
        return (
            route in (None, incident.route)
            and where(incident)
            and (match is None or any(match.matches(selectable(alert)) for alert in incident.strongest()))
        )

    return await _page(store, [_TABLES[status]] if status else list(_TABLES.values()), is_wanted, cursor, limit)


async def _page(
    store: DispatchStore, tables: list[Table], is_wanted: Callable[[Incident], bool], cursor: str | None, limit: int
) -> tuple[list[Incident], str | None]:
    found: list[Incident] = []
    for _ in range(_SEARCHED_A_CALL // _PAGE):
        # Open before closed, so that an incident which closes meanwhile is not missed.
        rows = {key: row for table in tables for key, row in await store.scan(table, "", cursor or LAST, _PAGE)}
        for key in sorted(rows, reverse=True)[:_PAGE]:
            if (incident := records.decode(rows[key], Incident)) and is_wanted(incident):
                if len(found) == limit:
                    return found, found[-1].id
                found.append(incident)
            cursor = key
        if len(rows) < _PAGE:
            return found, None
    return found, cursor


async def incident(store: DispatchStore, incident_id: str) -> Incident:
    for table in _TABLES.values():
        if found := await records.get(store, table, Incident, incident_id):
            return found
    raise NotFoundError(f"no incident has the id {incident_id[:64]!r}; GET /v1/incidents lists them")


async def deliveries(store: DispatchStore, incident_id: str) -> list[Delivery]:
    lanes = await records.read(store, "lanes", Lane, incident_id) | await records.read(store, "sent", Lane, incident_id)
    return [_delivery(lanes[key]) for key in sorted(lanes)]


async def receivers(store: DispatchStore, config: Config) -> list[ReceiverHealth]:
    lanes = [*(await records.read(store, "lanes", Lane)).values()]
    lanes += filter(None, (records.decode(row, Lane) for _, row in await store.scan("sent", limit=_SEARCHED_A_CALL)))
    return [_health(name, [lane for lane in lanes if lane.receiver == name]) for name in config.named_receivers]


def _delivery(lane: Lane) -> Delivery:
    delivered_at = format_time(lane.delivered_at) if lane.delivered_at else None
    if lane.attempts or lane.failed:
        return Delivery(lane.receiver, "retrying" if lane.attempts else "failed", lane.error, delivered_at)
    return Delivery(lane.receiver, "pending" if lane.is_behind else "delivered", None, delivered_at)


def _health(name: str, lanes: list[Lane]) -> ReceiverHealth:
    delivered_at = max((lane.delivered_at or 0 for lane in lanes), default=0)
    return ReceiverHealth(
        name,
        pending=sum(lane.is_behind for lane in lanes),
        failed=sum(lane.failed for lane in lanes),
        error=next((lane.error for lane in lanes if lane.error), None),
        delivered_at=format_time(delivered_at) if delivered_at else None,
    )
