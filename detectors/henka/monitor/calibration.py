"""Each view against its own past: the highest peaks of about a month, and those of the last two days.

The month's record says whether anything like this has happened. The two days say what is ordinary now, and how
fast peaks thin out above that: Hill's estimate of the tail, which is exact for a power law and cautious for
anything lighter. A fault adds one peak to each list, so it hides its like from the first and nothing from the second.
"""

import numpy as np

from henka.kernel import Floats, Ints, Record, Records, Singles, kernel
from henka.monitor.features import (
    FAMILIARITY,
    FEATURES,
    JOINT_MEASURES,
    MEASURES,
    ORDINARY,
    RARITY,
    RECORD,
    SIZE,
    UNKNOWN,
    View,
)
from henka.state import fields
from henka.subroutine import subroutine
from henka.units import DAY, HOUR

# A peak is over once this many points have stayed below it. Until then it is not compared with itself.
_SPANS = np.full(len(View), 4)
_SPANS[[View.EXCESS_MEAN, View.Z_FEW, View.LOCAL]] = 6
_SPANS[View.Z_DOZEN] = 14
_SPANS[[View.ROUGHNESS, View.NOISIER, View.CUSUM]] = 24
_SPANS[[View.CALMER, View.STUCK, View.RHYTHM, View.SST, View.DENSITY_RATIO]] = 32
_SPANS[[View.Z_MANY, View.UNUSUAL]] = 44
_TREND_SPAN = 12 * HOUR

_PEAKS = 12
_SETTLING = np.full(len(View), 24)  # A view means little before this many points.
_SETTLING[View.SST] = 160
_MONTH, _TWO_DAYS = (30.0, 2000.0, np.inf), (2.0, 300.0, 0.7)  # Memory in days, at least in points; most taught.
_THINNEST_TAIL = 0.06

_PAST = np.dtype([("count", "i4"), ("days", "f4"), ("tail", "f4"), ("peaks", "f4", _PEAKS)])
_NOW = np.dtype(
    [
        *fields("f4", "record ordinary tail rarity"),  # All that scoring needs of the two lists.
        *fields("f4", "previous peak days"),  # The peak that is still going on.
        *fields("i4", "age below known"),
    ]
)
STATE = np.dtype([("now", _NOW, len(View)), ("pasts", _PAST, (len(View), 2))])
ALONE = np.dtype([("now", _NOW), ("pasts", _PAST, 2)])
"""The state of one view that is no `View`."""


@kernel
def scan(states: Records, rows: Ints, bounds: Ints, fits: Records, views: Floats) -> Singles:
    """A row of features per point, with its views' measures filled in. A view of NaN is skipped."""
    features = np.full((len(views), FEATURES), UNKNOWN, np.float32)
    for run in range(len(rows)):
        state = states[rows[run]]
        for i in range(bounds[run], bounds[run + 1]):
            if np.isnan(fits[i]["value"]):
                continue
            cadence = fits[i]["cadence"]
            days = min(cadence, HOUR) / DAY
            features[i, FAMILIARITY] = _familiarity(state, views[i, View.EXCESS.value])
            for view in range(views.shape[1]):
                now, size = state["now"][view], np.float32(np.log(views[i, view]))
                if np.isnan(size) or fits[i]["seen"] <= _SETTLING[view]:
                    continue
                if now["known"]:
                    at = MEASURES * view
                    features[i, at + RECORD], features[i, at + ORDINARY], features[i, at + RARITY] = _measure(now, size)
                span = max(_TREND_SPAN / cadence, 12.0) if view == View.TREND.value else _SPANS[view]
                if _ends_peak(now, size, days, span):
                    _learn(now, state["pasts"][view, 0], state["pasts"][view, 1], span)
    return features


