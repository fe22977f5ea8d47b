"""What every registered detector promises."""

import json
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from henka.errors import InputError
from henka.online import DETECTORS
from henka.state import Runs, State
from tests.online.series import corners, eventful, noise

pytestmark = pytest.mark.parametrize("kind", DETECTORS.values(), ids=DETECTORS)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=12)

AWKWARD = {
    "constant": np.full(900, 7.3),
    "zero": np.zeros(900),
    "offset": 1e12 + noise(900),
    "tiny": 1e-200 * noise(900),
    "subnormal": 5e-324 * noise(900).round(),
    "largest": 1e100 * np.sign(noise(900)),
    "tiny then largest": np.r_[1e-300 * noise(450), 1e100 * np.sign(noise(450))],
    "lone spikes": 1.0 * (np.arange(900) % 97 == 0),
    "square wave": 1.0 * (np.arange(900) // 16 % 2),
    "ramp": np.arange(900.0),
    "doubling": 2 ** (np.arange(900) / 3),
}


@cache
def unbroken(kind):
    detector = kind()
    return detector.update(eventful()), detector.snapshot()


def sees(kind, x, change):
    """Whether the score soon after the change passes all of the 200 before it."""
    scores = kind().update(x if kind.standardises else x + 20)  # Values around 0 have no lasting direction.
    usual = scores[change - 200 : change].max()
    return scores[change : change + 60].max() > usual + (0.3 if kind.by_default else 0.2 * usual + 0.1)


def wave(count):
    return np.sin(np.arange(count) / 2) + 0.1 * noise(count)


@seeded
@given(cuts=st.lists(st.integers(0, 600), max_size=12), restoring=st.booleans())
def test_any_batching_and_any_restart_give_the_same_bits(kind, cuts, restoring):
    detector, scores = kind(), []
    for part in np.split(eventful(), sorted(cuts)):
        scores.append(detector.update(part))
        if restoring:
            detector = kind.restore(json.loads(json.dumps(detector.snapshot())))
    assert np.concatenate(scores).tobytes() == unbroken(kind)[0].tobytes()
    assert detector.snapshot() == unbroken(kind)[1]


def test_one_point_a_call_gives_the_same_bits(kind):
    detector = kind()
    assert np.array([detector.update_one(x) for x in eventful()]).tobytes() == unbroken(kind)[0].tobytes()
    assert detector.snapshot() == unbroken(kind)[1]


def test_lone_points_still_count_after_new_streams_and_in_a_copy(kind):
    first, x = kind(), eventful()
    scores = [first.update_one(value) for value in x[:200]]
    first.update(np.ones(40), np.arange(1, 41))
    scores += [first.update_one(value) for value in x[200:400]]
    for detector in (deepcopy(first), first):
        assert np.array(scores + [detector.update_one(v) for v in x[400:]]).tobytes() == unbroken(kind)[0].tobytes()


@seeded
@given(seed=st.integers(0, 1000), cut=st.integers(0, 1500))
def test_streams_mixed_in_one_batch_score_as_they_do_alone(kind, seed, cut):
    names = [0, 1, "1", "cpu", np.int64(-7)]
    owners = np.random.default_rng(seed).integers(len(names), size=1500)
    streams, x = [names[owner] for owner in owners], noise(1500, seed) * 10.0 ** (20 * owners)
    first = kind()
    head = first.update(x[:cut], streams[:cut])
    scores = np.r_[head, kind.restore(json.loads(json.dumps(first.snapshot()))).update(x[cut:], streams[cut:])]
    for owner in range(len(names)):
        assert scores[owners == owner].tobytes() == kind().update(x[owners == owner]).tobytes()


def test_threads_scan_their_own_rows_and_empty_runs_change_nothing(kind):
    detector, x = kind(), eventful()
    alone, shared = State(detector.layout, 1), State(detector.layout, 16)
    expected = detector.scan(alone, Runs(np.array([0]), np.array([0, 600])), x)

    def scan(first):
        runs = Runs(first + np.array([3, 0, 1, 2]), np.array([0, 0, 600, 600, 1200]))
        return detector.scan(shared, runs, np.tile(x, 2))

    with ThreadPoolExecutor(4) as threads:
        assert {scores.tobytes() for scores in threads.map(scan, range(0, 16, 4))} == {np.tile(expected, 2).tobytes()}
    assert len(detector.scan(shared, Runs(np.zeros(0, int), np.zeros(1, int)), x[:0])) == 0
    assert (shared.dump(np.arange(0, 16, 2)) == alone.dump(np.array([0]))).all()
    assert not shared.dump(np.arange(1, 16, 2)).any()


def test_the_layout_has_no_padding(kind):
    for dtype in kind().layout.values():
        assert not dtype.names or dtype.itemsize == sum(dtype[name].itemsize for name in dtype.names)


@pytest.mark.parametrize("shape", AWKWARD)
def test_scores_are_nan_while_warming_and_finite_ever_after(kind, shape):
    detector = kind()
    scores = detector.update(AWKWARD[shape])
    assert np.isnan(scores[: detector.warmup]).all()
    assert np.isfinite(scores[detector.warmup :]).all()


def test_scores_are_finite_at_every_corner_of_the_parameters(kind):
    x = np.r_[eventful()[100:], np.zeros(300), 100 * noise(30)]
    for corner in corners(kind, 100 if kind.by_default else 4):
        detector = kind(**corner)
        assert np.isfinite(detector.update(np.tile(x, 1 + detector.warmup // 600))[detector.warmup :]).all(), detector


@seeded
@given(stretches=st.lists(st.tuples(st.floats(-1e100, 1e100), st.integers(1, 70)), max_size=40))
def test_any_values_give_finite_scores(kind, stretches):
    detector = kind()
    scores = detector.update([value for value, length in stretches for _ in range(length)])
    assert np.isfinite(scores[detector.warmup :]).all()


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e90, 0), (1, 1e9)])
def test_units_do_not_matter(kind, scale, offset):
    offset *= kind.standardises
    np.testing.assert_allclose(kind().update(eventful() * scale + offset), unbroken(kind)[0], atol=1e-3)


def test_a_shift_is_seen_and_none_is_imagined(kind):
    assert sees(kind, wave(900) + 3 * (np.arange(900) >= 800), 800)
    assert not sees(kind, wave(900), 800)


def test_a_shift_of_a_constant_is_seen(kind):
    assert sees(kind, 1.0 * (np.arange(900) >= 800), 800)


@pytest.mark.parametrize("at", [0, 1, 2, 3, 4, 5, 6, 7, 20, 400])
def test_a_huge_outlier_neither_poisons_nor_blinds(kind, at):
    x = wave(900) + 3 * (np.arange(900) >= 800)
    x[at] = 1e100
    assert sees(kind, x, 800)


def test_bad_values_change_nothing(kind):
    detector = kind()
    detector.update(eventful())
    for bad in (np.nan, np.inf, -2e100, 10**400, None, "many", 1j, [1.0, 2.0]):
        with pytest.raises(InputError, match="values must be"):
            detector.update([1.0, bad], ["new", 0])
        with pytest.raises(InputError, match="values must be"):
            detector.update_one(bad)
    for streams in (["new"], ["new", 1.5], ["new", None], ["new", True], "ab", [["a"], ["b"]]):
        with pytest.raises(InputError, match="streams must"):
            detector.update([1.0, 2.0], streams)
    assert detector.snapshot() == unbroken(kind)[1]


def test_the_callers_array_is_left_alone(kind):
    x = eventful()
    kind().update(x)
    assert (x == eventful()).all()


def test_bad_parameters_are_named(kind):
    with pytest.raises(InputError, match=r"no parameter 'windw'; it has .*memory"):
        kind(windw=3)
    for name in kind().parameters:
        for bad in (-1, 10**12, np.nan, "7", None, True, [8]):
            with pytest.raises(InputError, match=f"{kind.name}: {name} must be"):
                kind(**{name: bad})
