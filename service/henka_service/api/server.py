"""Listen, and serve until told to stop."""

import asyncio
import gc
import ipaddress
import signal
import socket
import sys

import structlog
import uvicorn

from henka.errors import InputError
from henka_service.api.app import create_app
from henka_service.api.context import Service
from henka_service.errors import StoreError, StoreSetupError
from henka_service.options import Options
from henka_service.store.urls import open_store

_DRAIN_SECONDS = 20
_KEEP_ALIVE_SECONDS = 320  # Longer than Prometheus keeps an idle connection, so that it never writes to a closed one.


def run(options: Options) -> None:
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    service = Service(options)
    asyncio.run(_refuse_an_unsafe_store(options))
    listener = _listen(options)
    app = create_app(service, on_loopback=ipaddress.ip_address(listener.getsockname()[0]).is_loopback)
    config = uvicorn.Config(
        app,
        lifespan="on",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    # uvicorn drains, then raises the signal again. By then there is nothing left to do but exit with 0.
    for stop in signal.SIGTERM, signal.SIGINT:
        signal.signal(stop, lambda *_: sys.exit(0))
    sys.setswitchinterval(0.001)  # Scoring threads take the GIL back after every kernel.
    gc.set_threshold(50_000)  # A request makes thousands of short-lived tuples, and no cycles.
    uvicorn.Server(config).run([listener])


async def _refuse_an_unsafe_store(options: Options) -> None:
    store = open_store(options.store)  # Its own, since connections belong to one event loop.
    try:
        await store.ping()
        for risk in await store.risks():
            structlog.get_logger().warning(risk)
    except StoreSetupError as error:
        raise InputError(str(error)) from None
    except StoreError:
        pass  # It may only be starting too. It is checked again before anything is written.
    finally:
        await store.close()


def _listen(options: Options) -> socket.socket:
    try:
        found = socket.getaddrinfo(options.host or None, options.port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
        family, _, _, _, address = min(found)
        if not (ipaddress.ip_address(address[0]).is_loopback or options.tokens or options.no_token):
            raise InputError(
                f"anyone who can reach {options.host} could read and delete streams:"
                " set HENKA_TOKEN, or pass --no-token if the network is trusted"
            )
        return socket.create_server(address, family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot listen on {options.host}:{options.port}: {error}") from None
