"""Requests' bodies, within the limits on each and on all together."""

import asyncio

from fastapi import Request
from starlette.types import Scope

from henka_service import limits
from henka_service.errors import TooLargeError, UnavailableError
from henka_service.health import Health

_HELD = "henka.held"


class Intake:
    """A body counts from its first byte until the gate releases it, once the request is answered."""

    def __init__(self, health: Health) -> None:
        self.decoding = asyncio.Lock()
        """Large bodies take turns: decoding needs the GIL anyway, and many times their size in memory."""
        self._health, self._held = health, 0

    async def read(self, request: Request, limit: int) -> bytes:
        chunks, size = [], int(request.headers.get("content-length", 0))
        if size <= limit:
            size = 0
            try:
                async with asyncio.timeout(limits.BODY_SECONDS):
                    async for chunk in request.stream():
                        if (size := size + len(chunk)) > limit:
                            break
                        self.hold(request.scope, len(chunk))
                        chunks.append(chunk)
            except TimeoutError:
                raise UnavailableError(f"the body took over {limits.BODY_SECONDS} s to arrive; try again") from None
        if size > limit:
            raise TooLargeError(f"a body can have at most {limit} bytes; send smaller batches")
        return b"".join(chunks)

    def hold(self, scope: Scope, size: int) -> None:
        if self._held + size > limits.QUEUED_BYTES:
            self._health.overloads.inc()
            raise UnavailableError(f"requests with {self._held} bytes are waiting to be answered; try again")
        self._held += size
        scope[_HELD] = scope.get(_HELD, 0) + size

    def release(self, scope: Scope) -> None:
        self._held -= scope.pop(_HELD, 0)
