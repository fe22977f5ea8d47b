"""Where a backtest's streams and labels come from."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from henka.errors import InputError
from henka.inputs import LARGEST_VALUE
from henka.units import parse_duration
from henka_service import console
from henka_service.backtest.labels import Events, events_in_column, events_in_file
from henka_service.backtest.replay import Job
from henka_service.files.stream import Stream
from henka_service.files.streams import read_streams
from henka_service.files.table import Spelling
from henka_service.times import now


def from_files(
    paths: Sequence[Path], spelling: Spelling, joint: bool, columns: Sequence[str], labels: str | None
) -> list[Stream]:
    flags = [labels] if labels and _is_column(labels, paths) else []
    with console.progress("Reading") as progress:
        return read_streams(paths, spelling, console.warn, joint=joint, only=columns, without=flags, progress=progress)


def from_prometheus(url: str, query: str, since: str, step: str | None) -> list[Stream]:
    from henka_service.prometheus.query import Prometheus
    from henka_service.prometheus.streams import streams

    end = now()
    start, every = end - _duration("--since", since), None if step is None else _duration("--step", step)
    with Prometheus(url) as source, console.progress("Querying") as progress:
        found = streams(source, query, max(start, 0), end, every, progress, sums=True)
        usable = ((it, np.abs(it.values) <= LARGEST_VALUE) for it in found)
        return [Stream(it.series, it.times[kept], it.values[kept, None]) for it, kept in usable if kept.any()]


def events(labels: str, paths: Sequence[Path], jobs: Sequence[Job], spelling: Spelling) -> list[Events]:
    if _is_column(labels, paths):
        return events_in_column(labels, paths, jobs, spelling)
    return events_in_file(Path(labels), jobs, spelling, console.warn)


def _duration(option: str, text: str) -> int:
    try:
        if milliseconds := parse_duration(text):
            return milliseconds
    except InputError as error:
        raise InputError(f"{option}: {error}") from None
    raise InputError(f"{option} must be above zero")


def _is_column(labels: str, paths: Sequence[Path]) -> bool:
    return bool(paths) and not Path(labels).is_file() and not Path(labels).suffix
