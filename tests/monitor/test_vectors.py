import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.false_alerts import vector_share_of_budget
from henka import InputError, Monitor
from tests.monitor.case import START
from tests.monitor.noise import autocorrelated
from tests.monitor.vectors import VECTOR_NOISE, recorrelated, under_one_load

AT = 1500
TIMES = START + 60 * np.arange(AT + 400)


def names(count):
    return [f"v{k:02}" for k in range(count)]


def watch(table, **settings):
    return Monitor(variables=names(table.shape[1]), **settings).update(TIMES[: len(table)], table)


def since_the_fault(table, **settings):
    return [alert for _, alert in watch(table, **settings).alerts if alert.fired_at >= 1000 * TIMES[AT]]


@pytest.mark.parametrize(("before", "after", "memory"), [(0.8, -0.8, 0), (-0.7, 0.7, 0), (0.8, -0.8, 0.9), (0.9, 0, 0)])
def test_a_changed_correlation_among_twenty_variables_is_one_alert_that_names_the_pair(before, after, memory):
    right = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        table = autocorrelated(rng, (len(TIMES), 20), memory)
        pair = {names(20)[k] for k in recorrelated(rng, table, before, after, AT)}
        match since_the_fault(table):
            case [alert] if alert.kind == "correlation" and alert.fired_at <= 1000 * TIMES[AT + 100]:
                assert {name for name, _ in alert.variables[:2]} == {alert.variable, alert.partner} == pair
                assert alert.before == pytest.approx(before, abs=0.15)
                assert alert.direction == ("up" if after > before else "down")
                assert all(name in alert.summary("host") for name in pair)
                right += alert.resolved_at is not None
    assert right >= 9


@pytest.mark.parametrize("count", [2, 8])
def test_a_variable_that_is_high_for_its_load_is_named_though_its_own_graph_looks_normal(count):
    named = alone = 0
    for seed in range(10):
        table = under_one_load(np.random.default_rng(seed), TIMES / 86400, count)
        table[AT : AT + 60, 0] += 0.2 * table[:, 0].mean()
        alerts = since_the_fault(table)
        named += bool(alerts) and "v00" in (alerts[0].variable, alerts[0].partner if count == 2 else None)
        alone += Monitor().update(TIMES, table[:, 0]).alerting[AT : AT + 60].any()
    assert named >= 9
    assert alone <= 4


@pytest.mark.parametrize(("size", "length", "kind"), [(6, 400, "shift"), (20, 1, "spike")])
@pytest.mark.parametrize("noise", ["independent", "correlated"])
def test_a_fault_in_one_variable_is_one_alert_of_its_own_kind(size, length, kind, noise):
    for seed in range(5):
        table = VECTOR_NOISE[noise](np.random.default_rng(seed), TIMES / 86400, 12)
        table[AT : AT + length, 7] += size
        [alert] = since_the_fault(table)
        assert (alert.kind, alert.direction, alert.variables[0][0]) == (kind, "up", "v07")
        assert sum(share for _, share in alert.variables) == pytest.approx(1)


@pytest.mark.parametrize("name", VECTOR_NOISE)
def test_noise_stays_within_the_budget(name):
    assert vector_share_of_budget(name, "5m", "1/7d", widths=(2, 3, 6), points=8000) <= 1


@pytest.mark.parametrize("name", ["degenerate", "patchy"])
def test_degenerate_variables_and_fewer_points_than_variables_give_finite_scores(name):
    result = watch(VECTOR_NOISE[name](np.random.default_rng(0), TIMES[:300] / 86400, 64))
    assert np.isfinite(result.score[100:]).all()
    assert all(np.isfinite(scores[100:]).all() for scores in result.detectors.values())
    assert not result.alerts


def test_a_missing_variable_is_not_a_zero():
    table = 100 + VECTOR_NOISE["correlated"](np.random.default_rng(0), TIMES / 86400, 4)
    table[AT : AT + 200, 2] = np.nan
    result = watch(table)
    assert not result.alerts
    assert np.isfinite(result.score[AT:]).all()
    assert np.isnan(result.expected[AT, 2])
    table[AT : AT + 200, 2] = 0
    assert since_the_fault(table)[0].variable == "v02"


def test_an_alert_whose_variable_goes_missing_does_not_hide_the_others():
    table = np.random.default_rng(0).normal(size=(len(TIMES), 3))
    table[AT:, 0] += 10
    table[AT + 10 :, 0] = np.nan
    table[AT + 200 :, 1] += 10
    first, second = since_the_fault(table)
    assert (first.variable, second.variable) == ("v00", "v01")
    assert first.resolved_at < second.fired_at


