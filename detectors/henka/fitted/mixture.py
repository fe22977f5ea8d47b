"""A mixture of Gaussians, fitted by batch EM."""

import warnings
from typing import Any, ClassVar

import numpy as np

from henka.fitted.method import Method, Training, subsample
from henka.fitted.options import Auto
from henka.fitted.quadratic import Blame, distances, lower_half, without_ties
from henka.formulas.gaussian import mixture_score, normal_score
from henka.kernel import Floats, kernel
from henka.online.parameters import Range

MOST_COMPONENTS = 16
MOST_ROWS = 100_000
MOST_TRIAL_ROWS = 5000
PATIENCE = 2  # Larger mixtures tried after the best so far.


class Mixture(Method):
    """-ln of the density. Unless it is given, the number of components is the one with the least BIC."""

    name = "mixture"
    most_variables = 256
    accepted: ClassVar = {"components": Auto(1, MOST_COMPONENTS), "ridge": Range(1e-4, 1e-9, 1)}
    shapes: ClassVar = {"weights": "c", "means": "cm", "precisions": "cmm", "untied": "cmm", "log_determinants": "c"}

    def fit(self, training: Training) -> None:
        from sklearn import config_context
        from sklearn.exceptions import ConvergenceWarning

        rows = self._rows = subsample(training.normal, MOST_ROWS)
        self.require_rows(rows, self.options["components"] or 2)
        with (
            warnings.catch_warnings(action="ignore", category=ConvergenceWarning),  # Any EM step is a valid model.
            config_context(assume_finite=True, skip_parameter_validation=True),
        ):
            sample = rows if self.options["components"] else subsample(rows, MOST_TRIAL_ROWS)
            mixture = self._search(sample)
            if len(sample) < len(rows):
                mixture.set_params(warm_start=True).fit(rows)
        # A component on a few stray rows has no spread of its own, and would make their like look most normal of all.
        kept = mixture.weights_ >= min((rows.shape[1] + 1) / len(rows), mixture.weights_.max())
        self.keep(
            weights=mixture.weights_[kept] / mixture.weights_[kept].sum(),
            means=mixture.means_[kept],
            precisions=mixture.precisions_[kept],
            untied=[without_ties(precision) for precision in mixture.precisions_[kept]],
            log_determinants=np.linalg.slogdet(mixture.covariances_[kept])[1],
        )

    def prepare(self) -> None:
        if self.arrays["weights"].min() <= 0 or len(self.arrays["weights"]) > MOST_COMPONENTS:
            raise ValueError(f"a mixture has at most {MOST_COMPONENTS} weights, all positive")
        width = self.arrays["means"].shape[1]
        peaks = [normal_score(0.0, float(size), width) for size in self.arrays["log_determinants"]]
        self.peaks, self.halves = np.log(self.arrays["weights"]) - peaks, lower_half(self.arrays["precisions"])
        self.blames = list(map(Blame, self.arrays["means"], self.arrays["precisions"], self.arrays["untied"]))

    def score(self, rows: Floats) -> Floats:
        return _mix(self._distances(rows), self.peaks)[0]

    def parts(self, rows: Floats) -> Floats:
        """Under the component that is most responsible for the row."""
        owners, parts = _mix(self._distances(rows), self.peaks)[1].argmax(axis=1), np.empty(rows.shape)
        for c, blame in enumerate(self.blames):
            parts[owners == c] = blame(rows[owners == c])
        return parts

    def left_out(self, training: Training) -> Floats:
        """Take each row's share out of each component, as one more M step without the row would."""
        distance, (count, width) = self._distances(self._rows), self._rows.shape
        _leave_out(distance, _mix(distance, self.peaks)[1], self.arrays["weights"] * count, width)
        return _mix(distance, self.peaks - np.log1p(-1 / count))[0]

    def _distances(self, rows: Floats) -> Floats:
        return distances(rows, self.arrays["means"], self.halves)

    def _search(self, rows: Floats) -> Any:
        from sklearn.mixture import GaussianMixture

        def fitted(components: int) -> Any:
            return GaussianMixture(components, reg_covar=self.options["ridge"], random_state=0).fit(rows)

        if self.options["components"]:
            return fitted(self.options["components"])
        best, least = None, np.inf
        for components in range(1, int(np.clip(len(rows) // (3 * rows.shape[1] + 3), 1, MOST_COMPONENTS)) + 1):
            if (bic := (mixture := fitted(components)).bic(rows)) < least:
                best, least, self.chosen["components"] = mixture, bic, components
            elif components >= self.chosen["components"] + PATIENCE:
                break
        return best


@kernel
def _mix(distance: Floats, peaks: Floats) -> tuple[Floats, Floats]:
    """Each row's score, and each component's responsibility for it."""
    components, count = distance.shape
    scores, terms = np.empty(count), np.empty((count, components))
    for i in range(count):
        for c in range(components):
            terms[i, c] = peaks[c] - 0.5 * distance[c, i]
        scores[i] = mixture_score(terms[i])
    return scores, terms


@kernel
def _leave_out(distance: Floats, shares: Floats, sizes: Floats, width: int) -> None:
    """Each distance becomes the one without the row, plus twice what the component's peak would then lose."""
    for c in range(len(sizes)):
        for i in range(len(shares)):
            if shares[i, c] > 1e-9:
                rest = max(sizes[c] - shares[i, c], 1e-6)
                growth, narrowing = sizes[c] / rest, max(1 - shares[i, c] * distance[c, i] / rest, 1e-6)
                distance[c, i] = growth * distance[c, i] / narrowing + (width + 2) * np.log(growth) + np.log(narrowing)
