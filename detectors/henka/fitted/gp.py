"""Gaussian-process regression: is one variable odd, given the others?"""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from henka.errors import InputError
from henka.expression import Expression
from henka.fitted.evidence import Evidence, likeliest_bandwidth
from henka.fitted.method import Method, Training, subsample
from henka.fitted.null import Law
from henka.fitted.options import BANDWIDTH, Column
from henka.formulas.linear import combine
from henka.formulas.ratios import gaussian_basis
from henka.kernel import Floats, kernel

MOST_ROWS = 20_000
MOST_TRIAL_ROWS = 1000


class Gp(Method):
    """The squared z of the `target`, by default the last column, under its prediction from the other variables.

    Unfamiliar inputs widen the prediction, and so can hide a bad target.
    """

    name = "gp"
    accepted: ClassVar = {"target": Column(), "bandwidth": BANDWIDTH}
    shapes: ClassVar = {"centres": "ni", "weights": "n", "factor": "nn", "bandwidth": "", "amplitude": "", "noise": ""}

    def __init__(self, options: Mapping[str, Any], variables: tuple[str, ...]) -> None:
        super().__init__(options, variables)
        self.require_variables(2)
        target = options["target"] or variables[-1 - len(options["derived"])]
        if target not in variables:
            raise InputError(f"gp: the target {target!r} is not among {', '.join(variables)}")
        for name, formula in options["derived"].items():
            if target in Expression(formula).names:
                raise InputError(f"gp: the derived variable {name!r} gives away the target {target!r}")
        self.target = variables.index(target)

    def fit(self, training: Training) -> Law:
        rows, bandwidth = subsample(training.normal, MOST_ROWS), self.options["bandwidth"]
        if not bandwidth:
            bandwidth = self.chosen["bandwidth"] = likeliest_bandwidth(*self._split(subsample(rows, MOST_TRIAL_ROWS)))
        evidence = Evidence(*self._split(rows), bandwidth)
        self.keep(**evidence.predictor())
        self._left_out = evidence.left_out()
        return Law(1.0, 1, len(rows) - 1)

    def prepare(self) -> None:
        numbers = [float(self.arrays[name]) for name in ("bandwidth", "amplitude", "noise")]
        if self.arrays["centres"].shape[1] != len(self.variables) - 1 or min(numbers) <= 0:
            raise ValueError("gp needs an input for each variable but the target, and positive scales")
        self._predictor: list[Any] = [self.arrays["centres"], self.arrays["weights"], self.arrays["factor"], *numbers]

    def score(self, rows: Floats) -> Floats:
        return _squared_z(rows, self.target, *self._predictor)

    def parts(self, rows: Floats) -> Floats:
        """The inputs are taken as given, so the target bears all the blame."""
        return np.tile(np.arange(rows.shape[1]) == self.target, (len(rows), 1)).astype(np.float64)

    def left_out(self, training: Training) -> Floats:
        return self._left_out

    def _split(self, rows: Floats) -> tuple[Floats, Floats]:
        return np.delete(rows, self.target, axis=1).copy(), rows[:, self.target].copy()


@kernel
def _squared_z(
    rows: Floats,
    target: int,
    centres: Floats,
    weights: Floats,
    factor: Floats,
    bandwidth: float,
    amplitude: float,
    noise: float,
) -> Floats:
    scores, inputs = np.empty(len(rows)), np.empty(centres.shape[1])
    kernels, explained = np.empty(len(centres)), np.empty(len(centres))
    for i in range(len(rows)):
        for j in range(len(inputs)):
            inputs[j] = rows[i, j + (j >= target)]
        gaussian_basis(inputs, centres, bandwidth, kernels)
        combine(kernels, factor, explained)
        residual, unknown = rows[i, target], 1.0
        for c in range(len(centres)):
            residual -= weights[c] * kernels[c]
            unknown -= explained[c] ** 2
        scores[i] = residual**2 / (noise + amplitude * max(unknown, 0.0))
    return scores
