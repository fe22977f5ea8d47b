"""What holds for any settings and any values."""

import cProfile
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from henka import InputError, Monitor, SnapshotError
from henka.monitor.evidence import WARMUP
from henka.monitor.fleet import Fleet
from henka.monitor.settings import Settings
from henka.state import Runs
from tests.monitor.case import START

SETTINGS = [
    {},
    {"type": "counter"},
    {"type": "delta", "step": "30m", "aggregate": "sum"},
    {"timezone": "Europe/Berlin", "ignore": ["02:00-03:00"], "for_": "20m", "on_shift": "hold"},
    {"variables": ["a", "b"], "step": "15m"},
    {"variables": ["a", "b", "c"], "detectors": {"sst": False, "mixture": {"components": 2}}},
]


def eventful(seed, chosen, count=3000):
    """Three weeks with a season, uneven gaps, a spike and a shift."""
    rng = np.random.default_rng(seed)
    times = START + np.cumsum(rng.choice([300, 600, 900, 40_000], count, p=[0.4, 0.4, 0.199, 0.001]))
    values = rng.normal(100 + 10 * np.sin(times / 86400 * 2 * np.pi), 1, (len(chosen.get("variables", "x")), count)).T
    values[count // 3] += 500
    values[2 * count // 3 :] += 200
    values = values.cumsum(0) if chosen.get("type") == "counter" else values
    return times, values if "variables" in chosen else values[:, 0]


def columns(result):
    return np.column_stack([*result[:5], *result.detectors.values(), result.alerting])


def final_alerts(*results):
    return {alert.fired_at: alert for result in results for _, alert in result.alerts}


@pytest.mark.parametrize("chosen", SETTINGS, ids=str)
@settings(max_examples=8, deadline=None, derandomize=True)
@given(seed=st.integers(0, 99), cuts=st.lists(st.integers(0, 3000), max_size=8))
def test_batching_and_snapshots_change_no_bit(chosen, seed, cuts):
    times, values = eventful(seed, chosen)
    unbroken, broken, pieces = Monitor(**chosen), Monitor(**chosen), []
    whole = unbroken.update(times, values)
    for piece in np.split(np.arange(len(times)), sorted(cuts)):
        pieces.append(broken.update(times[piece], values[piece]))
        broken = Monitor.restore(json.loads(json.dumps(broken.snapshot())))
    np.testing.assert_array_equal(np.concatenate([columns(piece) for piece in pieces]), columns(whole))
    assert final_alerts(*pieces) == final_alerts(whole) != {}
    assert broken.snapshot() == unbroken.snapshot()


@pytest.mark.parametrize("chosen", SETTINGS, ids=str)
def test_a_stream_among_others_scores_as_it_does_alone(chosen):
    series = [eventful(seed, chosen) for seed in range(3)]
    times, values = map(np.concatenate, zip(*series, strict=True))
    order = np.argsort(times, kind="stable")
    names = np.repeat(["a", "b", "c"], 3000)[order]
    together = Monitor(**chosen).update(times[order], values[order], names)
    for name, own in zip("abc", series, strict=True):
        alone = Monitor(**chosen).update(*own)
        np.testing.assert_array_equal(columns(together)[names == name], columns(alone))
        assert [alert for stream, alert in together.alerts if stream == name] == [alert for _, alert in alone.alerts]


def test_threads_and_empty_runs_change_nothing():
    times, values = map(np.concatenate, zip(*(eventful(seed, {}) for seed in range(3)), strict=True))
    runs = Runs(np.array([7, 1, 2, 0]), np.array([0, 3000, 3000, 6000, 9000]))
    with ThreadPoolExecutor(1) as executor:
        fleets = Fleet(Settings()), Fleet(Settings(), executor=executor)
        first, second = (fleet.update(runs, times * 1000, values[:, None]) for fleet in fleets)
    assert first.changes == second.changes != []
    np.testing.assert_array_equal(first.score, second.score)
    np.testing.assert_array_equal(*(fleet.dump(np.arange(8)) for fleet in fleets))
    assert not fleets[0].dump(np.array([1])).any()


def test_one_point_at_a_time_is_the_same():
    times, values = eventful(0, {}, 300)
    monitor = Monitor()
    scores = [monitor.update_one(time, value, "cpu").score[0] for time, value in zip(times, values, strict=True)]
    np.testing.assert_array_equal(scores, Monitor().update(times, values).score)


EXTREMES = st.sampled_from([0.0, 1.0, -1.0, 0.1, 1e-300, 1e-30, 1e12, 1e12 + 1, 1e38, -1e60, 1e100, -1e100])


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    plateaus=st.lists(st.tuples(EXTREMES, EXTREMES, st.sampled_from([1, 2, 30, 700])), min_size=1, max_size=6),
    cadence=st.sampled_from([0.001, 15, 300, 3600, 86400, 40 * 86400]),
)
def test_any_finite_values_give_finite_results(plateaus, cadence):
    rng = np.random.default_rng(0)
    values = np.concatenate([level + noise * rng.normal(size=count) for level, noise, count in plateaus])
    values = np.tile(values.clip(-1e100, 1e100), 2)
    result = Monitor().update(START + cadence * np.arange(len(values)), values)
    assert np.isnan(result.score[:WARMUP]).all()
    assert np.isfinite(columns(result)[WARMUP:]).all()
    assert (result.lower <= result.upper)[WARMUP:].all()
    for _, alert in result.alerts:
        assert np.isfinite([alert.score, alert.before, alert.after]).all()
        assert alert.onset <= alert.fired_at
        assert alert.summary("x").startswith("x ")


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e9, 0), (1, 1e9), (-1, 0)])
def test_units_do_not_matter(scale, offset):
    times, values = eventful(1, {})
    plain, scaled = (Monitor().update(times, x).alerts for x in (values, values * scale + offset))
    assert [(it.fired_at, it.kind) for _, it in scaled[-2:]] == [(it.fired_at, it.kind) for _, it in plain[-2:]]


