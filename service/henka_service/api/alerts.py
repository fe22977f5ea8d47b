"""Alerts: the list, and one alert with the points around it."""

from typing import Annotated, Literal

import msgspec
from fastapi import APIRouter, Query, Response

from henka_service.alerting import marks, why
from henka_service.alerting.incident import selectable
from henka_service.alerting.mutes import Mute
from henka_service.alerts import AlertObject
from henka_service.api.context import Context, as_json
from henka_service.api.dispatching import Dispatching
from henka_service.api.mutes import mutes_on
from henka_service.api.paging import Cursor, Limit, Matching
from henka_service.api.reference import answers
from henka_service.engine.window import HeldPoint

router = APIRouter(prefix="/v1/alerts", tags=["alerts"])


class AlertPage(msgspec.Struct):
    alerts: list[AlertObject]
    next: str | None


class AlertDetail(AlertObject, frozen=True):
    """An alert, with the points up to its opening and up to its latest change, and what became of it on each route."""

    points: list[HeldPoint]
    outcomes: list[why.Verdict]
    mark: marks.Verdict | None
    mutes: list[Mute]


@router.get("", responses=answers(AlertPage, 400))
async def list_alerts(
    service: Context,
    selector: Matching,
    status: Literal["firing", "resolved"] | None = None,
    stream: Annotated[str | None, Query(description="A stream's id.")] = None,
    cursor: Cursor = None,
    limit: Limit = 100,
) -> Response:
    """Alerts, newest first. Follow `next` until it is null."""
    return as_json(AlertPage(*await service.catalog.alerts(selector, cursor, limit, status, stream)))


@router.get("/{alert_id}", responses=answers(AlertDetail, 404))
async def get_alert(service: Context, dispatcher: Dispatching, alert_id: str) -> Response:
    """One alert, with the points, band and scores around it."""
    alert, points = await service.catalog.alert(alert_id)
    detail = AlertDetail(
        **msgspec.structs.asdict(alert),
        points=points,
        outcomes=await why.outcomes(dispatcher.store, alert),
        mark=await marks.verdict_on(dispatcher.store, alert_id),
        mutes=await mutes_on(dispatcher.store, selectable(alert)),
    )
    return as_json(detail)
