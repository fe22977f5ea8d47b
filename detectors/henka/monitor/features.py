"""The numbers that a point's score is made from: three measures of each view, and four more."""

from enum import IntEnum


class View(IntEnum):
    HIGH = 0  # The value above its long-run centre,
    LOW = 1  # and below it.
    JUMP = 2  # The step from the point before.
    ROUGHNESS = 3  # The recent mean of such steps.
    EXCESS = 4  # The distance from the forecast,
    EXCESS_MEAN = 5  # its mean over a few points,
    EXCESS_PAIR = 6  # and the lesser of two in a row.
    UNUSUAL = 7  # The last hours' distance from earlier days.
    Z = 8  # The distance from the forecast in deviations,
    Z_FEW = 9  # and its mean over a few points,
    Z_DOZEN = 10  # a dozen,
    Z_MANY = 11  # and about fifty.
    LOCAL = 12  # The distance from the last ten points, in their own deviations.
    NOISIER = 13
    CALMER = 14
    STUCK = 15  # How unlikely this many equal values in a row are.
    RHYTHM = 16  # The change in autocorrelation.
    TREND = 17  # See `trend`.
    MIXTURE = 18
    CUSUM = 19
    SST = 20
    DENSITY_RATIO = 21


USUAL_DETECTORS = tuple(view.name.lower() for view in View if view >= View.MIXTURE)

# A view's measures are the columns from `MEASURES * view` on.
VIEWS, MEASURES = len(View), 3
RECORD = 0  # The logarithm of the view over the month's record; a little more for an older record.
ORDINARY = 1  # The same over a peak that comes every few hours.
RARITY = 2  # The logarithm of the days in which such a peak is expected once.

PERSISTENCE = MEASURES * VIEWS  # How closely rare values follow each other, beyond what a day of chance gives.
AUTOCORRELATION = PERSISTENCE + 1  # The usual one. Noise that wanders sets records easily.
SPIKINESS = PERSISTENCE + 2  # How many deviations the band needs to hold the noise: 3 if that is Gaussian.
FAMILIARITY = (
    PERSISTENCE + 3
)  # Above 0 for a miss that towers over the ordinary, yet has had its like often this month.
FEATURES = FAMILIARITY + 1


class Joint(IntEnum):
    """The views of a vector stream as a whole. There the detectors see all variables at once."""

    LURCH = 0  # See `lurch`.
    STRAY = 1  # The variable furthest from what the others imply, over a few points.
    LINK = 2  # The most changed correlation.
    MIXTURE = 3
    CUSUM = 4
    SST = 5
    DENSITY_RATIO = 6
    HOTELLING = 7
    GRAPHICAL_LASSO = 8


RELATIONAL_DETECTORS = tuple(view.name.lower() for view in Joint if view >= Joint.HOTELLING)
JOINT_MEASURES = MEASURES + 1
SIZE = MEASURES  # The logarithm of the view itself, which unlike a variable's has no unit.

UNKNOWN = -30.0
"""A feature that says nothing yet."""
