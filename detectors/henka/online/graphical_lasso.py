"""Sparse networks of the variables, for the long run and for now, and how each variable's place differs in them."""

import math
from functools import cached_property
from typing import ClassVar

import numpy as np

from henka.formulas.gaussian import conditional_scores
from henka.formulas.linear import multiply
from henka.formulas.structure import change_scores, graphical_lasso
from henka.kernel import Floats, Ints, kernel
from henka.online.covariance import compare, gaussian_dtype, is_due, learn, rate, spread, start
from henka.online.parameters import Accepted, Range
from henka.online.rows import RowDetector
from henka.state import Layout, Runs, State
from henka.subroutine import subroutine

_TOLERANCE = 0.01


class GraphicalLasso(RowDetector):
    """The largest of the variables' "change" scores: the KL divergence between their laws, given the other variables,
    in the latest `window` rows and in the long run. A variable's "outlier" score is -ln p(its value | the others).

    >>> table = np.random.default_rng(0).normal(size=(1100, 5))
    >>> table[:, 3] += np.repeat([2, -2], [1000, 100]) * table[:, 1]
    >>> change = GraphicalLasso(variables=5).update_variables(table)["change"]
    >>> sorted(change[-1].argsort()[-2:].tolist())
    [1, 3]
    """

    name = "graphical_lasso"
    accepted: ClassVar[Accepted] = {
        "penalty": Range(0.1, 0.01, 1),
        "window": Range(64, 16, 4096),
        "sweeps": Range(1, 1, 20),
    }

    @cached_property
    def floor(self) -> float:  # type: ignore[override]
        """About what chance gives: a window's network is the noisier the more links it could have."""
        return 2 * math.sqrt(self.width) / int(self.parameters["window"])

    @property
    def warmup(self) -> int:
        return int(32 + 2 * self.width + self.parameters["window"])

    def _row_layout(self) -> Layout:
        """The long run comes first in each pair, then the window. A network is a precision and its solver's slack."""
        return {
            "seen": np.dtype("i8"),
            "gaussian": gaussian_dtype(self.width),
            "scatter": np.dtype(("f8", (self.width, self.width))),
            "networks": np.dtype(("f8", (2, 2, self.width, self.width))),
            "changes": np.dtype(("f8", (self.width,))),
        }

    def _score_rows(self, state: State, runs: Runs, z: Floats) -> dict[str, Floats]:
        kept = state["seen"], state["gaussian"], state["scatter"], state["networks"], state["changes"]
        scores, change = _scan(*kept, *runs, z, self._settings)
        return {"score": scores, "outlier": z, "change": change}

    @cached_property
    def _settings(self) -> tuple[float, ...]:
        p = self.parameters
        return p["penalty"], 2 / (p["window"] + 1), float(p["sweeps"]), float(p["memory"]), float(self.warmup)


@kernel
def _scan(
    seen: Ints,
    gaussians: Floats,
    scatters: Floats,
    networks: Floats,
    changes: Floats,
    rows: Ints,
    bounds: Ints,
    z: Floats,
    settings: tuple[float, ...],
) -> tuple[Floats, Floats]:
    """Each row becomes its variables' outlier scores."""
    penalty, haste, sweeps, memory, warmup = settings
    size = z.shape[1]
    scores, change, work = np.empty(len(z)), np.empty((len(z), size)), np.empty((2, size))
    pulls, absent, doubt = np.empty(size), np.empty(size, np.int64), np.empty((size, size))
    for run in range(len(rows)):
        row = rows[run]
        gaussian, scatter, sparse, latest = gaussians[row], scatters[row], networks[row, 0, 0], changes[row]
        for i in range(bounds[run], bounds[run + 1]):
            x, age = z[i], seen[row]
            distance, missing = compare(gaussian, age, x, pulls, absent, doubt)
            if age == 0:
                start(scatter)
            if is_due(age, size):
                _refit(gaussian[:size], scatter, networks[row], penalty, int(sweeps), latest, work)
            step = rate(age, size, int(memory))
            learn(gaussian, x, distance, step, missing, absent, doubt)
            spread(scatter, x, distance, max(step, haste), missing, absent, doubt)
            multiply(sparse, x, pulls)
            conditional_scores(pulls, sparse, x)
            seen[row] += 1
            scores[i] = 0.0 if age >= warmup else np.nan
            for j in range(size):
                change[i, j] = latest[j]
                if age < warmup:
                    x[j] = change[i, j] = np.nan
                elif latest[j] > scores[i]:
                    scores[i] = latest[j]
            for a in range(missing):
                x[absent[a]] = np.nan
    return scores, change


@subroutine
def _refit(
    usual: Floats, recent: Floats, networks: Floats, penalty: float, sweeps: int, changes: Floats, work: Floats
) -> None:
    """Each change score is the larger of its two directions."""
    graphical_lasso(usual, penalty, networks[0, 0], networks[0, 1], work, sweeps, _TOLERANCE)
    graphical_lasso(recent, penalty, networks[1, 0], networks[1, 1], work, sweeps, _TOLERANCE)
    change_scores(usual, networks[0, 0], networks[1, 0], changes, work[0])
    change_scores(recent, networks[1, 0], networks[0, 0], work[1], work[0])
    for j in range(len(changes)):
        changes[j] = max(changes[j], work[1, j])
