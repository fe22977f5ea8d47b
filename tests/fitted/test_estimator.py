"""scikit-learn's own checks."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

from henka.fitted import METHODS
from henka.fitted.estimator import OutlierDetector
from tests.fitted.tables import broken, related

QUICK = {"lmnn": {"iterations": 2}, "gp": {"bandwidth": 1.0}}


@pytest.mark.parametrize("method", METHODS)
def test_estimator_checks(method):
    detector = OutlierDetector(method, false_alarms=0.1, **QUICK.get(method, {}))
    results = check_estimator(detector, on_fail=None, on_skip=None)
    failures = {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"}
    if method == "lmnn":  # These fit with no labels, or one class, which lmnn refuses.
        failures = {name: error for name, error in failures.items() if "needs labels" not in str(error)}
    assert not failures
    assert sum(result["status"] == "passed" for result in results) > 35


def test_column_names_are_checked_and_reach_the_model():
    check_dataframe_column_names_consistency("OutlierDetector", OutlierDetector())
    frame = pd.DataFrame(related(50), columns=list("abcd"))
    assert OutlierDetector("gp", target="b").fit(frame).model_.columns == tuple("abcd")


def test_a_search_can_choose_the_method_and_its_options():
    rows, labels = np.r_[related(200), broken(related(10, seed=1))], np.r_[np.ones(200), -np.ones(10)]
    grid = [{"method": ["naive-bayes"]}, {"method": ["lof"], "neighbours": [1, 2]}]
    search = GridSearchCV(OutlierDetector(), grid, scoring="roc_auc", cv=[(np.arange(210), np.arange(210))])
    assert search.fit(rows, labels).best_params_ == {"method": "naive-bayes"}
    assert (search.predict(rows[200:]) == -1).all()
