"""Points that have been scored and committed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from henka.kernel import Flags, Ints
from henka.monitor.features import USUAL_DETECTORS
from henka.monitor.scores import Scores
from henka_service.engine.points import bounds_keeping
from henka_service.series import Series


class Scored(NamedTuple):
    """Points `bounds[i]:bounds[i + 1]` belong to stream `i`. A run may be empty."""

    ids: Sequence[str]
    series: Sequence[Series]
    bounds: Ints
    times: Ints
    scores: Scores
    variables: tuple[str, ...]
    backfill: bool
    origin: Ints
    """Each point's place among those that the engine was given."""
    detectors: tuple[str, ...] = USUAL_DETECTORS

    def keeping(self, runs: Flags) -> "Scored":
        """With the other runs emptied."""
        kept = np.repeat(runs, np.diff(self.bounds))
        scores = Scores._make([*(column[kept] for column in self.scores[:-1]), []])
        bounds = bounds_keeping(self.bounds, kept)
        return self._replace(bounds=bounds, times=self.times[kept], scores=scores, origin=self.origin[kept])
