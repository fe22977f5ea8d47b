"""What the detectors are given to study."""

from typing import NamedTuple

import numpy as np

from henka.kernel import Floats, Ints, Records, kernel
from henka.monitor.features import RELATIONAL_DETECTORS
from henka.online import Detector
from henka.state import Runs
from henka.subroutine import subroutine


class Readings(NamedTuple):
    """A row for each observation that has a value, and a column per variable."""

    scored: Ints
    """Which observations those are."""
    values: Floats
    misses: Floats
    ripples: Floats

    def runs(self, of_observations: Runs) -> Runs:
        rows, bounds = of_observations
        return of_observations if len(self.scored) == bounds[-1] else Runs(rows, self.scored.searchsorted(bounds))

    def suited_to(self, detector: Detector) -> Floats:
        """SST studies the shape itself: in the misses, it would take a better forecast for a change.

        Relations are tightest between the values themselves, since each variable's forecast errs in its own way.
        """
        table = self.ripples if detector.studies_shape else self.misses
        if not detector.standardises or (detector.name in RELATIONAL_DETECTORS and table.shape[1] > 1):
            table = self.values
        return table if table.shape[1] > 1 else table.ravel()


@kernel
def take(fits: Records, variables: int) -> Readings:
    """`fits` holds one variable after another.

    A detector finds its own scale, so the first flicker of a still stream would be an earthquake to it. So readings
    are blurred over the value's resolution.
    """
    count, kept = len(fits) // variables, 0
    scored, values = np.empty(count, np.int64), np.empty((count, variables))
    misses, ripples = np.empty((count, variables)), np.empty((count, variables))
    for i in range(count):
        has_value = False
        for variable in range(variables):
            fit = fits[variable * count + i]
            if np.isnan(fit["value"]):
                values[kept, variable] = misses[kept, variable] = ripples[kept, variable] = np.nan
                continue
            turn = (fit["seen"] + 997 * variable) % 65521
            blur = fit["resolution"] * (turn**2 * 40503 % 65521 / 65521 - 0.5)  # Nearly white.
            miss = fit["value"] - fit["expected"]
            # Each variable's level and band follow it in their own time, which would blur the relations between them.
            miss = miss / fit["width"] if variables == 1 else miss + fit["adapted"]
            misses[kept, variable], ripples[kept, variable], has_value = miss + blur, fit["ripple"] + blur, True
            values[kept, variable] = fit["value"] + blur
        scored[kept] = i
        kept += has_value
    return Readings(scored[:kept], values[:kept], misses[:kept], ripples[:kept])


@subroutine
def view(scored: Ints, scores: Floats, floor: float, sizes: Floats, column: int) -> None:
    """Scores grow as squares, so their view is the root."""
    for k in range(len(scored)):
        sizes[scored[k], column] = np.sqrt(floor if scores[k] < floor else scores[k])
