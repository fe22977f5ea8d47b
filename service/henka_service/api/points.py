"""POST /v1/points."""

import msgspec
from fastapi import APIRouter, Request, Response

from henka.errors import InputError
from henka_service.api.context import as_json, service_of
from henka_service.api.reference import answers, json_content
from henka_service.api.wire import decoded
from henka_service.ingest import json_points
from henka_service.ingest.batch import PointScore, Rejection
from henka_service.series import Type

router = APIRouter(tags=["points"])

_FLAGS = {"true": True, "1": True, "false": False, "0": False}


class Point(msgspec.Struct, kw_only=True):
    """One `value`, or `values` with their `times`. A time is RFC 3339, or Unix seconds or milliseconds.

    A vector stream's first point names its variables. One that is null, or left out later, is missing.
    """

    name: str
    labels: dict[str, str] = {}
    type: Type | None = None
    time: float | str | None = None
    value: float | dict[str, float | None] | None = None
    times: list[float | str] | None = None
    values: list[float | dict[str, float | None]] | None = None


class Points(msgspec.Struct):
    points: list[Point]


class Answer(msgspec.Struct, omit_defaults=True):
    """Accounts for every point. `skipped` counts those that a rule ignores, and henka's own series."""

    accepted: int
    duplicate: int
    rejected: list[Rejection]
    skipped: dict[str, int] | None = None
    scores: list[PointScore] | None = None


_BODY = json_content(
    Points,
    one_point={"name": "load", "labels": {"host": "a"}, "value": 0.42},
    every_shape={
        "points": [
            {"name": "cpu", "labels": {"host": "a"}, "time": 1767225600, "value": 0.42},
            {"name": "pump", "time": "2026-01-01T00:00:00Z", "value": {"flow": 3.1, "pressure": 2.4}},
            {"name": "orders", "times": [1767225600, 1767225660], "values": [17, 21]},
        ]
    },
)
_SCORES = {"name": "scores", "in": "query", "schema": {"type": "boolean"}, "description": "Return the points' scores."}
_PARTLY = {"accepted": 3, "duplicate": 0, "rejected": [{"index": 1, "reason": "late", "detail": "the time is..."}]}


# `app` calls it directly, so it reads its own parameter and finds its own service.
@router.post(
    "/v1/points",
    responses=answers(Answer, 400, 413, partly_taken=_PARTLY)
    | {422: {"description": "Every point was rejected."} | json_content(Answer)},
    openapi_extra={"requestBody": {"required": True} | _BODY, "parameters": [_SCORES]},
)
async def post_points(request: Request) -> Response:
    """Score and store points. The answer comes once they are committed; repeating timed points changes nothing."""
    wants_scores = _wants_scores(request)
    batches = await decoded(request, json_points.decode)
    receipt = await (await service_of(request)).engine.ingest(*batches, scores=wants_scores)
    scores = receipt.scores if wants_scores else None
    answer = Answer(receipt.accepted, receipt.duplicate, receipt.rejected, receipt.skipped or None, scores)
    is_refused = receipt.rejected and not (receipt.accepted or receipt.duplicate or receipt.skipped)
    return as_json(answer, 422 if is_refused else 200)


def _wants_scores(request: Request) -> bool:
    spelled = request.query_params.get("scores", "false") if request.scope["query_string"] else "false"
    if (wanted := _FLAGS.get(spelled.lower())) is None:
        raise InputError(f"scores must be true or false, got {spelled[:20]!r}")
    return wanted
