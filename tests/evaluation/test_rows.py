import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.stats import hmean, norm
from sklearn import metrics

from henka import InputError
from henka.evaluation import Confusion, Curve

SCORES = st.one_of(st.integers(-2, 2).map(float), st.floats(-1e9, 1e9))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(SCORES, st.booleans()), min_size=2, max_size=40))
def test_every_measure_matches_scikit_learn_with_ties(rows):
    scores, labels = map(np.array, zip(*rows, strict=True))
    assume(labels.any() and not labels.all())
    curve = Curve(scores, labels)
    false_alarm_rate, recall, _ = metrics.roc_curve(labels, scores, drop_intermediate=False)
    np.testing.assert_allclose([curve.false_alarm_rate, curve.recall], [false_alarm_rate, recall])
    assert curve.roc_area == pytest.approx(metrics.roc_auc_score(labels, scores))
    assert curve.average_precision == pytest.approx(metrics.average_precision_score(labels, scores))

    precision, recall, _ = metrics.precision_recall_curve(labels, scores)
    np.testing.assert_allclose(curve.precision, precision[::-1])
    flags = scores > curve.best_threshold
    found = Confusion.of(flags, labels)
    assert found == curve.at(curve.best_threshold)
    assert found.f1 == pytest.approx(hmean([precision, recall]).max())
    precisions, recalls, f1s, _ = metrics.precision_recall_fscore_support(labels, flags, zero_division=0)
    assert [found.precision, found.f1] == pytest.approx([precisions[1], f1s[1]])
    assert [found.normal_accuracy, found.recall, found.harmonic_accuracy] == pytest.approx([*recalls, hmean(recalls)])


def test_the_equal_error_rate_of_two_gaussians_is_where_their_tails_match():
    quantiles = norm.ppf((np.arange(2000) + 0.5) / 2000)
    curve = Curve(np.r_[quantiles, 3 + 2 * quantiles], np.repeat([0, 1], 2000))
    expected = norm.sf(brentq(lambda cut: norm.sf(cut) - norm.cdf(cut, 3, 2), 0, 3))
    assert [curve.equal_error_rate, curve.break_even] == pytest.approx([expected, 1 - expected], abs=1e-3)
    assert Curve([1, 1, 1], [0, 1, 1]).equal_error_rate == 0.5
    assert Curve([1, 2], [0, 1]).equal_error_rate == 0


def test_gross_anomalies_do_not_drag_the_threshold_away_from_the_normal_rows():
    assert 5 < Curve([1, 2, 3, 4, 5, 1e9], [0, 0, 0, 0, 0, 1]).best_threshold < 10


def test_a_row_with_no_score_is_never_flagged():
    curve = Curve([np.nan, np.nan, 2, 1], [1, 1, 1, 0])
    assert curve.at(curve.best_threshold) == Confusion(caught=1, missed=2, false_alarms=0, passed=1)


@pytest.mark.parametrize(
    ("scores", "labels", "cause"),
    [
        ([1, 2], [0, 0], "one class only"),
        ([1, 2], [-1, 1], "got -1"),
        ([1], [0, 1], "one label"),
        ("ab", [0, 1], "num"),
    ],
)
def test_bad_input_is_refused_with_its_cause(scores, labels, cause):
    with pytest.raises(InputError, match=cause):
        Curve(scores, labels)
