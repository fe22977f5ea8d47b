"""The columns that every decoder yields, and the receipt that accounts for them."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec
import numpy as np

from henka.kernel import Floats, Ints
from henka_service.series import Series

NO_TIME = np.iinfo(np.int64).min
"""In place of a time: the point gets the later of now and its stream's newest plus 1 ms."""

STALE_BITS = 0x7FF0000000000002
"""The NaN that ends a Prometheus series. Set it through `values.view(np.uint64)`: arithmetic would change it."""

Reason = Literal[
    "invalid", "not_finite", "future", "bad_time", "late", "conflict", "variables", "damaged", "stream_limit"
]


class Rejection(msgspec.Struct, frozen=True, gc=False):
    """A point that was not used. `index` counts the request's points from 0."""

    index: int
    reason: Reason
    detail: str


@dataclass(slots=True, kw_only=True)
class Batch:
    """Entries, each some points of one series, in any order. A series may have several entries.

    The engine checks times and values, applies the rules, and skips NaN and henka's own series.
    """

    keys: Sequence[Hashable]
    """Each entry's series as the wire spells it, such as its raw label bytes."""
    identify: Callable[[Any], Series | str]
    """Reads a key that the engine has not seen. It returns a string, such as "bucket", to skip the series for that
    reason, and raises `InputError` to reject its points. The engine remembers the answer."""
    dialect: str
    """Names the way that keys are spelled. Within a dialect, equal keys mean the same series and type."""
    times: Ints
    """Unix milliseconds, entry after entry."""
    values: Floats
    """Shaped (points,), or (points, variables) for vector streams."""
    counts: Ints | None = None
    """The points in each entry; None for one each."""
    variables: tuple[str, ...] = ()
    """Sorted. A request with several sets of variables is several batches."""
    index: Ints | None = None
    """Each point's place in the request; None for 0, 1, 2 and so on."""
    rejected: Sequence[Rejection] = ()
    """What the decoder itself refused."""
    skipped: Mapping[str, int] | None = None
    """What the decoder itself left out, by reason."""


class PointScore(msgspec.Struct, gc=False):
    """An accepted point's score, which is null while its stream warms up. On a counter the band is of the rate."""

    index: int
    name: str
    labels: Mapping[str, str]
    time: str
    score: float | None
    value: float | dict[str, float | None] | None
    expected: float | dict[str, float | None] | None
    lower: float | dict[str, float | None] | None
    upper: float | dict[str, float | None] | None
    detectors: dict[str, float | None]


@dataclass(slots=True)
class Receipt:
    """What became of every point of a request. The engine has already counted it all in henka's own metrics."""

    accepted: int = 0
    duplicate: int = 0
    rejected: list[Rejection] = field(default_factory=list)
    skipped: dict[str, int] = field(default_factory=dict)
    """By reason: "nan", "stale", "ignored" (by a rule), "own" (henka's series), and the decoder's."""
    scores: list[PointScore] = field(default_factory=list)
    """Only if they were asked for."""
