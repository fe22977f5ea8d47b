"""Fitted models: upload, list, download, delete and score."""

import asyncio

import msgspec
from fastapi import APIRouter, Request, Response

from henka_service import limits
from henka_service.api.context import Context, as_json, read_body, service_of
from henka_service.api.paging import Cursor, Limit
from henka_service.api.reference import answers, json_content
from henka_service.api.wire import decoded
from henka_service.tables.models import About
from henka_service.tables.posted import RowScore, score_body

router = APIRouter(prefix="/v1/models", tags=["tables"])

_BYTES = "application/octet-stream"
_FILE = {"content": {_BYTES: {"schema": {"type": "string", "format": "binary"}}}}
_FEW_ROWS = 4
"""These are scored at once. A thread would cost more than it saves."""


class ModelList(msgspec.Struct):
    models: list[About]
    next: str | None


class Rows(msgspec.Struct):
    """A row names its cells, or lists them in the order of the model's columns. One bare row or a list works too."""

    rows: list[dict[str, float | None] | list[float | None]]


class Scores(msgspec.Struct):
    model: str
    digest: str
    scores: list[RowScore]


@router.post(
    "/{name}/score",
    responses=answers(Scores, 400, 404, 413),
    openapi_extra={
        "requestBody": {"required": True} | json_content(Rows, one_row={"rows": [{"flow": 3.1, "pressure": 2.4}]}),
        "parameters": [{"name": "name", "in": "path", "required": True, "schema": {"type": "string"}}],
    },
)
async def score_rows(request: Request) -> Response:
    """Score rows, and store nothing. A score above 1 is an anomaly."""
    name, service = request.path_params["name"], await service_of(request)
    body = await decoded(request, bytes)
    digest, model = await service.models.current(name)
    if len(body) < 2**16 and body.count(b",") < _FEW_ROWS * len(model.columns):
        return as_json(Scores(name, digest, score_body(model, body)))
    async with service.intake.decoding:
        return await asyncio.to_thread(lambda: as_json(Scores(name, digest, score_body(model, body))))


@router.put(
    "/{name}",
    responses=answers(About, 400, 413) | {201: json_content(About)},
    openapi_extra={"requestBody": {"required": True} | _FILE},
)
async def put_model(service: Context, name: str, request: Request) -> Response:
    """Upload a file that `henka fit` wrote. It replaces any model of this name, on the streams that use it too."""
    about, is_new = await service.models.put(name, await read_body(request, limits.MODEL_BYTES))
    return as_json(about, 201 if is_new else 200)


@router.get("", responses=answers(ModelList))
async def list_models(service: Context, cursor: Cursor = None, limit: Limit = limits.MODELS) -> Response:
    """By name."""
    rest = [about for about in await service.models.abouts() if about.name > (cursor or "")]
    return as_json(ModelList(rest[:limit], rest[limit - 1].name if len(rest) > limit else None))


@router.get("/{name}", responses=answers(About, 404))
async def get_model(service: Context, name: str) -> Response:
    """Its method, columns and options."""
    return as_json(await service.models.about(name))


@router.get("/{name}/file", responses=answers(None, 404) | {200: _FILE}, response_class=Response)
async def download_model(service: Context, name: str) -> Response:
    """The file, as it was uploaded."""
    return Response(await service.models.content(name), media_type=_BYTES)


@router.delete("/{name}", status_code=204, responses=answers(None, 404))
async def delete_model(service: Context, name: str) -> None:
    """Streams that a rule attaches it to go on without it."""
    await service.models.remove(name)
