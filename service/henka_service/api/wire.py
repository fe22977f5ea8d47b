"""What the routes for other programs' formats share."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from fastapi import Request

from henka_service import limits
from henka_service.api.context import service_of
from henka_service.ingest.batch import Receipt
from henka_service.ingest.compression import decompress

Decoded = TypeVar("Decoded")

PROTOBUF, JSON = "application/x-protobuf", "application/json"
_WORTH_A_THREAD = 2**19


async def decoded(request: Request, decode: Callable[[bytes], Decoded], encoding: str | None = None) -> Decoded:
    """`encoding` is taken when the request names none."""
    intake = (await service_of(request)).intake
    sent = await intake.read(request, limits.BODY_BYTES)
    body = decompress(sent, request.headers.get("content-encoding", encoding))
    if body is not sent:
        intake.hold(request.scope, len(body))
    if len(body) < _WORTH_A_THREAD:
        return decode(body)
    async with intake.decoding:
        return await asyncio.to_thread(decode, body)


def content_type(request: Request) -> tuple[str, dict[str, str]]:
    """The media type, and its parameters."""
    media, *parameters = request.headers.get("content-type", "").split(";")
    pairs = (parameter.partition("=") for parameter in parameters)
    return media.strip().lower(), {name.strip().lower(): value.strip(' "') for name, _, value in pairs}


def unreadable(receipt: Receipt) -> list[str]:
    """Why points were refused that the sender should hear of. Late and repeated ones come in normal traffic.

    So does one host's fast clock. But if every point is in the future, the sender's own clock or precision is wrong.
    """
    heard = {"invalid", "stream_limit"}
    is_all_future = all(rejection.reason == "future" for rejection in receipt.rejected)
    if is_all_future and not (receipt.accepted or receipt.duplicate):
        heard.add("future")
    return [rejection.detail for rejection in receipt.rejected if rejection.reason in heard]


def takes(*media_types: str) -> dict[str, Any]:
    """A route's `openapi_extra`, for a body that is described elsewhere."""
    schemas = {media: {"type": "string"} | ({"format": "binary"} if media == PROTOBUF else {}) for media in media_types}
    return {"requestBody": {"content": {media: {"schema": schema} for media, schema in schemas.items()}}}
