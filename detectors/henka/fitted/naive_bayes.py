"""Naive Bayes for measurements, counts and yes/no features."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from henka.errors import InputError
from henka.fitted.gaussian import Gaussian, left_out_scores
from henka.fitted.method import Method, Training, row_sums
from henka.fitted.null import Law
from henka.kernel import Floats
from henka.online.parameters import Choice, Range


class NaiveBayes(Method):
    """ln p(row | anomalous) - ln p(row | normal), with the features independent in each class.

    With no anomalous rows it scores against the normal class alone: by the sum of squared z-scores, the G statistic
    of the counts, or -ln p of the yes/no answers, where any value above 0 is a yes.

    `sufficient` holds two rows for each class: means and variances, or the weights for and against each feature.
    """

    name = "naive-bayes"
    labels = "optional"
    accepted: ClassVar = {
        "distribution": Choice("gaussian", ("gaussian", "multinomial", "bernoulli")),
        "smoothing": Range(1.0, 1e-9, 1e6),
    }
    shapes: ClassVar = {"sufficient": "cpm"}

    def __init__(self, options: Mapping[str, Any], variables: tuple[str, ...]) -> None:
        super().__init__(options, variables)
        self.distribution: str = options["distribution"]

    @property
    def standardised(self) -> bool:
        return self.distribution == "gaussian"

    def fit(self, training: Training) -> Law | None:
        classes = [rows for rows in (training.normal, training.anomalous) if len(rows)]
        if self.distribution == "gaussian":
            gaussians = [Gaussian(self.options, self.variables) for _ in classes]
            law = gaussians[0].fit(training)
            if len(classes) == 2:
                self.require_rows(training.anomalous, 2, "anomalous")
                gaussians[1].learn(training.anomalous)
            self.keep(sufficient=[[each.arrays["mean"], each.arrays["variance"]] for each in gaussians])
            return None if self.labelled else law
        if self.distribution == "multinomial":
            self.require_variables(2)
            if min(rows.min() for rows in classes) < 0:
                name = self.variables[np.concatenate(classes).min(axis=0).argmin()]
                raise InputError(f"multinomial naive-bayes takes counts, and {name!r} has negative values")
        self.keep(sufficient=[self._tally(rows) for rows in classes])
        freedom = len(self.variables) - 1
        return Law(freedom, freedom) if self.distribution == "multinomial" and not self.labelled else None

    def prepare(self) -> None:
        sufficient = self.arrays["sufficient"]
        if sufficient.shape[:2] not in ((1, 2), (2, 2)) or sufficient[:, int(self.standardised) :].min() <= 0:
            raise ValueError("naive-bayes needs one or two classes, with positive variances or counts")
        self.labelled = len(sufficient) == 2
        if self.standardised:
            self.gaussians = [Gaussian(self.options, self.variables) for _ in sufficient]
            for gaussian, (mean, variance) in zip(self.gaussians, sufficient, strict=True):
                gaussian.keep(mean=mean, variance=variance)
            self.log_ratios = np.log(sufficient[0, 1] / sufficient[-1, 1])
            self.log_ratio = float(self.log_ratios.sum())
        else:
            self.logs = np.log(sufficient / sufficient.sum(axis=1, keepdims=True))

    def score(self, rows: Floats) -> Floats:
        if not self.standardised:
            return row_sums(self.parts(rows))
        distance = self.gaussians[0].score(rows)
        return (distance - self.gaussians[1].score(rows) + self.log_ratio) / 2 if self.labelled else distance

    def parts(self, rows: Floats) -> Floats:
        if not self.standardised:
            return self._terms(rows, self.logs[0, 0], self.logs[0, 1])
        squares = self.gaussians[0].parts(rows)
        return squares - self.gaussians[1].parts(rows) + self.log_ratios if self.labelled else squares

    def left_out(self, training: Training) -> Floats:
        rows = training.normal
        if self.standardised:
            distance, factors = left_out_scores(rows, *self.arrays["sufficient"][0])
            if not self.labelled:
                return distance
            return np.asarray((distance + np.log(factors) - self.gaussians[1].score(rows) + self.log_ratio) / 2)
        seen, unseen = self.arrays["sufficient"][0]
        if self.distribution == "bernoulli":  # A row's absence lowers only the tally that it would be scored by.
            with np.errstate(divide="ignore", invalid="ignore"):
                yes, no = np.log(np.array([seen - 1, unseen - 1]) / (seen + unseen - 1))
            return row_sums(self._terms(rows, yes, no))
        rest = np.maximum(seen - rows, self.options["smoothing"])
        rest /= row_sums(rest)[:, None]
        return row_sums(self._terms(rows, np.log(rest, out=rest), unseen))

    def _tally(self, rows: Floats) -> list[Floats]:
        smoothing, ones = self.options["smoothing"], np.ones(len(rows))
        if self.distribution == "bernoulli":
            seen = ones @ (rows > 0)
            return [seen + smoothing, len(rows) - seen + smoothing]
        seen = ones @ rows + smoothing
        return [seen, np.maximum(seen.sum() - seen, smoothing)]

    def _terms(self, rows: Floats, yes: Floats, no: Floats) -> Floats:
        """Each feature's term of the score, given the normal class's log probabilities."""
        if self.distribution == "bernoulli":
            other_yes, other_no = self.logs[1] if self.labelled else (0, 0)
            return np.where(rows > 0, other_yes - yes, other_no - no)
        counts = np.maximum(rows, 0)
        if self.labelled:
            return np.asarray(counts * (self.logs[1, 0] - yes))
        expected = row_sums(counts)[:, None] * np.exp(yes)
        # Adding expected - counts changes no sum, and makes every term a distance.
        return np.asarray(2 * (counts * np.log((counts + 1e-200) / (expected + 1e-200)) + expected - counts))
