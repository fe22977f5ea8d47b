"""What a batch of points comes to."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from henka.kernel import Flags, Floats, Ints, Records, Singles
from henka.monitor.alert import Alert
from henka.subroutine import subroutine


class Change(NamedTuple):
    """An alert as it stood when it opened, was revised or resolved, at this point of the batch."""

    point: int
    alert: Alert


class Scores(NamedTuple):
    """A row per point. NaN stands for what is not known: a stream that is warming, or a point that is not scored.

    `value`, `expected`, `lower` and `upper` have a column per variable, and are rates on a counter.
    `detectors` has a column per name in `Fleet.detectors`, on the scale of `score`, where 1 is the alert line.
    """

    score: Floats
    value: Floats
    expected: Floats
    lower: Floats
    upper: Floats
    detectors: Floats
    alerting: Flags
    changes: list[Change]
    """In the order of the points."""

    @classmethod
    def empty(cls, points: int, variables: int, detectors: int) -> "Scores":
        """For `fill` to write into."""
        value, expected, lower, upper = np.empty((4, points, variables))
        return cls(
            np.empty(points), value, expected, lower, upper, np.empty((points, detectors)), np.empty(points, bool), []
        )


class Status(NamedTuple):
    """Where some streams stand, a row per stream."""

    points_needed: Ints
    """Until the first score."""
    cadence: Ints
    """The usual milliseconds between points; 0 until known."""
    filtered_at: Ints
    """When a score over the line was last held back; 0 if never."""
    filtered_by: NDArray[np.object_]
    """The setting that held it back: direction, min_change or for; or recovery, for a return to an earlier level.

    None if nothing has.
    """


@subroutine
def fill(
    out: tuple[Floats, Floats, Floats, Floats, Floats, Floats, Flags],
    first: int,
    closed_by: Ints,
    fits: Records,
    strengths: Singles,
    detectors: Floats,
    scores: Floats,
    alerting: Flags,
) -> None:
    """Write the points from `first` on, each with the last observation that it completed."""
    score, value, expected, lower, upper, own_detectors, is_alerting = out
    for point in range(first, first + len(alerting)):
        score[point], is_alerting[point] = np.nan, alerting[point - first]
        for variable in range(value.shape[1]):
            value[point, variable] = expected[point, variable] = lower[point, variable] = upper[point, variable] = (
                np.nan
            )
        for k in range(own_detectors.shape[1]):
            own_detectors[point, k] = np.nan
    for i in range(len(closed_by)):
        point = first + closed_by[i]
        score[point] = np.fmax(score[point], scores[i])
        for variable in range(value.shape[1]):
            at = variable * len(closed_by) + i
            value[point, variable] = fits[at]["value"]
            if not np.isnan(strengths[at, 0]):
                expected[point, variable] = fits[at]["expected"]
                lower[point, variable], upper[point, variable] = fits[at]["lower"], fits[at]["upper"]
        for k in range(own_detectors.shape[1]):
            own_detectors[point, k] = np.fmax(own_detectors[point, k], detectors[i, k])
