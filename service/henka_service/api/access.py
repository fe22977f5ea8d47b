"""What each request needs, and the ways in which senders present a token."""

import base64
import binascii
import re
from urllib.parse import parse_qsl

import msgspec
from fastapi import APIRouter, Request, Response
from starlette.types import Scope

from henka_service.access import Right
from henka_service.api.context import Context, as_json
from henka_service.api.formats import DIRECT
from henka_service.api.reference import answers

router = APIRouter(tags=["access"])

_OPEN = re.compile(r"/(healthz|readyz|ping|docs|openapi\.json|favicon\.ico|static/.*)?")
_INFLUX = frozenset({"/write", "/api/v2/write", "/query"})
_WRITING = frozenset({*DIRECT, "/v1/backfill"})
_FOR_ANY_TOKEN = frozenset({"/v1/access", "/v1/groups"})  # `henka backfill` needs the groups' definitions.
_COMPUTING = re.compile(r"/v1/(compare|models/[^/]+/score)")


def is_open(method: str, path: str) -> bool:
    """The probes, and the files of the page and the reference, which hold no data."""
    return method in ("GET", "HEAD") and _OPEN.fullmatch(path) is not None


def needed(method: str, path: str) -> Right | None:
    """None if any token will do. A route that is not named here needs read for a GET, and otherwise admin."""
    if (method == "POST" and path in _WRITING) or path == "/query":
        return "write"
    if method in ("GET", "HEAD"):
        return None if path in _FOR_ANY_TOKEN else "read"
    return "read" if method == "POST" and _COMPUTING.fullmatch(path) else "admin"


def presented(scope: Scope, authorization: bytes) -> list[bytes]:
    """Whatever may be meant as a token. InfluxDB 1 has it as a password, in the query or after `Token user:`."""
    scheme, _, credentials = authorization.partition(b" ")
    found, credentials = [], credentials.strip()
    match scheme.lower():
        case b"bearer":
            found = [credentials]
        case b"token":
            found = [credentials, credentials.partition(b":")[2]]
        case b"basic":
            try:
                found = [base64.b64decode(credentials).partition(b":")[2]]
            except binascii.Error:
                return []
    if scope["path"] in _INFLUX and (password := dict(parse_qsl(scope["query_string"].decode("latin-1"))).get("p")):
        found.append(password.encode())
    return found


class Access(msgspec.Struct):
    scopes: list[Right]
    token_required: bool


@router.get("/v1/access", responses=answers(Access))
async def get_access(request: Request, service: Context) -> Response:
    """What the token that came with this request may do."""
    return as_json(Access(sorted(request.scope["henka.rights"]), bool(service.options.tokens)))
