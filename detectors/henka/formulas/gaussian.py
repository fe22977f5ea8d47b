"""Scores under Gaussians: feature by feature, jointly, each variable given the rest, and in a mixture."""

import math

import numpy as np

from henka.formulas.linear import invert, multiply
from henka.kernel import Floats, Ints
from henka.subroutine import subroutine

_LOG_TWO_PI = math.log(2 * math.pi)


@subroutine
def normal_score(distance: float, log_determinant: float, size: int) -> float:
    """Minus the log density at this squared Mahalanobis distance, given the covariance's log determinant."""
    return 0.5 * (distance + log_determinant + size * _LOG_TWO_PI)


@subroutine
def feature_distance(gap: Floats, variance: Floats, shares: Floats) -> float:
    """The sum of the squared z of independent features, each of which goes in `shares`.

    A missing feature's share is NaN, and it adds the 1 that is expected of it.
    """
    total = 0.0
    for j in range(len(gap)):
        shares[j] = gap[j] * gap[j] / variance[j]
        total += 1.0 if np.isnan(shares[j]) else shares[j]
    return total


@subroutine
def mahalanobis(gap: Floats, precision: Floats, pulls: Floats, absent: Ints, doubt: Floats) -> tuple[float, int]:
    """The squared distance over the variables present, and the number k of those missing.

    `pulls` becomes `precision @ gap`. Each missing gap becomes what the others predict for it, `absent[:k]` says
    which they were, and `doubt[:k, :k]` is their covariance given the others. The expected full distance is k more.
    """
    missing = int(np.int64(0))  # A literal would compile `invert` a second time.
    for j in range(len(gap)):
        if np.isnan(gap[j]):
            gap[j], absent[missing] = 0.0, j
            missing += 1
    distance = multiply(precision, gap, pulls)
    if missing:
        for a in range(missing):
            for b in range(missing):
                doubt[a, b] = precision[absent[a], absent[b]]
        invert(doubt, missing)
        for a in range(missing):
            for b in range(missing):
                gap[absent[a]] -= doubt[a, b] * pulls[absent[b]]
        distance = multiply(precision, gap, pulls)
    return max(distance, 0.0), missing


@subroutine
def conditional_distance(pull: float, precision: float) -> float:
    """A variable's squared z given the rest, from its entry of `pulls` and of the precision's diagonal."""
    return pull * pull / precision


@subroutine
def conditional_scores(pulls: Floats, precision: Floats, scores: Floats) -> None:
    """Each variable's outlier score, -ln p(x_i | the rest), from the `pulls` that `mahalanobis` leaves."""
    for j in range(len(pulls)):
        scores[j] = 0.5 * (conditional_distance(pulls[j], precision[j, j]) - np.log(precision[j, j]) + _LOG_TWO_PI)


@subroutine
def mixture_score(terms: Floats) -> float:
    """Minus a mixture's log density, from each component's ln weight + ln density. `terms` become responsibilities."""
    top, total = -np.inf, 0.0  # Exponents are taken from the largest, so that the total cannot underflow.
    for c in range(len(terms)):
        top = max(top, terms[c])
    for c in range(len(terms)):
        terms[c] = np.exp(terms[c] - top)
        total += terms[c]
    for c in range(len(terms)):
        terms[c] /= total
    return float(-top - np.log(total))
