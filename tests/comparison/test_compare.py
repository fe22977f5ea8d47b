import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from benchmarks.compare import DAY, network, season, simulate, unchanged
from henka import InputError, compare


def noise(rows=400, width=4):
    """One unchanged pair in twenty is called changed. With this seed, none of those below is."""
    return np.random.default_rng(2).standard_normal((2, rows, width))


def flagged(found):
    return {it.name for it in found.variables if it.changed}


@pytest.mark.parametrize(
    ("kind", "memory", "rows"),
    [("AR(1)", 0.95, 3000), ("season, same times", 0.8, 600), ("five hosts take turns", 0.9, 3000)],
)
def test_unchanged_dependent_rows_keep_the_level(kind, memory, rows):
    """At a level of 20%, which few runs can check. Shuffling single rows calls nearly all of these changed."""
    rngs = map(np.random.default_rng, range(25))
    found = [compare(**unchanged(rng, kind, memory, rows, 3), level=0.2) for rng in rngs]
    assert sum(it.p_value is not None for it in found) >= 23
    assert sum(it.changed for it in found) <= 9


def test_hosts_that_take_turns_are_as_slow_as_each_host():
    for rng in map(np.random.default_rng, range(5)):
        assert compare(**unchanged(rng, "five hosts take turns", 0.8, 100, 2)).verdict == "too_few_rows"
    before, after = noise(400, 2) + 3 * (np.arange(400) % 5)[:, None]  # Their own levels are no memory.
    assert compare(before, after).verdict == "unchanged"
    after[200:, 0] += 20
    assert "x0" in flagged(compare(before, after))


def test_a_short_table_is_dealt_in_stretches_even_if_it_shows_no_memory():
    assert compare(*noise(100)).blocks == (10, 10)


def test_one_changed_link_among_twenty_variables_is_recovered():
    exact = 0
    for rng in map(np.random.default_rng, range(5)):
        precision = network(rng, 20)
        changed = precision.copy()
        changed[[7, 8], [8, 7]] *= -1
        found = compare(simulate(rng, 2000, precision, 0.5), simulate(rng, 2000, changed, 0.5))
        link = found.links[0]
        assert link.variables == ("x7", "x8")
        assert [link.before, link.after] == pytest.approx([-precision[7, 8], precision[7, 8]], abs=0.1)
        assert link.change * precision[7, 8] > 0
        assert {it.name for it in found.variables[:2]} == {"x7", "x8"}
        exact += len(found.links) == 1
    assert exact >= 4


@pytest.mark.parametrize("change", [lambda x: x + 1, lambda x: x + 1e6, lambda x: x * 4, np.exp])
def test_a_variable_that_moves_ranks_first_and_changes_no_link(change):
    rng = np.random.default_rng(1)
    before, after = simulate(rng, 6000, network(rng, 6), 0).reshape(2, 3000, 6)
    after[:, 2] = change(after[:, 2])
    found = compare(before, after)
    assert (found.variables[0].name, flagged(found), found.links) == ("x2", {"x2"}, [])


def test_a_small_gap_between_two_close_variables_is_found():
    before, after = noise(1000, 8)
    for table in before, after:
        table[:, 1] = table[:, 0] + 0.05 * table[:, 1]
    after[:, 1] += 0.03
    found = compare(before, after)
    assert found.changed
    assert set() < flagged(found) <= {"x0", "x1"}


def test_pairing_finds_a_small_change_under_one_day_of_season():
    before, after = noise(DAY, 2) * 0.3 + season(DAY, 2)
    assert compare(before, after).verdict == "too_few_rows"
    assert compare(before, after, paired=True).verdict == "unchanged"
    assert flagged(compare(before, after + np.array([0, 0.2]), paired=True)) == {"x1"}


def test_whole_days_are_paired_unasked():
    before, after = noise(7 * DAY, 2) * 0.3 + season(7 * DAY, 2)
    found = compare(before, after + np.array([0, 0.1]))
    assert (found.paired, flagged(found)) == (True, {"x1"})


def test_a_step_inside_one_table_is_a_change_and_not_a_long_memory():
    before, after = noise()
    after[200:, 3] += 10
    assert flagged(compare(before, after)) == {"x3"}


def test_too_few_independent_rows_are_said_to_be_so():
    found = compare(*noise().cumsum(axis=1))
    assert (found.verdict, found.changed, found.p_value, found.links) == ("too_few_rows", False, None, [])
    assert "to give an independent one" in found.summary


def test_a_few_independent_rows_show_a_gross_change():
    assert compare([11, 12, 10, 13, 11, 10, 12, 11], [15, 17, 16, 15, 18, 16, 15, 17]).changed


