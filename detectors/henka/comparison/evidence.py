"""One permutation test over several statistics, so that together they keep one level (Westfall and Young, 1993)."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from henka.kernel import Floats

_ROUNDING = 1e-9


class Evidence:
    """`statistics` holds each kind's largest value under every deal, the true deal first."""

    def __init__(self, statistics: Mapping[str, Floats]) -> None:
        self._sorted = {kind: np.sort(values) for kind, values in statistics.items()}
        strengths = np.max([self._strength(kind, values) for kind, values in statistics.items()], axis=0)
        self._strengths = np.sort(strengths)
        self.p_value = float(self._share_reaching(strengths[0]))

    def p_values(self, kind: str, values: ArrayLike) -> Floats:
        """The share of deals in which some statistic, of any kind, stands out as far as these do."""
        return self._share_reaching(self._strength(kind, np.asarray(values)))

    def _strength(self, kind: str, values: Floats) -> Floats:
        """A value's rank among its kind, and between equal ranks how far it is above the usual."""
        known = self._sorted[kind]
        rank = np.searchsorted(known, values * (1 - _ROUNDING) - _ROUNDING)
        return np.asarray(rank + values / (values + known.mean() + _ROUNDING))

    def _share_reaching(self, strengths: Floats) -> Floats:
        count = len(self._strengths)
        return np.asarray(np.maximum(count - np.searchsorted(self._strengths, strengths - _ROUNDING), 1) / count)


def spread_over_deals(differences: Floats) -> Floats:
    """Each column's unit, so that slow and fast variables get an equal say. Rounding error gets none."""
    return np.asarray(np.maximum(np.sqrt(np.mean(np.square(differences), axis=0)), 1e-6))
