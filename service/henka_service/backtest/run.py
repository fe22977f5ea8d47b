"""A backtest from its jobs to what it prints."""

import sys
import time
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import msgspec
from numba.core import event

from henka.errors import InputError
from henka_service import console
from henka_service.alerting.simulate import Simulation, simulate
from henka_service.alerts import AlertObject, describe
from henka_service.backtest import tables
from henka_service.backtest.accuracy import sweep
from henka_service.backtest.labels import Events
from henka_service.backtest.replay import Job, Outcome, Scored, replay
from henka_service.backtest.scores_file import ScoresFile
from henka_service.config import Config
from henka_service.files.names import spell
from henka_service.files.table import counted
from henka_service.report.backtest import write_backtest
from henka_service.report.traces import Traces


def run(
    jobs: Sequence[Job],
    config: Config,
    events: Sequence[Events] | None,
    scores: Path | None,
    report: Path | None,
    *,
    as_jsonl: bool,
) -> None:
    """As JSON Lines, standard output holds the alerts alone, and the other results go to standard error."""
    started = time.perf_counter()
    traces = Traces(len(jobs))
    outcomes = _replay(jobs, scores, [traces.take] if report else [])
    alerts = _alerts(outcomes)
    _summarise(outcomes, time.perf_counter() - started)
    if as_jsonl:
        sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(alerts))
    else:
        print(tables.alerts_table(alerts, config.timezone))
    sys.stdout.flush()
    rest = sys.stderr if as_jsonl else sys.stdout
    simulation, accuracy = cache(lambda: _incidents(outcomes, config)), None
    if alerts and (config.routes or not as_jsonl):
        print(f"\n{tables.incidents_table(simulation(), config)}", file=rest)
    if events is not None:
        with console.progress("Trying other values of false_alerts") as progress:
            accuracy = sweep(outcomes, events, progress)
        print(f"\n{tables.accuracy_table(*accuracy)}", file=rest)
    if report:
        write_backtest(report, traces, outcomes, alerts, simulation(), accuracy)
        console.say(f"Wrote the report to {report}.")


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Says once why nothing moves. Kernels read from the cache raise no event."""

    said = False

    def on_start(self, event: event.Event) -> None:
        if not self.said:
            self.said = True
            console.say("Compiling the detectors. This happens once, and takes about half a minute.")

    def on_end(self, event: event.Event) -> None:
        pass


def _replay(jobs: Sequence[Job], scores: Path | None, readers: list[Callable[[Scored], None]]) -> list[Outcome]:
    def on_scores(batch: Scored) -> None:
        for read in readers:
            read(batch)

    with console.progress("Scoring") as progress, event.install_listener("numba:compile", _CompileNotice()):
        if scores is None:
            return replay(jobs, on_scores, progress)
        try:
            with scores.open("wb") as output:
                readers.append(ScoresFile(output, jobs).write)
                return replay(jobs, on_scores, progress)
        except OSError as error:
            raise InputError(f"cannot write --scores to {scores}: {error.strerror or error}") from None


def _alerts(outcomes: Sequence[Outcome]) -> list[AlertObject]:
    fired = sorted(((alert, it.job) for it in outcomes for alert in it.alerts), key=lambda pair: pair[0].fired_at)
    return [describe(alert, job.stream.series, job.settings.timezone) for alert, job in fired]


def _incidents(outcomes: Sequence[Outcome], config: Config) -> Simulation:
    changes = (
        (moment, describe(alert, it.job.stream.series, it.job.settings.timezone))
        for it in outcomes
        for moment, alert in it.changes
    )
    return simulate(config, [it.job.stream.series.selectable for it in outcomes], changes)


def _summarise(outcomes: Sequence[Outcome], seconds: float) -> None:
    if warming := [it for it in outcomes if it.points_needed]:
        console.warn(
            f"{counted(len(warming), 'stream')} never finished warming up, and could raise no alert;"
            f" {spell(warming[0].job.stream.series)} needs {counted(warming[0].points_needed, 'more point')}"
        )
    times = [it.job.stream.times for it in outcomes]
    period = tables.span(max(it[-1] for it in times) - min(it[0] for it in times))
    console.say(
        f"Scored {counted(sum(map(len, times)), 'point')} of {counted(len(times), 'stream')}, covering {period},"
        f" in {seconds:.1f} s: {counted(sum(len(it.alerts) for it in outcomes), 'alert')}."
    )
