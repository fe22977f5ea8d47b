"""Each kernel of rows against its definition, and its shortcuts against the exact form."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view as lagged

from henka.online import (
    Cusum,
    DensityRatio,
    Gaussian,
    GraphicalLasso,
    Hotelling,
    KlRatio,
    Mixture,
    Neighbours,
    Sst,
    VonMisesFisher,
)
from tests.online import naive_rows
from tests.online.series import eventful, eventful_rows, related, standardised, standardised_rows


def both(detector, x=None, **options):
    """The kernel's scores and the definition's, after the warm-up."""
    memory = detector.parameters["memory"]
    if detector.variables == 1:
        x = eventful()
        z = lagged(np.r_[np.zeros(detector.width - 1), standardised(x, memory)], detector.width)
    else:
        x = eventful_rows(detector.variables) if x is None else x
        z = standardised_rows(x, memory) if detector.standardises else x
    scores = detector.update(x)[detector.warmup :]
    return scores, np.array(list(getattr(naive_rows, detector.name)(z, **detector.parameters, **options)))[
        -len(scores) :
    ]


def test_each_variable_is_standardised_as_a_series_of_the_values_it_has():
    table = eventful_rows(3)
    for column, z in zip(table.T, standardised_rows(table).T, strict=True):
        has = ~np.isnan(column)
        np.testing.assert_array_equal(np.nan_to_num(z[has]), standardised(column[has]))
        assert np.isnan(z[~has]).all()
        assert np.isnan(z[has][:8]).all()


@pytest.mark.parametrize(
    "detector",
    [
        Mixture(variables=2),
        Mixture(variables=19, components=2, memory=64),
        Cusum(variables=2, ceiling=1e6),
        Cusum(variables=5, part="level", shift=2, ceiling=1e6),
        Cusum(variables=19, part="subspace", window=13, gain=5, ceiling=1e6),
        DensityRatio(variables=2),
        DensityRatio(variables=19, window=13, alpha=0, bandwidth=0.7),
        Gaussian(),
        Gaussian(variables=5),
        Hotelling(),
        Hotelling(lags=1),
        Hotelling(variables=2),
        Hotelling(variables=37, memory=16),
        Neighbours(),
        Neighbours(length=1, history=32, neighbours=16),
        Neighbours(variables=3, length=5, history=77, neighbours=3),
    ],
    ids=repr,
)
def test_kernels_match_their_definitions(detector):
    scores, expected = both(detector)
    assert np.ptp(expected) > 0.5
    np.testing.assert_allclose(scores, expected, atol=3e-4, rtol=1e-4)


@pytest.mark.parametrize(("variables", "window", "rank"), [(2, 32, 2), (19, 9, 3), (3, 40, 1)])
def test_sst(variables, window, rank):
    errors = np.abs(np.subtract(*both(Sst(variables=variables, window=window, rank=rank))))
    assert np.median(errors) < 1e-4
    assert np.quantile(errors, 0.95) < 5e-3  # Where two singular values nearly tie, the definition itself is unstable.


def test_vmf():
    table = 30 + related(500, 4)
    table[300:, 1] += 20
    np.testing.assert_allclose(*both(VonMisesFisher(variables=4), table), rtol=1e-6)


@pytest.mark.parametrize("variables", [1, 4])
@pytest.mark.parametrize(("passes", "error"), [(4, 0.06), (32, 0.01)])
def test_kl_ratios_few_warm_passes_come_near_the_optimum(variables, passes, error):
    scores, optimum = both(KlRatio(variables=variables, window=12, passes=passes))
    assert np.corrcoef(scores, optimum)[0, 1] > 0.99
    assert np.abs(scores - optimum).mean() < error


@pytest.mark.parametrize(("sweeps", "error"), [(1, 0.05), (20, 0.01)])
def test_graphical_lassos_few_warm_sweeps_come_near_the_optimum(sweeps, error):
    detector, table = GraphicalLasso(variables=5, sweeps=sweeps), eventful_rows(5)
    result = detector.update_variables(table)
    expected = np.array(list(naive_rows.networks(standardised_rows(table), **detector.parameters)))
    for index, name in enumerate(("outlier", "change")):
        np.testing.assert_allclose(result[name][detector.warmup :], expected[detector.warmup :, index], error, error)
    np.testing.assert_array_equal(result["score"], result["change"].max(axis=1).clip(0))


@pytest.mark.parametrize("kind", [Mixture, Cusum, Hotelling])
def test_a_held_precision_and_one_power_step_come_near_the_exact_form(kind):
    table = related(700, 8)
    table[600:, 0] *= -1
    assert np.corrcoef(*both(kind(variables=8), table, exact=True))[0, 1] > 0.95
