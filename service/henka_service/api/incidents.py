"""Incidents, and how their delivery stands."""

from typing import Annotated

import msgspec
from fastapi import APIRouter, Query, Response

from henka_service.alerting import archive
from henka_service.alerting.incident import Incident
from henka_service.alerting.views import IncidentObject, Report, report
from henka_service.api.context import Context, as_json
from henka_service.api.dispatching import Dispatching
from henka_service.api.paging import Cursor, Limit, Matching
from henka_service.api.reference import answers

router = APIRouter(prefix="/v1", tags=["incidents"])


class IncidentPage(msgspec.Struct):
    incidents: list[IncidentObject]
    next: str | None


class IncidentDetail(Report, frozen=True):
    """An incident, its strongest alerts, and each receiver's delivery."""

    deliveries: list[archive.Delivery]


class Receivers(msgspec.Struct):
    receivers: list[archive.ReceiverHealth]


@router.get("/incidents", responses=answers(IncidentPage, 400))
async def list_incidents(
    service: Context,
    dispatcher: Dispatching,
    selector: Matching,
    status: archive.Status | None = None,
    route: Annotated[str | None, Query(description="A route's name.")] = None,
    held: Annotated[bool | None, Query(description="Only those held back, or only the others.")] = None,
    cursor: Cursor = None,
    limit: Limit = 100,
) -> Response:
    """Incidents, newest first, those held back included. Follow `next` until it is null."""

    def is_wanted(incident: Incident) -> bool:
        # With no routes at all, no incident is singled out by having none.
        return held in (None, bool(incident.held and (service.config.routes or incident.held.reason != "no_route")))

    found, cursor = await archive.incidents(dispatcher.store, status, route, selector, cursor, limit, is_wanted)
    return as_json(IncidentPage([report(each, dispatcher.base_url).incident for each in found], cursor))


@router.get("/incidents/{incident_id}", responses=answers(IncidentDetail, 404))
async def get_incident(dispatcher: Dispatching, incident_id: str) -> Response:
    """One incident, with its strongest alerts and each receiver's delivery."""
    store = dispatcher.store
    found = report(await archive.incident(store, incident_id), dispatcher.base_url)
    return as_json(IncidentDetail(found.incident, found.alerts, await archive.deliveries(store, incident_id)))


@router.get("/receivers", responses=answers(Receivers))
async def list_receivers(service: Context, dispatcher: Dispatching) -> Response:
    """Each receiver's backlog and failures. URLs and keys are never shown."""
    return as_json(Receivers(await archive.receivers(dispatcher.store, service.config)))
