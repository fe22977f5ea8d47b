"""`henka backtest --report`."""

import heapq
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from henka.evaluation import Accuracy
from henka_service.alerting.simulate import Simulation
from henka_service.alerts import AlertObject
from henka_service.backtest.accuracy import recommend
from henka_service.backtest.replay import Outcome
from henka_service.report.document import write_report
from henka_service.report.traces import Traces

MOST_LISTED = 5000
_MEASURES = "caught", "events", "false_alerts", "precision", "recall", "f1", "median_delay"


def write_backtest(
    path: Path,
    traces: Traces,
    outcomes: Sequence[Outcome],
    alerts: Sequence[AlertObject],
    simulation: Simulation,
    accuracy: tuple[Mapping[str, Accuracy], str] | None,
) -> None:
    """`accuracy` is at each `false_alerts`, with the key of the configured one."""
    charts = traces.by_stream()
    charted = [outcome for outcome in outcomes if id(outcome.job.stream) in charts]
    times = [outcome.job.stream.times for outcome in outcomes]
    incidents = [report.incident for report in simulation.incidents]
    data = {
        "totals": {
            "streams": len(outcomes),
            "points": sum(map(len, times)),
            "start": min(it[0] for it in times) / 1000,
            "end": max(it[-1] for it in times) / 1000,
            "warming": sum(outcome.points_needed > 0 for outcome in outcomes),
            "alerts": len(alerts),
            "incidents": len(incidents),
            "held": sum(incident.notified_at is None for incident in incidents),
        },
        "streams": [_stream(outcome, traces) for outcome in charted],
        "alerts": heapq.nlargest(MOST_LISTED, alerts, key=lambda it: it.score),
        "incidents": heapq.nlargest(MOST_LISTED, incidents, key=lambda it: it.score),
        "accuracy": accuracy and _accuracy(*accuracy),
    }
    write_report(path, "backtest", "Backtest", data, [charts[id(outcome.job.stream)] for outcome in charted])


def _stream(outcome: Outcome, traces: Traces) -> dict[str, Any]:
    stream, settings = outcome.job.stream, outcome.job.settings
    return {
        "id": stream.series.id,
        "name": stream.series.name,
        "labels": dict(sorted(stream.series.labels.items())),
        "variables": len(stream.variables),
        "rates": [*stream.variables, None] if settings.type != "gauge" else settings.counters,
        "points": len(stream.times),
        "alerts": len(outcome.alerts),
        "score": traces.peaks[id(stream)],
    }


def _accuracy(results: Mapping[str, Accuracy], current: str) -> dict[str, Any]:
    rows = [{"rate": rate} | {name: getattr(it, name) for name in _MEASURES} for rate, it in results.items()]
    return {"rows": rows, "configured": current, "best": recommend(results, current)}
