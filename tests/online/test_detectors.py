"""What is particular to each detector."""

import numpy as np
import pytest

from henka.online import DETECTORS, Cusum, DensityRatio, Mixture, Sst
from henka.state import State
from tests.online.series import noise


def test_the_default_states_are_small():
    assert sum(State(kind().layout).row_size for kind in DETECTORS.values() if kind.by_default) < 3200


@pytest.mark.parametrize("kind", [Sst, DensityRatio])
def test_a_new_frequency_at_the_same_level_and_size_is_seen(kind):
    scores = kind().update(np.sin(np.r_[np.arange(800) / 2, np.arange(100) * 1.5]) + 0.1 * noise(900))
    assert scores[800:].max() > 5 * scores[200:800].max()


def test_only_the_subspace_cusum_sees_a_fast_wave_appear_in_noise():
    x = noise(1100) + np.r_[np.zeros(1000), 2 * np.sin(np.arange(100) * 2.5)]
    level, subspace = (Cusum(part=part).update(x) for part in ("level", "subspace"))
    assert subspace[-1] > 3 * np.nanmax(subspace[:1000])
    assert level[1000:].max() < 8


def test_the_subspace_cusum_stays_low_on_a_stream_that_was_always_correlated():
    assert np.nanmax(Cusum(part="subspace").update(np.convolve(noise(20_000), np.ones(10), "valid"))[500:]) < 25


def test_the_level_cusum_has_the_textbook_run_length():
    """Two-sided with k = 0.5 and h = 4, the tables give 168 points between false alarms."""
    scores = Cusum(part="level", memory=100_000).update(noise(1_000_000))
    alarms = np.flatnonzero(scores > 4)
    resets = np.cumsum(scores < 1)[alarms]
    assert len(scores) / len(np.unique(resets)) == pytest.approx(168, rel=0.15)


def test_cusum_stops_at_its_ceiling():
    assert np.nanmax(Cusum(ceiling=30).update(np.arange(2000))) == 30


def test_the_mixture_scores_gaussian_noise_at_its_entropy():
    assert np.nanmean(Mixture().update(noise(20_000))) == pytest.approx(np.log(2 * np.pi * np.e) / 2, abs=0.03)


def test_relative_pearson_is_bounded_and_pearson_is_not():
    x = noise(600) + 6 * (np.arange(600) >= 500)
    relative, plain = (np.nanmax(DensityRatio(alpha=alpha).update(x)) for alpha in (0.1, 0))
    assert 3 < relative <= (1 - 0.1) / (2 * 0.1) < plain


@pytest.mark.parametrize("flat", [np.zeros(300), np.r_[noise(300), np.full(300, 0.5)]])
def test_sst_scores_a_flat_stretch_as_no_change(flat):
    assert Sst().update(flat)[-100:].max() < 1e-3


def test_the_level_cusums_shortcut_for_a_lone_point_gives_the_same_bits():
    singly, whole, x = Cusum(part="level"), Cusum(part="level"), noise(400) + 3 * (np.arange(400) > 300)
    assert np.array([singly.update_one(value) for value in x]).tobytes() == whole.update(x).tobytes()
    assert singly.snapshot() == whole.snapshot()
