"""The dispatcher's working state: loaded from the store, and committed back by compare-and-set."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field

from henka_service.alerting import records
from henka_service.alerting.budget import History
from henka_service.alerting.incident import Incident
from henka_service.alerting.lanes import Lane, Lanes
from henka_service.alerting.mutes import Mute
from henka_service.alerting.pipeline import Outcome, Pipeline
from henka_service.alerting.records import Fate, alert_key
from henka_service.alerts import AlertObject
from henka_service.config import Config
from henka_service.store.dispatch import DispatchStore, Table
from henka_service.store.outbox import Cursors, Transition


@dataclass
class Ledger:
    """After a commit that fails or is refused, throw it away and load another."""

    version: str
    cursors: Cursors
    pipeline: Pipeline
    lanes: Lanes
    silent: dict[str, AlertObject]
    """Open silence alerts, by stream."""
    _rows: dict[tuple[Table, str], object] = field(default_factory=dict)

    @classmethod
    async def load(cls, store: DispatchStore, config: Config, base_url: str | None, now: int) -> "Ledger":
        version = await store.version()  # Read first: if anything changes below, the next commit is refused.
        histories = await records.read(store, "histories", History)
        pipeline = Pipeline(
            config,
            now,
            base_url=base_url,
            histories=histories,
            incidents=[*(await records.read(store, "open", Incident)).values()][::-1],
            parked=await records.read(store, "parked", AlertObject),
        )
        return cls(
            version,
            await records.get(store, "state", dict[str, str], "cursors") or {},
            pipeline,
            Lanes(config, (await records.read(store, "lanes", Lane)).values()),
            await records.read(store, "silent", AlertObject),
            {("histories", route): None for route in histories.keys() - pipeline.desks.keys()},
        )

    def step(self, transitions: Sequence[Transition], cursors: Cursors, mutes: Sequence[Mute], now: int) -> None:
        if cursors != self.cursors:
            self.cursors = self._rows["state", "cursors"] = dict(cursors)
        for alert in (each.alert for each in transitions if each.alert.kind == "silence"):
            if alert.status == "firing":
                self.silent[alert.stream] = self._rows["silent", alert.stream] = alert
            elif self.silent.get(alert.stream, alert).id == alert.id:
                self.silent.pop(alert.stream, None)
                self._rows["silent", alert.stream] = None
        outcome = self.pipeline.step(transitions, now, mutes)
        self._note(outcome)
        for notification in outcome.notifications:
            self.lanes.add(notification)
        self.lanes.expire(now)

    def unpark(self, alert_id: str) -> None:
        del self.pipeline.parked[alert_id]
        self._rows["parked", alert_id] = None

    async def commit(self, store: DispatchStore) -> bool:
        """False if another server has committed since this was loaded."""
        for key, lane in self.lanes.changed.items():
            finished = key not in self.lanes.open
            self._rows["lanes", key] = None if finished else lane
            self._rows["sent", key] = lane if finished else None
        if not self._rows:
            return await store.version() == self.version
        writes = {place: records.encode(row) for place, row in self._rows.items()}
        old, self.version, self._rows, self.lanes.changed = self.version, secrets.token_hex(8), {}, {}
        return await store.commit(writes, (old, self.version))

    def _note(self, outcome: Outcome) -> None:
        for route, changes in outcome.changes.items():
            self._rows["histories", route] = self.pipeline.desks[route].history
            for key, incident in changes.incidents.items():
                closed = incident is not None and incident.resolved_at is not None
                self._rows["open", key] = None if closed else incident
                if incident is not None:  # An alert that reopens gives its incident the same id again.
                    self._rows["closed", key] = incident if closed else None
            for alert_id, home in changes.placed.items():
                self._rows["fates", alert_key(alert_id) + route] = Fate(incident=home.id)
                self._rows["fates", alert_key(alert_id)] = None
        for alert_id, aside in outcome.set_aside.items():
            self._rows["fates", alert_key(alert_id)] = Fate(aside=aside)
        for alert_id, alert in outcome.parked.items():
            self._rows["parked", alert_id] = alert
