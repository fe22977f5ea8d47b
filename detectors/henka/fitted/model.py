"""A detector fitted to a table: a method, the features it sees, and what its scores mean."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from henka.errors import InputError
from henka.fitted import file
from henka.fitted.calibration import calibrate
from henka.fitted.columns import complete_rows
from henka.fitted.features import Features
from henka.fitted.method import Method, Training
from henka.fitted.null import Law, Ranks, restore_null
from henka.fitted.options import CALIBRATION, COMMON, checked_options
from henka.fitted.registry import METHODS
from henka.fitted.table import Table, as_labels, as_rows, names_of
from henka.kernel import Flags, Floats
from henka.subroutine import bound


@dataclass
class Fit:
    features: Features
    method: Method
    calibration: str
    null: Law | Ranks
    threshold: float
    rows: int
    dropped: int

    @cached_property
    def score_one(self) -> Callable[[Floats], Floats] | None:
        shortcut = self.method.shortcut() if self.features.only_scales else None
        return bound(*shortcut, self.features.scaling, last=np.empty((1, 1))) if shortcut else None

    def __getstate__(self) -> dict[str, Any]:
        """scikit-learn copies its estimators, and compiled code cannot be copied."""
        return {name: value for name, value in vars(self).items() if name != "score_one"}


class Model:
    """Scores rows by how unlike its normal rows they are. Larger is stranger.

    A row with an empty or infinite cell scores NaN. A row's results do not depend on the rows scored with it,
    to the last bit, except that a `window` reads the rows just before it.

    >>> normal = np.random.default_rng(0).normal([50, 5], [10, 1], size=(500, 2))
    >>> model = Model("hotelling").fit(normal, columns=["load", "latency"])
    >>> Model.from_bytes(model.to_bytes()).flag({"load": [55, 55], "latency": [5, 12]}).tolist()
    [False, True]
    """

    def __init__(self, method: str, /, **options: Any) -> None:
        if not isinstance(method, str) or method not in METHODS:
            raise InputError(f"there is no method {method!r}; there are {', '.join(METHODS)}")
        self.method = method
        self.options = checked_options(method, {**METHODS[method].accepted, **COMMON}, options)
        self.window: int = self.options["window"]
        self._fit: Fit | None = None

    def fit(
        self,
        table: Table,
        *,
        columns: Sequence[str] | None = None,
        labels: ArrayLike | None = None,
        unlabelled: Table | None = None,
        held_out: Table | None = None,
    ) -> Self:
        """Learn from the rows whose label is 0, or from all. Incomplete rows are left out, and counted in `dropped`.

        Rows labelled 1 teach the methods that use labels. `unlabelled` is the batch under test of kliep and ulsif.
        `held_out` is further normal rows, whose scores spare the usual calibration its refits.
        """
        columns = names_of(table) if columns is None else list(columns)
        rows = as_rows(table, columns)
        features = Features(columns or [f"x{j}" for j in range(rows.shape[1])], self.options)
        method = METHODS[self.method](self.options, features.variables)
        anomalous = np.zeros(len(rows), np.bool_) if labels is None else as_labels(labels, len(rows))
        normal = ~anomalous
        if self.window > 1 and anomalous.any():  # A normal row whose window still holds an anomalous one is neither.
            normal = np.convolve(anomalous, np.ones(self.window))[: len(rows)] == 0
        values, complete = features.fit(rows, normal, method.standardised)
        used = complete & normal
        faults = values[:0] if labels is None else values[complete & anomalous]
        training = Training(values if used.all() else values[used], faults, values[:0])
        if unlabelled is not None:
            if not method.uses_batch:
                raise InputError(f"{method.name} has no use for an unlabelled table")
            training = training._replace(unlabelled=_complete_features(unlabelled, features, "unlabelled"))
        unseen = None if held_out is None else _complete_features(held_out, features, "held-out")
        calibration, null = calibrate(method, training, method.fit(training), unseen)
        dropped = len(rows) - int(np.count_nonzero(complete)) - (self.window - 1)
        threshold = null.threshold(self.options["false_alarms"])
        self._fit = Fit(features, method, calibration, null, threshold, len(training.normal), dropped)
        return self

    def score(self, table: Table) -> Floats:
        fit = self._fitted
        rows = as_rows(table, fit.features.columns)
        if len(rows) == 1 and fit.score_one:
            return fit.score_one(rows)
        return fit.features.apply(fit.method.score, rows)

    def flag(self, table: Table) -> Flags:
        """Whether each row's score is above the threshold. An incomplete row's is not."""
        return self.score(table) > self.threshold

    def surprise(self, table: Table) -> Floats:
        """-ln of the probability that a normal row scores as high, from 0 to about 690."""
        return self.surprise_of(self.score(table))

    def surprise_of(self, scores: ArrayLike) -> Floats:
        return self._fitted.null.surprise(np.array(scores, np.float64))

    def scaled(self, scores: ArrayLike) -> Floats:
        """Scores on henka's usual scale: 0 for the most ordinary rows, and 1 at the threshold."""
        least = self._fitted.null.threshold(1 - 1e-9)
        unit = self.threshold - least if self.threshold > least else max(abs(self.threshold), 1)
        return np.maximum(1 + (np.asarray(scores, np.float64) - self.threshold) / unit, 0)

    def shares(self, table: Table) -> Floats:
        """Each of the `variables`' part in each row's score. A row's shares add up to 1."""
        fit = self._fitted
        parts = np.maximum(fit.features.apply(fit.method.parts, as_rows(table, self.columns)), 1e-200)
        return np.asarray(parts / np.cumsum(parts, axis=1)[:, -1:])

    @property
    def columns(self) -> tuple[str, ...]:
        return self._fitted.features.columns

    @property
    def variables(self) -> tuple[str, ...]:
        """The columns, and then the derived variables."""
        return self._fitted.features.variables

    @property
    def dropped(self) -> int:
        return self._fitted.dropped

    @property
    def threshold(self) -> float:
        """Until it is set, the score that a share `false_alarms` of normal rows exceed."""
        return self._fitted.threshold

    @threshold.setter
    def threshold(self, threshold: float) -> None:
        if not math.isfinite(threshold):
            raise InputError(f"the threshold must be a finite number, got {threshold}")
        self._fitted.threshold = float(threshold)

    def describe(self) -> dict[str, Any]:
        """The model less its arrays, in types that JSON holds."""
        fit = self._fitted
        return {
            "method": self.method,
            "options": dict(self.options),
            "chosen": fit.method.chosen,
            "columns": list(self.columns),
            "rows": fit.rows,
            "dropped": fit.dropped,
            "threshold": fit.threshold,
            "calibration": fit.calibration,
        }

    def to_bytes(self) -> bytes:
        fit = self._fitted
        sections = {"features": fit.features.arrays(), "method": fit.method.arrays, "null": fit.null.arrays()}
        return file.pack(self.describe(), sections)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Raises a `ModelFileError` that names the cause, whatever is wrong with the file."""
        try:
            header, sections = file.unpack(data)
            model = cls(header["method"], **header["options"])
            features = Features(header["columns"], model.options)
            features.restore(sections["features"])
            method = METHODS[model.method](model.options, features.variables)
            file.check_shapes(sections["method"], method.shapes, m=len(features.variables))
            method.keep(**sections["method"])
            method.chosen = {name: header["chosen"][name] for name in method.accepted if name in header["chosen"]}
            checked_options(model.method, method.accepted, method.chosen)
            null = restore_null(sections["null"])
            calibration = CALIBRATION.check("calibration", header["calibration"])
            model._fit = Fit(features, method, calibration, null, 0.0, int(header["rows"]), int(header["dropped"]))
            model.threshold = header["threshold"]
        except KeyError as error:
            raise file.ModelFileError(f"cannot read the model: it has no {error}") from error
        except (TypeError, ValueError, OverflowError, RecursionError) as error:
            raise file.ModelFileError(f"cannot read the model: {error}") from error
        return model

    @property
    def _fitted(self) -> Fit:
        if self._fit is None:
            raise InputError(f"this {self.method} model has not been fitted")
        return self._fit


def _complete_features(table: Table, features: Features, kind: str) -> Floats:
    rows = features.apply(np.asarray, as_rows(table, features.columns))
    if not (complete := complete_rows(rows)).any():
        raise InputError(f"the {kind} table has no complete row")
    return rows[complete]
