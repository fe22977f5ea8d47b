"""What the detectors of rows share. To them a single series is a table of its lagged windows."""

import math
from abc import abstractmethod
from functools import cached_property

import numpy as np

from henka.kernel import Floats, Ints, kernel
from henka.online.detector import Detector
from henka.online.standardise import SETTLING, standardise_rows
from henka.state import Layout, Runs, State


class RowDetector(Detector):
    """Its kernel takes a row of `width` numbers a point: the variables, or one variable's latest `lags` values."""

    _takes_rows = True

    @cached_property
    def width(self) -> int:
        return self.variables if self.variables > 1 else int(self.parameters.get("lags", 1))

    @property
    def _settling(self) -> int:
        """So many first rows are not yet whole."""
        return SETTLING + (self.width - 1 if self.variables == 1 else 0)

    @abstractmethod
    def _row_layout(self) -> Layout:
        """What a stream keeps besides its levels, scales and latest values."""

    @abstractmethod
    def _score_rows(self, state: State, runs: Runs, z: Floats) -> dict[str, Floats]:
        """Learn the standardised rows `z`, which may be overwritten. Return what `scan_variables` does."""

    def _layout(self) -> Layout:
        lagged = {"lagged": np.dtype(("f8", (self.width,)))} if self.width > self.variables else {}
        return {**lagged, **self._row_layout()}

    def _score(self, state: State, runs: Runs, z: Floats) -> None:
        table = _lagged(state["lagged"], *runs, z) if self.width > 1 else z.reshape(-1, 1)
        z[:] = self._score_rows(state, runs, table)["score"]

    def scan(self, state: State, runs: Runs, values: Floats) -> Floats:
        if self.variables > 1:
            return self.scan_variables(state, runs, values)["score"]
        if self.standardises:
            return super().scan(state, runs, values)
        scores = values.copy()
        self._score(state, runs, scores)
        return scores

    def scan_variables(self, state: State, runs: Runs, values: Floats) -> dict[str, Floats]:
        if self.variables == 1:
            return super().scan_variables(state, runs, values)
        z = values.copy()
        if self.standardises:
            standardise_rows(state["scale"], runs.rows, runs.bounds, z, self.parameters["memory"])
        return self._score_rows(state, runs, z)


def chi_square_floor(degrees: int) -> float:
    """About the 95th percentile of a chi-square (Wilson and Hilferty)."""
    return degrees * (1 - 2 / (9 * degrees) + 1.645 * math.sqrt(2 / (9 * degrees))) ** 3


@kernel
def _lagged(latest: Floats, rows: Ints, bounds: Ints, z: Floats) -> Floats:
    lags = latest.shape[1]
    table = np.empty((len(z), lags))
    for run in range(len(rows)):
        row = rows[run]
        for i in range(bounds[run], bounds[run + 1]):
            for j in range(lags):
                table[i, j] = latest[row, j] = latest[row, j + 1] if j + 1 < lags else z[i]
    return table