def test_a_counter_among_gauges_is_a_rate_across_its_missing_points():
    table = np.column_stack([np.full(100, 5.0), 120.0 * np.arange(100)])
    table[50:53, 1] = np.nan
    assert watch(table, counters=["v01"]).value[[49, 53, 99]].tolist() == [[5, 2]] * 3


@settings(max_examples=15, deadline=None, derandomize=True)
@given(cuts=st.lists(st.integers(0, 700), max_size=4), step=st.sampled_from([None, "3m"]))
def test_neither_batching_nor_a_snapshot_changes_anything(cuts, step):
    rng = np.random.default_rng(len(cuts))
    table = VECTOR_NOISE["patchy"](rng, TIMES[:700] / 86400, 4)
    table[600:, :3] += 9
    whole, pieces = (Monitor(variables=names(4), step=step, detectors={"vmf": True}) for _ in range(2))
    expected, scores = whole.update(TIMES[:700], table), []
    for rows in np.split(np.arange(700), sorted(cuts)):
        scores.append(pieces.update(TIMES[rows], table[rows]).score)
        pieces = Monitor.restore(json.loads(json.dumps(pieces.snapshot())))
    np.testing.assert_array_equal(np.concatenate(scores), expected.score)
    assert pieces.snapshot() == whole.snapshot()
    assert expected.alerts


def test_streams_in_one_batch_do_not_affect_each_other():
    tables = np.random.default_rng(0).normal(size=(3, 400, 5))
    together = Monitor(variables=names(5)).update(np.tile(TIMES[:400], 3), np.vstack(tables), np.repeat(range(3), 400))
    np.testing.assert_array_equal(together.score, np.concatenate([watch(table).score for table in tables]))


@pytest.mark.parametrize("variables", ["cpu", ["a", "a"], names(65)])
def test_unusable_names_are_refused(variables):
    with pytest.raises(InputError, match="at most 64 different names"):
        Monitor(variables=variables)


@pytest.mark.parametrize(
    ("first", "settings"),
    [("shift", {}), ("shift", {"on_shift": "hold"}), ("flatline", {}), ("dip", {"direction": "up"})],
)
def test_a_fault_in_one_variable_does_not_hide_a_later_one_in_another(first, settings):
    table = np.random.default_rng(0).normal(size=(len(TIMES), 4))
    table[AT:, 0] = {"shift": table[AT:, 0] + 30, "flatline": 0.5, "dip": table[AT:, 0] - 30}[first]
    table[AT + 40 : AT + 45, 2] += 25
    alerts = since_the_fault(table, **settings)
    assert [alert.variable for alert in alerts] == ["v00"] * (first != "dip") + ["v02"]
    assert alerts[-1].fired_at == 1000 * TIMES[AT + 40]


def test_a_filtered_variable_does_not_hide_one_that_moves_at_the_same_moment():
    table = np.random.default_rng(0).normal(size=(len(TIMES), 4))
    table[AT, :2] += [-60, 25]
    assert [alert.variable for alert in since_the_fault(table, direction="up")] == ["v01"]


def test_a_shift_of_every_variable_and_its_recovery_are_one_alert():
    table = np.random.default_rng(0).normal(100, 1, (len(TIMES), 5))
    table[AT : AT + 180] -= [20, 30, 25, 15, 40]
    [alert] = since_the_fault(table)
    assert alert.variable == alert.variables[0][0]
    assert alert.summary("host").endswith("and stayed there; 4 other variables moved too")


@pytest.mark.parametrize("count", [2, 3])
def test_a_correlation_that_comes_back_is_one_alert_with_the_right_onset(count):
    for seed in range(5):
        table = np.random.default_rng(seed).normal(size=(len(TIMES), count))
        table[:, 1] = np.where(abs(np.arange(len(TIMES)) - AT - 100) < 100, -0.8, 0.8) * table[:, 0] + 0.6 * table[:, 1]
        [alert] = since_the_fault(table)
        assert alert.onset / 1000 == pytest.approx(TIMES[AT], abs=20 * 60)


def test_variables_that_are_related_only_by_day_are_quiet_from_the_third():
    rng, times = np.random.default_rng(0), START + 60 * np.arange(6 * 1440)
    load = (abs(times % 86400 / 3600 - 13) < 5) * rng.normal(100, 10, len(times))
    result = Monitor(variables=names(3)).update(times, load[:, None] + rng.normal(20, 2, (len(times), 3)))
    assert not result.alerting[3 * 1440 :].any()


def test_a_counter_that_is_no_variable_is_refused():
    with pytest.raises(InputError, match="there is no variable 'trafic'"):
        Monitor(variables=["cpu", "traffic"], counters=["trafic"])
