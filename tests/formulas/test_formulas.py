"""Each formula against scipy, scikit-learn or its definition."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special, stats
from sklearn import covariance as sklearn_covariance
from sklearn.metrics.pairwise import nan_euclidean_distances, rbf_kernel

from henka.formulas import directions, gaussian, linear, ratios, structure

SEEDS, SIZES = st.integers(0, 10_000), st.integers(1, 12)
examples = settings(max_examples=20, derandomize=True, deadline=None)


def correlation(seed, size, count=200):
    rng = np.random.default_rng(seed)
    table = rng.normal(size=(count, size)) @ (np.eye(size) + 0.4 * rng.normal(size=(size, size)))
    return np.ascontiguousarray(np.atleast_2d(np.corrcoef(table.T)))


def lasso(covariance, penalty, start=None, sweeps=500, tolerance=1e-9):
    precision, slack = start or (np.zeros_like(covariance), np.zeros_like(covariance))
    work = np.empty((2, len(covariance)))
    return structure.graphical_lasso(covariance, penalty, precision, slack, work, sweeps, tolerance), precision, slack


@examples
@given(SEEDS, SIZES)
def test_factors_and_inverses_match_numpy(seed, size):
    matrix, x = correlation(seed, size), np.random.default_rng(seed).normal(size=size)
    ridged, factor, solved = matrix + 0.1 * np.eye(size), np.zeros((size, size)), x.copy()
    inverse, log_determinant = ridged.copy(), pytest.approx(np.linalg.slogdet(ridged)[1])
    assert linear.cholesky(matrix, 0.1, factor) == log_determinant
    assert linear.invert(inverse, size) == log_determinant
    assert linear.solve(factor, solved) == pytest.approx(x @ np.linalg.solve(ridged, x))
    np.testing.assert_allclose(factor, np.linalg.cholesky(ridged), atol=1e-12)
    np.testing.assert_allclose(inverse, np.linalg.inv(ridged), atol=1e-10)
    np.testing.assert_allclose(solved, np.linalg.solve(ridged, x), atol=1e-10)


def test_a_singular_matrix_has_a_finite_factor():
    factor = np.zeros((3, 3))
    assert np.isfinite(linear.cholesky(np.ones((3, 3)), 0.0, factor))
    assert np.isfinite(linear.solve(factor, np.arange(3.0)))


def test_feature_distance_gives_the_product_of_normal_densities():
    gap, variance, shares = np.array([1.0, -2, 0.5]), np.array([4.0, 0.5, 1]), np.empty(3)
    score = gaussian.normal_score(gaussian.feature_distance(gap, variance, shares), np.log(variance).sum(), 3)
    assert score == pytest.approx(-stats.norm.logpdf(gap, scale=np.sqrt(variance)).sum())
    assert gaussian.feature_distance(np.array([1.0, np.nan, 0.5]), variance, shares) == 1.5
    np.testing.assert_array_equal(shares, [0.25, np.nan, 0.25])


@examples
@given(SEEDS, SIZES, st.floats(0, 1))
def test_mahalanobis_is_that_of_the_variables_present(seed, size, share_missing):
    rng, covariance = np.random.default_rng(seed), correlation(seed, size) + 0.01 * np.eye(size)
    gone, x = rng.random(size) < share_missing, rng.normal(size=size)
    gap, absent, doubt = np.where(gone, np.nan, x), np.empty(size, np.int64), np.empty((size, size))
    distance, missing = gaussian.mahalanobis(gap, np.linalg.inv(covariance).copy(), np.empty(size), absent, doubt)
    inverse, across = np.linalg.inv(covariance[~gone][:, ~gone]), covariance[gone][:, ~gone]
    assert distance == pytest.approx(x[~gone] @ inverse @ x[~gone])
    assert absent[:missing].tolist() == np.flatnonzero(gone).tolist()
    np.testing.assert_allclose(gap[gone], across @ inverse @ x[~gone], atol=1e-9)
    expected = covariance[gone][:, gone] - across @ inverse @ across.T
    np.testing.assert_allclose(doubt[:missing, :missing], expected, atol=1e-9)


def test_conditional_scores_are_the_joint_density_over_that_of_the_rest():
    covariance, x, scores = correlation(0, 5), np.arange(5.0) - 2, np.empty(5)
    precision = np.linalg.inv(covariance).copy()
    gaussian.conditional_scores(precision @ x, precision, scores)
    for i, rest in enumerate(~np.eye(5, dtype=bool)):
        others = stats.multivariate_normal(cov=covariance[rest][:, rest]).logpdf(x[rest])
        assert scores[i] == pytest.approx(others - stats.multivariate_normal(cov=covariance).logpdf(x))


def test_mixture_score_survives_densities_that_underflow():
    terms = np.array([-2000.0, -2001, -2500])
    shares = terms.copy()
    assert gaussian.mixture_score(shares) == pytest.approx(-special.logsumexp(terms))
    np.testing.assert_allclose(shares, special.softmax(terms))


def test_direction_score_is_the_fall_in_von_mises_fisher_log_density():
    x, mean, shares = np.array([3.0, 1, -2]), np.array([1.0, 2, 2]), np.empty(3)
    law = stats.vonmises_fisher(mean / 3, 7.0)
    fall = (law.logpdf(mean / 3) - law.logpdf(x / np.linalg.norm(x))) / 7
    assert directions.direction_score(x, mean, shares) == pytest.approx(fall) == shares.sum()
    assert directions.direction_score(np.array([5.0, np.nan, 10]), mean, shares) == pytest.approx(0)
    assert directions.direction_score(np.zeros(3), mean, shares) == pytest.approx(0.5)


@pytest.mark.parametrize(("size", "penalty"), [(2, 0.1), (8, 0.02), (20, 0.1), (20, 0.4)])
def test_graphical_lasso_matches_scikit_learn_from_any_start(size, penalty):
    covariance = correlation(1, size)
    raised = covariance + penalty * np.eye(size)  # scikit-learn leaves the diagonal unpenalised.
    expected = sklearn_covariance.graphical_lasso(raised, penalty, tol=1e-9, enet_tol=1e-12, max_iter=1000)[1]
    for start in (None, lasso(correlation(2, size), penalty)[1:]):
        converged, precision, _ = lasso(covariance, penalty, start)
        assert converged
        np.testing.assert_allclose(precision, expected, atol=1e-5)
        np.testing.assert_array_equal(precision == 0, expected == 0)


@examples
@given(SEEDS, st.sampled_from([2, 5, 30, 64]), st.sampled_from([0.01, 0.1]))
def test_one_sweep_leaves_a_usable_precision_however_singular_the_data(seed, size, penalty):
    start = None
    for covariance in (np.ones((size, size)), correlation(seed, size, 3), np.zeros((size, size))) * 2:
        _, *start = lasso(covariance, penalty, start, sweeps=1, tolerance=1e-2)
        strengths = np.linalg.eigvalsh(start[0])
        assert 0 < strengths[0] <= strengths[-1] < 1e6


def test_change_scores_are_the_expected_divergence_between_conditionals():
    before, after, scores = correlation(3, 4), correlation(4, 4), np.empty(4)
    structure.change_scores(before, np.linalg.inv(before).copy(), np.linalg.inv(after).copy(), scores, np.empty(4))
    x = np.random.default_rng(0).multivariate_normal(np.zeros(4), before, 100_000)
    for i, rest in enumerate(~np.eye(4, dtype=bool)):
        first, second = (
            stats.multivariate_normal(cov=law).logpdf(x)
            - stats.multivariate_normal(cov=law[rest][:, rest]).logpdf(x[:, rest])
            for law in (before, after)
        )
        assert scores[i] == pytest.approx((first - second).mean(), rel=0.03)


@pytest.fixture
def bases():
    rng = np.random.default_rng(5)
    p, q = rng.normal(0.5, size=(40, 2)), rng.normal(size=(60, 2))
    return rbf_kernel(p, p[:6], gamma=0.5), rbf_kernel(q, p[:6], gamma=0.5)


def test_gaussian_basis_scales_up_a_distance_with_missing_variables():
    centres, phi = np.random.default_rng(0).normal(size=(4, 3)), np.empty(4)
    for x in (np.array([1.0, 0, 2]), np.array([1.0, np.nan, 2])):
        ratios.gaussian_basis(x, centres, 1.5, phi)
        np.testing.assert_allclose(phi, np.exp(-(nan_euclidean_distances([x], centres)[0] ** 2) / 4.5))


def test_kliep_reaches_the_constrained_optimum(bases):
    p, q = bases[0], bases[1].mean(0)
    best = optimize.minimize(
        lambda theta: -np.log(p @ theta).mean(),
        np.ones(6),
        bounds=[(1e-12, None)] * 6,
        constraints={"type": "eq", "fun": lambda theta: q @ theta - 1},
        tol=1e-12,
    )
    assert ratios.kliep(p, q, np.ones(6), np.empty(6), 20_000, 1e-13) == pytest.approx(-best.fun, abs=1e-7)


@pytest.mark.parametrize("alpha", [0, 0.1])
def test_rulsif_matches_its_definition(bases, alpha):
    (p, q), theta = bases, np.empty(6)
    gram = alpha * p.T @ p / len(p) + (1 - alpha) * q.T @ q / len(q)
    divergence = ratios.rulsif(gram, p.mean(0), 0.1, theta, np.empty((6, 6)))
    np.testing.assert_allclose(theta, np.linalg.solve(gram + 0.1 * np.eye(6), p.mean(0)))
    squares = alpha * np.mean((p @ theta) ** 2) + (1 - alpha) * np.mean((q @ theta) ** 2)
    assert divergence == pytest.approx(np.mean(p @ theta) - squares / 2 - 0.5)