@pytest.mark.parametrize(
    ("times", "values", "cause"),
    [
        ([START + 60, START + 60], [1, 2], "the one at index 1 is not after"),
        ([START], [1], "the one at index 0 is not after"),
        ([START + 60], [np.nan], "must be finite"),
        ([START + 60], [1, 2], "need a time for each of the 2 values"),
        ([START * 1000], [1], "Unix seconds"),
        ([np.nan], [1], "Unix seconds"),
        (["noon"], [1], "Unix seconds or numpy datetimes"),
    ],
)
def test_bad_points_are_refused_and_change_nothing(times, values, cause):
    monitor = Monitor()
    monitor.update(np.array([START], "datetime64[s]"), [1])
    before = monitor.snapshot()
    with pytest.raises(InputError, match=cause):
        monitor.update(times, values)
    assert monitor.snapshot() == before


def test_a_snapshot_of_other_parameters_is_refused():
    snapshot = Monitor().snapshot()
    snapshot["parameters"]["detectors"] = {"sst": {"window": 64}}
    with pytest.raises(SnapshotError, match="does not fit"):
        Monitor.restore(snapshot)


def test_it_works_under_a_profiler():
    result = cProfile.Profile().runcall(Monitor().update, np.arange(1, 201), np.arange(200) % 7, np.arange(200) % 2)
    assert np.isfinite(result.score[-1])


def test_an_open_shift_that_keeps_climbing_is_retold_as_a_drift():
    for seed in range(5):
        values = np.random.default_rng(seed).normal(900, 4, 5240) + 0.225 * np.maximum(np.arange(5240) - 5000, 0)
        *_, (_, alert) = Monitor().update(START + 10 * np.arange(5240), values).alerts
        assert (alert.kind, alert.resolved_at) == ("drift", None)
