"""Box-Cox and Yeo-Johnson transforms, which make a skewed variable nearly Gaussian."""

from typing import NamedTuple

import numpy as np

from henka.errors import InputError
from henka.fitted.method import subsample
from henka.kernel import Floats

EXPONENTS = (-2.0, 2.0)  # A large offset flattens the likelihood, and an unbounded search then runs to overflow.
MOST_ROWS = 20_000


class Power(NamedTuple):
    """One entry for each variable. `signed` is 1 for Yeo-Johnson, and `low` and `high` are in `unit`s."""

    exponent: Floats
    signed: Floats
    unit: Floats
    low: Floats
    high: Floats

    @classmethod
    def fit(cls, rows: Floats, kind: str, variables: tuple[str, ...]) -> "Power":
        fits = [_fit_column(column, kind, name) for column, name in zip(rows.T, variables, strict=True)]
        return cls(*np.array(fits).T.copy())

    def __call__(self, rows: Floats) -> Floats:
        """Outside the training range the result moves at least as fast as its tangent.

        A negative exponent would otherwise squeeze the grossest outlier into a few deviations.
        """
        from scipy.special import boxcox

        with np.errstate(all="ignore"):
            values = np.where(np.isfinite(rows), np.clip(rows / self.unit, -1e100, 1e100), np.nan)
            nearest = np.clip(values, self.low, self.high)
            sign, base, exponent = self._as_box_cox(values)
            curve = sign * boxcox(base, exponent)
            sign, base, exponent = self._as_box_cox(nearest)
            tangent = sign * boxcox(base, exponent) + np.float_power(base, exponent - 1) * (values - nearest)
            return np.asarray(np.where(values > nearest, np.maximum(curve, tangent), np.minimum(curve, tangent)))

    def _as_box_cox(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        mirrored = (self.signed > 0) & (values < 0)
        base = np.where(self.signed > 0, 1 + np.abs(values), np.maximum(values, 1e-6 * self.low))
        return np.where(mirrored, -1.0, 1.0), base, np.where(mirrored, 2 - self.exponent, self.exponent)


def _fit_column(values: Floats, kind: str, name: str) -> tuple[float, ...]:
    from scipy import optimize, stats

    positive = values.min() > 0
    if kind == "box-cox" and not positive:
        raise InputError(f"box-cox needs positive values, and {name!r} has {values.min():g}; use power=auto")
    signed = kind == "yeo-johnson" or not positive
    unit = float(np.median(np.abs(values[values != 0]))) if values.any() else 1.0  # So that units do not matter.
    values = values / unit
    sample, exponent = subsample(values, MOST_ROWS), 1.0
    if len(np.unique(sample)) > 2:
        likelihood = stats.yeojohnson_llf if signed else stats.boxcox_llf
        exponent = optimize.minimize_scalar(lambda power: -float(likelihood(power, sample)), bounds=EXPONENTS).x
    return exponent, signed, unit, values.min(), values.max()
