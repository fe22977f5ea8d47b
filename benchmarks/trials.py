"""Series taken through the pipeline once, so that other formulas for the signs can be tried on them quickly."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks import accuracy
from henka.monitor import decision, evidence, filters, links, roles
from henka.monitor.explain import explain
from henka.monitor.features import USUAL_DETECTORS
from henka.monitor.parts import Parts
from henka.monitor.pipeline import Observed, Pipeline
from henka.monitor.settings import Settings
from henka.monitor.signs import Formula, Sign
from henka.state import Runs
from henka.units import DAY, HOUR
from tests.monitor.case import Case, clock, judge
from tests.monitor.noise import NOISE
from tests.monitor.situations import SITUATIONS

Formulas = Mapping[Sign, Formula]
KPI_SETS = ("mscloud", "aiops_kpi")
BUDGETS = (30, 7, 2, 0.5)  # Days between false alerts: those that `accuracy` tries.

_ROW = np.zeros(1, np.int64)
_NO_FILTERS = np.array([(0, 0, 0, 0, HOUR)], filters.POLICY)


@dataclass(eq=False)
class Trial:
    """A labelled `series`, with the row of each point; or a simulated `case`."""

    group: str
    seen: Observed
    series: accuracy.Series | None = None
    rows: np.ndarray | None = None
    case: Case | None = None

    def alerts(self, formulas: Formulas, days: float = 30) -> dict:
        """Each alert in its final state, by the point at which it fired."""
        seen, period = self.seen, days * DAY
        weighed = evidence.Evidence(period, formulas=formulas).weigh(seen)
        inputs = (seen.times, seen.fits, seen.trends, seen.departures, np.empty(0, links.LINK), *weighed)
        state = np.zeros(1, decision.STATE), np.zeros((1, 1), roles.ROLE)
        reports, blame = decision.scan(*state, *seen.runs, seen.closed_by, inputs, _NO_FILTERS)[2]
        points = seen.times.searchsorted(reports["episode"]["fired_at"])
        last = {point: k for k, point in enumerate(points)}
        return {point: explain(reports["episode"][k], blame[k], (), USUAL_DETECTORS, None) for point, k in last.items()}


def _observe(seconds: np.ndarray, values: np.ndarray, **settings) -> Observed:
    settings = Settings(**settings)
    pipeline = Pipeline(settings, (), settings.build_detectors())
    Parts(pipeline.parts).hold(_ROW)
    runs = Runs(_ROW, np.array([0, len(values)]))
    return pipeline.observe(runs, (seconds * 1000).astype(np.int64), values.astype(float)[:, None])


def labelled(data: Path) -> list[Trial]:
    trials = []
    for group in ("nab", *KPI_SETS):
        for series in accuracy.load(data / group).values():
            points = series.frame.dropna().drop_duplicates("timestamp").sort_values("timestamp")
            seconds, values = points["timestamp"].to_numpy(), points["value"].to_numpy()
            rows = np.maximum.accumulate(series.frame["timestamp"].to_numpy()).searchsorted(seconds)
            trials.append(Trial(group, _observe(seconds, values), series, rows))
    return trials


def simulated(seeds: range) -> list[Trial]:
    """The situations of the tests, and 60 days of each kind of noise at five minutes and at an hour."""
    cases = [(name, make(np.random.default_rng(seed))) for name, make in SITUATIONS.items() for seed in seeds]
    cases = [(name, case) for name, case in cases if set(case.settings) <= {"type", "timezone"}]  # No filters here.
    for noise in NOISE.values():
        for minutes, copies in ((5, 1), (60, 2)):
            rng, t = np.random.default_rng([seeds[0], minutes]), clock(60, minutes / 1440)
            cases += [("noise", Case(t, noise(rng, len(t)), 2)) for _ in range(copies * len(seeds))]
    return [Trial(name, _observe(case.seconds, case.x, **case.settings), case=case) for name, case in cases]


def figures(trials: Sequence[Trial], formulas_for: Callable[[Trial], Formulas]) -> str:
    """Cells of a table row: NAB's score and false alerts, and each KPI set's best F1."""

    def fired(group: str, days: float) -> tuple[list, list]:
        own = [trial for trial in trials if trial.group == group]
        return [it.series for it in own], [it.rows[list(it.alerts(formulas_for(it), days))] for it in own]

    score, _, _, false_alerts = accuracy.nab(*fired("nab", 30))
    best = [max(accuracy.events(*fired(group, days))[0] for days in BUDGETS) for group in KPI_SETS]
    return f"{score:.1f} | {false_alerts} | {best[0]:.3f} | {best[1]:.3f}"


def failing(trials: Sequence[Trial], formulas: Formulas) -> list[str]:
    """The names of the situations that these formulas get wrong."""
    return [
        name
        for name in SITUATIONS
        if (own := [it for it in trials if it.group == name])
        and judge([(it.case, list(it.alerts(formulas).values())) for it in own])
    ]
