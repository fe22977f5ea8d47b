"""What every request passes first: the token or the check for other websites, and the wait for compiled kernels."""

from fastapi import Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from henka_service.access import EVERYTHING, VARIABLES, rights_of
from henka_service.api.access import is_open, needed, presented
from henka_service.api.context import Service, as_json
from henka_service.api.websites import objection

_ASK = "send one of the server's tokens as `Authorization: Bearer TOKEN`, or as the password of Basic authentication"


class Gate:
    def __init__(self, app: ASGIApp, service: Service, on_loopback: bool) -> None:
        self._app, self._service, self._tokens = app, service, service.options.tokens
        self._loopback = service.options.host if on_loopback else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await (self._app if scope["type"] == "lifespan" else WebSocketClose())(scope, receive, send)
        if refusal := self._refusal(scope):
            return await refusal(scope, receive, send)
        if not self._service.compiled.is_set() and scope["method"] not in ("GET", "HEAD"):
            await self._service.compiled.wait()
        try:
            return await self._app(scope, receive, send)
        finally:
            self._service.intake.release(scope)

    def _refusal(self, scope: Scope) -> Response | None:
        headers, method, path = dict(scope["headers"]), scope["method"], scope["path"]
        if not self._tokens:
            scope["henka.rights"], external_url = EVERYTHING, self._service.config.external_url
            reason = objection(headers.get(b"host", b""), headers.get(b"origin"), self._loopback, external_url)
            return self._refuse(scope, 403, reason) if reason else None
        if is_open(method, path):
            return None
        scope["henka.rights"] = rights = rights_of(presented(scope, headers.get(b"authorization", b"")), self._tokens)
        if not rights:
            response = self._refuse(scope, 401, _ASK)
            response.headers["WWW-Authenticate"] = 'Bearer realm="henka"'  # Basic would open a browser's dialog.
            return response
        if (right := needed(method, path)) and right not in rights:
            have = " and ".join(sorted(rights))
            return self._refuse(scope, 403, f"this token can only {have}; use the server's {VARIABLES[right]}")
        return None

    def _refuse(self, scope: Scope, status: int, words: str) -> Response:
        self._service.health.refuse(status, words, of_points=needed(scope["method"], scope["path"]) == "write")
        return as_json({"error": words}, status)
