"""Why didn't it fire? Follow a stream as far as it got, from its points to a receiver."""

from collections.abc import Sequence
from typing import Literal, get_args

import msgspec

from henka.units import HOUR
from henka_service.alerting import archive, records
from henka_service.alerting.pipeline import UNROUTED
from henka_service.alerting.records import Fate, alert_key
from henka_service.alerts import AlertObject
from henka_service.catalog import Catalog, StreamSummary
from henka_service.config import Config
from henka_service.engine.engine import Engine
from henka_service.engine.refusals import Refusal
from henka_service.engine.streams import StreamDetail
from henka_service.errors import DamagedError, NotFoundError
from henka_service.selector import Selector
from henka_service.series import Series
from henka_service.store.dispatch import DispatchStore
from henka_service.times import now, parse_time

Reason = Literal[
    "unknown", "ignored", "refused", "stale", "warming", "under_line", "filtered", "muted", "too_old", "no_route",
    "pending", "under_threshold", "delivery_failed", "grouped", "notified",
]  # fmt: skip

_RECENT = HOUR


class Verdict(msgspec.Struct, frozen=True):
    reason: Reason
    detail: str
    alert: str | None = None
    incident: str | None = None
    route: str | None = None


class Explanation(Verdict, frozen=True, kw_only=True):
    """With several routes, the verdict is that of the one that got furthest, and `routes` has each.

    `problems` are faults in how the stream is set up, such as a missing model. `detail` ends with them.
    """

    stream: str
    name: str
    labels: dict[str, str]
    routes: list[Verdict]
    problems: list[str]


_DAMAGED = Verdict("refused", "its stored state cannot be read; reset or delete it")


async def explain(
    engine: Engine, store: DispatchStore, match: Selector, time: int | None, limit: int
) -> list[Explanation]:
    """About the hour up to `time`; by default, up to each stream's newest point."""
    streams, _ = await Catalog(engine.store).streams(match, limit=limit)
    answers = {stream.id: await _explained(engine, store, stream, time) for stream in streams}
    for stream_id, refusal in engine.refusals.items():
        if len(answers) < limit and stream_id not in answers and match.matches(refusal.series.selectable):
            answers[stream_id] = _answer(refusal.series, [_refused(refusal)])
    if answers:
        return list(answers.values())
    labels = {matcher.label: matcher.equals for matcher in match.matchers if matcher.equals}
    series = Series(labels.pop("__name__", ""), labels)
    unknown = Verdict("unknown", "no stream matches: no point with this name and these labels has been accepted")
    return [_answer(series, [_ignored(engine.config, series) or unknown])]


async def explain_stream(engine: Engine, store: DispatchStore, stream_id: str, time: int | None) -> Explanation:
    return await _explained(engine, store, await engine.inspect(stream_id), time)


async def _explained(engine: Engine, store: DispatchStore, stream: StreamSummary, time: int | None) -> Explanation:
    series = Series(stream.name, stream.labels)
    verdicts = await _verdicts(engine, store, stream, time)
    return _answer(series, verdicts, await engine.problems(series, stream.variables))


async def _verdicts(engine: Engine, store: DispatchStore, stream: StreamSummary, time: int | None) -> list[Verdict]:
    if ignored := _ignored(engine.config, Series(stream.name, stream.labels)):
        return [ignored]
    refusal = engine.refusals.get(stream.id)
    if refusal and time is None and parse_time(refusal.at) > parse_time(stream.arrived_at or refusal.at):
        return [_refused(refusal)]
    if stream.state == "damaged":
        return [_DAMAGED]
    moment = time if time is not None else parse_time(stream.time) if stream.time else now()
    for alert in await engine.store.alerts_of(stream.id):
        started = time is None or parse_time(alert.onset) <= time
        if started and (alert.resolved_at is None or parse_time(alert.resolved_at) >= moment - _RECENT):
            return await outcomes(store, alert)
    try:
        return [_without_alert(engine.config, await engine.inspect(stream.id), moment)]
    except DamagedError:
        return [_DAMAGED]


