"""Alignment, with no store."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from henka_service.config import Config
from henka_service.groups.join import Join
from henka_service.groups.members import offers, places_of
from henka_service.series import Series
from tests.groups.hosts import GROUP, START, during, members, naive_rows

NAN = np.nan


class Joiner:
    def __init__(self, group):
        self.config = Config.model_validate({"groups": [group]})
        self.join, self.rows = Join(self.config.groups[0], 1), []

    def offer(self, *entries):
        places = [places_of(self.config, series) for series, _, _ in entries]
        bounds = np.cumsum([0, *(len(times) for _, times, _ in entries)])
        times, values = (np.concatenate([entry[column] for entry in entries]) for column in (1, 2))
        for offer in offers(self.config, places, bounds, times * 1000, values.astype(float)):
            rows = self.join.take(offer)
            self.rows += np.column_stack((rows.times, rows.values)).tolist()


def pair(**more):
    return Joiner({"name": "pair", "step": "10s", "variables": {"a": "a", "b": "b"}} | more)


A, B, RIVAL = Series("a"), Series("b"), Series("b", {"copy": "2"})


def assert_rows(joiner, *rows):
    np.testing.assert_array_equal(joiner.rows, [(1000 * time, *values) for time, *values in rows])


def test_rows_are_the_means_of_levels_and_rates():
    joiner, entries = Joiner(GROUP), members(60)
    joiner.offer(*entries)
    assert np.isnan(joiner.rows).any()
    np.testing.assert_allclose(joiner.rows, naive_rows(entries), rtol=1e-12)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 1), st.integers(1, 400), st.integers(0, 200)), max_size=80))
def test_batching_repeats_and_lag_within_the_wait_change_no_bit(moves):
    entries, whole, pieces = members(30), Joiner(GROUP), Joiner(GROUP | {"wait": "5m"})
    whole.offer(*entries)
    sent = [0, 0]
    for member, advance, repeat in moves:
        stop = min(sent[member] + advance, sent[1 - member] + 240)
        if part := during([entries[member]], sent[member] - repeat, stop):
            pieces.offer(*part)
        sent[member] = max(stop, sent[member])
    pieces.offer(*entries)
    assert np.array(pieces.rows).tobytes() == np.array(whole.rows).tobytes()


def test_a_step_closes_as_soon_as_every_member_has_reached_its_end():
    joiner = pair()
    joiner.offer((A, [10], [1]))
    assert joiner.rows == []
    joiner.offer((B, [10], [2]))
    assert_rows(joiner, (10, 1, 2))


def test_a_member_two_steps_behind_is_missing_and_comes_back():
    joiner = pair()
    joiner.offer((A, [10, 20, 30], [1, 2, 3]), (B, [10], [5]))
    assert_rows(joiner, (10, 1, 5))
    joiner.offer((A, [40], [4]))
    joiner.offer((B, [20, 30, 40], [6, 7, 8]))
    assert_rows(joiner, (10, 1, 5), (20, 2, NAN), (30, 3, 7), (40, 4, 8))
    (problem,) = joiner.join.problems(0)
    assert problem.startswith("b is missing")
    assert "`wait`" in problem


def test_a_member_that_never_comes_is_missing_and_so_is_what_derives_from_it():
    joiner = pair(derived={"c": "a + b", "d": "1 / (a - 2)", "e": "2 * d"})
    joiner.offer((A, [10, 20, 30, 40], [1, 2, 3, 4]))
    assert_rows(joiner, (10, 1, NAN, NAN, -1, -2), (20, 2, NAN, NAN, NAN, NAN))
    assert joiner.join.problems(0) == ["b is missing: no stream with these labels matches b"]


def test_a_gap_of_years_gives_no_rows():
    joiner = pair()
    joiner.offer((A, [10, START], [1, 2]), (B, [5, START], [3, 4]))
    assert_rows(joiner, (10, 1, 3), (START, 2, 4))


@pytest.mark.parametrize("offset", [0, -3])
@pytest.mark.parametrize("order", [(B, RIVAL), (RIVAL, B)])
def test_a_variable_that_two_streams_match_is_missing(order, offset):
    joiner = pair()
    for time in range(10, 100, 10):
        for series in order:
            joiner.offer((series, [time + offset * (series is RIVAL)], [7]))
        joiner.offer((A, [time], [1]))
    assert_rows(joiner, *((time, 1, NAN) for time in range(10, 80, 10)))
    assert "two streams match b" in joiner.join.problems(0)[0]


def test_a_successor_takes_over_after_one_step():
    joiner, times = pair(), np.arange(10, 90, 10)
    for _ in range(2):
        joiner.offer((A, times, times), (B, times[:2], [5, 5]), (RIVAL, times[2:], [6] * 6))
    assert_rows(joiner, *zip(times, times, [5, 5, NAN, 6, 6, 6, 6, 6], strict=True))
    assert joiner.join.problems(0, within=3) == []
