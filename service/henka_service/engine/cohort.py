"""The streams in memory that share their settings and variables, and their snapshots."""

import os
import zlib
from collections.abc import Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import msgspec
import numpy as np

from henka.errors import SnapshotError
from henka.fitted import Model
from henka.kernel import Flags, Floats, Ints, Records
from henka.monitor.features import USUAL_DETECTORS
from henka.monitor.fleet import FORMAT, Fleet
from henka.monitor.scores import Scores
from henka.monitor.settings import Settings
from henka.state import Runs, State
from henka_service.engine import kernels
from henka_service.engine.records import BAND, CHARTED, HELD, SNAPSHOT_EVERY, About, layout
from henka_service.engine.window import Window
from henka_service.series import Series

_RECORDS_FORMAT = 1
_CHECKSUM_SIZE = 4
_LARGEST_HALF = 65_504.0


class Header(msgspec.Struct, frozen=True):
    """A snapshot is a checksum, this as a line of JSON, the stream's records and its detectors' state."""

    format: tuple[int, int]
    settings: str | None
    variables: tuple[str, ...]


def header_of(snapshot: bytes) -> bytes:
    return snapshot[_CHECKSUM_SIZE : snapshot.find(b"\n", _CHECKSUM_SIZE)]


def read_header(snapshot: bytes) -> Header:
    content = memoryview(snapshot)[_CHECKSUM_SIZE:]
    if not content or zlib.crc32(content).to_bytes(_CHECKSUM_SIZE) != snapshot[:_CHECKSUM_SIZE]:
        raise SnapshotError("its snapshot is missing or fails its checksum")
    header = msgspec.json.decode(header_of(snapshot), type=Header)
    if header.format != (_RECORDS_FORMAT, FORMAT):
        raise SnapshotError(f"its snapshot is in format {header.format}; this release reads {_RECORDS_FORMAT, FORMAT}")
    return header


class Advance(NamedTuple):
    scores: Scores
    windows: list[Window]
    """For each change, the points up to it."""
    due: Flags
    """The runs whose streams are due a snapshot."""