def test_among_slow_columns_a_quick_one_can_show_a_change_but_not_its_absence():
    before, after = noise()
    before[:, 1:], after[:, 1:] = noise(width=3).cumsum(axis=1).cumsum(axis=1)
    assert compare(before, after).verdict == "too_few_rows"
    assert flagged(compare(before, after + 1)) == {"x0"}


def test_one_slow_column_is_left_untested_and_named():
    before, after = noise()
    before[:, 0], after[:, 0], after[:, 1] = np.arange(400), np.arange(400, 800), after[:, 1] + 1
    found = compare(before, after, names=["uptime", "b", "c", "d"])
    assert flagged(found) == {"b"}
    assert "Did not test 'uptime'" in found.notes[0]


def test_constant_duplicated_and_collinear_columns_are_ordinary():
    before, after = (np.c_[it, it[:, 0], it[:, 1] + it[:, 2], np.full(400, 7)] for it in noise())
    assert compare(before, after).verdict == "unchanged"
    after[:, [0, 4]] += 1
    after[:, 6] = 8
    found = compare(before, after)
    assert {it.name for it in found.variables[:3]} == flagged(found) == {"x0", "x4", "x6"}
    assert found.links == []


@pytest.mark.parametrize("width", [1, 60, 200])
def test_one_column_or_more_columns_than_rows(width):
    before, after = noise(40, width)
    assert compare(before, after).verdict == "unchanged"
    after[:, 0] += 3
    assert flagged(compare(before, after)) == {"x0"}


def test_empty_cells_are_no_change_and_hide_none():
    before, after = noise(1000) @ np.linalg.cholesky(0.7 + 0.3 * np.eye(4)).T + 50
    after[np.random.default_rng(5).random(1000) < 0.4, 0] = after[100:400, 1] = before[1::2, 2] = np.nan
    assert compare(before, after).verdict == "unchanged"
    after[:, 1] += 0.5
    assert flagged(compare(before, after)) == {"x1"}


@pytest.mark.parametrize("kind", [dict, pd.DataFrame, pl.DataFrame])
def test_columns_are_matched_by_name(kind):
    before, after = noise().transpose(0, 2, 1)
    first, second = dict(zip("abcd", before, strict=True)), dict(zip("ecba", after[::-1], strict=True))
    found = compare(kind(first), kind(second))
    assert found.variables == compare(before[:3].T, after[:3].T, names=list("abc")).variables
    assert [note[:12] for note in found.notes] == ["Left out 'd'", "Left out 'e'"]


def test_a_long_table_is_sampled_out_of_step_with_any_cycle():
    before, after = noise(200_000, 1) + 5 * (np.arange(200_000) % 2)[:, None]
    found = compare(before, np.roll(after, 1))
    assert (found.verdict, found.rows) == ("unchanged", (200_000, 200_000))
    assert "100,000 rows" in found.notes[0]


CELLS = st.sampled_from([0, 1, 1, -1e100, 1e-300, np.nan]) | st.floats(-9, 9)


@pytest.mark.filterwarnings("error")
@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.data(), st.integers(1, 4), st.booleans())
def test_any_table_gives_finite_figures_that_agree(data, width, paired):
    before = data.draw(arrays(float, (data.draw(st.integers(1, 30)), width), elements=CELLS))
    after = data.draw(arrays(float, (len(before) if paired else data.draw(st.integers(1, 30)), width), elements=CELLS))
    before[0, 0] = after[0, 0] = 1
    found = compare(before, after, paired=paired)
    json.dumps(asdict(found), allow_nan=False)
    assert 0 <= found.divergence <= 1
    assert found.changed or not (found.links or flagged(found))


@pytest.mark.parametrize(
    ("before", "after", "options", "cause"),
    [
        ([], [1], {}, "before is empty"),
        ([[1, 2]], [[1]], {}, "same columns"),
        ({"a": [1]}, {"b": [1]}, {}, "share no column"),
        ({"a": ["x"]}, {"a": [1]}, {}, "column 'a' of before must hold numbers"),
        ([1], [np.inf], {}, "after must be within"),
        ([1], [1, 2], {"paired": True}, "same number of rows"),
        ([1], [1], {"level": 5}, "level must be"),
        (np.zeros((1, 2001)), np.zeros((1, 2001)), {}, "at most 2,000 columns"),
    ],
)
def test_bad_input_is_refused_with_its_cause(before, after, options, cause):
    with pytest.raises(InputError, match=cause):
        compare(before, after, **options)
