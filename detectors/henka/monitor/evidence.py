"""From features to the strength of each sign, and to each detector's own score. 1 is the alert line."""

from collections.abc import Mapping, Sequence

import numpy as np

from henka.kernel import Floats, Ints, Records, Singles, kernel
from henka.monitor.features import JOINT_MEASURES, MEASURES, RARITY, USUAL_DETECTORS, View
from henka.monitor.panel import Panel, Reviewed
from henka.monitor.pipeline import Observed
from henka.monitor.signs import FOR_VECTORS, FORMULAS, Formula, Sign
from henka.subroutine import subroutine
from henka.units import DAY, HOUR

WARMUP = 48
"""A stream's first points have no score."""

_TERM = np.dtype([("sign", "i4"), ("feature", "i4"), ("weight", "f4"), ("low", "f4"), ("high", "f4")])
_SIGNS = len(Sign)
_CAUTIONS = np.array([FORMULAS[sign].caution for sign in Sign])


class Evidence:
    """`detectors` names the columns of scores. `period` is the milliseconds in which one false alert is tolerated."""

    def __init__(
        self,
        period: float,
        variables: int = 1,
        detectors: Sequence[str] = USUAL_DETECTORS,
        panel: Panel | None = None,
        formulas: Mapping[Sign, Formula] = FORMULAS,
    ) -> None:
        self._period = period
        used = {sign: it for sign, it in formulas.items() if variables > 1 or sign not in FOR_VECTORS}
        self._terms = _tabulate({sign: it for sign, it in used.items() if sign < Sign.TOGETHER}, period, variables)
        self._joint_terms = _tabulate({sign: it for sign, it in used.items() if sign >= Sign.TOGETHER}, period, 1)

        views = panel.views if panel else {}
        usual = [MEASURES * View[name.upper()] + RARITY if name in USUAL_DETECTORS else -1 for name in detectors]
        self._columns = np.array(usual if variables == 1 else [], np.int64)
        self._joint_columns = np.array([JOINT_MEASURES * views[it] + RARITY if it in views else -1 for it in detectors])
        self._chosen = np.array([it == "model" or bool(panel and it in panel.chosen) for it in detectors])
        self._has_model = "model" in detectors

    def weigh(self, seen: Observed, reviewed: Reviewed | None = None) -> tuple[Singles, Floats]:
        """The signs' strengths, one variable after another, and the detectors' scores. NaN where nothing is scored."""
        strengths, detectors = _weigh(self._terms, self._columns, self._period, seen.fits, seen.features)
        if reviewed is None:
            return strengths, detectors
        joint, scores = _weigh(self._joint_terms, self._joint_columns, self._period, reviewed.clock, reviewed.features)
        if len(self._columns):
            scores = np.fmax(scores, detectors)
        if self._has_model:
            scores[:, -1] = reviewed.model + joint[:, Sign.CHOSEN]  # That is 0 so far, or NaN while warming.
        joint[:, Sign.CHOSEN] = np.fmax.reduce(scores[:, self._chosen], axis=1, initial=0)
        _share_out(joint, reviewed.shares, strengths)
        return strengths, scores


def _tabulate(formulas: Mapping[Sign, Formula], period: float, variables: int) -> Records:
    """The formulas as a row per feature, weighted for one false alert in `period` milliseconds."""
    lines = {sign: (period / (30 * DAY)) ** it.elasticity * variables**it.crowding for sign, it in formulas.items()}
    return np.array(
        [
            (sign, feature, term.weight / lines[sign], term.low, term.high)
            for sign, formula in formulas.items()
            for term in formula.terms + formula.among_others * (variables > 1)
            for feature in term.features
        ],
        _TERM,
    )


@kernel
def _weigh(terms: Records, columns: Ints, period: float, fits: Records, features: Singles) -> tuple[Singles, Floats]:
    """`columns` says which feature is each detector's rarity; -1 for none."""
    strengths, detectors = np.zeros((len(fits), _SIGNS), np.float32), np.full((len(fits), len(columns)), np.nan)
    line = np.log1p(period / HOUR) + 2  # One view alone must be well rarer than the budget.
    for i in range(len(fits)):
        fit = fits[i]
        if np.isnan(fit["value"]) or fit["seen"] <= WARMUP:
            for sign in range(_SIGNS):
                strengths[i, sign] = np.nan
            continue
        for k in range(len(terms)):
            term = terms[k]
            if features[i, term["feature"]] > term["low"]:
                strengths[i, term["sign"]] += term["weight"] * (
                    min(features[i, term["feature"]], term["high"]) - term["low"]
                )
        young = youth(fit["steady"], fit["cadence"])
        for sign in range(_SIGNS):
            strengths[i, sign] = max(strengths[i, sign], 0.0) / (1 + _CAUTIONS[sign] * young)
        for k in range(len(columns)):
            if columns[k] >= 0:
                detectors[i, k] = np.log1p(DAY / HOUR * np.exp(min(features[i, columns[k]], 60.0))) / line
    return strengths, detectors


@subroutine
def _share_out(joint: Singles, shares: Floats, strengths: Singles) -> None:
    """Give each sign of the whole stream in full to the variable with the largest share, and in part to the others."""
    count, signs, variables = shares.shape
    for i in range(count):
        for k in range(signs):
            sign, largest = Sign.TOGETHER.value + k, 1e-100
            if not joint[i, sign] > 0:
                continue
            for variable in range(variables):
                if not np.isnan(strengths[variable * count + i, sign]):
                    largest = max(largest, shares[i, k, variable])
            for variable in range(variables):
                strengths[variable * count + i, sign] += joint[i, sign] * max(shares[i, k, variable], 1e-100) / largest


@subroutine
def youth(points: int, cadence: float) -> float:
    """Above 0 in the first day and the first 200 points at a cadence, when records fall easily."""
    return float(np.log(max(min(DAY / (points * cadence), 20.0), 200 / points, 1.0)))
