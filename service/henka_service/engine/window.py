"""A stream's recent points with their scores and band: what its page draws, and what an alert keeps."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from henka.kernel import Floats
from henka_service.engine.records import BAND, CHARTED, HELD
from henka_service.times import format_time

Reading = float | dict[str, float | None] | None


class HeldPoint(msgspec.Struct, gc=False):
    """`raw` is what was sent, and `value` what was scored: on a counter, the rate. Older points keep only `raw`."""

    time: str
    raw: Reading
    score: float | None
    value: Reading
    expected: Reading
    lower: Reading
    upper: Reading
    detectors: dict[str, float | None] | None


class Window(NamedTuple):
    """Oldest first. `chart` and `by_detector` cover the last of `points`."""

    points: Floats
    chart: Floats
    by_detector: np.typing.NDArray[np.float16]
    variables: Sequence[str]
    detectors: Sequence[str]

    def followed_by(self, other: "Window", span: slice) -> "Window":
        def latest(earlier: Any, later: Any, count: int) -> Any:
            return np.concatenate((earlier, later[span][-count:]))[-count:]

        return self._replace(
            points=latest(self.points, other.points, HELD),
            chart=latest(self.chart, other.chart, CHARTED),
            by_detector=latest(self.by_detector, other.by_detector, CHARTED),
        )

    def encode(self) -> bytes:
        arrays = self.points.tobytes(), self.chart.tobytes(), self.by_detector.tobytes()
        return msgspec.msgpack.encode((*arrays, self.variables, self.detectors))

    @classmethod
    def decode(cls, encoded: bytes) -> "Window":
        points, chart, by_detector, variables, detectors = msgspec.msgpack.decode(encoded)
        width = len(variables) or 1
        return cls(
            np.frombuffer(points).reshape(-1, 1 + width),
            np.frombuffer(chart).reshape(-1, 1 + len(BAND) * width),
            np.frombuffer(by_detector, np.float16).reshape(-1, len(detectors)),
            variables,
            detectors,
        )

    def readable(self) -> list[HeldPoint]:
        uncharted = np.full((len(self.points) - len(self.chart), self.chart.shape[1]), np.nan)
        chart = np.concatenate((uncharted, self.chart))
        band = [readings(part, self.variables) for part in np.split(chart[:, 1:], len(BAND), axis=1)]
        times = [format_time(int(time)) for time in self.points[:, 0]]
        raw, scores = readings(self.points[:, 1:], self.variables), readings(chart[:, :1], ())
        by_detector = [None] * len(uncharted) + readings(self.by_detector.astype(float).round(3), self.detectors)
        return list(map(HeldPoint, times, raw, scores, *band, by_detector))


def readings(table: Floats, names: Sequence[str]) -> list[Any]:
    """Each row as a number or, given its columns' names, as a mapping. NaN becomes None."""
    rows = np.where(np.isnan(table), np.array(None), table)
    return [dict(zip(names, row, strict=True)) for row in rows.tolist()] if names else list(rows[:, 0].tolist())


def merged(windows: Sequence[Window]) -> list[HeldPoint]:
    """The points of windows that may overlap, oldest window first."""
    found: dict[float, HeldPoint] = {}
    for window in windows:
        for time, point in zip(window.points[:, 0].tolist(), window.readable(), strict=True):
            found.setdefault(time, point)
    return [found[time] for time in sorted(found)]
