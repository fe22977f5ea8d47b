"""Fitting a Gaussian process by its evidence, in time linear in the rows.

A Gaussian kernel's matrix has few eigenvalues above rounding error when the inputs are few. A pivoted Cholesky
factor that stops there gives the exact process. One that stops at `MOST_CENTRES` gives Titsias's (2009) sparse one.
"""

import math
from typing import Any

import numpy as np

from henka.formulas.linear import combine
from henka.formulas.ratios import gaussian_basis
from henka.kernel import Floats, Ints, kernel

MOST_CENTRES = 256
UNEXPLAINED = 1e-10  # Of a row's prior variance.
NOISE_RATIOS = (1e-7, 1e4)  # Noise over amplitude. Repeated inputs need the floor.
LEAST_NOISE = 1e-8
BANDWIDTHS = (32.0, 8.0, 2.0, 0.5, 0.125, 0.03125, 0.008)  # For each input of variance 1.


class Evidence:
    """The likeliest amplitude and noise at one bandwidth. `loss` is -2 ln of the evidence, less a constant."""

    def __init__(self, inputs: Floats, targets: Floats, bandwidth: float) -> None:
        from scipy.optimize import minimize_scalar

        self.inputs, self.targets, self.bandwidth = inputs, targets, bandwidth
        self.basis, self.pivots, self.unexplained = _pivoted_cholesky(inputs, bandwidth)
        spectrum, self.axes = np.linalg.eigh(self.basis @ self.basis.T)
        self.spectrum, self.along = np.maximum(spectrum, 0), self.axes.T @ (self.basis @ targets)
        self.total, self.missed = float(targets @ targets), float(self.unexplained.sum())
        best = minimize_scalar(self._loss, bounds=tuple(np.log(NOISE_RATIOS)), options={"xatol": 1e-3})
        self.loss, self.ratio = float(best.fun), math.exp(best.x)
        self.noise = self._noise(self.ratio) if self.total else 1.0  # A constant target keeps its assumed spread.
        self.coefficients = self.axes @ (self.along / (self.spectrum + self.ratio))

    def predictor(self) -> dict[str, Any]:
        """With k a row's kernels on the centres, its mean is k'weights, and |k'factor|² of its prior is explained."""
        from scipy.linalg import solve_triangular

        upper, explained = self.basis[:, self.pivots], np.sqrt(self.spectrum / (self.spectrum + self.ratio))
        return {
            "centres": self.inputs[self.pivots],
            "weights": solve_triangular(upper, self.coefficients),
            "factor": solve_triangular(upper, self.axes * explained),
            "bandwidth": self.bandwidth,
            "amplitude": self.noise / self.ratio,
            "noise": self.noise,
        }

    def left_out(self) -> Floats:
        leverage = 1 / (self.spectrum + self.ratio) @ (self.axes.T @ self.basis) ** 2
        rest = np.maximum(1 - leverage, 1e-9)
        residuals = (self.targets - self.coefficients @ self.basis) / rest
        return np.asarray(residuals**2 / (self.noise * (1 / rest + self.unexplained / self.ratio)))

    def _noise(self, ratio: float) -> float:
        residual = self.total - float(self.along @ (self.along / (self.spectrum + ratio)))
        return max(residual / len(self.targets), LEAST_NOISE)

    def _loss(self, log_ratio: float) -> float:
        ratio = math.exp(log_ratio)
        complexity = float(np.log1p(self.spectrum / ratio).sum()) + self.missed / ratio
        return len(self.targets) * math.log(self._noise(ratio)) + complexity


def likeliest_bandwidth(inputs: Floats, targets: Floats) -> float:
    """Narrow the kernel until the evidence has clearly passed its peak, then search around the best."""
    from scipy.optimize import minimize_scalar

    def loss(log_bandwidth: float) -> float:
        return Evidence(inputs, targets, math.exp(log_bandwidth)).loss

    losses: dict[float, float] = {}
    for log_bandwidth in np.log(np.array(BANDWIDTHS) * math.sqrt(inputs.shape[1])):
        losses[log_bandwidth] = loss(log_bandwidth)
        if losses[log_bandwidth] > min(losses.values()) + 50:
            break
    best, step = min(losses, key=losses.__getitem__), math.log(4)
    refined = minimize_scalar(loss, bounds=(best - step, best + step), options={"xatol": 0.02})
    return math.exp(refined.x if refined.fun < losses[best] else best)


@kernel
def _pivoted_cholesky(inputs: Floats, bandwidth: float) -> tuple[Floats, Ints, Floats]:
    """B with B'B near the kernel matrix, the rows that it pivoted on, and what it leaves of the diagonal."""
    count, most = len(inputs), min(MOST_CENTRES, len(inputs))
    basis, pivots, unexplained = np.empty((most, count)), np.empty(most, np.int64), np.ones(count)
    column, known = np.empty(most), np.empty(count)
    rank = pivot = 0
    while rank < most and unexplained[pivot] >= UNEXPLAINED:
        for earlier in range(rank):
            column[earlier] = basis[earlier, pivot]
        combine(column[:rank], basis, known)
        gaussian_basis(inputs[pivot], inputs, bandwidth, basis[rank])
        pivots[rank], unit, pivot = pivot, 1 / np.sqrt(unexplained[pivot]), 0
        for i in range(count):
            value = (basis[rank, i] - known[i]) * unit
            basis[rank, i] = value if abs(value) > 1e-100 else 0.0  # Subnormal products are very slow.
            unexplained[i] = max(unexplained[i] - value * value, 0.0)
            if unexplained[i] > unexplained[pivot]:
                pivot = i
        rank += 1
    return basis[:rank], pivots[:rank], unexplained
