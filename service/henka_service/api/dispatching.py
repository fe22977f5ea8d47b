"""A server's dispatcher: its background task, and how a route gets at it."""

from functools import cache
from typing import Annotated

from fastapi import Depends

from henka_service.alerting.dispatcher import Dispatcher
from henka_service.api.context import Context, Service


@cache
def _dispatcher(service: Service) -> Dispatcher:
    own_url = None if service.options.host in ("0.0.0.0", "::", "") else service.options.url
    return Dispatcher(service.engine, service.health.registry, own_url)


async def dispatch(service: Service) -> None:
    await service.compiled.wait()  # Until then no point is taken, which must not pass for silence.
    await _dispatcher(service).run()


async def _of_request(service: Context) -> Dispatcher:
    return _dispatcher(service)


Dispatching = Annotated[Dispatcher, Depends(_of_request)]