class Cohort:
    """With no settings, its streams' points are held and not scored."""

    def __init__(
        self,
        settings: Settings | None,
        variables: tuple[str, ...],
        executor: Executor | None = None,
        model: Model | None = None,
    ) -> None:
        self.settings, self.variables, self.width = settings, variables, len(variables) or 1
        self.fleet = Fleet(settings, variables, executor, model) if settings else None
        self.model, self.detectors = model, tuple(self.fleet.detectors) if self.fleet else USUAL_DETECTORS
        self.records = State(layout(self.width, len(self.detectors)))
        header = Header((_RECORDS_FORMAT, FORMAT), settings.json if settings else None, variables)
        self._header = msgspec.json.encode(header) + b"\n"
        self._free: list[int] = []
        self._used = 0

    @property
    def heads(self) -> Records:
        return self.records["head"]

    @property
    def words(self) -> Floats:
        """The heads as kernels take them."""
        return self.heads.view(np.float64).reshape(-1, self.heads.itemsize // 8)

    def about(self, series: Series) -> About:
        return About(series, self.variables, self.settings.type if self.settings else None, self.detectors)

    def allocate(self, count: int) -> Ints:
        """Rows for the caller to `start`, `restore` or `adopt`."""
        reused = [self._free.pop() for _ in range(min(count, len(self._free)))]
        first, self._used = self._used, self._used + count - len(reused)
        self.records.grow(self._used)
        return np.array([*reused, *range(first, self._used)], np.int64)

    def release(self, rows: Ints) -> None:
        self._free += rows.tolist()

    def start(self, rows: Ints) -> None:
        """Make these rows streams that have seen nothing."""
        self.records.clear(rows)
        if self.fleet:
            self.fleet.reset(rows)
        self.heads["peaks"][rows] = self.heads["band"][rows] = np.nan
        self.renew(rows)
        self.heads["phase"][rows] = self.heads["version"][rows] % SNAPSHOT_EVERY

    def adopt(self, rows: Ints, source: "Cohort", source_rows: Ints) -> None:
        if self.detectors == source.detectors:
            self.records.load(rows, source.records.dump(source_rows))
        else:
            self._adopt_records(rows, source, source_rows)
        if self.fleet and source.fleet:
            self.fleet.adopt(rows, source.fleet, source_rows)
        elif self.fleet:
            self.fleet.reset(rows)
        self.renew(rows)

    def _adopt_records(self, rows: Ints, source: "Cohort", source_rows: Ints) -> None:
        """Each detector's recent scores go to its new column."""
        fields = [field for field in self.heads.dtype.names or () if field != "peaks"]
        for field in fields:
            self.heads[field][rows] = source.heads[field][source_rows]
        for ring in "points", "chart":
            self.records[ring][rows] = source.records[ring][source_rows]
        peaks, by_detector = self.heads["peaks"], self.records["by_detector"]
        peaks[rows] = by_detector[rows] = np.nan
        peaks[rows, :, 0] = source.heads["peaks"][source_rows, :, 0]
        for name in set(self.detectors) & set(source.detectors):
            ours, theirs = self.detectors.index(name), source.detectors.index(name)
            peaks[rows, :, 1 + ours] = source.heads["peaks"][source_rows, :, 1 + theirs]
            by_detector[rows, :, ours] = source.records["by_detector"][source_rows, :, theirs]

    def renew(self, rows: Ints) -> None:
        """Begin a new chain of versions, after a change that no replay would make. It calls for a snapshot."""
        self.heads["version"][rows] = np.frombuffer(os.urandom(8 * len(rows)), np.uint64)

    def advance(self, runs: Runs, points: Floats, *, windows: bool = False) -> Advance:
        """Score and hold points that are new. Each row of `points` is a time, then values."""
        scores = self._score(runs, points)
        chart = np.concatenate((scores.score[:, None], scores.value, scores.expected, scores.lower, scores.upper), 1)
        by = np.ascontiguousarray(scores.detectors)
        rounded, around = np.minimum(by, _LARGEST_HALF).astype(np.float16), []
        for point, alert in scores.changes:
            run = runs.bounds.searchsorted(point, side="right") - 1
            self.heads["fired_at"][runs.rows[run]] = 0 if alert.resolved_at else alert.fired_at
            if windows:
                new = Window(points, chart, rounded, self.variables, self.detectors)
                around.append(self.window(runs.rows[run]).followed_by(new, slice(runs.bounds[run], point + 1)))
        rings = self.records["points"], self.records["chart"], self.records["by_detector"].view(np.uint16)
        due = kernels.remember(self.words, rings, *runs, (points, chart, rounded.view(np.uint16)), by)
        if self.fleet:
            status = self.fleet.status(runs.rows)
            self.heads["needed"][runs.rows], self.heads["cadence"][runs.rows] = status.points_needed, status.cadence
        return Advance(scores, around, due)

    def _score(self, runs: Runs, points: Floats) -> Scores:
        if self.fleet and len(points):
            return self.fleet.update(runs, points[:, 0].astype(np.int64), points[:, 1:].copy())
        count = len(points)
        band, by = np.full((len(BAND), count, self.width), np.nan), np.full((count, len(self.detectors)), np.nan)
        return Scores(np.full(count, np.nan), band[0], band[1], band[2], band[3], by, np.zeros(count, bool), [])

    def window(self, row: int) -> Window:
        count = int(self.heads["count"][row])
        points = self.records["points"][row, np.arange(max(count - HELD, 0), count) % HELD]
        charted = row, np.arange(max(count - CHARTED, 0), count) % CHARTED
        chart, by_detector = self.records["chart"][charted], self.records["by_detector"][charted]
        return Window(points, chart, by_detector, self.variables, self.detectors)

    def snapshots(self, rows: Ints) -> list[bytes]:
        parts = [self.records.dump(rows), *([self.fleet.dump(rows)] if self.fleet else [])]
        snapshots, start = [], zlib.crc32(self._header)
        for pieces in zip(*parts, strict=True):
            checksum = start
            for piece in pieces:
                checksum = zlib.crc32(piece, checksum)
            snapshots.append(b"".join((checksum.to_bytes(_CHECKSUM_SIZE), self._header, *pieces)))
        return snapshots

    @property
    def snapshot_size(self) -> int:
        return _CHECKSUM_SIZE + len(self._header) + self.records.row_size + (self.fleet.row_size if self.fleet else 0)

    def restore(self, rows: Ints, snapshots: Sequence[bytes]) -> None:
        dumped = np.frombuffer(b"".join(snapshots), np.uint8).reshape(len(rows), self.snapshot_size)
        dumped = dumped[:, _CHECKSUM_SIZE + len(self._header) :]
        self.records.load(rows, dumped[:, : self.records.row_size])
        if self.fleet:
            self.fleet.load(rows, dumped[:, self.records.row_size :])
