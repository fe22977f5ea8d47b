"""Small JSON bodies: what people type to act on an alert."""

from typing import TypeVar

import msgspec
from fastapi import Request

from henka.errors import InputError
from henka_service.api.context import read_body

Body = TypeVar("Body")

_MOST_BYTES = 2**20


async def read_json(request: Request, kind: type[Body], example: str) -> Body:
    try:
        return msgspec.json.decode(await read_body(request, _MOST_BYTES), type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"the body cannot be used: {str(error)[:300]}; expected one {example}") from None
