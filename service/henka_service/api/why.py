"""Why a stream did or did not notify."""

from typing import Annotated

import msgspec
from fastapi import APIRouter, Query, Response

from henka_service.alerting.why import Explanation, explain, explain_stream
from henka_service.api.context import Context, as_json
from henka_service.api.dispatching import Dispatching
from henka_service.api.reference import answers
from henka_service.fields import moment
from henka_service.selector import Selector

router = APIRouter(prefix="/v1", tags=["incidents"])


When = Annotated[str | None, Query(description="As a point's; by default, each stream's newest.")]


class Answers(msgspec.Struct):
    answers: list[Explanation]


@router.get("/why", responses=answers(Answers, 400))
async def why(
    service: Context,
    dispatcher: Dispatching,
    match: Annotated[str, Query(description="A Prometheus selector.", examples=['cpu{host="db1"}'])],
    time: When = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 20,
) -> Response:
    """For each matching stream, how far it got towards a notification in the hour up to `time`."""
    at = None if time is None else moment(time, "time")
    return as_json(Answers(await explain(service.engine, dispatcher.store, Selector(match), at, limit)))


@router.get("/streams/{stream_id}/why", responses=answers(Explanation, 400, 404, 409))
async def why_this_stream(service: Context, dispatcher: Dispatching, stream_id: str, time: When = None) -> Response:
    """How far one stream got towards a notification in the hour up to `time`."""
    at = None if time is None else moment(time, "time")
    return as_json(await explain_stream(service.engine, dispatcher.store, stream_id, at))
