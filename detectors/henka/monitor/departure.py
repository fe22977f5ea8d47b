"""Since when a stream has been off its forecast, and by how much: the likeliest start among a few CUSUMs."""

import numpy as np

from henka.kernel import Ints, Record, Records, kernel
from henka.monitor.robust import clip
from henka.subroutine import subroutine

_SLACKS = (0.75, 1.5, 3.0)  # Each suits a change of about twice as many deviations.
_LARGEST = 12.0

DEPARTURE = np.dtype(
    [
        ("side", "i8"),  # 1 above, -1 below.
        ("count", "i8"),
        ("onset", "i8"),
        ("total", "f8"),  # In deviations.
        ("adapted", "f8"),  # These two are the baseline's at the onset.
        ("noise", "f8"),
        ("before", "f8"),  # What was expected since, had the level stayed; and what came.
        ("after", "f8"),
    ]
)
STATE = np.dtype([("value", "f8"), ("candidates", DEPARTURE, (2, len(_SLACKS)))])


@kernel
def scan(states: Records, rows: Ints, bounds: Ints, times: Ints, fits: Records) -> Records:
    departures = np.zeros(len(times), DEPARTURE)
    for run in range(len(rows)):
        state = states[rows[run]]
        for i in range(bounds[run], bounds[run + 1]):
            fit = fits[i]
            if np.isnan(fit["value"]):
                continue
            z, likeliest = clip(fit["excess"] / fit["noise"], _LARGEST), 0.0
            for half, side in enumerate((1, -1)):
                for k, slack in enumerate(_SLACKS):
                    candidate = state["candidates"][half, k]
                    total = candidate["total"] + side * z
                    # It also ends with a point that is clearly back, however much had gathered.
                    if total <= slack * (candidate["count"] + 1) or side * z < total / (candidate["count"] + 1) / 4 - 2:
                        candidate["count"], candidate["total"] = 0, 0.0
                        continue
                    _extend(candidate, side, total, times[i], fit)
                    if total * total / candidate["count"] >= likeliest:
                        departures[i], likeliest = candidate, total * total / candidate["count"]
            if likeliest == 0:  # A jump that lands within the noise.
                _extend(departures[i], 1 if fit["value"] >= state["value"] else -1, 0.0, times[i], fit)
                departures[i]["before"] = state["value"]
            state["value"] = fit["value"]
    return departures


@subroutine
def _extend(departure: Record, side: int, total: float, time: int, fit: Record) -> None:
    if departure["count"] == 0:
        departure["side"], departure["onset"] = side, time
        departure["adapted"], departure["noise"] = fit["adapted"], fit["noise"]
        departure["before"] = departure["after"] = 0.0
    departure["count"] += 1
    departure["total"] = total
    expected = fit["expected"] - fit["adapted"] + departure["adapted"]
    departure["before"] += (expected - departure["before"]) / departure["count"]
    departure["after"] += (fit["value"] - departure["after"]) / departure["count"]
