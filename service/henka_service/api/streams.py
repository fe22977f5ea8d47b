"""Streams: the list, one stream's detail, and starting again."""

from typing import Annotated, Any, Literal

import msgspec
from fastapi import APIRouter, Query, Response

from henka.errors import InputError
from henka_service.alerting.mutes import Mute
from henka_service.alerts import AlertObject
from henka_service.api.context import Context, as_json
from henka_service.api.dispatching import Dispatching
from henka_service.api.mutes import mutes_on
from henka_service.api.paging import Cursor, Limit, Matching
from henka_service.api.reference import answers
from henka_service.catalog import StreamSummary
from henka_service.engine.streams import StreamDetail
from henka_service.engine.window import readings
from henka_service.ranking import by_score

router = APIRouter(prefix="/v1/streams", tags=["streams"])


_MOST_TRENDS = 100


class StreamPage(msgspec.Struct, omit_defaults=True):
    """`total` counts the matching streams, when they are sorted by score. `trends` is by id."""

    streams: list[StreamSummary]
    next: str | None
    total: int | None = None
    trends: dict[str, list[float | None]] | None = None


class MatchingRule(msgspec.Struct):
    """A rule of the configuration, with its position there and the keys that it sets. Durations are milliseconds."""

    position: int
    match: str
    sets: dict[str, Any]


class StreamInContext(StreamDetail, frozen=True):
    """A stream, with the rules and the mutes that match it."""

    rules: list[MatchingRule]
    mutes: list[Mute]


class Accepted(msgspec.Struct):
    resolved: AlertObject | None


@router.get("", responses=answers(StreamPage, 400))
async def list_streams(
    service: Context,
    selector: Matching,
    sort: Literal["id", "score"] = "id",
    trends: Annotated[bool, Query(description="Add each stream's last values, or its first variable's.")] = False,
    cursor: Cursor = None,
    limit: Limit = 100,
) -> Response:
    """Streams by id, or by score from the highest. Follow `next` until it is null."""
    if trends and limit > _MOST_TRENDS:
        raise InputError(f"with trends, limit can be at most {_MOST_TRENDS}, got {limit}")
    if sort == "score":
        page = StreamPage(*await by_score(service.catalog, selector, cursor, limit))
    else:
        page = StreamPage(*await service.catalog.streams(selector, cursor, limit))
    if trends:
        windows = await service.engine.windows([stream.id for stream in page.streams])
        page.trends = {stream: readings(window.chart[:, 1:2], ()) for stream, window in windows.items()}
    return as_json(page)


@router.get("/{stream_id}", responses=answers(StreamInContext, 404, 409))
async def get_stream(service: Context, dispatcher: Dispatching, stream_id: str) -> Response:
    """Where a stream stands: its settings, its open alert, its latest refusal, its recent points and its shape."""
    stream = await service.engine.inspect(stream_id)
    labels = {**stream.labels, "__name__": stream.name}
    rules = [
        MatchingRule(position, rule.match.text, rule.model_dump(exclude_unset=True, exclude={"match"}))
        for position, rule in service.config.rules_for(labels)
    ]
    mutes = await mutes_on(dispatcher.store, labels)
    return as_json(StreamInContext(**msgspec.structs.asdict(stream), rules=rules, mutes=mutes))


@router.post("/{stream_id}/accept", responses=answers(Accepted, 404, 409))
async def accept_level(service: Context, stream_id: str) -> Response:
    """Take the stream's present level as normal, and resolve its open alert."""
    return as_json(Accepted(await service.engine.accept(stream_id)))


@router.post("/{stream_id}/reset", status_code=204, responses=answers(None, 404))
async def reset_stream(service: Context, stream_id: str) -> None:
    """Forget what the stream has learnt and its points, so that it warms up again. An open alert resolves."""
    await service.engine.reset(stream_id)


@router.delete("/{stream_id}", status_code=204, responses=answers(None, 404))
async def delete_stream(service: Context, stream_id: str) -> None:
    """Remove the stream. An open alert resolves, and past alerts stay."""
    await service.engine.delete(stream_id)
