"""POST /v1/compare."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import msgspec
from fastapi import APIRouter, Request, Response

from henka.comparison import Comparison
from henka_service.api.context import as_json
from henka_service.api.reference import answers, json_content
from henka_service.api.wire import decoded
from henka_service.tables.posted import Posted, decode_json

router = APIRouter(tags=["tables"])

_ONE_AT_A_TIME = ThreadPoolExecutor(1, "compare")
"""A comparison can take seconds, and must leave a core for the points."""


class TwoTables(msgspec.Struct, forbid_unknown_fields=True):
    """Each is an object of columns or a list of rows, and may have a column of times."""

    before: Posted
    after: Posted
    columns: list[str] = []
    """Those to compare. They also name the cells of rows that are lists."""
    level: float = 0.05
    paired: bool | None = None


_EXAMPLE = {"before": {"ms": [11, 12, 10, 13, 11, 10, 12, 11]}, "after": {"ms": [15, 17, 16, 15, 18, 16, 15, 17]}}


@router.post(
    "/v1/compare",
    responses=answers(Comparison, 400, 413),
    openapi_extra={"requestBody": {"required": True} | json_content(TwoTables, one_column=_EXAMPLE)},
)
async def compare(request: Request) -> Response:
    """Did anything change between two tables? Nothing is stored."""
    body = await decoded(request, bytes)
    return as_json(await asyncio.wrap_future(_ONE_AT_A_TIME.submit(_compare, body)))


def _compare(body: bytes) -> Comparison:
    from henka_service.tables.posted_tables import compare_posted  # Most servers never need its dataframe library.

    asked = decode_json(body, TwoTables, '{"before": {"latency": [...]}, "after": {"latency": [...]}}')
    return compare_posted(asked.before, asked.after, asked.columns, asked.level, asked.paired)
