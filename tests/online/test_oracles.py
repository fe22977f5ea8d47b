"""Each kernel against its definition, at the defaults, at odd sizes and at the limits of its parameters."""

import numpy as np
import pytest

from henka.online import DETECTORS, Cusum, DensityRatio, Mixture, Sst
from tests.online import naive, naive_rows
from tests.online.series import eventful, noise, standardised


def both(detector, x, **options):
    """The kernel's scores and the definition's, after the warm-up."""
    scores = detector.update(x)[detector.warmup :]
    z = standardised(x, detector.parameters["memory"])
    return scores, list(getattr(naive, detector.name)(z, **detector.parameters, **options))[-len(scores) :]


def test_every_detector_has_a_definition():
    assert all(hasattr(naive_rows, name) for name in DETECTORS)


@pytest.mark.parametrize("detector", [Mixture(), Mixture(components=1), Mixture(components=16, memory=16)], ids=repr)
def test_mixture(detector):
    np.testing.assert_allclose(*both(detector, np.r_[eventful(), np.zeros(300), noise(50)]), atol=1e-7)


@pytest.mark.parametrize("part", ["both", "level", "subspace"])
@pytest.mark.parametrize(
    "sizes", [{}, {"lags": 2, "window": 4}, {"lags": 7, "window": 13, "shift": 2, "gain": 5}, {"lags": 64}], ids=str
)
def test_cusum(part, sizes):
    scores, expected = both(Cusum(part=part, ceiling=1e6, **sizes), eventful())
    assert max(expected) > 1
    np.testing.assert_allclose(scores, expected, atol=1e-3)


def test_cusums_few_power_steps_do_nearly_as_well_as_the_exact_direction():
    x = noise(600) + np.r_[np.zeros(400), 2 * np.sin(np.arange(200))]
    scores, exact = both(Cusum(part="subspace"), x, power_steps=128)
    assert scores.max() == pytest.approx(max(exact), rel=0.1)


@pytest.mark.parametrize(("window", "rank"), [(32, 2), (8, 1), (8, 6), (9, 3), (33, 5), (64, 3), (128, 6)])
def test_sst(window, rank):
    errors = np.abs(np.subtract(*both(Sst(window=window, rank=rank), eventful())))
    assert np.median(errors) < 3e-5
    assert np.quantile(errors, 0.98) < 2e-3  # Where two singular values nearly tie, the definition itself is unstable.


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"alpha": 0},
        {"window": 4, "lags": 1, "alpha": 0.9},
        {"window": 5, "lags": 32, "bandwidth": 0.1},
        {"window": 27, "lags": 2, "bandwidth": 100, "ridge": 100},
        {"window": 50, "bandwidth": 0.5, "ridge": 0.01},
        {"window": 128, "ridge": 0.001},
    ],
    ids=str,
)
def test_density_ratio(parameters):
    detector = DensityRatio(**parameters)
    scores, expected = both(detector, np.r_[eventful(), np.zeros(300)])
    np.testing.assert_allclose(scores, expected, atol=2e-5 / min(detector.parameters["ridge"], 0.1))
