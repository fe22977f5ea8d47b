"""Run history through the same `Fleet`, with the same settings, as the service would."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np

from henka.errors import InputError
from henka.fitted import Model
from henka.kernel import Ints
from henka.monitor.alert import Alert
from henka.monitor.fleet import Fleet
from henka.monitor.scores import Scores
from henka.monitor.settings import Settings
from henka.state import Runs
from henka_service.backtest.models import Attacher
from henka_service.config import Config
from henka_service.engine.points import covers, widen
from henka_service.files.names import spell
from henka_service.files.stream import Stream, sort_and_join
from henka_service.files.table import Warn, counted, listing
from henka_service.groups.history import joined

BATCH_VALUES = 250_000
"""Scores and working memory are held for about this many values at a time."""
_MOST_STREAMS = 1024


class Job(NamedTuple):
    stream: Stream
    settings: Settings
    model: Model | None = None


class Outcome(NamedTuple):
    job: Job
    changes: list[tuple[int, Alert]]
    """Each alert as it stood when it opened, was revised or resolved, with that point's time."""
    points_needed: int
    """More than the stream had, before its first score."""

    @property
    def alerts(self) -> list[Alert]:
        """Each as last reported, which is what the service shows. `Fleet.open_alert` may be a few points further on."""
        return list({alert.fired_at: alert for _, alert in self.changes}.values())


class Scored(NamedTuple):
    """One batch: `counts[i]` points of `streams[i]`, run after run."""

    fleet: Fleet
    streams: Sequence[Stream]
    counts: Ints
    times: Ints
    scores: Scores


def plan(streams: Sequence[Stream], config: Config, warn: Warn, models: Mapping[str, Model] | None = None) -> list[Job]:
    """Do as the service would: apply the rules, join the groups, and give each stream its settings and its model."""
    kept = []
    for stream in streams:
        options = config.options_for(stream.series.selectable)
        if not options.ignored:
            labels = {label: value for label, value in stream.series.labels.items() if label not in options.drop_labels}
            kept.append(replace(stream, series=msgspec.structs.replace(stream.series, labels=labels)))
            config.check_not_a_group(kept[-1].series)
    if not kept:
        raise InputError("the configuration's rules ignore every stream")
    if len(kept) < len(streams):
        warn(f"the rules ignore {counted(len(streams) - len(kept), 'stream')}")
    sent = {stream.series.id for stream in kept if not stream.series.derived}
    kept = [stream for stream in kept if not (stream.series.derived and stream.series.id in sent)]
    kept = sort_and_join(_with_one_set_of_variables(kept, warn), "after drop_labels", warn)
    attacher, jobs = Attacher(models or {}, config, warn), []
    for stream in [*kept, *joined(kept, config, warn)]:
        if settings := config.scoring_of(stream.series, stream.variables):
            jobs.append(Job(stream, *attacher.attach(settings, stream.variables)))
    if not jobs:
        raise InputError("a histogram's _sum is not scored; read its _count too, for their mean")
    if models and not config.models and not any(job.model for job in jobs):
        raise InputError("the model fits no stream; --joint makes a file's columns the variables of one")
    return jobs


def _with_one_set_of_variables(streams: Sequence[Stream], warn: Warn) -> Iterator[Stream]:
    """A stream's earliest point names its variables. Later ones may leave some out, and cannot add any."""
    named: dict[str, tuple[str, ...]] = {}
    for stream in sorted(streams, key=lambda it: int(it.times[0])):
        named.setdefault(stream.series.id, stream.variables)
    for stream in streams:
        if covers(variables := named[stream.series.id], stream.variables):
            yield replace(stream, values=widen(stream.values, stream.variables, variables), variables=variables)
        else:
            unknown = listing(sorted(set(stream.variables) - set(variables))) if stream.variables else "a plain number"
            warn(
                f"skipped {counted(len(stream.times), 'point')} of {spell(stream.series)} with {unknown}:"
                f" its first point has {listing(variables) if variables else 'one number'}"
            )


def replay(
    jobs: Sequence[Job],
    on_scores: Callable[[Scored], object] | None = None,
    progress: Callable[[float], object] | None = None,
) -> list[Outcome]:
    """An outcome for each job, in their order."""
    threads = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    total, done = sum(len(job.stream.times) for job in jobs), 0
    alike = defaultdict(list)
    for position, job in enumerate(jobs):
        alike[job.settings, job.stream.variables].append(position)
    outcomes = {}
    with ThreadPoolExecutor(threads) as executor:
        for (settings, variables), positions in alike.items():
            fleet = Fleet(settings, variables, executor, jobs[positions[0]].model)
            for cohort in _cohorts(jobs, positions, fewest=4 * threads):
                changes: list[list[tuple[int, Alert]]] = [[] for _ in cohort]
                for rows, batch in _score(fleet, [jobs[position].stream for position in cohort]):
                    owners = np.repeat(rows, batch.counts)
                    for point, alert in batch.scores.changes:
                        changes[owners[point]].append((int(batch.times[point]), alert))
                    if on_scores:
                        on_scores(batch)
                    done += len(batch.times)
                    if progress:
                        progress(done / total)
                needed = fleet.status(np.arange(len(cohort))).points_needed
                for row, position in enumerate(cohort):
                    outcomes[position] = Outcome(jobs[position], changes[row], int(needed[row]))
    return [outcomes[position] for position in range(len(jobs))]


def _cohorts(jobs: Sequence[Job], positions: Sequence[int], fewest: int) -> Iterator[list[int]]:
    """Enough streams to fill a batch and to keep every thread busy, and no more: each one's state takes memory."""
    cohort, values = list[int](), 0
    for position in positions:
        size = jobs[position].stream.values.size
        if len(cohort) == _MOST_STREAMS or (len(cohort) >= fewest and values + size > BATCH_VALUES):
            yield cohort
            cohort, values = [], 0
        cohort.append(position)
        values += size
    yield cohort


def _score(fleet: Fleet, streams: Sequence[Stream]) -> Iterator[tuple[Ints, Scored]]:
    """Score the streams side by side, from new, a stretch of each at a time."""
    fleet.reset(np.arange(len(streams)))
    lengths, start = np.array([len(stream.times) for stream in streams]), 0
    room = BATCH_VALUES // streams[0].values.shape[1]
    while len(rows := np.flatnonzero(lengths > start)):
        left = lengths[rows] - start
        stop = start + int(left.max() if left.sum() <= room else max(room // len(rows), 1))
        own = [streams[row] for row in rows.tolist()]
        counts = np.minimum(left, stop - start)
        times = np.concatenate([stream.times[start:stop] for stream in own])
        values = np.ascontiguousarray(np.concatenate([stream.values[start:stop] for stream in own]))
        scores = fleet.update(Runs(rows, np.concatenate(([0], np.cumsum(counts)))), times, values)
        yield rows, Scored(fleet, own, counts, times, scores)
        start = stop
