"""How well scores tell anomalous rows from normal ones. A row is flagged if its score is above the threshold."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from henka.errors import InputError
from henka.kernel import Flags, Floats, Ints


@dataclass(frozen=True)
class Confusion:
    """The rows on each side of one threshold. A share of no rows is NaN.

    >>> rare = Confusion(caught=19, missed=1, false_alarms=500, passed=9500)
    >>> round(rare.harmonic_accuracy, 2), round(rare.f1, 2)
    (0.95, 0.07)
    """

    caught: int
    missed: int
    false_alarms: int
    passed: int

    @classmethod
    def of(cls, flags: ArrayLike, labels: ArrayLike) -> Self:
        flagged, anomalous = _zero_or_one(flags, "flags"), _zero_or_one(labels, "labels")
        _check_lengths(flagged, anomalous)
        passed, false_alarms, missed, caught = np.bincount(2 * anomalous + flagged, minlength=4).tolist()
        return cls(caught, missed, false_alarms, passed)

    @property
    def precision(self) -> float:
        return _share(self.caught, self.false_alarms)

    @property
    def recall(self) -> float:
        """Also called the anomalous-sample accuracy."""
        return _share(self.caught, self.missed)

    @property
    def f1(self) -> float:
        return _share(2 * self.caught, self.missed + self.false_alarms)

    @property
    def normal_accuracy(self) -> float:
        return _share(self.passed, self.false_alarms)

    @property
    def false_alarm_rate(self) -> float:
        return _share(self.false_alarms, self.passed)

    @property
    def harmonic_accuracy(self) -> float:
        """The harmonic mean of the normal-sample and anomalous-sample accuracies. Unlike F1 it ignores rarity."""
        total = self.normal_accuracy + self.recall
        return 2 * self.normal_accuracy * self.recall / total if total else 0.0


class Curve:
    """The outcome of every threshold. Its arrays start with nothing flagged, and add one distinct score at a time.

    A score of NaN is never above a threshold, and so ranks lowest.

    >>> curve = Curve([0.1, 0.4, 0.35, 0.8], [0, 0, 1, 1])
    >>> curve.roc_area, curve.at(curve.best_threshold).f1
    (0.75, 0.8)
    """

    def __init__(self, scores: ArrayLike, labels: ArrayLike) -> None:
        anomalous = _zero_or_one(labels, "labels")
        try:
            values = np.asarray(scores, np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"scores must be numbers: {error}") from None
        _check_lengths(values, anomalous)
        if anomalous.all() or not anomalous.any():
            kind = "anomalous" if anomalous.any() else "normal"
            raise InputError(f"one class only: all {len(anomalous):,} rows are {kind}, and it takes some of each")
        values = np.where(np.isnan(values), -np.inf, values)
        ascending, repeats = np.unique(values, return_counts=True)
        self.scores: Floats = np.append(np.inf, ascending[::-1])
        """The lowest that is flagged."""
        hits = np.bincount(np.searchsorted(ascending, np.sort(values[anomalous])), minlength=len(ascending))
        self.caught: Ints = np.append(0, np.cumsum(hits[::-1]))
        self.false_alarms: Ints = np.append(0, np.cumsum((repeats - hits)[::-1]))

    @property
    def recall(self) -> Floats:
        return np.asarray(self.caught / self.caught[-1])

    @property
    def false_alarm_rate(self) -> Floats:
        """With `recall`, the ROC curve."""
        return np.asarray(self.false_alarms / self.false_alarms[-1])

    @property
    def precision(self) -> Floats:
        """1 where nothing is flagged."""
        return np.append(1, self.caught[1:] / (self.caught + self.false_alarms)[1:])

    @property
    def roc_area(self) -> float:
        return float(np.trapezoid(self.recall, self.false_alarm_rate))

    @property
    def average_precision(self) -> float:
        return float(np.diff(self.recall) @ self.precision[1:])

    @property
    def equal_error_rate(self) -> float:
        """The share of normal rows flagged, where as large a share of anomalous rows is missed."""
        return float(np.interp(1, self.recall + self.false_alarm_rate, self.false_alarm_rate))

    @property
    def break_even(self) -> float:
        """The accuracy on normal rows, where it equals that on anomalous rows."""
        return 1 - self.equal_error_rate

    @property
    def best_threshold(self) -> float:
        """A finite threshold with the best F1, and of several such the highest. It lies between two scores."""
        scores, f1 = self.scores[1:], (2 * self.caught / (self.caught + self.false_alarms + self.caught[-1]))[1:]
        best = int(np.argmax(np.where(scores > -np.inf, f1, -1)))
        below = scores[best + 1 :][scores[best + 1 :] > -np.inf]
        if not len(below):
            return float(np.nextafter(np.nan_to_num(scores[best], neginf=0), -np.inf))
        # Halfway to a gross anomaly would let every milder one pass, so it stays within reach of the rows below.
        reach = below[0] - below[len(below) // 2] or abs(below[0]) or 1
        threshold = below[0] + min(scores[best] / 2 - below[0] / 2, reach)
        return float(threshold if threshold < scores[best] else below[0])

    def at(self, threshold: float) -> Confusion:
        flagged = np.count_nonzero(self.scores[1:] > threshold)
        caught, false_alarms = int(self.caught[flagged]), int(self.false_alarms[flagged])
        return Confusion(caught, int(self.caught[-1]) - caught, false_alarms, int(self.false_alarms[-1]) - false_alarms)


def _share(part: int, rest: int) -> float:
    return part / (part + rest) if part + rest else math.nan


def _zero_or_one(values: ArrayLike, what: str) -> Flags:
    marks = np.asarray(values)
    if len(other := marks[(marks != 0) & (marks != 1)]):
        raise InputError(f"{what} must be 0 for a normal row or 1 for an anomalous one, got {other.tolist()[0]!r}")
    return np.asarray(marks == 1)


def _check_lengths(values: Floats | Flags, labels: Flags) -> None:
    if values.ndim != 1 or values.shape != labels.shape:
        raise InputError(f"expected one label for each row, got shapes {values.shape} and {labels.shape}")
