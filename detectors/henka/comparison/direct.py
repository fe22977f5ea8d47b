"""The change in a Gaussian Markov network, estimated without either network (Liu, Quinn, Gutmann, Sugiyama, 2014)."""

import numpy as np
from numpy.typing import ArrayLike

from henka.kernel import Floats

_RIDGE = 1e-3


def network_change(before: Floats, after: Floats, penalty: ArrayLike) -> Floats:
    """The precision matrix of `after` less that of `before`, both centred, under an L1 penalty on each entry.

    The ratio of their densities is modelled as exp(-x' change x / 2), and fitted by KLIEP. Both directions are
    fitted at once, since alone the one from the wider table to the narrower rests on a few rows.
    """
    from scipy.optimize import minimize

    upper = np.triu_indices(before.shape[1])
    penalties = np.tile(np.broadcast_to(penalty, (before.shape[1],) * 2)[upper], 2)
    halves = np.where(upper[0] == upper[1], 0.5, 1)
    covariances = [rows.T @ rows / len(rows) for rows in (before, after)]
    moved = covariances[1] - covariances[0]

    def unpack(parts: Floats) -> Floats:
        """Each entry is a positive part less a negative part, which makes the penalty smooth."""
        change = np.zeros_like(moved)
        change[upper] = change.T[upper] = np.subtract(*parts.reshape(2, -1))
        return change

    def loss(parts: Floats) -> tuple[float, Floats]:
        change = unpack(parts)
        forward, forward_moments = _tilted(before, -change)
        backward, backward_moments = _tilted(after, change)
        value = (forward + backward) / 2 + (change * moved).sum() / 4 + _RIDGE * np.square(change).sum() / 4
        slope = halves * ((moved - forward_moments + backward_moments) / 2 + _RIDGE * change)[upper]
        return value + penalties @ parts, np.concatenate([slope, -slope]) + penalties

    # Tables that barely overlap leave the loss with no minimum. But no entry of a precision exceeds its diagonal's.
    scales = [np.sqrt(np.diag(np.linalg.inv(it + _RIDGE * np.eye(len(it))))) for it in covariances]
    bounds = [(0, most) for most in np.tile(sum(np.outer(it, it)[upper] for it in scales), 2)]
    found = minimize(
        loss, np.zeros(len(penalties)), jac=True, method="L-BFGS-B", bounds=bounds, options={"maxfun": 200}
    )
    return unpack(found.x)


def _tilted(rows: Floats, quadratic: Floats) -> tuple[float, Floats]:
    """ln mean exp(x' quadratic x / 2), and the second moments of the rows under those weights."""
    exponents = np.einsum("ij,ij->i", rows @ quadratic, rows) / 2
    weights = np.exp(exponents - exponents.max())
    return float(exponents.max() + np.log(weights.mean())), (rows.T * (weights / weights.sum())) @ rows
