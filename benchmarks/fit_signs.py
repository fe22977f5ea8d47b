"""Fit the weights of the first two signs in `henka.monitor.signs`, and cross-validate them by series.

    python -m benchmarks.fit_signs DATA

Each sign is a logistic model of its strongest point in a stretch of time: a known event should cross the line and
any other stretch should not. Simulated series only add quiet stretches.
Weights start equal and are pulled back towards that, since the events are few.
"""

import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks import trials
from henka.monitor import evidence
from henka.monitor.signs import FORMULAS, Sign
from tests.monitor.case import excused

FOLDS = 5


class Lesson(NamedTuple):
    costs: dict[str, tuple[float, float]]
    """By group, of a missed event and of a false alert. "" stands for any other simulated group."""
    start: float
    """How many times over the features, all at their highest, would cross the line at first."""
    pull: float
    scale: float
    """From the fitted boundary to the line at the default budget: as low as `false_alerts` and the situations allow."""


LESSONS = {
    Sign.UNPRECEDENTED: Lesson({"nab": (1.6, 0.1), "": (0, 0.06)}, start=3.8, pull=30, scale=1.13),
    Sign.SHARP: Lesson(
        {"mscloud": (0.6, 0.26), "aiops_kpi": (0.09, 0.04), "noise": (0, 0.003)}, start=3, pull=1, scale=0.38
    ),
}


@cache
def stretches(trial):
    """Each point's stretch, -1 for none; and how many of the stretches, the first ones, are events."""
    if trial.case:
        at, events, is_quiet = trial.case.t, [], ~excused(trial.case, trial.case.t)
    else:
        at, slack = trial.rows, 0 if trial.group == "nab" else 5
        events = [(max(first, trial.series.unscored), last + slack) for first, last in trial.series.windows]
        is_quiet = at >= trial.series.unscored
    stretch = np.where(is_quiet, len(events) + np.arange(len(at)) // 40, -1)
    for number, (first, last) in enumerate(events):
        stretch[(at >= first) & (at <= last)] = number
    return np.where(trial.seen.fits["seen"] > evidence.WARMUP, stretch, -1), len(events)


@cache
def candidates(sign, trial):
    """The terms' values at the points that might be a stretch's strongest, their stretches, and which are events."""
    seen, (stretch, events), terms = trial.seen, stretches(trial), FORMULAS[sign].terms
    values = np.stack([(seen.features[:, it.features].clip(it.low, it.high) - it.low).sum(1) for it in terms], 1)
    promise = values @ starting_weights(sign).clip(0)
    kept = (stretch >= 0) & ~np.isnan(seen.fits["value"]) & (promise > np.where(stretch < events, 0.1, 0.4))
    youth = [evidence.youth(fit["steady"], fit["cadence"]) for fit in seen.fits[kept]]
    return (
        values[kept] / (1 + FORMULAS[sign].caution * np.reshape(youth, (-1, 1))),
        stretch[kept],
        stretch[kept] < events,
    )


def starting_weights(sign):
    """Each feature has an equal share of the line. Only the shipped weights' signs are used."""
    terms = FORMULAS[sign].terms
    share = LESSONS[sign].start / sum(len(term.features) for term in terms)
    return np.array([np.sign(term.weight) * share / (term.high - term.low) for term in terms])


def fit(sign, teachers):
    lesson, formula, start, parts = LESSONS[sign], FORMULAS[sign], starting_weights(sign), []
    for number, trial in enumerate(teachers):
        if costs := lesson.costs.get(trial.group, trial.case and lesson.costs.get("")):
            values, stretch, is_event = candidates(sign, trial)
            doubt = np.full(len(stretch), 0.05 if trial.case else 0.5)  # Bounds the loss: real labels can be wrong.
            parts.append((values, stretch + (number << 32), 2 * is_event - 1, np.where(is_event, *costs), doubt))
    values, stretch, side, cost, doubt = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(stretch, kind="stable")
    values, stretch, side, cost, doubt = (column[order] for column in (values, stretch, side, cost, doubt))
    firsts = np.flatnonzero(np.diff(stretch, prepend=-1))
    pull = lesson.pull * np.array([len(term.features) * (term.high - term.low) ** 2 for term in formula.terms])

    def loss(weights):
        strength = values @ weights
        is_top = strength == np.repeat(np.maximum.reduceat(strength, firsts), np.diff(firsts, append=len(strength)))
        top = np.maximum.reduceat(is_top * np.arange(len(strength)), firsts)
        right = expit(8 * side[top] * (strength[top] - 1))
        slope = -8 * side[top] * cost[top] * right ** doubt[top] * (1 - right)
        total = cost[top] @ ((1 - right ** doubt[top]) / doubt[top]) + pull @ (weights - start) ** 2
        return total, slope @ values[top] + 2 * pull * (weights - start)

    bounds = [(0, None) if weight > 0 else (None, 0) for weight in start]
    weights = minimize(loss, start, jac=True, bounds=bounds).x * lesson.scale
    terms = (term._replace(weight=float(f"{weight:.2g}")) for term, weight in zip(formula.terms, weights, strict=True))
    return formula._replace(terms=tuple(terms))


def fit_all(teachers):
    return FORMULAS | {sign: fit(sign, teachers) for sign in LESSONS}


if __name__ == "__main__":
    real, simulated = trials.labelled(Path(sys.argv[1])), trials.simulated(range(100, 110))  # The tests use 0 to 9.
    fitted = fit_all(real + simulated)
    for sign in LESSONS:
        print(f"Fitted weights of `{sign.name.lower()}`: {[term.weight for term in fitted[sign].terms]}.")
    fold = {trial: number % FOLDS for number, trial in enumerate(real)}
    held_out = [fit_all([trial for trial in real if fold[trial] != k] + simulated) for k in range(FOLDS)]
    print("\n| weights | NAB | its false alerts | mscloud | aiops_kpi |\n" + "|---" * 5 + "|")
    print(f"| shipped | {trials.figures(real, lambda _: FORMULAS)} |")
    print(f"| fitted now | {trials.figures(real, lambda _: fitted)} |")
    print(f"| fitted without the series scored | {trials.figures(real, lambda trial: held_out[fold[trial]])} |")
    print("\nSituations that the fitted weights fail:", ", ".join(trials.failing(simulated, fitted)) or "none")
