"""The parts of a running server, and how a route gets at them and at its request."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any

import msgspec
from fastapi import Depends, Request, Response

from henka_service import limits
from henka_service.api.intake import Intake
from henka_service.api.upkeep import Upkeep
from henka_service.catalog import Catalog
from henka_service.config import Config
from henka_service.engine.engine import Engine
from henka_service.health import Health
from henka_service.options import Options
from henka_service.prometheus.push import Pusher
from henka_service.store.urls import open_store


class Service:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.health = Health()
        self.intake = Intake(self.health)
        self.store = open_store(options.store)
        self.catalog = Catalog(self.store)
        self.engine = Engine(self.store, options.load_config(), self.health, ThreadPoolExecutor(2, "kernels"))
        self.models = self.engine.models
        self.pusher = Pusher(options.push_scores, self.health.registry) if options.push_scores else None
        if self.pusher:
            self.engine.observers.append(self.pusher.offer)
        self.upkeep = Upkeep(self.engine, options)
        self.health.registry.register(self.upkeep)
        self.scraping = asyncio.Semaphore(2)
        """A scrape holds over a kilobyte for each stream."""
        self.compiled = asyncio.Event()

    @property
    def config(self) -> Config:
        """SIGHUP replaces it."""
        return self.engine.config


async def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Context = Annotated[Service, Depends(service_of)]


async def read_body(request: Request, limit: int = limits.BODY_BYTES) -> bytes:
    """As it was sent, with no decompression."""
    return await (await service_of(request)).intake.read(request, limit)


def as_json(content: Any, status: int = 200) -> Response:
    """Takes msgspec's structs, and writes NaN as null."""
    return Response(msgspec.json.encode(content), status, media_type="application/json")
