"""The methods with a few parameters, against their oracles."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn import covariance, decomposition, mixture, naive_bayes
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel

from henka.fitted import METHODS, Model
from henka.fitted.method import Training
from tests.fitted.tables import broken, related, standardised

NORMAL = related(200)
FRESH = np.r_[related(20, seed=1), broken(related(5, seed=2))]
Z, FRESH_Z = standardised(NORMAL, NORMAL), standardised(FRESH, NORMAL)


def test_gaussian_is_the_log_density_less_a_constant():
    law = stats.norm(NORMAL.mean(axis=0), NORMAL.std(axis=0))
    expected = 2 * (law.logpdf(law.mean()) - law.logpdf(FRESH)).sum(axis=1)
    assert_allclose(Model("gaussian").fit(NORMAL).score(FRESH), expected)


def test_one_gaussian_feature_has_students_law():
    model = Model("gaussian").fit(NORMAL[:12, :1])
    t = standardised(FRESH, NORMAL[:12])[:, 0] * np.sqrt(11 / 13)
    assert_allclose(model.surprise(FRESH[:, :1]), -np.log(2 * stats.t(11).sf(abs(t))))


def test_hotelling_and_its_law():
    model = Model("hotelling").fit(NORMAL)
    distances = covariance.EmpiricalCovariance().fit(NORMAL).mahalanobis(FRESH)
    law = stats.f(4, 196, scale=201 * 4 / 196)
    assert_allclose(model.score(FRESH), distances)
    assert_allclose(model.surprise(FRESH), -law.logsf(distances))
    assert model.threshold == pytest.approx(law.isf(0.01))


def test_hotellings_shares_are_what_leaving_each_variable_out_would_save():
    def distance(columns):
        return covariance.EmpiricalCovariance().fit(NORMAL[:, columns]).mahalanobis(FRESH[:, columns])

    savings = np.column_stack([distance(np.arange(4)) - distance(np.arange(4) != j) for j in range(4)])
    assert_allclose(Model("hotelling").fit(NORMAL).shares(FRESH), savings / savings.sum(axis=1)[:, None], atol=1e-9)


def test_a_keystroke_table_of_rank_21_keeps_21_degrees_of_freedom():
    def keystrokes(times):
        holds, gaps = times[:, :11], times[:, 11:]
        return np.column_stack([holds, gaps, holds[:, :10] + gaps])

    times, fresh = related(200, width=21), related(10, seed=1, width=21)
    model = Model("hotelling").fit(keystrokes(times))
    assert_allclose(model.surprise(keystrokes(fresh)), Model("hotelling").fit(times).surprise(fresh), atol=1e-4)
    assert model.flag(keystrokes(fresh) + 0.1 * np.eye(31)[30]).all()


@pytest.mark.parametrize("method", ["hotelling", "mixture", "graphical-lasso"])
def test_collinear_columns_take_the_blame_when_they_move_together_or_apart(method):
    def with_sum(rows):
        return np.column_stack([rows, rows[:, 0] + rows[:, 1]])

    model, fresh = Model(method).fit(with_sum(related(1000))), related(50, seed=1)
    for faults in (with_sum(fresh + np.array([10, 0, 0, 0])), with_sum(fresh) + np.eye(5)[4]):
        assert model.flag(faults).all()
        assert np.isin(model.shares(faults).argmax(axis=1), [0, 1, 4]).all()


@pytest.mark.parametrize(
    ("distribution", "oracle"),
    [
        ("gaussian", naive_bayes.GaussianNB(var_smoothing=0)),
        ("multinomial", naive_bayes.MultinomialNB(alpha=0.5)),
        ("bernoulli", naive_bayes.BernoulliNB(alpha=0.5)),
    ],
)
def test_naive_bayes_is_the_log_likelihood_ratio(distribution, oracle):
    labels = np.arange(200) >= 170
    rows = np.random.default_rng(0).poisson(np.where(labels[:, None], [1, 1, 3, 4], [3, 2, 1, 1]))
    logs = oracle.set_params(**{"priors" if distribution == "gaussian" else "class_prior": [0.5, 0.5]})
    logs = logs.fit(rows, labels).predict_joint_log_proba(rows)
    model = Model("naive-bayes", distribution=distribution, smoothing=0.5).fit(rows, labels=labels)
    assert_allclose(model.score(rows), logs[:, 1] - logs[:, 0], atol=1e-10)


def test_unlabelled_counts_get_the_g_test():
    rows = np.random.default_rng(0).multinomial(100, [0.5, 0.3, 0.2], 50)
    model = Model("naive-bayes", distribution="multinomial", calibration="law").fit(rows)
    expected = 100 * (rows.sum(axis=0) + 1) / (rows.sum() + 3)
    test = stats.power_divergence(rows, expected, axis=1, lambda_="log-likelihood")
    assert_allclose(model.score(rows), test.statistic, atol=1e-10)
    assert_allclose(model.surprise(rows), -np.log(test.pvalue), atol=1e-5)


def test_mixture_finds_its_components_by_bic():
    rows = NORMAL + 15 * np.eye(4)[np.arange(200) % 3]
    model, z = Model("mixture").fit(rows), standardised(rows, rows)
    oracle = mixture.GaussianMixture(3, reg_covar=1e-4, random_state=1).fit(z)
    assert model.describe()["chosen"] == {"components": 3}
    assert_allclose(model.score(FRESH), -oracle.score_samples(standardised(FRESH, rows)), rtol=1e-6)


def test_a_stray_training_row_gets_no_component_of_its_own():
    stray = NORMAL[:1] + 40
    assert Model("mixture").fit(np.r_[related(1000), stray]).flag(stray).all()


def test_vmf_is_the_log_density_over_the_concentration():
    units, fresh = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (NORMAL, FRESH))
    law = stats.vonmises_fisher(*stats.vonmises_fisher.fit(units))
    assert_allclose(Model("vmf").fit(NORMAL).score(7 * FRESH), (law.logpdf(law.mu) - law.logpdf(fresh)) / law.kappa)


def test_subspace_is_the_reconstruction_error():
    pca = decomposition.PCA(2).fit(Z)
    expected = ((FRESH_Z - pca.inverse_transform(pca.transform(FRESH_Z))) ** 2).sum(axis=1)
    assert_allclose(Model("subspace", components=2).fit(NORMAL).score(FRESH), expected)


def test_subspace_finds_the_gap_and_blames_the_variable_that_left():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(300, 3)) @ rng.normal(size=(3, 10)) + 0.1 * rng.normal(size=(300, 10))
    model = Model("subspace").fit(rows)
    assert model.describe()["chosen"] == {"components": 3}
    assert model.shares(rows[:10] + 3 * np.eye(10)).argmax(axis=1).tolist() == list(range(10))


def test_graphical_lasso_is_the_largest_conditional_z():
    precision = covariance.graphical_lasso(Z.T @ Z / 200 + 0.1 * np.eye(4), 0.1, tol=1e-10, enet_tol=1e-12)[1]
    expected = ((FRESH_Z @ precision) ** 2 / precision.diagonal()).max(axis=1)
    assert_allclose(Model("graphical-lasso", penalty=0.1).fit(NORMAL).score(FRESH), expected, rtol=1e-3)


def test_graphical_lasso_penalises_more_with_fewer_rows_and_copes_with_fewer_than_variables():
    few, many = (Model("graphical-lasso").fit(related(count, width=20)) for count in (15, 1000))
    assert few.describe()["chosen"]["penalty"] > 5 * many.describe()["chosen"]["penalty"]
    assert few.flag(broken(related(20, seed=1, width=20))).mean() > 0.8


@pytest.mark.parametrize("inputs", [1, 2])
def test_gp_is_the_exact_process_with_the_likeliest_kernel(inputs):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 5, size=(130, inputs))
    rows = np.column_stack([np.sin(2 * x[:, 0]) + x[:, -1] + rng.normal(0, 0.2, 130), x])
    normal, fresh = rows[:100], rows[100:] + np.eye(inputs + 1)[0]
    z, fresh_z = standardised(normal, normal), standardised(fresh, normal)
    oracle = GaussianProcessRegressor(1.0 * RBF() + WhiteKernel(0.1)).fit(z[:, 1:], z[:, 0])
    mean, spread = oracle.predict(fresh_z[:, 1:], return_std=True)
    bandwidth = oracle.kernel_.k1.k2.length_scale
    chosen = Model("gp", target="x0").fit(normal).describe()["chosen"]
    assert chosen["bandwidth"] == pytest.approx(bandwidth, rel=0.02)
    scores = Model("gp", target="x0", bandwidth=bandwidth).fit(normal).score(fresh)
    assert_allclose(scores, ((fresh_z[:, 0] - mean) / spread) ** 2, rtol=2e-3)


@pytest.mark.parametrize(
    ("name", "options", "labelled", "tolerance"),
    [
        ("gaussian", {}, False, 1e-9),
        ("hotelling", {}, False, 1e-9),
        ("vmf", {}, False, 1e-9),
        ("naive-bayes", {}, True, 1e-9),
        ("naive-bayes", {"distribution": "multinomial"}, False, 1e-9),
        ("naive-bayes", {"distribution": "multinomial"}, True, 1e-9),
        ("naive-bayes", {"distribution": "bernoulli"}, True, 1e-9),
        ("mixture", {"components": 1, "ridge": 1e-9}, False, 1e-5),
        ("parzen", {"bandwidth": 0.5}, False, 1e-9),
        ("parzen", {"bandwidth": 2, "kernel": "box"}, False, 1e-9),
        ("knn", {"distance": "density"}, False, 1e-9),
        ("knn", {"distance": "hybrid"}, False, 1e-7),
    ],
)
def test_left_out_scores_are_those_of_refits(name, options, labelled, tolerance):
    assert_allclose(*left_out_and_refitted(name, options, labelled), atol=tolerance)


def test_subspaces_estimate_of_left_out_scores_removes_most_of_the_optimism():
    estimated, refitted = left_out_and_refitted("subspace", {"components": 1}, labelled=False)
    own = np.sort(Model("subspace", components=1).fit(NORMAL[:40]).score(NORMAL[:40]))
    assert abs(estimated - refitted).mean() < abs(own - refitted).mean() / 4


def test_svdds_estimate_of_left_out_scores_errs_upwards():
    estimated, refitted = left_out_and_refitted("svdd", {"bandwidth": 1.5, "outside": 0.2}, labelled=False)
    assert (estimated > refitted - 0.01).all()
    assert_allclose(estimated[:25], refitted[:25], atol=0.02)


def left_out_and_refitted(name, options, labelled):
    rows = standardised(NORMAL[:40], NORMAL[:40])
    if "distribution" in options:
        rows = np.random.default_rng(0).poisson(2, (40, 4)).astype(float)
    training = Training(rows, rows[: 10 * labelled] + 1, rows[:0])
    method = METHODS[name](Model(name, **options).options, tuple("abcd"))
    method.fit(training)
    return np.sort(method.left_out(training)), np.sort(method.cross_validated(training, blocks=40))
