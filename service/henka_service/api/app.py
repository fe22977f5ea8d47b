"""The application: its routes, its gate and its background work."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

import structlog
from fastapi import FastAPI, Request
from starlette.types import ASGIApp, Receive, Scope, Send

from henka_service.api.context import Service
from henka_service.api.errors import Errors
from henka_service.api.formats import DIRECT
from henka_service.api.gate import Gate
from henka_service.api.reference import complete_reference
from henka_service.api.routers import ROUTERS
from henka_service.api.tasks import TASKS, supervise


def create_app(service: Service, *, on_loopback: bool) -> ASGIApp:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        tasks = [asyncio.create_task(supervise(task, service)) for task in TASKS]
        yield
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks, timeout=5)
        await service.models.close()
        await service.store.close()
        structlog.get_logger().info("stopped")

    app = FastAPI(
        title="henka",
        summary="Streaming change detection for metrics. A score of 1 is the alert line.",
        version=version("henka"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
    )
    app.state.service = service
    for router in ROUTERS:
        app.include_router(router)
    errors = Errors(service.health)
    for kind in Errors.KINDS:
        app.add_exception_handler(kind, errors.answer)
    complete_reference(app)
    return Gate(_with_shortcut(app, errors), service, on_loopback)


def _with_shortcut(app: FastAPI, errors: Errors) -> ASGIApp:
    """Points go straight to their route: FastAPI's layers cost more than scoring and storing a point."""

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST" or scope["path"] not in DIRECT:
            return await app(scope, receive, send)
        scope["app"] = app
        request = Request(scope, receive)
        try:
            response = await DIRECT[scope["path"]](request)
        except Errors.KINDS as error:
            response = await errors.answer(request, error)
        return await response(scope, receive, send)

    return route
