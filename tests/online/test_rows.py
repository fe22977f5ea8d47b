"""What the detectors of rows see, and what they say of each variable."""

import numpy as np
import pytest
from scipy import stats

from henka.errors import InputError
from henka.online import (
    Cusum,
    DensityRatio,
    Detector,
    Gaussian,
    GraphicalLasso,
    Hotelling,
    KlRatio,
    Mixture,
    Neighbours,
    Sst,
    VonMisesFisher,
)
from tests.online.series import noise, related


def flipped(variables, seed, strength=0.9):
    """The first two variables' correlation changes sign at row 1000. Each keeps its distribution."""
    table = np.random.default_rng(seed).normal(size=(1100, variables))
    table[:, 1] = np.repeat([strength, -strength], [1000, 100]) * table[:, 0] + np.sqrt(1 - strength**2) * table[:, 1]
    return table


def stands_out(scores, change=1000):
    return scores[change:].max() > 1.3 * scores[300:change].max()


@pytest.mark.parametrize(
    ("kind", "variables"),
    [(Mixture, 20), (Cusum, 20), (Hotelling, 20), (GraphicalLasso, 20), (DensityRatio, 2), (KlRatio, 2)],
)
def test_a_flipped_correlation_is_seen(kind, variables):
    assert sum(stands_out(kind(variables=variables).update(flipped(variables, seed))) for seed in range(10)) >= 7


def test_the_per_feature_gaussian_is_blind_to_a_flipped_correlation():
    assert not any(stands_out(Gaussian(variables=20).update(flipped(20, seed))) for seed in range(10))


@pytest.mark.parametrize("variables", [5, 20, 64])
def test_the_change_scores_name_the_pair(variables):
    for seed in range(5):
        change = GraphicalLasso(variables=variables).update_variables(flipped(variables, seed))["change"]
        assert set(change[-1].argsort()[-2:]) == {0, 1}


@pytest.mark.parametrize("kind", [Gaussian, Hotelling, GraphicalLasso, VonMisesFisher])
def test_the_outlier_scores_name_the_variable_and_skip_a_missing_one(kind):
    table = 50 + related(500, 6)
    table[-1, 4] += 10
    table[-1, 2] = np.nan
    outlier = kind(variables=6).update_variables(table)["outlier"][-1]
    assert np.nanargmax(outlier) == 4
    assert np.isnan(outlier).tolist() == [False, False, True, False, False, False]


@pytest.mark.parametrize("share_missing", [0, 0.3])
def test_hotelling_is_a_chi_square_over_the_variables_present(share_missing):
    table = related(20_000, 5)
    gone = np.random.default_rng(1).random(table.shape) < share_missing
    gone[:, 0] = False
    scores = Hotelling(variables=5, memory=2000).update(np.where(gone, np.nan, table))
    tails = stats.chi2.sf(scores - gone.sum(axis=1), 5 - gone.sum(axis=1))[2000:]
    assert np.mean(tails < 0.01) == pytest.approx(0.01, abs=0.004)


def test_a_variable_that_was_long_missing_returns_quietly():
    table = related(6000, 5)
    table[1000:5900, 3] = np.nan
    assert Hotelling(variables=5).update(table)[5900:].mean() < 7


@pytest.mark.parametrize("centre", [[1, 1], [1, -1], [1, -1] * 5])
def test_the_mixture_sees_a_row_between_two_clusters(centre):
    seen = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        table = 5 * rng.choice([-1, 1], (2000, 1)) * centre + rng.normal(size=(2000, len(centre)))
        table[-1] = 0
        scores = Mixture(variables=len(centre)).update(table)
        seen += scores[-1] > np.quantile(scores[1000:-1], 0.99)
    assert seen >= 9


@pytest.mark.parametrize("variables", [2, 20, 64])
def test_the_mixtures_score_keeps_its_scale(variables):
    scores = Mixture(variables=variables).update(related(3000, variables))[1000:]
    assert (scores.mean(), scores.std()) == pytest.approx((0, 0.72), abs=0.1)


def test_sst_sees_a_new_rhythm_that_is_too_faint_in_any_one_variable():
    wave = np.sin(np.r_[np.arange(1000) / 2, np.arange(100) * 1.5])
    table = 0.7 * wave[:, None] + np.random.default_rng(0).normal(size=(1100, 30))
    assert stands_out(Sst(variables=30).update(table))
    assert not stands_out(Sst().update(table[:, 0]))


def test_neighbours_find_a_shape_strange_only_the_first_time():
    x = np.sin(np.arange(1000) / 2) + 0.05 * noise(1000)
    x[600:610] = x[600:610][::-1]
    x[851:861] = x[851:861][::-1]  # Twenty periods later.
    scores = Neighbours().update(x)
    assert scores[600:640].max() > 2.5 * max(scores[300:600].max(), scores[851:891].max())


def test_vmf_is_not_startled_by_a_variable_that_joins_late():
    table = 50 + related(700, 4)
    table[:500, 1] = np.nan
    assert VonMisesFisher(variables=4).update(table)[500:].max() < 12


def test_a_detector_of_one_series_refuses_rows():
    class Last(Detector):
        name, accepted, warmup, _layout, _score = "last", {}, 0, dict, print

    with pytest.raises(InputError, match="last takes a single variable, got variables=2"):
        Last(variables=2)
