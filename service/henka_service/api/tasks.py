"""Work that runs beside the routes, from start to shutdown."""

import asyncio
import gc
import signal
from collections.abc import Awaitable, Callable

import structlog

from henka.errors import InputError
from henka_service.api.context import Service
from henka_service.api.dispatching import dispatch
from henka_service.engine.warm_up import warm_up, warm_up_vectors
from henka_service.errors import StoreError

Task = Callable[[Service], Awaitable[None]]

_RESTART_SECONDS = 5
_log = structlog.get_logger()


async def supervise(task: Task, service: Service) -> None:
    while True:
        try:
            return await task(service)
        except Exception:
            _log.exception("background work failed, and will start again", task=f"{task.__module__}.{task.__name__}")
            await asyncio.sleep(_RESTART_SECONDS)


async def get_ready(service: Service) -> None:
    _log.info("loading kernels; the first start compiles them, which can take a minute")
    await asyncio.to_thread(warm_up, service.config)
    gc.freeze()  # The compiler's objects never die, and would slow every collection.
    service.compiled.set()
    try:
        await service.store.ping()
    except StoreError as error:
        _log.error("not ready: answering 503 until the store does", cause=str(error))
    else:
        _log.info("ready", url=service.options.url, store=service.store.place)
    await asyncio.to_thread(warm_up_vectors)


async def reload_on_sighup(service: Service) -> None:
    asked = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, asked.set)
    while await asked.wait():
        asked.clear()
        try:
            await service.engine.configure(await asyncio.to_thread(service.options.load_config))
        except InputError as error:
            service.health.config_current.set(0)
            _log.error("the configuration was refused, and the old one stays", cause=str(error))
        else:
            service.health.config_current.set(1)
            _log.info("configuration reloaded")


async def push_scores(service: Service) -> None:
    if service.pusher:
        await service.pusher.run()


async def keep_within_bounds(service: Service) -> None:
    await service.compiled.wait()
    await service.upkeep.run()


TASKS: list[Task] = [
    get_ready,
    reload_on_sighup,
    push_scores,
    dispatch,
    keep_within_bounds,
]
