"""An alert as users read it: the same object in the API, in a backtest and in a webhook."""

from typing import Literal

import msgspec

from henka.monitor.alert import Alert, Direction, Kind
from henka_service.series import Series
from henka_service.times import format_time, parse_time


class Share(msgspec.Struct, frozen=True):
    """A variable's part in a vector stream's alert."""

    name: str
    share: float


class AlertObject(msgspec.Struct, frozen=True):
    """One episode on one stream, from firing to resolving."""

    id: str
    stream: str
    name: str
    labels: dict[str, str]
    status: Literal["firing", "resolved"]
    kind: Kind
    direction: Direction
    score: float
    onset: str
    fired_at: str
    resolved_at: str | None
    before: float | None
    after: float | None
    detectors: tuple[str, ...]
    variables: tuple[Share, ...]
    summary: str

    def ended(self, time: int = 0) -> "AlertObject":
        """Resolved otherwise than by its detectors: at this time, or as it fired if that is later."""
        resolved_at = format_time(max(time, parse_time(self.fired_at)))
        return msgspec.structs.replace(self, status="resolved", resolved_at=resolved_at)


def alert_id(stream_id: str, fired_at: int) -> str:
    return f"{stream_id}-{fired_at}"


def describe(alert: Alert, series: Series, timezone: str = "UTC") -> AlertObject:
    """`msgspec.json.encode` writes the result, with null for a NaN."""
    stream_id = series.id
    return AlertObject(
        id=alert_id(stream_id, alert.fired_at),
        stream=stream_id,
        name=series.name,
        labels=dict(sorted(series.labels.items())),
        status="firing" if alert.resolved_at is None else "resolved",
        kind=alert.kind,
        direction=alert.direction,
        score=alert.score,
        onset=format_time(alert.onset),
        fired_at=format_time(alert.fired_at),
        resolved_at=None if alert.resolved_at is None else format_time(alert.resolved_at),
        before=alert.before,
        after=alert.after,
        detectors=alert.detectors,
        variables=tuple(Share(name, share) for name, share in alert.variables),
        summary=alert.summary(series.name, timezone),
    )
