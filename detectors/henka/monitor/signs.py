"""The signs of trouble that henka knows. Each is a weighted sum of features, and any one of them can raise an alert.

`benchmarks/fit_signs.py` fits the weights of the first two. The others are round numbers, set just above what
simulated noise reaches. With these weights, 1 is the alert line at one false alert in 30 days.
"""

from enum import IntEnum
from typing import NamedTuple

from henka.monitor.features import (
    AUTOCORRELATION,
    FAMILIARITY,
    JOINT_MEASURES,
    MEASURES,
    ORDINARY,
    PERSISTENCE,
    RARITY,
    RECORD,
    SIZE,
    SPIKINESS,
    Joint,
    View,
)


class Sign(IntEnum):
    UNPRECEDENTED = 0  # Many views are near or past their month's record at once.
    SHARP = 1  # A step far beyond today's noise, whether or not it has happened before. Rules looser budgets.
    GROSS = 2  # A few points that today's tail cannot explain.
    TOWERING = 3  # One point about twenty deviations out, on a stream that is seldom four. It may be a repeat.
    NOVEL = 4  # The same far past the month's record. Only vector streams need it, whose other lines are higher.
    OFFSET = 5  # A modest departure that lasts.
    NOISIER = 6
    CALMER = 7
    RHYTHM = 8
    STUCK = 9
    TREND = 10
    # The rest are signs of the stream as a whole, and their features are those of `Joint` views.
    TOGETHER = 11  # Several variables lurch at once.
    APART = 12  # A variable is not where the others imply.
    UNLINKED = 13  # A pair's correlation has changed.
    CHOSEN = 14  # The score of a detector or a model that a rule has added. It has no formula.


FOR_VECTORS = (Sign.NOVEL, Sign.TOGETHER, Sign.APART, Sign.UNLINKED)


class Term(NamedTuple):
    """Each of the features counts by the weight as it goes from `low` to `high`."""

    weight: float
    features: tuple[int, ...]
    low: float
    high: float


class Formula(NamedTuple):
    terms: tuple[Term, ...]
    elasticity: float
    """The line moves with this power of the period between false alerts."""
    rest: int = 0
    """For so many points after an alert, the sign would only be describing that alert."""
    caution: float = 0.15
    """How much higher the line is for each unit of a stream's `youth`."""
    crowding: float = 0.16
    """The line moves with this power of the number of variables, which share their stream's budget.

    It is high for the signs that a repeat can raise: among many real variables, one spikes as it did last week.
    """
    among_others: tuple[Term, ...] = ()
    """More terms, on a vector stream."""


def _of(measure: int, views: str) -> tuple[int, ...]:
    return tuple(MEASURES * View[name.upper()] + measure for name in views.split())


def _joint(measure: int, views: str) -> tuple[int, ...]:
    return tuple(JOINT_MEASURES * Joint[name.upper()] + measure for name in views.split())


_PANEL = """high low roughness excess excess_mean excess_pair unusual z_many local noisier rhythm
mixture cusum density_ratio"""

