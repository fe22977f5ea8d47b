"""Old history that is being posted a piece at a time. Its alerts may have ended long ago, in a piece still to come."""

import numpy as np

from henka.units import MINUTE, SECOND
from henka_service.alerting.pipeline import TOO_OLD, Pipeline
from henka_service.engine.records import HEAD
from henka_service.store.protocol import Store

_GAIN = MINUTE
_PATIENCE = 20 * SECOND


class Replays:
    """A sender that is always hours behind gains nothing on the present, so its alerts do not wait."""

    def __init__(self) -> None:
        self._lags: dict[str, tuple[int, int]] = {}
        """By incident: how far behind its stream was when it last gained, and until when the incident waits."""

    async def hold_back(self, pipeline: Pipeline, store: Store, now: int) -> None:
        """Have each desk put off the first message of incidents whose streams are gaining on the present."""
        streams = {
            incident.id: next(member.stream for member in incident.members.values() if member.firing)
            for desk in pipeline.desks.values()
            for incident in desk.incidents
            if incident.opened_at - incident.fired_at > TOO_OLD and not (incident.notified_at or incident.held)
            if incident.firing
        }
        heads = (await store.read(list(streams.values()), whole=False)).heads if streams else []
        before, self._lags = self._lags, {}
        for incident, encoded in zip(streams, heads, strict=True):
            head = np.frombuffer((encoded or b"").ljust(HEAD.itemsize, b"\0"), HEAD, 1)[0]
            if (lag := int(head["arrived"] - head["newest"])) > TOO_OLD:
                earlier, until = before.get(incident, (lag, 0))
                self._lags[incident] = (lag, now + _PATIENCE) if earlier - lag > _GAIN else (earlier, until)
        waiting = {incident for incident, (_, until) in self._lags.items() if until > now}
        for desk in pipeline.desks.values():
            desk.put_off = waiting
