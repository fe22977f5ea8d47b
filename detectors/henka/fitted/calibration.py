"""Choosing between a method's law and its left-out scores, and how rows are left out."""

from contextlib import suppress

import numpy as np

from henka.errors import InputError
from henka.fitted.method import Method, Training
from henka.fitted.null import Law, Ranks
from henka.kernel import Floats, kernel

BLOCKS = 5
MOST_VOTES = 1000
LEAST_MAJORITY = 0.15  # What a correlation of 0.4 with the row before gives.


def calibrate(method: Method, training: Training, law: Law | None, held_out: Floats | None) -> tuple[str, Law | Ranks]:
    """The kind of calibration used, and its result.

    A law assumes Gaussian, independent rows. By default it holds only until the left-out rows refute it.
    """
    asked, window = method.options["calibration"], method.options["window"]
    if asked == "law":
        if law is None:
            raise InputError(f"{method.name} has no law for its scores here; use calibration=rows")
        return "law", law
    if asked == "blocks" or (asked == "auto" and window > 1):
        method.require_rows(training.normal, BLOCKS * window)
        return "blocks", Ranks.of(method.cross_validated(training, BLOCKS, gap=window - 1))
    if asked == "rows":
        return "rows", Ranks.of(method.left_out(training))
    kind, scores = _unseen_scores(method, training) if held_out is None else ("rows", method.score(held_out))
    return (kind, Ranks.of(scores)) if law is None or law.is_refuted_by(scores) else ("law", law)


def _unseen_scores(method: Method, training: Training) -> tuple[str, Floats]:
    """In a series, a row that is left out alone lives on in its neighbours, and scores far lower than a new one."""
    if is_series(training.normal):
        with suppress(InputError):  # The method cannot spare a whole block.
            return "blocks", method.cross_validated(training, BLOCKS)
    return "rows", method.left_out(training)


@kernel
def is_series(rows: Floats) -> bool:
    """Whether, in some column, most rows are nearer to the one before than to one a fiftieth of the table back.

    A correlation would also take groups of independent rows, listed one after another, for a series. Holding out a
    whole group would then raise the threshold until it hid everything between the groups.
    """
    back, votes, majorities = max(len(rows) // 50, 8), 0, np.zeros(rows.shape[1])
    for i in range(back, len(rows), len(rows) // MOST_VOTES | 1):
        now, before, earlier = rows[i], rows[i - 1], rows[i - back]
        votes += 1
        for j in range(len(majorities)):
            near, far = abs(now[j] - before[j]), abs(now[j] - earlier[j])
            majorities[j] += np.float64(near < far) - np.float64(near > far)
    largest = 0.0
    for j in range(len(majorities)):
        largest = max(largest, majorities[j])
    return bool(largest > max(LEAST_MAJORITY * votes, 3 * np.sqrt(votes)))
