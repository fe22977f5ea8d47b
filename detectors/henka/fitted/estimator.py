"""henka's fitted models as a scikit-learn outlier detector, for pipelines and searches."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from henka.fitted.model import Model
from henka.fitted.registry import METHODS
from henka.kernel import Floats, Ints


class OutlierDetector(OutlierMixin, BaseEstimator):  # type: ignore[misc]
    """A `Model` by scikit-learn's conventions: lower scores are stranger, and an outlier is predicted as -1.

    Its parameters are the method and that method's options. A method that uses labels takes the commonest value of
    `y` as normal and any other as anomalous. The other methods ignore `y`. The fitted `Model` is `model_`.

    >>> normal = np.random.default_rng(0).normal(size=(200, 2))
    >>> OutlierDetector("lof", neighbours=10).fit(normal).predict([[0, 0], [5, 5]]).tolist()
    [1, -1]
    """

    def __init__(self, method: str = "hotelling", **options: Any) -> None:
        self.method, self._options = method, options

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"method": self.method, **self._options}

    def set_params(self, **params: Any) -> Self:
        self.method = params.pop("method", self.method)
        self._options = {**self._options, **params}
        return self

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:  # noqa: N803
        model, labels = Model(self.method, **self._options), None
        rows = validate_data(self, X, dtype=np.float64, ensure_min_samples=3)
        if y is not None and METHODS[self.method].labels != "unused":
            _, classes, counts = np.unique(column_or_1d(y), return_inverse=True, return_counts=True)
            labels = classes != counts.argmax()
        self.model_ = model.fit(rows, columns=getattr(self, "feature_names_in_", None), labels=labels)
        return self

    def fit_predict(self, X: ArrayLike, y: ArrayLike | None = None) -> Ints:  # noqa: N803
        return self.fit(X, y).predict(X)

    @property
    def offset_(self) -> float:
        return -self.model_.threshold

    def score_samples(self, X: ArrayLike) -> Floats:  # noqa: N803
        check_is_fitted(self)
        return -self.model_.score(validate_data(self, X, dtype=np.float64, reset=False))

    def decision_function(self, X: ArrayLike) -> Floats:  # noqa: N803
        return self.score_samples(X) - self.offset_

    def predict(self, X: ArrayLike) -> Ints:  # noqa: N803
        return np.where(self.decision_function(X) < 0, -1, 1)
