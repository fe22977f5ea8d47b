"""What the same moment looked like on earlier days and weeks.

Each earlier day is a witness. Its values are counted from its own running level, so a shift on one day misleads
one witness, not the forecast. A move that two witnesses made is ordinary, and so is its absence if two did not.
"""

from typing import NamedTuple

import numpy as np

from henka.kernel import Floats, Record, kernel
from henka.monitor import history
from henka.monitor.robust import NEW_LEVEL_AFTER, clip, insert_sorted, learning_rate
from henka.state import fields
from henka.subroutine import subroutine
from henka.units import DAY, MINUTE, WEEK

_DAYS, _WEEKS = 3, 3
WITNESSES = _DAYS + _WEEKS
DAY_SLOT, WEEK_SLOT = 5 * MINUTE, 30 * MINUTE

STATE = np.dtype(
    [
        *fields("f8", "anchor vote agreement swing"),
        ("born", "i8"),
        *[(name, "i8", WITNESSES) for name in ("ages", "streaks")],
        *[(name, "f8", WITNESSES) for name in ("levels", "recalled")],
        ("errors", "f8", (7, WITNESSES)),  # By weekday: Friday is a poor witness for a quiet Saturday.
        ("watched", "f4", (7, WITNESSES)),  # The days that each error was measured over.
        ("days", history.layout(_DAYS * DAY // DAY_SLOT)),
        ("weeks", history.layout(_WEEKS * WEEK // WEEK_SLOT)),
    ]
)


class Forecast(NamedTuple):
    shape: float
    """How far from its level the stream should be now."""
    low: float
    high: float
    """The ordinary range of `shape`."""
    unusual: float
    """How far the value is outside what the witnesses saw, their levels included."""


@kernel
def forecast(season: Record, time: int, x: float, cadence: float, scratch: Floats) -> Forecast:
    """Record the point and hear the witnesses. `scratch` is shaped (2, WITNESSES)."""
    if season["days"]["count"] == 0:
        season["born"], season["anchor"], season["levels"][:] = time, x, np.nan
    history.record(season["days"], DAY_SLOT, time, x - season["anchor"], cadence)
    history.record(season["weeks"], WEEK_SLOT, time, x - season["anchor"], cadence)
    weekday, count = time // DAY % 7, 0
    moves, values = scratch[0], scratch[1]
    worst_error = _recall(season, weekday, cadence)
    for witness in range(WITNESSES):
        value = season["recalled"][witness]
        if not np.isnan(value) and (witness >= _DAYS or season["errors"][weekday, witness] <= worst_error):
            insert_sorted(moves, count, value - season["levels"][witness])
            insert_sorted(values, count, value)
            count += 1

    unusual, odd = 0.0, int(count >= 3)  # Of three or more, the highest and the lowest may be flukes.
    if count >= 2:
        unusual = x - season["anchor"] - min(max(x - season["anchor"], values[odd]), values[count - 1 - odd])
    heard = count
    if count < 3:
        insert_sorted(moves, count, 0.0)  # Too few to outvote "no season".
        count += 1
    odd = int(count >= 3)
    season["vote"] = (moves[count // 2] + moves[(count - 1) // 2]) / 2 if odd else 0.0
    shape = _trust(season) * season["vote"]
    low, high = min(moves[odd], shape), max(moves[count - 1 - odd], shape)
    if heard < 3 or time - season["born"] < 2 * WEEK + DAY:  # Nobody can back up a lone week yet, or outvote it.
        for witness in range(_DAYS, WITNESSES):
            move = season["recalled"][witness] - season["levels"][witness]
            if not np.isnan(move):
                low, high = min(low, move), max(high, move)
    return Forecast(shape, low, high, unusual)


@subroutine
def _recall(season: Record, weekday: int, cadence: float) -> float:
    """Look up each witness's value. Return the largest error that a day may have and still be heard."""
    best = second = np.inf
    for witness in range(WITNESSES):
        if witness < _DAYS:
            value = history.recall(season["days"], DAY_SLOT, (witness + 1) * (DAY // DAY_SLOT), cadence)
        else:
            value = history.recall(season["weeks"], WEEK_SLOT, (witness + 1 - _DAYS) * (WEEK // WEEK_SLOT), cadence)
        season["recalled"][witness] = value
        if np.isnan(value) or np.isnan(season["levels"][witness]):
            season["levels"][witness], season["ages"][witness] = value - season["vote"], 0  # It joins in agreement.
        if not np.isnan(value) and season["watched"][weekday, witness] >= 0.5:
            error = season["errors"][weekday, witness]
            best, second = min(best, error), min(second, max(best, error))
    return max(3 * best, second)


@subroutine
def _trust(season: Record) -> float:
    """How much of the witnesses' vote has come true: 0 for a stream with no season."""
    return float(min(max(1.25 * season["agreement"] / season["swing"], 0.0), 1.0)) if season["swing"] > 0 else 1.0


@subroutine
def size(season: Record) -> float:
    """The root mean square of the seasonal shape."""
    return float(_trust(season) * np.sqrt(season["swing"]))


@subroutine
def learn(
    season: Record, time: int, move: float, tamed: float, limit: float, seen: int, cadence: float, rate: float
) -> None:
    """`move` is the value less the level, and `tamed` is the same within `limit` of the forecast."""
    vote, weekday, days = season["vote"], time // DAY % 7, cadence / DAY
    if vote != 0:
        slow = learning_rate(seen, max(3 / days, 50.0))
        season["agreement"] += slow * (vote * clip(move, 2 * abs(vote) + limit) - season["agreement"])
        season["swing"] += slow * (vote * vote - season["swing"])
    for witness in range(WITNESSES):
        witnessed = season["recalled"][witness] - season["levels"][witness]
        if not np.isnan(witnessed):
            watched = min(season["watched"][weekday, witness] + min(days, 0.6), 2.0)
            error = season["errors"][weekday, witness]
            season["errors"][weekday, witness] += (
                min(days, 0.6) / watched * (clip(tamed - witnessed, 10 * limit) ** 2 - error)
            )
            season["watched"][weekday, witness] = watched
            # Its level follows as the stream's does: an outlier teaches little, and a lasting step is adopted.
            dissent = witnessed - vote
            season["streaks"][witness] = season["streaks"][witness] + 1 if abs(dissent) > limit else 0
            season["levels"][witness] += rate * (vote + clip(dissent, limit))
            season["ages"][witness] += 1
            haste = 1 / (season["ages"][witness] + 2) - rate  # A newcomer finds its level by the stream itself.
            season["levels"][witness] += max(haste, 0.0) * clip(witnessed - move, limit)
            if season["streaks"][witness] >= NEW_LEVEL_AFTER:
                season["levels"][witness], season["streaks"][witness] = season["levels"][witness] + dissent, 0


@subroutine
def keep_precision(season: Record, level: float, noise: float) -> None:
    """History is float32, so its anchor follows a level that has gone far."""
    distance = level - season["anchor"]
    if abs(distance) > 1e5 * noise:
        season["anchor"] = level
        history.move_anchor(season["days"], distance)
        history.move_anchor(season["weeks"], distance)
        for witness in range(WITNESSES):
            season["levels"][witness] -= distance
