"""The web page's files. They hold no data: the page reads the public API."""

import hashlib
from collections.abc import Callable
from functools import cache

from fastapi import APIRouter, Request, Response

from henka_service import assets
from henka_service.errors import NotFoundError

router = APIRouter(include_in_schema=False)

_FILES: dict[str, tuple[str, Callable[[], str]]] = {
    "index.html": ("text/html", lambda: assets.read("index.html")),
    "icon.svg": ("image/svg+xml", lambda: assets.read("icon.svg")),
    "page.css": ("text/css", lambda: assets.style("page")),
    "page.js": ("text/javascript", lambda: assets.script("page/main.js")),
    "uplot.js": ("text/javascript", assets.library),
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
        " base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",  # Or an upgrade would leave browsers with files of two releases.
}


@router.api_route("/", methods=["GET", "HEAD"])
@router.api_route("/docs", methods=["GET", "HEAD"])
async def page(request: Request) -> Response:
    return await static_file(request, "index.html")


@router.api_route("/static/{name}", methods=["GET", "HEAD"])
async def static_file(request: Request, name: str) -> Response:
    if name not in _FILES:
        raise NotFoundError(f"the page has no file {name[:64]!r}")
    content, tag = _prepared(name)
    if tag in request.headers.get("if-none-match", ""):
        return Response(None, 304, _HEADERS | {"ETag": tag})
    return Response(content, 200, _HEADERS | {"ETag": tag}, _FILES[name][0])


@cache
def _prepared(name: str) -> tuple[bytes, str]:
    content = _FILES[name][1]().encode()
    return content, f'"{hashlib.sha256(content).hexdigest()[:32]}"'
