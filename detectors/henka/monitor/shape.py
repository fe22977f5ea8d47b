"""The daily and weekly shape that a stream has learned, for people to look at."""

import warnings
from typing import NamedTuple

import numpy as np

from henka.kernel import Floats, Records
from henka.monitor.season import DAY_SLOT, WEEK_SLOT
from henka.units import DAY, WEEK

_FIRST_MONDAY = 4 * DAY  # Unix time starts on a Thursday.


class Shape(NamedTuple):
    """The median of the remembered days and weeks, in equal slots of local time, with a column per variable.

    NaN where nothing has been seen.
    """

    day: Floats
    """From midnight."""
    week: Floats
    """From midnight on Monday."""


def learned(seasons: Records) -> Shape:
    """`seasons` has a record per variable."""
    day = _fold(seasons["days"], DAY // DAY_SLOT)
    week = np.roll(_fold(seasons["weeks"], WEEK // WEEK_SLOT), -_FIRST_MONDAY // WEEK_SLOT, axis=0)
    return Shape(day + seasons["anchor"], week + seasons["anchor"])


def _fold(rings: Records, period: int) -> Floats:
    size = rings["means"].shape[1]
    slots = rings["slot"][:, None] - np.arange(1, size // period * period + 1)
    past = np.take_along_axis(rings["means"], slots % size, axis=1).astype(np.float64)
    past[rings["count"] == 0] = np.nan
    by_phase = np.take_along_axis(past, np.argsort(slots % period, axis=1, kind="stable"), axis=1)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # Slots that were never seen.
        return np.asarray(np.nanmedian(by_phase.reshape(len(rings), period, -1), axis=2).T)
