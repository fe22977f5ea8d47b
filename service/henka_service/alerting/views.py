"""An incident as users read it: the same object in the API, in a backtest and in a webhook."""

from collections.abc import Mapping
from typing import Literal

import msgspec

from henka_service.alerting.incident import Incident
from henka_service.alerts import AlertObject
from henka_service.times import format_time

Event = Literal["firing", "update", "resolved"]


class IncidentObject(msgspec.Struct, frozen=True, kw_only=True):
    """Alerts that belong together."""

    id: str
    route: str
    status: Literal["firing", "resolved"]
    summary: str
    name: str | None
    """The streams' name, if they all have the same."""
    labels: dict[str, str]
    """Those that all its streams share."""
    count: int
    """Of streams."""
    score: float
    started_at: str
    resolved_at: str | None
    notified_at: str | None
    held: str | None
    """Why nobody was notified."""
    first: AlertObject
    """The alert whose stream moved first."""
    url: str | None


class Report(msgspec.Struct, frozen=True):
    """An incident with its strongest alerts. This is a webhook's body."""

    incident: IncidentObject
    alerts: list[AlertObject]


class Notification(msgspec.Struct, frozen=True):
    time: int
    event: Event
    report: Report


def report(incident: Incident, base_url: str | None) -> Report:
    first, labels = incident.first(), dict(sorted(incident.labels.items()))
    described = IncidentObject(
        id=incident.id,
        route=incident.route,
        status="firing" if incident.resolved_at is None else "resolved",
        summary=_summary(incident, first),
        name=labels.pop("__name__", None),
        labels=labels,
        count=incident.size,
        score=round(incident.score, 3),
        started_at=first.onset,
        resolved_at=None if incident.resolved_at is None else format_time(incident.resolved_at),
        notified_at=None if incident.notified_at is None else format_time(incident.notified_at),
        held=incident.held.detail if incident.held else None,
        first=first,
        url=base_url and f"{base_url.rstrip('/')}/?incident={incident.id}",
    )
    return Report(described, incident.strongest())


def sentence(alert: AlertObject, known: Mapping[str, str] = {}) -> str:
    """The alert's summary, with those of its labels that the reader does not know yet."""
    own = {label: value for label, value in alert.labels.items() if label not in known}
    return f"{alert.summary} ({spell(own)})" if own else alert.summary


def spell(labels: Mapping[str, str]) -> str:
    return ", ".join(f"{label}={value}" for label, value in labels.items())


def _summary(incident: Incident, first: AlertObject) -> str:
    if incident.size == 1:
        return sentence(incident.strongest()[0])
    shared = dict(sorted(incident.labels.items(), key=lambda label: (label != incident.key, label)))
    streams = f"{shared.pop('__name__')} streams" if "__name__" in shared else "streams"
    where = f" with {spell(shared)}" if shared else " across the fleet"
    verb = "went silent" if all(member.kind == "silence" for member in incident.members.values()) else "changed"
    return f"{incident.size:,} {streams}{where} {verb}. First: {sentence(first, shared)}"
