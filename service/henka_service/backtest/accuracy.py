"""Precision, recall and delay against the labels, at each sensitivity."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from henka.evaluation import Accuracy, match_alerts
from henka.units import parse_rate
from henka_service.backtest.labels import Events
from henka_service.backtest.replay import Job, Outcome, replay

SENSITIVITIES = ("1/365d", "1/90d", "1/30d", "1/7d", "1/2d", "1/1d", "3/1d")
GRACE_POINTS = 5
"""An alert this many points after an event's end is still in time."""


def measure(outcomes: Sequence[Outcome], labelled: Sequence[Events]) -> Accuracy:
    fired = [np.array([alert.fired_at for alert in outcome.alerts], np.int64) for outcome in outcomes]
    false = [np.ones(len(times), bool) for times in fired]
    delays = [np.empty(0)]
    for positions, windows in labelled:
        soonest = np.full(len(windows.starts), np.nan)
        for position in positions:
            if len(fired[position]):
                grace = GRACE_POINTS * int(np.median(np.diff(outcomes[position].job.stream.times)))
                own, excused = match_alerts(fired[position], windows, grace)
                soonest, false[position] = np.fmin(soonest, own), false[position] & ~excused
        delays.append(soonest)
    return Accuracy(np.concatenate(delays), sum(int(flags.sum()) for flags in false))


def sweep(
    outcomes: Sequence[Outcome], labelled: Sequence[Events], progress: Callable[[float], object]
) -> tuple[dict[str, Accuracy], str]:
    """The accuracy with each `false_alerts` on every stream, strictest first; and the key of what is configured.

    Each is a whole replay, since the setting decides when alerts open and so what the stream learns.
    """
    configured = {outcome.job.settings.false_alerts for outcome in outcomes}
    current = configured.pop() if len(configured) == 1 else "as configured"
    rates = {_per_millisecond(it): it for it in (*SENSITIVITIES, current) if "/" in it}
    results = {current: measure(outcomes, labelled)}
    others = [it for it in rates.values() if it != current]
    for done, rate in enumerate(others, 1):
        results[rate] = measure(replay(_with_false_alerts([outcome.job for outcome in outcomes], rate)), labelled)
        progress(done / len(others))
    order = [rates[it] for it in sorted(rates)]
    return {it: results[it] for it in order} | results, current


def recommend(results: Mapping[str, Accuracy], current: str) -> str:
    """The best F1. Of equals: the one with fewest false alerts, then the configured one, then the strictest."""
    return max(results, key=lambda it: (np.nan_to_num(results[it].f1), -results[it].false_alerts, it == current))


def _with_false_alerts(jobs: Sequence[Job], rate: str) -> list[Job]:
    changed = {settings: replace(settings, false_alerts=rate) for settings in {job.settings for job in jobs}}
    return [job._replace(settings=changed[job.settings]) for job in jobs]


def _per_millisecond(rate: str) -> float:
    count, period = parse_rate(rate)
    return count / period
