"""The Kullback-Leibler divergence between two adjacent windows, from a direct fit of their density ratio (KLIEP)."""

import math
from functools import cached_property
from typing import ClassVar

import numpy as np

from henka.formulas.ratios import gaussian_basis, kliep
from henka.kernel import Floats, Ints, kernel
from henka.online.parameters import Accepted, Range
from henka.online.rows import RowDetector
from henka.state import Layout, Runs, State

_REVIVAL = 0.05  # The fixed point only multiplies, so each weight gets this share of the mean or a 0 would last.


class KlRatio(RowDetector):
    """The KL divergence of the newest window from the one before. It is at most -ln `ridge`.

    >>> scores = KlRatio().update(np.r_[np.tile([9.0, 11.0], 200), np.tile([19.0, 21.0], 20)])
    >>> bool(scores[399] < 0.1 and scores[400:].max() > 3)
    True
    """

    name = "kl_ratio"
    floor = 0.3
    accepted: ClassVar[Accepted] = {
        "window": Range(25, 4, 128),
        "lags": Range(5, 1, 32),
        "bandwidth": Range(1.0, 0.1, 100),
        "ridge": Range(0.01, 1e-6, 0.1),
        "passes": Range(4, 1, 32),
    }

    @property
    def warmup(self) -> int:
        return int(self._settling + 2 * self.parameters["window"] - 1)

    def _row_layout(self) -> Layout:
        """The newer window and then the older are rings, with the kernel from each row to each of the newer."""
        window = self.parameters["window"]
        return {
            "seen": np.dtype("i8"),
            "windows": np.dtype(("f8", (2, window, self.width))),
            "phi": np.dtype(("f8", (2, window, window))),
            "theta": np.dtype(("f8", (window,))),
        }

    def _score_rows(self, state: State, runs: Runs, z: Floats) -> dict[str, Floats]:
        kept = state["seen"], state["windows"], state["phi"], state["theta"]
        return {"score": _scan(*kept, *runs, z, self._settings)}

    @cached_property
    def _settings(self) -> tuple[float, ...]:
        p = self.parameters
        return p["bandwidth"] * math.sqrt(self.width), p["ridge"], float(p["passes"]), float(self.warmup)


@kernel
def _scan(
    seen: Ints,
    windows: Floats,
    phis: Floats,
    thetas: Floats,
    rows: Ints,
    bounds: Ints,
    z: Floats,
    settings: tuple[float, ...],
) -> Floats:
    bandwidth, ridge, passes, warmup = settings
    n = thetas.shape[1]
    scores, work, mean_q = np.empty(len(z)), np.empty(n), np.empty(n)
    for run in range(len(rows)):
        row = rows[run]
        newer, older, phi_p, phi_q, theta = windows[row, 0], windows[row, 1], phis[row, 0], phis[row, 1], thetas[row]
        for i in range(bounds[run], bounds[run + 1]):
            slot, x, total = seen[row] % n, z[i], 0.0
            seen[row] += 1
            for j in range(len(x)):
                older[slot, j], newer[slot, j] = newer[slot, j], x[j]
            for c in range(n):
                phi_q[slot, c], mean_q[c] = phi_p[slot, c], 0.0
                total += theta[c]
            gaussian_basis(x, newer, bandwidth, phi_p[slot])
            gaussian_basis(x, older, bandwidth, work)
            for k in range(n):
                phi_p[k, slot], phi_q[k, slot] = phi_p[slot, k], work[k]
                for c in range(n):
                    mean_q[c] += phi_q[k, c]
            theta[slot] = total / n if total else 1.0
            for c in range(n):
                mean_q[c] = ridge + (1 - ridge) * mean_q[c] / n
                theta[c] += _REVIVAL * total / n
            divergence = kliep(phi_p, mean_q, theta, work, int(passes), 0.0)
            scores[i] = divergence if seen[row] > warmup else np.nan
    return scores