@subroutine
def scan_alone(
    states: Records, rows: Ints, bounds: Ints, fits: Records, views: Floats, view: int, span: float, features: Singles
) -> None:
    """Fill in the measures of one column of `views`."""
    at = JOINT_MEASURES * view
    for run in range(len(rows)):
        now, pasts = states[rows[run]]["now"], states[rows[run]]["pasts"]
        for i in range(bounds[run], bounds[run + 1]):
            size = np.float32(np.log(views[i, view]))
            if np.isnan(size) or np.isnan(fits[i]["value"]) or fits[i]["seen"] <= _SETTLING[0]:
                continue
            if now["known"]:
                features[i, at + RECORD], features[i, at + ORDINARY], features[i, at + RARITY] = _measure(now, size)
                features[i, at + SIZE] = size
            if _ends_peak(now, size, min(fits[i]["cadence"], HOUR) / DAY, span):
                _learn(now, pasts[0], pasts[1], span)


@subroutine
def _measure(now: Record, size: np.float32) -> tuple[float, float, float]:
    """`RECORD`, `ORDINARY` and `RARITY`."""
    above = size - now["ordinary"]
    steps = above / now["tail"]
    # With few peaks to go by, the tail may be heavier than it seems.
    return size - now["record"], above, now["rarity"] + (_PEAKS * np.log1p(steps / _PEAKS) if steps > 0 else steps)


@subroutine
def _familiarity(state: Record, excess: float) -> float:
    now, size = state["now"][View.EXCESS.value], np.log(excess)
    if not now["known"] or size < now["ordinary"] + 1:
        return 0.0
    month = state["pasts"][View.EXCESS.value, 0]
    return float(min(month["peaks"][7] + 0.5 - size, size - now["ordinary"] - 1)) if month["count"] > 7 else 0.0


@subroutine
def _ends_peak(now: Record, size: np.float32, days: float, span: float) -> bool:
    """A peak starts on a rise, so that the fall from the last one is not counted again."""
    now["age"] += 1
    now["days"] += days
    if size > now["peak"] if now["below"] else size >= now["previous"] or now["age"] >= 3 * span:
        now["peak"], now["below"] = size, 1
    elif now["below"]:
        now["below"] += 1
    now["previous"] = size
    return bool(now["below"] > span or now["age"] >= 3 * span)


@subroutine
def _learn(now: Record, month: Record, recent: Record, span: float) -> None:
    _add_peak(month, now, span, _MONTH)
    _add_peak(recent, now, span, _TWO_DAYS)
    now["record"] = month["peaks"][0] - 0.03 * np.log(month["days"] / month["count"])
    now["ordinary"], now["tail"] = recent["peaks"][recent["count"] - 1], max(recent["tail"], _THINNEST_TAIL)
    now["rarity"], now["known"] = np.log(recent["days"] / recent["count"]), recent["count"] >= 2
    now["age"], now["below"], now["days"] = 0, 0, 0.0


@subroutine
def _add_peak(past: Record, now: Record, span: float, memory: tuple[float, float, float]) -> None:
    days, points, most_taught = memory
    peaks, count, tail = past["peaks"], past["count"], past["tail"] if past["count"] else 0.3
    peak = min(now["peak"], peaks[0] + most_taught) if count >= 2 else now["peak"]

    # Lowering every peak by a share of the tail is the same as forgetting that share of the past. Freaks go faster.
    forgotten = min(now["days"] / days, now["age"] / max(points, 3 * _PEAKS * span), 0.25)
    past["days"] = past["days"] * (1 - forgotten) + now["days"]
    for k in range(count):
        peaks[k] -= forgotten * (max(tail, 0.05) + 2 * max(peaks[k] - peaks[count - 1] - 3 * tail, 0.0))

    if count < _PEAKS or peak > peaks[-1]:
        count = past["count"] = min(count + 1, _PEAKS)
        k = count - 1
        while k > 0 and peaks[k - 1] < peak:
            peaks[k] = peaks[k - 1]
            k -= 1
        peaks[k] = peak
    spacings = 0.3  # The prior: as if one had been seen.
    for k in range(1, count):
        spacings += min(k * (peaks[k - 1] - peaks[k]), 3 * tail + 0.1)
    past["tail"] = spacings / count
