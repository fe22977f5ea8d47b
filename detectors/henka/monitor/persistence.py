"""Whether rare values are coming close together, which independent noise of any distribution does not do.

Each miss is ranked among the stream's earlier ones, and the ranks' rarities feed a CUSUM on each side.
Wandering Gaussian noise has such runs too, so a run counts only as it reaches from three to six deviations.
"""

import numpy as np

from henka.kernel import Ints, Record, Records, Singles
from henka.monitor.features import AUTOCORRELATION, PERSISTENCE, SPIKINESS
from henka.monitor.robust import clip, learning_rate
from henka.state import fields
from henka.subroutine import subroutine
from henka.units import DAY, HOUR

_BINS = 96
_WEIGHT = 8  # Of one point, so that counts can be halved a few times before it is forgotten.
_MEMORY = 4000 * _WEIGHT
_SLACK, _CEILING = 1.4, 40.0  # Under independence a rarity is exponential, with mean 1.

STATE = np.dtype(
    [
        ("total", "i8"),
        *fields("f8", "rise fall height previous product power"),
        ("counts", "u2", _BINS),
    ]
)


@subroutine
def scan(states: Records, rows: Ints, bounds: Ints, fits: Records, features: Singles) -> None:
    """Write each point's `PERSISTENCE`, and beside it the two features that describe its noise."""
    for run in range(len(rows)):
        state = states[rows[run]]
        for i in range(bounds[run], bounds[run + 1]):
            fit = fits[i]
            if not np.isnan(fit["value"]):
                z = (fit["value"] - fit["expected"]) / fit["noise"]
                beyond_chance = _add_rarity(state, z) - np.log(DAY / min(fit["cadence"], HOUR)) - 3
                state["height"] = max(min(abs(z), 9.0), 0.95 * state["height"])
                features[i, PERSISTENCE] = min(max(beyond_chance, 0), 12) * min(max(state["height"] / 3 - 1, 0), 1)
                features[i, SPIKINESS] = fit["reach"]
                features[i, AUTOCORRELATION] = _autocorrelation(state, z, fit["seen"])


@subroutine
def _add_rarity(state: Record, z: float) -> float:
    counts, above = state["counts"], 0
    own = int(_BINS / 2 + clip(np.sign(z) * 11 * np.log1p(abs(z)), _BINS / 2 - 0.5))
    for k in range(_BINS):
        above += counts[k] * (k > own)
    below, ties, total = state["total"] - above - counts[own], 0.75 * counts[own] + _WEIGHT, state["total"] + _WEIGHT
    state["rise"] = min(max(state["rise"] + np.log(total / (above + ties)) - _SLACK, 0.0), _CEILING)
    state["fall"] = min(max(state["fall"] + np.log(total / (below + ties)) - _SLACK, 0.0), _CEILING)
    counts[own] += _WEIGHT
    state["total"] = total
    if total > _MEMORY:
        state["total"] = 0
        for k in range(_BINS):
            counts[k] //= 2
            state["total"] += counts[k]
    return float(max(state["rise"], state["fall"]) + _SLACK)


@subroutine
def _autocorrelation(state: Record, z: float, seen: int) -> float:
    """Outliers are left out, or one fault would make the stream look as if it wandered."""
    if max(abs(z), abs(state["previous"])) < 3:
        rate = learning_rate(seen, 500.0)
        state["product"] += rate * (z * state["previous"] - state["product"])
        state["power"] += rate * (z * z - state["power"])
    state["previous"] = z
    return float(min(max(state["product"] / max(state["power"], 0.1), 0.0), 1.0))
