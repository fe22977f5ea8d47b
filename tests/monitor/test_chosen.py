"""Detectors and models that a rule adds."""

import json

import numpy as np
import pytest

from henka import InputError, Model, Monitor
from henka.online import DETECTORS
from tests.monitor.case import START
from tests.monitor.noise import autocorrelated

TIMES = START + 60 * np.arange(3000)
OPTIONAL = [name for name, kind in DETECTORS.items() if not kind.by_default]


def load_and_latency(rng, count):
    load = rng.uniform(0, 10, count)
    return np.column_stack([5 + (load - 5) ** 2 + rng.normal(0, 0.3, count), load])


def fitted(method="gp", **options):
    return Model(method, **options).fit(load_and_latency(np.random.default_rng(0), 400), columns=["latency", "load"])


@pytest.mark.parametrize("name", OPTIONAL)
@pytest.mark.parametrize("variables", [(), ("a", "b", "c")], ids=["scalar", "vector"])
def test_a_chosen_detector_is_exported_and_quiet_on_noise(name, variables):
    values = np.random.default_rng(0).normal(50, 1, (3000, 3) if variables else 3000)
    result = Monitor(variables=variables, detectors={name: True}).update(TIMES, values)
    assert 0 < result.detectors[name][500:].max() < 1
    assert not result.alerts


def test_a_chosen_detector_can_raise_an_alert_by_itself():
    shape = np.tile([0, 1, 2, 3, 4, 5, 6, 7, 6, 5, 4, 3, 2, 1.0], 215)[:3000]
    shape[2803:2831] = np.tile([3, 4, 5, 4], 7)
    values = shape + np.random.default_rng(0).normal(0, 0.05, 3000)
    off = dict.fromkeys(["mixture", "cusum", "sst", "density_ratio"], False)
    assert not Monitor(detectors=off).update(TIMES, values).alerting[2800:].any()
    *_, (_, alert) = Monitor(detectors=off | {"neighbours": True}).update(TIMES, values).alerts
    assert alert.detectors == ("neighbours",)
    assert 2800 <= (alert.fired_at / 1000 - START) / 60 <= 2830


def test_a_model_sees_latency_that_is_odd_for_the_load():
    table = load_and_latency(np.random.default_rng(1), 3000)
    table[2500:2520] = np.random.default_rng(2).uniform([9, 4], [20, 6], (20, 2))
    result = Monitor(variables=["latency", "load"], model=fitted(target="latency")).update(TIMES, table)
    [(_, alert)] = result.alerts
    assert "model" in alert.detectors
    assert alert.variables[0][0] == "latency"
    assert alert.fired_at == 1000 * TIMES[2500]
    assert result.alerting[2500:2520].all()
    assert not result.alerting[2540:].any()
    assert "latency of api, at" in alert.summary("api")
    assert "unusual to its model" in alert.summary("api")


def test_a_model_with_a_window_scores_alike_however_points_are_batched_or_restored():
    table, model = load_and_latency(np.random.default_rng(1), 200), fitted("hotelling", window=5)
    whole = Monitor(variables=["latency", "load"], model=model).update(TIMES[:200], table).detectors["model"]
    monitor, pieces = Monitor(variables=["latency", "load"], model=model), []
    for rows in np.split(np.arange(200), [2, 3, 100, 101, 103]):
        pieces.append(monitor.update(TIMES[rows], table[rows]).detectors["model"])
        monitor = Monitor.restore(json.loads(json.dumps(monitor.snapshot())))
    np.testing.assert_array_equal(np.concatenate(pieces), whole)
    assert np.isfinite(whole[60:]).all()


@pytest.mark.parametrize(
    ("variables", "cause"), [((), "the stream holds one number"), (("load", "cpu"), "the model reads latency")]
)
def test_a_model_that_reads_other_variables_is_refused(variables, cause):
    with pytest.raises(InputError, match=cause):
        Monitor(variables=variables, model=fitted("hotelling"))


def test_a_model_is_quiet_on_healthy_rows_that_resemble_their_neighbours():
    rng, times = np.random.default_rng(0), START + 60 * np.arange(20_000)
    model = Model("hotelling").fit(autocorrelated(rng, (5000, 2), 0.95), columns=["a", "b"])
    result = Monitor(variables=["a", "b"], model=model).update(times, autocorrelated(rng, (len(times), 2), 0.95))
    assert np.nanmax(result.detectors["model"]) < 1
