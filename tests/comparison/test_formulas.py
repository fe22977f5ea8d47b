"""Each part of a comparison against a closed form or its definition."""

import numpy as np
import pytest
from scipy import integrate, stats

from benchmarks.compare import simulate
from henka.comparison import compare
from henka.comparison.blocks import Deals, Layout
from henka.comparison.direct import network_change
from henka.comparison.evidence import Evidence
from henka.comparison.memory import memory_within
from henka.comparison.variables import conditional_scores

CHAIN = np.eye(5) + 0.3 * (np.eye(5, k=1) + np.eye(5, k=-1))
CUT = CHAIN - 0.3 * np.isin(np.arange(25), [7, 11]).reshape(5, 5)


@pytest.mark.parametrize("shift", [0, 1, 2, 10])
def test_the_divergence_is_its_integral(shift):
    def integrand(x):
        p, q = stats.norm.pdf(x), stats.norm.pdf(x, shift)
        return (p - q) ** 2 / (p + q) / 2

    before, after = np.random.default_rng(0).standard_normal((2, 10_000))
    assert compare(before, after + shift).divergence == pytest.approx(
        integrate.quad(integrand, -8, 18)[0], rel=0.08, abs=0.01
    )


def test_the_direct_estimate_is_the_difference_of_the_precision_matrices():
    rng = np.random.default_rng(0)
    before, after = simulate(rng, 20_000, CHAIN, 0), simulate(rng, 20_000, CUT, 0)
    np.testing.assert_allclose(network_change(before, after, 0), CUT - CHAIN, atol=0.04)
    assert np.flatnonzero(network_change(before, after, 0.06)).tolist() == [7, 11]


def test_the_direct_estimate_stays_near_the_truth_for_tables_that_barely_overlap():
    before = simulate(np.random.default_rng(0), 100, np.linalg.inv([[1, 0.9], [0.9, 1]]), 0)
    assert network_change(before, before * [1, -1], 0.05)[0, 1] == pytest.approx(2 * 0.9 / (1 - 0.81), rel=0.4)


def test_kl_scores_are_the_mean_log_ratio_of_the_conditionals():
    rng, mean = np.random.default_rng(0), np.array([0, 0, 0, 0, 0.5])
    sides = [(simulate(rng, 100_000, CHAIN, 0), CHAIN, 0), (simulate(rng, 100_000, CUT, 0) + mean, CUT, mean)]

    def log_conditionals(rows, precision, centre):
        return stats.norm.logpdf((rows - centre) @ precision / np.diag(precision), 0, np.diag(precision) ** -0.5)

    directions = [
        np.mean(log_conditionals(*own) - log_conditionals(own[0], *other[1:]), axis=0)
        for own, other in (sides, sides[::-1])
    ]
    np.testing.assert_allclose(conditional_scores(sides[0][0], sides[1][0]), np.max(directions, axis=0), atol=0.01)


@pytest.mark.parametrize("phi", [0.5, 0.9])
def test_the_memory_of_an_ar1_series(phi):
    tables = simulate(np.random.default_rng(0), 200_000, np.eye(1), phi).reshape(2, -1, 1)
    assert memory_within(*tables) == pytest.approx(4 * phi / (1 - phi**2), rel=0.25)


@pytest.mark.parametrize(("rows", "paired"), [((5, 5), False), ((3, 7), False), ((7, 7), True)])
def test_few_blocks_are_dealt_in_every_way_as_in_an_exact_test(rows, paired):
    rng = np.random.default_rng(0)
    before, after = rng.normal(0, 1, rows[0]), rng.normal(1, 1, rows[1])
    means = Deals(Layout.of(rows, 0, paired=paired), 0.05, rng).means(np.r_[before, after])
    exact = stats.permutation_test(
        (before, after),
        lambda a, b: abs(a.mean() - b.mean()),
        permutation_type="samples" if paired else "independent",
        alternative="greater",
    )
    assert Evidence({"mean": abs(np.subtract(*means))}).p_value == pytest.approx(exact.pvalue)


def test_several_statistics_together_give_each_p_value_once():
    statistics = np.random.default_rng(0).exponential([[1], [10], [100]], (3, 50))
    p_values = [Evidence(dict(enumerate(np.roll(statistics, turn, axis=1)))).p_value for turn in range(50)]
    assert sorted(p_values) == pytest.approx(np.arange(1, 51) / 50)
