"""A regular look at every stream, beside the dispatcher: it finds silence, and alerts that can never resolve."""

import asyncio
import time
from collections import deque
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from henka.monitor.alert import Alert
from henka.units import HOUR, SECOND
from henka_service.alerting.incident import INGEST
from henka_service.alerting.ledger import Ledger
from henka_service.alerting.roll import Roll, RollCall
from henka_service.alerting.silence import FORGOTTEN_AFTER, Watch
from henka_service.alerts import AlertObject, describe
from henka_service.engine.engine import Engine
from henka_service.series import Series
from henka_service.store.protocol import AlertWrite
from henka_service.times import now, parse_time

_INGEST = Series(INGEST)
_SHORTEST_REST, _LONGEST_REST = 2 * SECOND, 60 * SECOND
_REST_PER_WORK = 50
_HURRIED_REST_PER_WORK = 5
_LONGEST_WAIT_SECONDS = 3  # Well within the dispatcher's lease.
_RECORDED_A_ROUND = 500
_ABANDONED_AFTER = HOUR


class Survey:
    """Belongs to one ledger, which it changes only within `advance`."""

    def __init__(self, engine: Engine, ledger: Ledger, watch: Watch) -> None:
        self._engine, self._ledger, self._config = engine, ledger, ledger.pipeline.config
        self._call = RollCall(engine, ledger.pipeline, watch)
        self._looking: asyncio.Task[Roll] | None = None
        self._older: set[str] = set()
        """The alerts that were open before this look began. It may have missed the streams of others."""
        self._to_record = deque[AlertObject]()
        self._finished = self._took = 0

    async def advance(self, arriving: list[AlertObject]) -> bool:
        """Begin a look if it is time, and act on one that is done. False until the streams have been counted once.

        Only the alerts of streams not yet counted wait for a look, since grouping must know of them.
        """
        is_hurried = any(alert.kind != "silence" and alert.stream not in self._call.known for alert in arriving)
        if not (self._looking or self._to_record) and self._is_due(is_hurried):
            pipeline = self._ledger.pipeline
            self._older = {*pipeline.parked, *(alert for desk in pipeline.desks.values() for alert in desk.homes)}
            self._looking = asyncio.create_task(self._look())
        if self._looking and (is_hurried or not self._finished):
            await asyncio.wait([self._looking], timeout=_LONGEST_WAIT_SECONDS)
        if self._looking and self._looking.done():
            roll, self._looking = self._looking.result(), None
            self._to_record.extend((*self._ended(roll), *self._opened(roll)))
            self._end_abandoned(roll)
        # Silence alerts go through the outbox like any other, some each round.
        if some := [self._to_record.popleft() for _ in range(min(len(self._to_record), _RECORDED_A_ROUND))]:
            await self._engine.store.write_alerts([AlertWrite.announcing(alert) for alert in some])
        return self._finished > 0

    def close(self) -> None:
        if self._looking and not self._looking.cancel():
            self._looking.exception()  # Or asyncio would log it.

    def _is_due(self, is_hurried: bool) -> bool:
        """It takes about a fiftieth of the time, and more while new streams alert."""
        rest = min(max(_REST_PER_WORK * self._took, _SHORTEST_REST), _LONGEST_REST)
        return not 0 <= now() - self._finished < (_HURRIED_REST_PER_WORK * self._took if is_hurried else rest)

    async def _look(self) -> Roll:
        began = time.monotonic()
        roll = await self._call.take()
        self._finished, self._took = now(), round((time.monotonic() - began) * SECOND)
        return roll

    def _opened(self, roll: Roll) -> Iterator[AlertObject]:
        findings, patience = roll.findings, roll.pulses.patience()
        for at in (at for at in findings.silent if roll.ids[at] not in self._ledger.silent):
            series, newest = roll.abouts[at].series, int(roll.pulses.newest[at])
            settings = self._config.settings_for(series.selectable)
            # Off the stream's beat: a point that was only held up may fire too, and an alert's id is its time.
            fired_at = newest + int(patience[at]) + 1
            if not settings.ignores(findings.last_arrival):
                yield describe(_silence(newest, fired_at), series, settings.timezone)
        if findings.stopped_at and _INGEST.id not in self._ledger.silent:
            settings = self._config.settings_for(_INGEST.selectable)
            if not settings.ignores(now()):
                alert = _silence(findings.last_arrival, findings.stopped_at)
                summary = "ingest stopped: " + alert.summary("every stream", settings.timezone)
                yield replace(describe(alert, _INGEST), summary=summary)

    def _ended(self, roll: Roll) -> Iterator[AlertObject]:
        for stream, alert in self._ledger.silent.items():
            onset, at = parse_time(alert.onset), roll.places.get(stream)
            if alert.name == INGEST:
                is_over = roll.findings.last_arrival != onset
            else:
                is_over = at is None or roll.pulses.stale[at] or roll.pulses.newest[at] != onset
            if is_over or roll.taken_at - onset > FORGOTTEN_AFTER:
                yield alert.ended(roll.taken_at)

    def _end_abandoned(self, roll: Roll) -> None:
        """Only a point can resolve an alert, and a stream that has ended sends none."""
        pulses = roll.pulses
        has_stopped = roll.findings.last_arrival - pulses.arrived > np.maximum(pulses.patience(), _ABANDONED_AFTER)

        def is_abandoned(alert_id: str, stream: str) -> bool:
            return alert_id in self._older and (stream not in roll.places or bool(has_stopped[roll.places[stream]]))

        for desk in self._ledger.pipeline.desks.values():
            for alert_id, incident in desk.homes.items():
                member = incident.members[alert_id]
                if member.firing and member.kind != "silence" and is_abandoned(alert_id, member.stream):
                    desk.end(alert_id)
        for alert in list(self._ledger.pipeline.parked.values()):
            if alert.kind != "silence" and is_abandoned(alert.id, alert.stream):
                self._ledger.unpark(alert.id)


def _silence(onset: int, fired_at: int) -> Alert:
    return Alert("silence", "down", 1.0, onset, fired_at, None, np.nan, np.nan, ())
