"""Every router. They are tried in order, so those that take points come first."""

from henka_service.api import (
    access,
    alerts,
    backfill,
    compare,
    groups,
    incidents,
    marks,
    metrics,
    models,
    mutes,
    overview,
    page,
    probes,
    streams,
    why,
)
from henka_service.api.formats import FORMATS

ROUTERS = [
    *FORMATS,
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
