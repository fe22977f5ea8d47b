"""Sparse precision matrices, and how two of them differ for each variable."""

import numpy as np

from henka.formulas.linear import multiply
from henka.kernel import Floats
from henka.subroutine import subroutine

_PASSES = 50  # Over one column's problem. From a warm start one or two are enough.


@subroutine
def graphical_lasso(
    covariance: Floats, penalty: float, precision: Floats, slack: Floats, work: Floats, sweeps: int, tolerance: float
) -> bool:
    """Move `precision` towards the L that maximises ln det L - tr(S L) - `penalty` sum |L|, diagonal included.

    Return whether a sweep moved no entry by more than `tolerance`; if so, absent links are exact zeros.
    `precision` and `slack` start as zeros, or as an earlier call left them for any other covariance. `work` is (2, M).

    This is Mazumder and Hastie's DP-GLASSO. Unlike the usual descent on the covariance, it keeps the precision
    positive definite from any start and wherever it is stopped.
    """
    size, column, pulls = len(covariance), work[0], work[1]
    if precision[0, 0] == 0:
        for j in range(size):
            precision[j, j] = 1 / (covariance[j, j] + penalty)
    for _ in range(sweeps):
        largest_move = 0.0
        for j in range(size):
            # The fitted covariance's column is the one within `penalty` of S's that is shortest under the precision.
            for i in range(size):
                column[i] = covariance[j, i] + slack[j, i]
            column[j] = 0.0
            multiply(precision, column, pulls)
            for _ in range(_PASSES):
                largest_pull = 0.0
                for i in range(size):
                    moved = min(max(slack[j, i] - pulls[i] / precision[i, i], -penalty), penalty)
                    step = moved - slack[j, i]
                    if i != j and step != 0:
                        slack[j, i] = moved
                        largest_pull = max(largest_pull, abs(step) * precision[i, i])
                        for k in range(size):
                            pulls[k] += step * precision[i, k]
                if largest_pull <= tolerance:
                    break
            inverse, explained = 1 / (covariance[j, j] + penalty), 0.0
            for i in range(size):
                if i != j:
                    link = -pulls[i] * inverse
                    explained -= link * (covariance[j, i] + slack[j, i])
                    largest_move = max(largest_move, abs(link - precision[j, i]))
                    precision[j, i] = precision[i, j] = link
            precision[j, j] = (1 + explained) * inverse
        if largest_move <= tolerance:
            for j in range(size):
                for i in range(j):
                    if abs(slack[j, i]) < penalty and abs(precision[j, i]) <= 2 * tolerance:
                        precision[j, i] = precision[i, j] = 0.0
            return True
    return False


@subroutine
def change_scores(covariance: Floats, reference: Floats, current: Floats, scores: Floats, work: Floats) -> None:
    """Each variable's expected KL divergence from its conditional under one precision to that under another.

    `covariance` is that of the data behind `reference`. Swap the sides for the other direction. `work` is (M,).
    """
    for i in range(len(scores)):
        now = multiply(covariance, current[i], work) / current[i, i]
        before = multiply(covariance, reference[i], work) / reference[i, i]
        scores[i] = 0.5 * (np.log(reference[i, i] / current[i, i]) + now - before)
