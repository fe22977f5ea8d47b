"""What every registered detector promises for rows of several variables."""

import json
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from henka.errors import InputError
from henka.online import DETECTORS
from henka.state import Runs, State
from tests.online.series import corners, eventful_rows, noise, related

pytestmark = pytest.mark.parametrize("kind", DETECTORS.values(), ids=DETECTORS)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=8)


def awkward(variables):
    x, t, table = noise(400)[:, None], np.arange(400)[:, None], related(400, variables)
    first = np.arange(variables) == 0
    return {
        "constant": np.full_like(table, 7.3),
        "zero": np.zeros_like(table),
        "duplicated": x + np.zeros(variables),
        "collinear": table[:, :2] @ related(2, variables),
        "duplicates part": np.where(t < 300, x, table),
        "a constant wakes": np.where(first & (t < 300), 5, table),
        "all missing": np.full_like(table, np.nan),
        "one never comes": np.where(first, np.nan, table),
        "one comes late": np.where(first & (t < 300), np.nan, table),
        "never two at once": np.where(t % variables == np.arange(variables), table, np.nan),
        "sizes apart": table * np.logspace(-300, 99, variables),
        "largest": 1e100 * np.sign(table),
    }


@cache
def unbroken(kind):
    detector = kind(variables=3)
    return detector.update_variables(eventful_rows(3)), detector.snapshot()


def waves(count, variables):
    return 20 + np.sin(np.arange(count) / 2)[:, None] + 0.2 * related(count, variables)


@seeded
@given(cuts=st.lists(st.integers(0, 600), max_size=12))
def test_any_batching_and_any_restart_give_the_same_bits(kind, cuts):
    detector, results = kind(variables=3), []
    for part in np.split(eventful_rows(3), sorted(cuts)):
        results.append(detector.update_variables(part))
        detector = kind.restore(json.loads(json.dumps(detector.snapshot())))
    for name, expected in unbroken(kind)[0].items():
        assert np.concatenate([result[name] for result in results]).tobytes() == expected.tobytes()
    assert detector.snapshot() == unbroken(kind)[1]


@pytest.mark.parametrize("variables", [2, 37])
def test_one_row_a_call_gives_the_same_bits(kind, variables):
    singly, whole, table = kind(variables=variables), kind(variables=variables), eventful_rows(variables)[200:]
    assert np.array([singly.update_one(row) for row in table]).tobytes() == whole.update(table).tobytes()
    assert singly.snapshot() == whole.snapshot()


@seeded
@given(seed=st.integers(0, 1000))
def test_streams_mixed_in_one_batch_score_as_they_do_alone(kind, seed):
    owners, table = np.random.default_rng(seed).integers(3, size=600), eventful_rows(4, seed)
    mixed = kind(variables=4).update_variables(table, owners)
    for owner in range(3):
        for name, alone in kind(variables=4).update_variables(table[owners == owner]).items():
            assert mixed[name][owners == owner].tobytes() == alone.tobytes()


def test_a_scan_touches_only_its_own_rows_and_not_the_callers_table(kind):
    detector, table = kind(variables=3), np.tile(eventful_rows(3), (2, 1))
    state = State(detector.layout, 4)
    scores = detector.scan(state, Runs(np.array([3, 2, 1, 0]), np.array([0, 0, 600, 600, 1200])), table)
    assert scores.tobytes() == np.tile(unbroken(kind)[0]["score"], 2).tobytes()
    assert not state.dump(np.array([1, 3])).any()
    np.testing.assert_array_equal(table[:600], eventful_rows(3))


@pytest.mark.parametrize("variables", [2, 7, 64])
def test_scores_are_nan_while_warming_and_finite_ever_after(kind, variables):
    for shape, table in awkward(variables).items():
        detector = kind(variables=variables)
        result = detector.update_variables(table)
        assert all(np.isnan(scores[: detector.warmup]).all() for scores in result.values()), shape
        assert np.isfinite(result["score"][detector.warmup :]).all(), shape
        assert not any(np.isinf(scores).any() for scores in result.values()), shape


def test_scores_are_finite_with_a_memory_of_fewer_rows_than_variables(kind):
    detector = kind(variables=64, memory=16)
    assert np.isfinite(detector.update(eventful_rows(64))[detector.warmup :]).all()


def test_scores_are_finite_at_corners_of_the_parameters(kind):
    table = np.r_[eventful_rows(3)[250:], np.zeros((150, 3)), 100 * related(30, 3)]
    for corner in corners(kind, 4):
        detector = kind(variables=3, **corner)
        scores = detector.update(np.tile(table, (1 + detector.warmup // 500, 1)))
        assert np.isfinite(scores[detector.warmup :]).all(), detector


@seeded
@given(
    st.lists(st.tuples(st.tuples(*[st.floats(-1e100, 1e100) | st.just(np.nan)] * 3), st.integers(1, 70)), min_size=8)
)
def test_any_values_give_finite_scores(kind, stretches):
    detector = kind(variables=3)
    assert np.isfinite(
        detector.update([row for row, length in stretches for _ in range(length)])[detector.warmup :]
    ).all()


def test_each_variables_units_do_not_matter(kind):
    scale, offset = ([1e-200, 1e90, 1], [0, 0, 1e6]) if kind.standardises else (1e-200, 0)
    scores = kind(variables=3).update(eventful_rows(3) * scale + offset)
    np.testing.assert_allclose(scores, unbroken(kind)[0]["score"], atol=2e-3)


def test_a_missing_variable_is_not_a_zero(kind):
    table, peaks = waves(900, 5), []
    for filler in (np.nan, 0):
        table[700:800, 2] = filler
        scores = kind(variables=5).update(table)
        peaks.append(scores[700:].max())
    usual = max(scores[300:700].max(), kind(variables=5).floor)
    assert peaks[0] < 1.5 * usual < peaks[1]


@pytest.mark.parametrize("at", [0, 3, 9, 20, 400])
def test_a_huge_outlier_neither_poisons_nor_blinds(kind, at):
    table = waves(900, 5)
    table[800:, :2] += 3
    table[at, 0] = 1e100
    scores = kind(variables=5).update(table)
    assert scores[800:860].max() > 1.5 * scores[600:800].max()


def test_bad_rows_change_nothing(kind):
    detector = kind(variables=3)
    detector.update(eventful_rows(3))
    for bad in (1.0, [1.0, 2.0], [1, 2, 3, 4], [1, 2, np.inf], [1, 2, "many"], [[1, 2, 3]]):
        with pytest.raises(InputError, match="values must"):
            detector.update([bad], ["new"])
        with pytest.raises(InputError, match="values must"):
            detector.update_one(bad)
    assert detector.snapshot() == unbroken(kind)[1]


def test_the_number_of_variables_is_checked_and_the_class_stays(kind):
    for bad in (0, 65, 2.0, "2", None, True, ["a", "b"]):
        with pytest.raises(InputError, match=f"{kind.name}: variables must be a whole number from 1 to 64"):
            kind(variables=bad)
    largest = kind(variables=np.int64(64))
    assert isinstance(largest, kind)
    assert largest.parameters == kind().parameters
    assert State(largest.layout).row_size < 250_000
