"""The methods built on distances and kernels, against their oracles."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, special
from scipy.spatial.distance import cdist
from sklearn import neighbors, svm

from henka.fitted import Model
from henka.fitted.bumps import Bumps
from henka.fitted.hull import hull_distances
from henka.fitted.lmnn import Objective, learn_embedding
from henka.fitted.neighbours import Neighbours, tile_order
from tests.fitted.tables import broken, related, standardised

NORMAL = related(200)
FRESH = np.r_[related(20, seed=1), broken(related(5, seed=2))]
Z, FRESH_Z = standardised(NORMAL, NORMAL), standardised(FRESH, NORMAL)

quick = settings(max_examples=60, derandomize=True, deadline=None)


def cloud(count, width, coarse, seed):
    """Coarse points lie on a grid, where ties, repeats and collinear points are common."""
    points = np.random.default_rng(seed).normal(size=(count, width))
    return np.round(points) if coarse else points


def hull_distance(row, points):
    gaps = points - row
    solution = optimize.minimize(
        lambda u: (((u @ gaps) ** 2).sum(), 2 * gaps @ (u @ gaps)),
        np.full(len(points), 1 / len(points)),
        jac=True,
        method="SLSQP",
        bounds=[(0, 1)] * len(points),
        constraints=optimize.LinearConstraint(np.ones(len(points)), 1, 1),
        tol=1e-14,
    )
    return np.sqrt(solution.fun)


@quick
@given(st.integers(1, 700), st.integers(1, 7), st.integers(1, 80), st.booleans(), st.booleans())
def test_the_search_is_exact(count, width, wanted, coarse, ordered):
    points, rows = cloud(count, width, coarse, 0), cloud(10, width, coarse, 1) * 2
    points = points[tile_order(points)] if ordered else points
    distances, indices = Neighbours(points).search(rows, wanted)
    everything = cdist(rows, points)
    assert_allclose(distances, np.sort(everything, axis=1)[:, :wanted])
    assert_allclose(np.take_along_axis(everything, indices, axis=1), distances)
    assert all(len(set(row)) == len(row) for row in indices.tolist())


@quick
@given(st.integers(1, 15), st.integers(1, 6), st.booleans(), st.integers(0, 1000))
def test_the_hull_distance_is_that_of_a_general_solver(count, width, coarse, seed):
    points = cloud(count + 1, width, coarse, seed)
    distance = hull_distances(points[:1], points[1:], np.arange(count)[None], np.ones(1))
    assert distance[0] == pytest.approx(hull_distance(points[0], points[1:]), abs=1e-5)


@quick
@given(st.integers(1, 50), st.integers(1, 5), st.floats(0.01, 100))
def test_kernel_sums_are_exact_near_and_far(count, width, bandwidth):
    centres, rows = cloud(count, width, False, 0), cloud(6, width, False, 1) * np.geomspace(1, 1e4, 6)[:, None]
    weights = np.exp(5 * cloud(count, 1, False, 2)[:, 0])
    expected = -special.logsumexp(-cdist(rows, centres, "sqeuclidean") / (2 * bandwidth**2), axis=1, b=weights)
    assert_allclose(Bumps(centres, weights, bandwidth).minus_log(rows), expected, rtol=1e-11, atol=1e-11)


def test_knn_distances():
    distances, indices = neighbors.NearestNeighbors(n_neighbors=7).fit(Z).kneighbors(FRESH_Z)
    hull = np.array([hull_distance(row, Z[near]) for row, near in zip(FRESH_Z, indices, strict=True)])
    expected = {
        "max": distances[:, -1],
        "average": distances.mean(axis=1),
        "mean": np.linalg.norm(FRESH_Z - Z[indices].mean(axis=1), axis=1),
        "hybrid": distances.mean(axis=1) * 2 / (1 + np.exp(-hull)),
        "density": -np.log(7 / (200 * np.pi**2 / 2 * distances[:, -1] ** 4)),
    }
    for distance, scores in expected.items():
        assert_allclose(Model("knn", neighbours=7, distance=distance).fit(NORMAL).score(FRESH), scores, rtol=1e-6)


def test_lof_and_that_repeated_rows_count_once():
    oracle = neighbors.LocalOutlierFactor(novelty=True).fit(Z)
    assert_allclose(Model("lof").fit(NORMAL).score(FRESH), -oracle.score_samples(FRESH_Z))
    assert_allclose(Model("lof").fit(np.tile(NORMAL, (30, 1))).score(FRESH), -oracle.score_samples(FRESH_Z))


@pytest.mark.parametrize(("kernel", "bandwidth"), [("gaussian", 0.5), ("epanechnikov", 2.5)])
def test_smooth_parzen_windows(kernel, bandwidth):
    expected = -neighbors.KernelDensity(kernel=kernel, bandwidth=bandwidth).fit(Z).score_samples(FRESH_Z[:20])
    assert_allclose(Model("parzen", kernel=kernel, bandwidth=bandwidth).fit(NORMAL).score(FRESH[:20]), expected)


def test_the_box_counts_rows_and_goes_on_ranking_where_it_is_empty():
    model = Model("parzen", kernel="box", bandwidth=3).fit(NORMAL)
    counts = (cdist(FRESH_Z[:20], Z, "chebyshev") <= 1.5).sum(axis=1)
    assert_allclose(model.score(FRESH[:20]), -np.log(counts / (200 * 3**4)))
    assert np.log(200 * 3**4) < model.score(FRESH[-1:]) < model.score(broken(FRESH)[-1:])


def test_the_bandwidth_is_the_fixed_point_of_the_left_out_likelihood():
    squares, bandwidth = cdist(Z, Z, "sqeuclidean"), 1.0
    for _ in range(50):
        weights = special.softmax(-squares / (2 * bandwidth**2) - 1e9 * np.eye(200), axis=1)
        bandwidth = np.sqrt((weights * squares).sum() / Z.size)
    for rows in (NORMAL, np.r_[NORMAL, NORMAL]):
        assert Model("parzen").fit(rows).describe()["chosen"]["bandwidth"] == pytest.approx(bandwidth, rel=0.01)


def test_svdd_is_the_smallest_ball():
    rows = NORMAL[:30]
    z, fresh = standardised(rows, rows), standardised(FRESH, rows)
    gram, across = (np.exp(-cdist(points, z, "sqeuclidean") / 8) for points in (z, fresh))
    weights = optimize.minimize(
        lambda u: (u @ gram @ u, 2 * gram @ u),
        np.full(30, 1 / 30),
        jac=True,
        method="SLSQP",
        bounds=[(0, 1 / 6)] * 30,
        constraints=optimize.LinearConstraint(np.ones(30), 1, 1),
        tol=1e-14,
    ).x
    surface = (gram @ weights)[(weights > 1e-6) & (weights < 1 / 6 - 1e-6)].mean()
    scores = Model("svdd", outside=0.2, bandwidth=2).fit(rows).score(FRESH)
    assert_allclose(scores, np.log(surface / (across @ weights)), atol=2e-3)
    machine = svm.OneClassSVM(nu=0.2, gamma=1 / 8).fit(z)
    assert_allclose(np.expm1(-scores), machine.decision_function(fresh) / machine.offset_, atol=1e-9)


def lmnn_problem():
    """The squared gaps, by feature, of every target pair and of every triple's two pairs."""
    rows = np.r_[cloud(14, 2, False, 0), cloud(8, 2, False, 1) + np.array([2, 0])]
    labels = np.arange(22) >= 14
    own = np.where((labels[:, None] == labels) & ~np.eye(22, dtype=bool), cdist(rows, rows), np.inf)
    pairs = [(i, j) for i in range(22) for j in np.argsort(own[i])[:2]]
    triples = np.array([(i, j, other) for i, j in pairs for other in np.flatnonzero(labels != labels[i])]).T
    return rows, np.array(pairs).T, triples


