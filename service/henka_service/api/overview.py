"""The fleet at a glance: the names that alert most, and what ingest has refused."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated

import msgspec
from fastapi import APIRouter, Query, Response

from henka.units import parse_duration
from henka_service.api.context import Context, as_json
from henka_service.api.paging import Limit
from henka_service.api.reference import answers
from henka_service.engine.refusals import Refusal
from henka_service.health import Tally
from henka_service.ranking import Noisiest, noisiest
from henka_service.times import format_time, now

router = APIRouter(prefix="/v1")


class RefusedName(msgspec.Struct):
    """How many streams of one name were last refused for one reason, and the latest of them."""

    name: str
    reason: str
    streams: int
    labels: dict[str, str]
    detail: str
    at: str


class Refused(msgspec.Struct):
    """This server's, since it started. `requests` are senders' that were refused whole, by status."""

    since: str
    accepted: int
    duplicate: int
    skipped: dict[str, int]
    points: list[Tally]
    requests: list[Tally]
    names: list[RefusedName]


@router.get("/noisiest", tags=["alerts"], responses=answers(Noisiest, 400))
async def noisiest_names(
    service: Context, since: Annotated[str, Query(description="How far back to count.")] = "1d", limit: Limit = 100
) -> Response:
    """The metric names with the most alerts."""
    return as_json(await noisiest(service.store, max(now() - parse_duration(since), 0), limit))


@router.get("/refusals", tags=["points"], responses=answers(Refused))
async def list_refusals(service: Context, limit: Limit = 100) -> Response:
    """What this server has taken and refused, with the latest explanation of each reason."""
    health = service.health
    taken = health.taken()
    points, requests = (sorted(it.values(), key=lambda it: -it.count) for it in (health.rejections, health.turned_away))
    names = _by_name(service.engine.refusals.values(), limit)
    since = format_time(health.started)
    return as_json(Refused(since, taken.accepted, taken.duplicate, taken.skipped, points, requests, names))


def _by_name(oldest_first: Iterable[Refusal], limit: int) -> list[RefusedName]:
    counts, latest = Counter[tuple[str, str]](), {}
    for refusal in oldest_first:
        key = refusal.series.name, refusal.reason
        counts[key] += 1
        latest[key] = refusal
    return [
        RefusedName(*key, count, dict(latest[key].series.labels), latest[key].detail, latest[key].at)
        for key, count in counts.most_common(limit)
    ]
