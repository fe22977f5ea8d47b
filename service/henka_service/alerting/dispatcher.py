"""The loop that joins the stages: outbox -> pipeline -> lanes -> commit -> courier."""

import asyncio
from collections import Counter as Tally
from contextlib import suppress

import structlog
from prometheus_client import CollectorRegistry, Counter, Gauge

from henka.units import MINUTE, SECOND
from henka_service.alerting import records
from henka_service.alerting.courier import Courier
from henka_service.alerting.ledger import Ledger
from henka_service.alerting.mutes import Mute
from henka_service.alerting.replays import Replays
from henka_service.alerting.silence import Watch
from henka_service.alerting.survey import Survey
from henka_service.engine.engine import Engine
from henka_service.errors import UnavailableError
from henka_service.store.beside import dispatch_beside
from henka_service.times import now

_LEASE = 8 * SECOND
_REST_SECONDS = 0.5
_READ_AT_ONCE = 5000
_TIDY_EVERY = MINUTE

log = structlog.get_logger()


class Dispatcher:
    """Every server runs one, and the one with the lock works. Nothing is sent until it is committed."""

    def __init__(self, engine: Engine, registry: CollectorRegistry, base_url: str | None = None) -> None:
        self.store = dispatch_beside(engine.store)
        self._engine, self._own_url = engine, base_url
        self._term: tuple[Ledger, Survey] | None = None
        self._watch: Watch | None = None
        self._replays = Replays()
        self._mutes: dict[bytes, Mute] = {}
        self._tidied = 0
        self._attempts = Counter("henka_notifications", "Attempts.", ["receiver", "outcome"], registry=registry)
        self._pending = Gauge("henka_notifications_pending", "Incidents waiting.", ["receiver"], registry=registry)

    @property
    def base_url(self) -> str | None:
        """Where links lead."""
        return self._engine.config.external_url or self._own_url

    async def run(self) -> None:
        courier, failure = Courier(), None
        try:
            while True:
                try:
                    is_behind, failure = await self._round(courier), None
                except Exception as error:
                    if type(error) is not failure:  # One line an outage.
                        expected = isinstance(error, UnavailableError)
                        log.error("alerts cannot be dispatched for now", error=str(error), exc_info=not expected)
                    is_behind, failure = False, type(error)
                    self._step_down(courier)
                with suppress(TimeoutError):
                    async with asyncio.timeout(0 if is_behind else _REST_SECONDS):
                        await courier.finished.wait()
        finally:
            self._end_term()
            await courier.close()
            await self.store.close()

    async def _round(self, courier: Courier) -> bool:
        """Whether the outbox has more."""
        if not await self.store.lead(_LEASE):
            self._step_down(courier)
            return False
        ledger, survey = await self._current_term()
        streams, trimmed = self._engine.store, ledger.cursors
        transitions, cursors = await streams.read_outbox(ledger.cursors, _READ_AT_ONCE)
        if not await survey.advance([each.alert for each in transitions]):
            return True
        await self._replays.hold_back(ledger.pipeline, streams, now())
        for attempt in courier.collect():
            ledger.lanes.settle(attempt, now())
        await asyncio.to_thread(ledger.step, transitions, cursors, await self._read_mutes(), now())
        if not await ledger.commit(self.store):
            self._step_down(courier)
            return False
        courier.launch(ledger.lanes.due(now()))
        if cursors != trimmed:
            await streams.trim_outbox(cursors)
        self._publish(ledger)
        await self._tidy()
        return len(transitions) >= _READ_AT_ONCE // 2

    async def _current_term(self) -> tuple[Ledger, Survey]:
        config = self._engine.config
        if self._term is None or self._term[0].pipeline.config is not config:
            self._end_term()
            ledger = await Ledger.load(self.store, config, self.base_url, now())
            self._watch = self._watch or Watch(now())
            self._term = ledger, Survey(self._engine, ledger, self._watch)
        return self._term

    def _step_down(self, courier: Courier) -> None:
        self._end_term()
        self._watch = None
        courier.recall()

    def _end_term(self) -> None:
        if self._term:
            self._term[1].close()
        self._term = None
        self._pending.clear()

    async def _read_mutes(self) -> list[Mute]:
        rows = [row for _, row in await self.store.scan("mutes")]
        self._mutes = {row: mute for row in rows if (mute := self._mutes.get(row) or records.decode(row, Mute))}
        return list(self._mutes.values())

    def _publish(self, ledger: Ledger) -> None:
        while ledger.lanes.results:
            labels, count = ledger.lanes.results.popitem()
            self._attempts.labels(*labels).inc(count)
        waiting = Tally(lane.receiver for lane in ledger.lanes.open.values() if lane.is_behind)
        for receiver in ledger.lanes.receivers:
            self._pending.labels(receiver).set(waiting[receiver])
            for outcome in ("delivered", "retried", "failed"):
                self._attempts.labels(receiver, outcome)

    async def _tidy(self) -> None:
        if abs(now() - self._tidied) >= _TIDY_EVERY:
            self._tidied = now()
            for table, kept in records.KEPT.items():
                await self.store.trim(table, kept)
            if over := [mute for mute in self._mutes.values() if mute.span.stop < now()]:
                await self.store.commit({("mutes", mute.id): None for mute in over})