def test_the_lmnn_loss_and_its_slope():
    rows, (i, j), (a, b, other) = lmnn_problem()
    objective, flat = Objective(rows[:14], rows[14:], 2), np.array([1.0, 0.3, -0.2, 0.7])
    squares = cdist(*[rows @ flat.reshape(2, 2)] * 2, "sqeuclidean")
    expected = (squares[i, j].sum() + np.maximum(1 + squares[a, b] - squares[a, other], 0).sum()) / 2
    assert objective(flat)[0] == pytest.approx(expected)
    assert_allclose(objective(flat)[1], optimize.approx_fprime(flat, lambda x: objective(x)[0]), rtol=1e-4)


def test_lmnn_does_as_well_as_the_best_diagonal_metric():
    rows, (i, j), (a, b, other) = lmnn_problem()
    gaps = (rows[:, None] - rows) ** 2
    costs = np.r_[gaps[i, j].sum(axis=0), np.ones(len(a))] / 2
    best = optimize.linprog(costs, np.c_[gaps[a, b] - gaps[a, other], -np.eye(len(a))], -np.ones(len(a))).fun
    assert Objective(rows[:14], rows[14:], 2)(learn_embedding(rows[:14], rows[14:], 2, 100).ravel())[0] <= best


def test_lmnn_finds_a_fault_that_noise_hides_from_knn():
    def table(seed):
        return cloud(500, 20, False, seed) + 4 * np.outer(labels, np.eye(20)[0])

    labels = np.arange(500) >= 400
    lmnn, knn = (Model(name).fit(table(0), labels=labels).flag(table(1)) for name in ("lmnn", "knn"))
    assert lmnn[labels].mean() > knn[labels].mean() + 0.1
    assert lmnn[~labels].mean() < 0.04


def ratio_problem():
    normal, batch = NORMAL[:25], np.r_[related(60, seed=3), FRESH[-3:]]
    centres = standardised(normal, normal)
    kernels = [np.exp(-cdist(standardised(rows, normal), centres, "sqeuclidean") / 8) for rows in (normal, batch)]
    return normal, batch, *kernels


def test_kliep_reaches_the_optimum_of_a_general_solver():
    normal, batch, ours, theirs = ratio_problem()
    best = optimize.minimize(
        lambda theta: (theirs @ theta).mean() - np.log(ours @ theta).mean(), np.ones(25), bounds=[(1e-12, None)] * 25
    )
    model = Model("kliep", bandwidth=2).fit(normal, unlabelled=batch)
    assert np.exp(-model.score(batch)).mean() == pytest.approx(1)
    assert 1 + model.score(normal).mean() == pytest.approx(best.fun, abs=0.01)
    assert model.flag(batch)[-3:].all()


def test_ulsif_is_the_clipped_least_squares_solution():
    normal, batch, ours, theirs = ratio_problem()
    weights = np.linalg.solve(theirs.T @ theirs / len(theirs) + 0.01 * np.eye(25), ours.mean(axis=0))
    assert weights.min() < 0
    model = Model("ulsif", bandwidth=2, ridge=0.01).fit(normal, unlabelled=batch)
    assert_allclose(model.score(batch), -np.log(theirs @ np.maximum(weights, 0)))


@pytest.mark.parametrize("method", ["kliep", "ulsif"])
def test_a_fault_that_fills_much_of_the_batch_still_stands_out(method):
    batch = np.r_[related(200, seed=1), broken(related(100, seed=2))]
    flags = Model(method).fit(NORMAL, unlabelled=batch).flag(batch)
    assert flags[200:].all()
    assert flags[:200].mean() < 0.05
