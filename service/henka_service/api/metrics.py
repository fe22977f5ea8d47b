"""GET /metrics."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import PlainTextResponse, StreamingResponse
from prometheus_client import generate_latest
from starlette.requests import ClientDisconnect

from henka.errors import InputError
from henka_service.api.context import Context
from henka_service.api.exposition import FAMILIES, Scrape
from henka_service.errors import StoreError

router = APIRouter(tags=["health"])

_COLLECTORS = (*FAMILIES, "health")
_CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

Collect = Annotated[list[str] | None, Query(alias="collect[]", description=f"Any of {', '.join(_COLLECTORS)}.")]


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(service: Context, request: Request, collect: Collect = None) -> StreamingResponse:
    """Every stream's scores, from the store, and this server's own metrics. With the store down, only the latter."""
    wanted = {name.removeprefix("henka_") for name in collect or _COLLECTORS}
    if unknown := wanted.difference(_COLLECTORS):
        raise InputError(f"collect[] takes {', '.join(_COLLECTORS)}; got {min(unknown)[:64]!r}")
    scrape, chunks = Scrape(wanted, getattr(request.app.state, "spelled_labels", {})), list[bytes]()
    try:
        async with service.scraping:
            if await request.is_disconnected():  # Prometheus gave up while this scrape waited.
                raise ClientDisconnect
            async for group in service.catalog.groups():
                scrape.add(group)
    except StoreError:
        service.health.store_up.set(0)
        if "health" not in wanted:
            raise
    else:
        service.health.store_up.set(1)
        chunks += *scrape.scores(), scrape.totals() if "health" in wanted else b""
        if scrape.spelled:
            request.app.state.spelled_labels = scrape.spelled
    if "health" in wanted:
        chunks.append(generate_latest(service.health.registry))

    async def body() -> AsyncIterator[bytes]:
        for chunk in filter(None, chunks):
            yield chunk

    return StreamingResponse(body(), media_type=_CONTENT_TYPE)