def _without_alert(config: Config, stream: StreamDetail, moment: int) -> Verdict:
    if stream.filtered_by and stream.filtered_at and abs(parse_time(stream.filtered_at) - moment) <= _RECENT:
        if stream.filtered_by == "recovery":
            return Verdict("filtered", f"at {stream.filtered_at} it went back to its earlier level, which is no alert")
        rule = _last_rule(config, Series(stream.name, stream.labels), stream.filtered_by)
        return Verdict("filtered", f"it crossed the line at {stream.filtered_at}, and {rule} held it back")
    if stream.state == "stale":
        return Verdict("stale", f"its sender marked it as ended after {stream.time}")
    if stream.points_needed:
        return Verdict("warming", f"it needs {stream.points_needed} more points before its first score")
    scores = [
        each.score
        for each in stream.recent
        if each.score is not None and 0 <= moment - parse_time(each.time) <= _RECENT
    ]
    if not scores:
        return Verdict("under_line", "it raised no alert then, and its scores of that time are no longer held")
    return Verdict(
        "under_line", f"its highest score in the last {len(scores)} points was {max(scores):.2f}; the line is at 1"
    )


async def outcomes(store: DispatchStore, alert: AlertObject) -> list[Verdict]:
    """What became of an alert, on each route."""
    verdicts = []
    for fate in (await records.read(store, "fates", Fate, alert_key(alert.id))).values():
        if fate.aside:
            verdicts.append(Verdict(fate.aside.reason, f"it alerted, but {fate.aside.detail}", alert.id))
        elif fate.incident and (verdict := await _in_incident(store, fate.incident)):
            verdicts.append(msgspec.structs.replace(verdict, alert=alert.id))
    if verdicts:
        return verdicts
    if now() - parse_time(alert.fired_at) > _RECENT and alert.resolved_at:
        return [Verdict("too_old", "it alerted, in a backfill or too long ago for more to be kept", alert.id)]
    return [Verdict("pending", "it alerted, and the dispatcher has not got to it; a backfill's never goes", alert.id)]


async def _in_incident(store: DispatchStore, incident_id: str) -> Verdict | None:
    try:
        incident = await archive.incident(store, incident_id)
    except NotFoundError:
        return None
    deliveries = await archive.deliveries(store, incident_id)
    company = f"with {incident.size - 1:,} other streams " * (incident.size > 1)
    reason: Reason
    if incident.held:
        reason, ending = incident.held.reason, f"was held: {incident.held.detail}"
    elif failing := [f"{each.receiver} ({each.error})" for each in deliveries if each.error]:
        reason, ending = "delivery_failed", f"did not reach {', '.join(failing)}"
    elif incident.notified_at is None or any(each.delivered_at is None for each in deliveries):
        reason, ending = "pending", "is about to be sent"
    elif not deliveries:
        reason, ending = "no_route", "is on a route with no receivers"
    else:
        reason = "grouped" if incident.size > 1 else "notified"
        ending = f"was sent to {', '.join(each.receiver for each in deliveries)}"
    route = None if incident.route == UNROUTED else incident.route
    return Verdict(reason, f"it alerted, {company}in incident {incident_id}, which {ending}", None, incident_id, route)


def _ignored(config: Config, series: Series) -> Verdict | None:
    if not config.options_for(series.selectable).ignored:
        return None
    return Verdict("ignored", f"its points are skipped because of {_last_rule(config, series, 'ignore')}")


def _refused(refusal: Refusal) -> Verdict:
    return Verdict("refused", f"a point was refused at {refusal.at} ({refusal.reason}): {refusal.detail}")


def _last_rule(config: Config, series: Series, key: str) -> str:
    for position, rule in reversed(config.rules_for(series.selectable)):
        if key in rule.model_fields_set:
            return f"`{key}` in rules[{position}] ({rule.match.text})"
    return f"`{key}`"


def _answer(series: Series, verdicts: list[Verdict], problems: Sequence[str] = ()) -> Explanation:
    furthest = max(verdicts, key=lambda verdict: get_args(Reason).index(verdict.reason))
    routes = [verdict for verdict in verdicts if verdict.route]
    fields = msgspec.structs.asdict(msgspec.structs.replace(furthest, detail="; ".join([furthest.detail, *problems])))
    return Explanation(
        **fields, stream=series.id, name=series.name, labels=dict(series.labels), routes=routes, problems=list(problems)
    )
