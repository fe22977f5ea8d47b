"""The wire formats. A new one is a module with a `router`, and its entry in `FORMATS`."""

from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from fastapi.routing import APIRoute

from henka_service.api import influx, otlp, points, remote_write

FORMATS = [points.router, remote_write.router, otlp.router, influx.router]

DIRECT: dict[str, Callable[[Request], Awaitable[Response]]] = {
    route.path: route.endpoint
    for router in FORMATS
    for route in router.routes
    if isinstance(route, APIRoute) and "POST" in (route.methods or ())
}
"""Their POSTs, which a write token may make. They bypass FastAPI, so each takes only the request."""