FORMULAS = {
    Sign.UNPRECEDENTED: Formula(
        (
            Term(0.25, _of(RECORD, _PANEL), -0.14, 0.6),
            Term(0.18, _of(ORDINARY, "z z_few excess_pair"), 0.17, 1.17),
            Term(0.038, (PERSISTENCE,), 0, 12),
            Term(-1.4, (AUTOCORRELATION,), 0.75, 0.92),
            Term(-0.85, (FAMILIARITY,), 0, 0.4),
        ),
        elasticity=0.03,
        rest=30,
    ),
    Sign.SHARP: Formula(
        (
            Term(0.093, _of(ORDINARY, "z z_few jump"), 0, 1.5),
            Term(0.13, _of(ORDINARY, "local mixture"), 0, 1.5),
            Term(0.0024, _of(RECORD, "jump high excess"), -1, 0.4),
            Term(0.0078, (PERSISTENCE,), 0, 12),
            Term(-0.019, (SPIKINESS,), 4, 8),
        ),
        elasticity=0.37,
        crowding=0.45,
    ),
    Sign.GROSS: Formula(
        (
            Term(0.1, _of(RARITY, "z_few excess"), 2, 20),
            Term(0.03, _of(RARITY, "excess_mean mixture"), 2, 20),
            Term(0.23, _of(ORDINARY, "z_few z_dozen excess_pair"), 0.3, 1.5),
            Term(0.025, (PERSISTENCE,), 0, 12),
            Term(-1.5, (AUTOCORRELATION,), 0.2, 0.9),
            Term(-0.1, (SPIKINESS,), 3.5, 6),
        ),
        elasticity=0.05,
        crowding=0.35,
    ),
    Sign.TOWERING: Formula(
        (
            Term(0.36, _of(ORDINARY, "z"), 0.5, 6),
            Term(0.36, _of(ORDINARY, "jump"), 0.5, 3),  # Not enough alone: a nightly job jumps too.
            Term(-0.6, (SPIKINESS,), 4, 8),
            Term(-4.0, (FAMILIARITY,), 0, 0.4),
        ),
        elasticity=0.03,
    ),
    Sign.NOVEL: Formula(
        (Term(0.55, _of(RECORD, "z excess jump"), 0.15, 3), Term(-0.9, (SPIKINESS,), 3.5, 10)),
        elasticity=0.05,
        caution=0.3,
        crowding=0.05,
    ),
    Sign.OFFSET: Formula(
        (
            Term(0.5, _of(RECORD, "z_dozen z_many"), 0, 1.5),
            Term(0.8, _of(RECORD, "unusual"), 0, 1.5),
            Term(0.04, _of(RARITY, "z_dozen z_many"), 0, 12),
            Term(1.0, _of(ORDINARY, "z_dozen"), 0.8, 1.8),
            Term(-2.0, (AUTOCORRELATION,), 0.6, 0.92),
            Term(-2.0, (FAMILIARITY,), 0, 0.4),
        ),
        elasticity=0.05,
        rest=60,
        among_others=(Term(-0.15, (SPIKINESS,), 5, 15),),  # Between its spikes, such a variable's level means little.
    ),
    Sign.NOISIER: Formula(
        (
            Term(0.75, _of(RECORD, "noisier"), 0, 2),
            Term(0.06, _of(RARITY, "noisier"), 0, 12),
            Term(0.5, _of(RECORD, "roughness"), 0, 0.4),
            Term(0.2, _of(ORDINARY, "noisier"), 0.4, 0.9),
            Term(0.04, (PERSISTENCE,), 0, 12),
            Term(-0.1, (SPIKINESS,), 4.5, 8),
        ),
        elasticity=0.05,
        caution=1.0,
    ),
    Sign.CALMER: Formula(
        (Term(0.8, _of(RECORD, "calmer"), 0, 2), Term(0.07, _of(RARITY, "calmer"), 0, 12)), elasticity=0.05, rest=60
    ),
    Sign.RHYTHM: Formula(
        (
            Term(0.85, _of(RECORD, "sst"), 0, 2),
            Term(1.0, _of(RECORD, "rhythm"), 0, 2),
            Term(1.0, _of(ORDINARY, "rhythm"), 0.6, 1.5),
            Term(0.4, _of(RECORD, "density_ratio"), 0, 2),
        ),
        elasticity=0.05,
        rest=80,
        caution=1.0,
    ),
    Sign.STUCK: Formula((Term(0.7, _of(RECORD, "stuck"), 0, 2.5),), elasticity=0.05),
    Sign.TREND: Formula((Term(1.7, _of(RECORD, "trend"), 0, 2),), elasticity=0.05),
    Sign.TOGETHER: Formula(
        (
            Term(0.25, _joint(SIZE, "lurch"), 0, 0.9),
            Term(0.08, _joint(RARITY, "lurch"), -2, 12),
            Term(0.015, _joint(RARITY, "hotelling mixture"), -1, 6),
        ),
        elasticity=0.3,
    ),
    Sign.APART: Formula(
        (
            Term(0.9, _joint(RECORD, "stray"), 0, 2),
            Term(0.05, _joint(RARITY, "stray"), 2, 12),
            Term(0.5, _joint(SIZE, "stray"), 0.9, 2),
            Term(0.1, _joint(RECORD, "hotelling mixture cusum"), 0, 2),
        ),
        elasticity=0.2,
        rest=60,
        caution=1.0,
    ),
    Sign.UNLINKED: Formula(
        (
            Term(1.0, _joint(SIZE, "link"), 1.55, 4),
            Term(0.6, _joint(RECORD, "link"), -0.3, 2),
            Term(0.1, _joint(RECORD, "graphical_lasso sst density_ratio"), 0, 2),
        ),
        elasticity=0.05,
        rest=60,
    ),
    Sign.CHOSEN: Formula((), elasticity=0.0, rest=10),
}
