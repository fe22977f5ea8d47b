"""The one place where errors become statuses."""

import structlog
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from henka.errors import InputError
from henka_service.api.access import needed
from henka_service.api.context import as_json
from henka_service.errors import (
    DamagedError,
    NotFoundError,
    StoreError,
    TooLargeError,
    UnavailableError,
    UnsupportedError,
)
from henka_service.health import Health
from henka_service.times import now

_STATUSES: dict[type[Exception], int] = {
    NotFoundError: 404,
    DamagedError: 409,
    TooLargeError: 413,
    UnsupportedError: 415,
    InputError: 400,
    ClientDisconnect: 400,
    RequestValidationError: 422,
    UnavailableError: 503,  # The only status that every sender retries.
}
_RETRY_SECONDS = "2"
_LOG_EVERY = 10_000


class Errors:
    KINDS: tuple[type[Exception], ...] = (*_STATUSES, HTTPException)

    def __init__(self, health: Health) -> None:
        self._health = health
        self._logged_at = 0

    async def answer(self, request: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            response = as_json({"error": error.detail}, error.status_code)
            response.headers.update(error.headers or {})
            return response
        status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
        response = as_json({"error": _words(error)}, status)
        self._health.refuse(status, _words(error), of_points=needed(request.method, request.scope["path"]) == "write")
        self._health.store_errors.inc(isinstance(error, StoreError))
        if isinstance(error, UnavailableError):
            response.headers["Retry-After"] = _RETRY_SECONDS
            if now() - self._logged_at > _LOG_EVERY:
                self._logged_at = now()
                structlog.get_logger().warning("answering 503", cause=str(error))
        return response


def _words(error: Exception) -> str:
    if isinstance(error, RequestValidationError):
        text = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
    else:
        text = str(error)
    return text.encode(errors="replace").decode()
