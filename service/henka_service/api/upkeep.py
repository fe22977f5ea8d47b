"""Keeps the store and the cache within their bounds, and says in /metrics how close they are."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import suppress

import structlog
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from henka.units import SECOND
from henka_service import limits
from henka_service.engine.engine import Engine
from henka_service.errors import UnavailableError
from henka_service.options import Options

_LONGEST_REST_SECONDS = 120
_REST_PER_WORK = 10

_log = structlog.get_logger()


class Upkeep(Collector):
    def __init__(self, engine: Engine, options: Options) -> None:
        self._engine, self._keep_alerts = engine, options.keep_alerts
        self._cache, self._expiry = engine.cache, engine.cache.room.expiry
        self._cache.limit = options.cache_memory or self._cache.limit
        self._cache.room.most, self._expiry.after = options.max_streams, options.expire_after
        self._dropped = 0

    async def run(self) -> None:
        while True:
            started = time.monotonic()
            self._expiry.wanted.clear()
            with suppress(UnavailableError):  # Every request says so already.
                await self.round()
            await asyncio.sleep(max(_REST_PER_WORK * (time.monotonic() - started), 0.1))
            with suppress(TimeoutError):
                async with asyncio.timeout(min(self._expiry.after / SECOND / 2, _LONGEST_REST_SECONDS)):
                    await self._expiry.wanted.wait()

    async def round(self) -> None:
        async with self._engine.lock:
            self._cache.tidy()
        with suppress(UnavailableError):  # A full store may fail this, and needs the sweep most.
            await self._trim()
        await self._expiry.sweep()

    async def _trim(self) -> None:
        await self._engine.store.trim_alerts(self._keep_alerts)
        if dropped := await self._engine.store.limit_outbox(limits.OUTBOX):
            self._dropped += dropped
            _log.error("the dispatcher is far behind, so the oldest changes to alerts notify nobody", dropped=dropped)

    def collect(self) -> Iterator[Metric]:
        cache, room = self._cache, self._cache.room
        yield GaugeMetricFamily("henka_streams_limit", "The most streams that the store may hold.", room.most)
        removed = CounterMetricFamily("henka_streams_expired", "Streams that this server deleted.", labels=["reason"])
        for reason, count in self._expiry.removed.items():
            removed.add_metric([reason], count)
        yield removed
        if room.is_refusing:
            metric, label, values = room.explosion()
            meaning = "Values seen of the label behind most new streams, while the cap refuses some."
            exploded = GaugeMetricFamily("henka_exploded_label_values", meaning, labels=["metric", "label"])
            exploded.add_metric([metric, label or ""], values)
            yield exploded
        yield GaugeMetricFamily("henka_cache_streams", "Streams in this server's memory.", cache.streams)
        yield GaugeMetricFamily("henka_cache_bytes", "The memory that they take.", cache.used)
        yield GaugeMetricFamily("henka_cache_limit_bytes", "The most memory that they may take.", cache.limit)
        yield CounterMetricFamily("henka_cache_evictions", "Streams that made space for others.", cache.evictions)
        yield CounterMetricFamily("henka_outbox_dropped", "Changes to alerts lost to a full outbox.", self._dropped)
