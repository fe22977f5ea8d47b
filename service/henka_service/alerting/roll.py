"""The roll call: a read of every stream, which keeps up the count of labels and fills gaps with zeros."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from henka.kernel import Floats
from henka_service.alerting.pipeline import Pipeline
from henka_service.alerting.silence import Findings, Pulses, Watch
from henka_service.catalog import Catalog
from henka_service.config import Config, StreamOptions
from henka_service.engine.engine import Engine
from henka_service.engine.records import About
from henka_service.errors import UnavailableError
from henka_service.ingest.batch import Batch
from henka_service.times import now

_ZEROS_A_CALL = 200_000


class Roll(NamedTuple):
    """`places` gives each id's position in `ids`, `abouts` and `pulses`."""

    taken_at: int
    ids: list[str]
    places: dict[str, int]
    abouts: list[About]
    pulses: Pulses
    findings: Findings


class RollCall:
    """Belongs to one pipeline, whose census it keeps. It works a page at a time, and ingest goes on meanwhile."""

    def __init__(self, engine: Engine, pipeline: Pipeline, watch: Watch) -> None:
        self.known: dict[str, tuple[About, StreamOptions]] = {}
        self._shut_out: set[str] = set()
        """Streams that a new rule has ended. Their senders have not fallen silent."""
        self._engine, self._pipeline, self._watch = engine, pipeline, watch

    async def take(self) -> Roll:
        started, ids, abouts, places = now(), list[str](), list[About](), dict[str, int]()
        pages, raws = [_NO_PULSES], dict[str, Floats]()
        async for group in Catalog(self._engine.store).groups():
            options, heads = self._options(group.ids, group.abouts), group.heads
            filled = np.array([each.missing == "zero" for each in options])
            missing_after = np.array([each.missing_after or 0 for each in options])
            ended = heads["stale"] | np.array([stream in self._shut_out for stream in group.ids], bool)
            times = heads["newest"], heads["arrived"], heads["cadence"]
            pages.append(Pulses(*times, heads["needed"] == 0, ended, missing_after, filled))
            raws.update((group.ids[at], heads["raw"][at]) for at in np.flatnonzero(filled).tolist())
            places.update(zip(group.ids, range(len(ids), len(ids) + len(group.ids)), strict=True))
            ids += group.ids
            abouts += group.abouts
        gone = [self.known.pop(stream)[0] for stream in self.known.keys() - places.keys()]
        self._pipeline.count_streams((), (about.series.selectable for about in gone))
        pulses = Pulses._make(map(np.concatenate, zip(*pages, strict=True)))
        roll = Roll(started, ids, places, abouts, pulses, self._watch.look(pulses, started))
        if zeros := list(_zeros(roll, raws, self._pipeline.config)):
            with suppress(UnavailableError):  # The next call finds the same gaps.
                await self._engine.ingest(*zeros)
        return roll

    def _options(self, ids: list[str], abouts: list[About]) -> list[StreamOptions]:
        for stream, about in zip(ids, abouts, strict=True):
            if stream not in self.known:
                labels = about.series.selectable
                self._pipeline.count_streams([labels])
                self.known[stream] = about, (options := self._pipeline.config.options_for(labels))
                if options.shuts_out(about.series.labels):
                    self._shut_out.add(stream)
        return [self.known[stream][1] for stream in ids]


_NO_PULSES = Pulses._make(np.zeros(0, kind) for kind in (int, int, int, bool, bool, int, bool))


def _counters(about: About, config: Config) -> list[bool]:
    if not about.variables:
        return [about.type == "counter"]
    named = config.settings_for(about.series.selectable, about.series.type, about.variables).counters
    return [about.type == "counter" or name in named for name in about.variables]


def _zeros(roll: Roll, raws: dict[str, Floats], config: Config) -> Iterator[Batch]:
    """A counter's zero is its last value again. Each batch costs a commit, so streams share them."""
    alike, zeros = defaultdict[tuple[str, ...], list[tuple[int, range]]](list), roll.findings.zeros
    for at, gap in zeros[:_ZEROS_A_CALL]:
        alike[roll.abouts[at].variables].append((at, gap[: max(_ZEROS_A_CALL // len(zeros), 1)]))
    for variables, gaps in alike.items():
        counts = np.array([len(gap) for _, gap in gaps])
        newest = np.array([raws[roll.ids[at]] for at, _ in gaps])
        is_counter = np.array([_counters(roll.abouts[at], config) for at, _ in gaps])
        yield Batch(
            keys=[roll.ids[at] for at, _ in gaps],
            identify=lambda stream: roll.abouts[roll.places[stream]].series,
            dialect="stream id",
            times=np.array([moment for _, gap in gaps for moment in gap]),
            values=np.where(is_counter, newest, 0.0).repeat(counts, axis=0),
            counts=counts,
            variables=variables,
        )
