"""Every router. They are tried in order, so those that take points come first."""

from collections.abc import Awaitable, Callable

from fastapi import Request, Response

from henka_service.api import (
    access,
    alerts,
    backfill,
    compare,
    groups,
    incidents,
    influx,
    marks,
    metrics,
    models,
    mutes,
    otlp,
    overview,
    page,
    points,
    probes,
    remote_write,
    streams,
    why,
)

ROUTERS = [
    points.router,
    remote_write.router,
    otlp.router,
    influx.router,
    models.router,
    compare.router,
    backfill.router,
    streams.router,
    groups.router,
    alerts.router,
    incidents.router,
    marks.router,
    mutes.router,
    why.router,
    overview.router,
    access.router,
    metrics.router,
    probes.router,
    page.router,
]

DIRECT: dict[str, Callable[[Request], Awaitable[Response]]] = {
    "/v1/points": points.post_points,
    "/api/v1/write": remote_write.remote_write,
    "/api/v2/write": influx.write_lines,
    "/write": influx.write_lines,
    "/v1/metrics": otlp.export_metrics,
}
"""Routes that a POST reaches without passing through FastAPI."""
