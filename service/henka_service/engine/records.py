"""What a stream keeps beside its detectors' state: its head, its recent points, and what it is about."""

from functools import cache
from typing import Any

import msgspec
import numpy as np

from henka.monitor.features import USUAL_DETECTORS
from henka.state import Layout
from henka.units import MINUTE
from henka_service.series import Series

HELD = 256
"""Points kept as they were sent. They tell a retry from a conflict."""
CHARTED = 64
"""Of those, the newest keep their scores and band. It leaves settings 1 KB before a snapshot needs more of Redis."""
SNAPSHOT_EVERY = 64
PEAK_SPAN = MINUTE
"""An exported score is the highest of this span of the points' own time and of the span before."""

BAND = ("value", "expected", "lower", "upper")


class About(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    """What lists and /metrics need to know of a stream, apart from its head."""

    series: Series
    variables: tuple[str, ...]
    type: str | None
    """The type that it is scored as; None for a histogram's sum, which is only held."""
    detectors: tuple[str, ...] = USUAL_DETECTORS

    @property
    def head_type(self) -> np.dtype[Any]:
        return head_type(len(self.variables) or 1, len(self.detectors))


HEAD = np.dtype(
    [
        ("version", "u8"),
        ("count", "i8"),  # Of the points ever taken.
        ("first", "i8"),
        ("newest", "i8"),
        ("arrived", "i8"),  # By the server's clock; 0 if the stream has only been backfilled.
        ("written", "i8"),  # By the server's clock, history included. Idle streams expire by it.
        ("lapsed", "i8"),  # In place of `fired_at`, once the alert has been ended for want of points.
        ("cadence", "i8"),
        ("fired_at", "i8"),  # Of the open alert, or 0.
        ("peak_span", "i8"),
        ("needed", "i4"),
        ("phase", "u2"),  # Staggers snapshots.
        ("stale", "?"),
        ("quiet", "?"),  # The open alert came from history, and stays out of the outbox.
    ]
)
"""How every head starts, whatever its stream's variables and detectors."""


@cache
def head_type(width: int, detectors: int = len(USUAL_DETECTORS)) -> np.dtype[Any]:
    """A head is rewritten by every commit. `width` is the number of variables, or 1."""
    peaks = ("peaks", "f4", (2, 1 + detectors))  # This span's and the last's: the score, then each detector's.
    return np.dtype([*HEAD.descr, ("raw", "f8", (width,)), ("band", "f8", (len(BAND), width)), peaks])


def layout(width: int, detectors: int) -> Layout:
    """All but the head are rings. A point is its time, then its values; a chart row is a score, then a band."""
    return {
        "head": head_type(width, detectors),
        "points": np.dtype(("f8", (HELD, 1 + width))),
        "chart": np.dtype(("f8", (CHARTED, 1 + len(BAND) * width))),
        "by_detector": np.dtype(("f2", (CHARTED, detectors))),  # Only ever drawn, so three digits do.
    }
