"""Direct fits of a density ratio p / q as theta'phi, where phi holds Gaussian kernels on some centres."""

import numpy as np

from henka.formulas.linear import cholesky, solve
from henka.kernel import Floats
from henka.subroutine import subroutine

LEAST_RATIO = 1e-12


@subroutine
def gaussian_basis(x: Floats, centres: Floats, bandwidth: float, phi: Floats) -> None:
    """The kernel between `x` and each centre. A distance over the variables that both have is scaled up to all."""
    for c in range(len(centres)):
        distance, present = 0.0, 0
        for j in range(len(x)):
            gap = x[j] - centres[c, j]
            if not np.isnan(gap):
                distance += gap * gap
                present += 1
        phi[c] = np.exp(-0.5 * distance * len(x) / (max(present, 1) * bandwidth * bandwidth))


@subroutine
def kliep(phi_p: Floats, mean_q: Floats, theta: Floats, work: Floats, passes: int, tolerance: float) -> float:
    """Improve a positive `theta` by KLIEP's fixed point, and return the KL estimate: the mean of ln r over p.

    `phi_p` has a row for each point of p, and `mean_q` is phi's mean over q. Floor that above 0: a centre far from
    all of q would have no bound on its weight. It stops once a pass gains less than `tolerance`. `work` is (centres,).
    """
    count, centres = phi_p.shape
    divergence = -np.inf
    for done in range(passes + 1):
        for c in range(centres):
            work[c] = 0.0
        before, divergence = divergence, 0.0
        for start in range(0, count, 4):
            ratios = _four_ratios(phi_p, start, theta)
            for i in range(start, min(start + 4, count)):
                divergence += np.log(ratios[i - start]) / count
                inverse = 1 / ratios[i - start]
                for c in range(centres):
                    work[c] += phi_p[np.uint64(i), c] * inverse
        if done == passes or (done > 1 and divergence - before < tolerance):  # The start may break mean_q r = 1.
            break
        for c in range(centres):
            theta[c] *= work[c] / (count * mean_q[c])
    return divergence


@subroutine
def _four_ratios(phi: Floats, start: int, theta: Floats) -> tuple[float, float, float, float]:
    """Four rows' sums take no longer than one, which waits on each addition. Past the end, the last row is repeated."""
    last = len(phi) - 1
    a, b, c, d = phi[start], phi[min(start + 1, last)], phi[min(start + 2, last)], phi[min(start + 3, last)]
    first = second = third = fourth = LEAST_RATIO
    for j in range(len(theta)):
        first, second = first + theta[j] * a[j], second + theta[j] * b[j]
        third, fourth = third + theta[j] * c[j], fourth + theta[j] * d[j]
    return first, second, third, fourth


@subroutine
def rulsif(gram: Floats, mean_p: Floats, ridge: float, theta: Floats, factor: Floats) -> float:
    """Solve (G + `ridge` I) theta = e, and return the relative Pearson divergence e'theta - theta'G theta / 2 - 1/2.

    G is alpha mean_p phi phi' + (1 - alpha) mean_q phi phi', and e is `mean_p`. With alpha = 0 this is uLSIF.
    Negative weights are kept, as a divergence needs. `factor` is scratch space shaped like G.
    """
    cholesky(gram, ridge, factor)
    for c in range(len(theta)):
        theta[c] = mean_p[c]
    fit = solve(factor, theta)
    for c in range(len(theta)):
        fit += ridge * theta[c] * theta[c]
    return 0.5 * (fit - 1)
