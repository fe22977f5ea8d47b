"""One route's open incidents: it groups new alerts, and decides when each incident speaks."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from henka.units import MINUTE, SECOND
from henka_service.alerting import grouping
from henka_service.alerting.budget import SMALL_FLEET, History, strength
from henka_service.alerting.incident import Hold, Incident, Label, Member, selectable
from henka_service.alerting.mutes import Mute, muting
from henka_service.alerting.telling import Census, Odds
from henka_service.alerting.views import Event
from henka_service.alerts import AlertObject
from henka_service.config.routes import Route

# In multiples of the route's `group_wait`: a message leaves after this much quiet, or this long at the latest.
_FIRST_QUIET, _FIRST_LATEST = 1, 2.5
_UPDATE_QUIET, _UPDATE_LATEST = 9, 30


@dataclass
class Changes:
    """What has happened since the last commit."""

    incidents: dict[str, Incident | None] = field(default_factory=dict)
    """None for one that was merged into another."""
    placed: dict[str, Incident] = field(default_factory=dict)
    """By alert id."""


class Desk:
    def __init__(self, name: str, route: Route | None, history: History, incidents: Iterable[Incident]) -> None:
        self.name, self.history = name, history
        self.route, self.routed = route or Route(), route is not None
        self.census = Census()
        self.changes = Changes()
        self.put_off: set[str] = set()
        """The ids of incidents whose first message must not leave yet."""
        self.incidents = dict.fromkeys(incidents)  # An ordered set.
        self.homes = {alert_id: incident for incident in self.incidents for alert_id in incident.members}
        self._due = dict.fromkeys(self.incidents, 0)

    @property
    def due(self) -> int | None:
        """When `decide` next has something to do."""
        return min(self._due.values(), default=None)

    def admit(self, alerts: Sequence[AlertObject], promised_rate: float, now: int) -> None:
        """New alerts are taken a minute of their own time at once, so that a backlog is grouped as if live."""
        odds = Odds(self.census, max(promised_rate, self.history.usual_alerts(now) / max(self.census.total, 1)))
        self.history.record_alerts(len(alerts), now)
        opened = sorted((Incident.open(self.name, alert, now) for alert in alerts), key=lambda each: each.id)
        for _, together in itertools.groupby(opened, lambda incident: incident.fired_at // MINUTE):
            for incident in together:
                self.incidents[incident] = None
                self._place(incident.members, incident)
            if self.route.group_by is None:
                joins = grouping.by_telling_labels(self.incidents, incident.fired_at, odds)
            else:
                joins = grouping.by_labels(self.incidents, incident.fired_at, self.route.group_by)
            for key, alike in joins:
                self._join(key, alike, odds, now)

    def revise(self, alert: AlertObject) -> None:
        incident = self.homes[alert.id]
        incident.members[alert.id] = Member.of(alert)
        self._touch(incident)

    def end(self, alert_id: str) -> None:
        """Stop waiting for an alert whose stream will never resolve it."""
        self.homes[alert_id].members[alert_id].firing = False
        self._touch(self.homes[alert_id])

    def withdraw(self, alert_id: str) -> None:
        """Take an alert out of an incident that nobody has heard of, unless only that alert is kept whole."""
        incident = self.homes[alert_id]
        if len(incident.members) > 1 and not any(m.alert for key, m in incident.members.items() if key != alert_id):
            incident.members[alert_id].withdrawn = True
            return self.end(alert_id)
        is_last = all(member.withdrawn for key, member in incident.members.items() if key != alert_id)
        for key in list(incident.members) if is_last else [alert_id]:
            del incident.members[key], self.homes[key]
            self.changes.placed.pop(key, None)
        return self._forget(incident) if is_last else self._touch(incident)

    def decide(self, mutes: Sequence[Mute], now: int) -> Iterator[tuple[Event, Incident]]:
        """The messages that are due. Each incident is yielded as it stands for that message."""
        due = [incident for incident, time in self._due.items() if time <= now]
        for incident in due:
            del self._due[incident]
            incident.recount()
            incident.slim()
            incident.score = max(incident.score, strength(incident))
            self.changes.incidents[incident.id] = incident
        threshold = cache(lambda: self.threshold(now))
        for incident in due:
            for event in self._events(incident, threshold, mutes, now):
                yield event, incident

    def threshold(self, now: int) -> float:
        if self.route.budget is None or self.census.total <= SMALL_FLEET:
            return 0.0
        return self.history.threshold(self.route.budget, self.incidents, now)

    def _events(
        self, incident: Incident, threshold: Callable[[], float], mutes: Sequence[Mute], now: int
    ) -> Iterator[Event]:
        if incident.notified_at is None:
            if self._waits(incident, _FIRST_QUIET, incident.opened_at, _FIRST_LATEST, now):
                return
            if incident.id in self.put_off:
                self._due[incident] = now + SECOND
                return
            incident.held = self._reason_to_hold(incident, threshold(), mutes, now)
            if incident.held is None:
                incident.notified_at, incident.notified_size = now, incident.size
                yield "firing"
        elif incident.outgrown and not self._waits(incident, _UPDATE_QUIET, incident.notified_at, _UPDATE_LATEST, now):
            incident.updated = True
            if not self._mute(incident, mutes, now):
                yield "update"
        if not incident.firing:
            self._close(incident, now)
            if incident.notified_at is not None:
                yield "resolved"

    def _waits(self, incident: Incident, quiet: float, since: int, latest: float, now: int) -> bool:
        wait = self.route.group_wait
        ready = round(min(incident.grew_at + quiet * wait, since + latest * wait))
        if ready > now:
            self._due[incident] = ready
        return ready > now

    def _reason_to_hold(self, incident: Incident, threshold: float, mutes: Sequence[Mute], now: int) -> Hold | None:
        if not self.routed:
            return Hold("no_route", "no route matches it")
        if mute := self._mute(incident, mutes, now):
            self._due[incident] = min(mute.span.stop, now + MINUTE)  # The mute may be deleted early.
            return mute.hold
        if self.route.budget and incident.score < threshold:
            bar = f"{threshold:.2f}, the threshold for a budget of {self.route.budget.text}"
            return Hold("under_threshold", f"its score of {incident.score:.2f} is under {bar}")
        return None

    def _mute(self, incident: Incident, mutes: Sequence[Mute], now: int) -> Mute | None:
        """A mute made after the alerts fired still counts, if every one of them is muted."""
        found = [muting(mutes, selectable(alert), now) for alert in incident.strongest()] if mutes else [None]
        return found[0] if all(found) else None

    def _join(self, key: Label | None, alike: list[Incident], odds: Odds, now: int) -> None:
        """What has been sent cannot be taken back, so two incidents that have both notified stay two."""
        target = min(alike, key=lambda incident: (incident.notified_at is None, -incident.size, incident.id))
        guests = [each for each in alike if each is not target and each.notified_at is None and each in self.incidents]
        if not guests:
            return
        target.absorb(guests, now)
        target.key = key or target.key
        shared = [key] if key else list(target.labels.items())
        target.chance = min(map(odds.chance, shared), default=odds.rate * self.census.total)
        for guest in guests:
            self._forget(guest)
            self._place(guest.members, target)

    def _place(self, alert_ids: Iterable[str], incident: Incident) -> None:
        for alert_id in alert_ids:
            self.homes[alert_id] = self.changes.placed[alert_id] = incident
        self._touch(incident)

    def _touch(self, incident: Incident) -> None:
        self._due[incident] = 0

    def _forget(self, incident: Incident) -> None:
        del self.incidents[incident]
        self._due.pop(incident, None)
        self.changes.incidents[incident.id] = None

    def _close(self, incident: Incident, now: int) -> None:
        incident.resolved_at = now
        del self.incidents[incident]
        self._due.pop(incident, None)
        for alert_id in incident.members:
            del self.homes[alert_id]
        if self.route.budget:
            self.history.record_incident(incident.score, self.route.budget, now)
