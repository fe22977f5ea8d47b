"""Tables, options, features and calibration, which are the same for every method."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from henka import InputError
from henka.fitted import METHODS, Model
from henka.fitted.null import Ranks
from henka.fitted.options import COMMON
from henka.fitted.power import Power
from tests.fitted.tables import COLUMNS, broken, related, series

pytestmark = pytest.mark.filterwarnings("error")

ROWS = related(100)
TABLE = dict(zip(COLUMNS, ROWS.T, strict=True))
TIMES = np.arange(100).astype("datetime64[ms]")


@pytest.mark.parametrize("form", [dict, pd.DataFrame, pl.DataFrame])
def test_named_columns_are_found_in_any_order_and_among_others(form):
    model = Model("hotelling").fit(form(TABLE))
    shuffled = form({"note": ["text"] * 100, **dict(reversed(TABLE.items()))})
    assert model.columns == tuple(COLUMNS)
    assert_array_equal(model.score(shuffled), model.score(ROWS))
    assert_array_equal(model.score(np.asfortranarray(ROWS)), model.score(ROWS.tolist()))
    with pytest.raises(InputError, match="lacks 'b', 'd'"):
        model.score(form({name: TABLE[name] for name in "ac"}))


def test_incomplete_and_anomalous_rows_teach_nothing():
    rows = np.r_[[[1, np.nan, 2, 3], [np.inf, 1, 2, 3]], broken(ROWS[:5]), ROWS]
    model = Model("knn").fit(rows, labels=[0, 0, *[1] * 5, *[0] * 100])
    assert (model.dropped, model.describe()["rows"]) == (2, 100)
    assert_array_equal(model.score(ROWS), Model("knn").fit(ROWS).score(ROWS))


@pytest.mark.parametrize(
    ("method", "options", "arguments", "cause"),
    [
        ("forest", {}, {}, "no method 'forest'; there are gaussian"),
        ("knn", {"k": 3}, {}, "no parameter 'k'; it has neighbours"),
        ("knn", {"neighbours": "2.5"}, {}, "neighbours must be a whole number"),
        ("svdd", {"bandwidth": 0}, {}, "bandwidth must be a number from 1e-06"),
        ("knn", {"calibration": "law"}, {}, "no law"),
        ("knn", {"derived": {"r": "a / e"}}, {}, "uses 'e', which is not among a, b"),
        ("knn", {"derived": {"a": "b / c"}}, {}, "2 variables are named 'a'"),
        ("knn", {"derived": {"r": "log(-a)"}}, {}, "'r' has no number in 100 of 100 rows"),
        ("knn", {"derived": {"r": "-a"}, "power": "box-cox"}, {}, "positive values, and 'r' has"),
        ("knn", {"window": 30}, {}, "at least 150 normal rows"),
        ("knn", {}, {"table": {**TABLE, "b": ["high"] * 100}}, "numbers in column 'b'"),
        ("knn", {}, {"table": {**TABLE, "b": [1]}}, "columns of one length"),
        ("knn", {}, {"table": pl.DataFrame({**TABLE, "at": TIMES})}, "'at' holds times"),
        ("knn", {}, {"table": pd.DataFrame({**TABLE, "at": pd.to_datetime(TIMES, utc=True)})}, "'at' holds times"),
        ("knn", {}, {"table": pd.DataFrame(ROWS, columns=list("abca"))}, "one column named 'a'"),
        ("knn", {}, {"table": ROWS[:0]}, "at least 3 complete normal rows, got 0"),
        ("knn", {}, {"table": ROWS[0]}, "expected a table"),
        ("knn", {}, {"table": np.ones((5, 600))}, "1 to 512 variables"),
        ("knn", {}, {"labels": [1] * 100}, "at least 3 complete normal rows, got 0"),
        ("knn", {}, {"labels": [0] * 99}, "a label for each of the 100 rows"),
        ("knn", {}, {"labels": [1, -1] * 50}, "must be 0 .* or 1 .* got -1"),
        ("knn", {}, {"unlabelled": ROWS}, "knn has no use for an unlabelled"),
        ("kliep", {}, {"unlabelled": ROWS * np.nan}, "no complete row"),
        ("lmnn", {}, {"labels": [0] * 100}, "one class only"),
        ("gp", {"target": "e"}, {}, "target 'e' is not among"),
        ("hotelling", {}, {"table": related(20, width=30)}, "at least 32 normal rows here, got 20"),
        ("subspace", {"components": 4}, {}, "fewer than the 4 variables"),
        ("graphical-lasso", {}, {"table": np.ones((5, 201))}, "at most 200 variables"),
        ("naive-bayes", {"distribution": "multinomial"}, {"table": {**TABLE, "c": -ROWS[:, 2]}}, "'c' has negative"),
    ],
)
def test_bad_input_is_refused_with_the_cause(method, options, arguments, cause):
    with pytest.raises(InputError, match=cause):
        Model(method, **options).fit(**{"table": TABLE, **arguments})


def test_options_may_be_text():
    given = Model("mixture", components="2", ridge="1e-3", window="4").options
    assert given == Model("mixture", components=2, ridge=0.001, window=4).options
    assert Model("mixture", components="auto").options == Model("mixture").options


def test_a_threshold_that_is_set_is_kept():
    model = Model("gaussian").fit(ROWS)
    model.threshold = np.median(model.score(ROWS))
    assert Model.from_bytes(model.to_bytes()).flag(ROWS).sum() == 50


def test_a_change_in_a_constant_column_is_flagged():
    model = Model("hotelling").fit({**TABLE, "version": np.full(100, 3.0)})
    row = {**TABLE, "version": np.full(100, 4.0)}
    assert model.flag(row).all()
    assert (model.shares(row)[:, -1] > 0.99).all()


def test_a_derived_ratio_shows_a_broken_relation():
    rng = np.random.default_rng(0)
    traffic = rng.uniform(10, 100, 300)
    table = {"cpu": traffic * rng.normal(1, 0.05, 300), "traffic": traffic}
    rows = {"cpu": [80, 80, 80], "traffic": [80, 30, 0]}
    model = Model("gaussian", derived={"cost": "cpu / traffic"}).fit(table)
    assert not Model("gaussian").fit(table).flag(rows)[:2].any()
    assert model.flag(rows).tolist() == [False, True, False]
    assert model.variables[model.shares(rows)[1].argmax()] == "cost"
    assert np.isnan(model.score(rows)[2])


def test_a_variable_derived_from_a_gps_target_is_refused():
    with pytest.raises(InputError, match="'twice' gives away the target 'd'"):
        Model("gp", derived={"twice": "2 * d"}).fit(TABLE)


@pytest.mark.parametrize(
    ("kind", "oracle", "shift"), [("box-cox", stats.boxcox, 0), ("yeo-johnson", stats.yeojohnson, 1)]
)
def test_power_transforms(kind, oracle, shift):
    values = np.random.default_rng(0).gamma(2, size=(300, 1)) - shift
    power = Power.fit(values, kind, ("x",))
    expected, exponent = oracle(values[:, 0] / np.median(abs(values)))
    assert power.exponent[0] == pytest.approx(exponent, abs=1e-4)
    assert_allclose(power(values)[:, 0], expected, atol=1e-3)


def test_a_power_transform_brings_the_law_back_and_hides_no_outlier():
    rng = np.random.default_rng(0)
    rows = np.c_[rng.lognormal(size=2000), 1e9 / np.sqrt(rng.normal(1, 0.2, 2000))]
    model = Model("hotelling", power="auto").fit(rows)
    assert [each.describe()["calibration"] for each in (Model("hotelling").fit(rows), model)] == ["rows", "law"]
    outliers = np.array([[1, 1e12], [1, 0], [0, 1e9], [-5, 1e9], [1e99, 1e9]])
    assert (model.surprise(outliers) > 50).all()
    assert_array_equal(np.concatenate([model.score(row[None]) for row in rows[:50]]), model.score(rows)[:50])


def test_a_window_reads_only_the_rows_just_before():
    model, fresh = Model("hotelling", window=5).fit(ROWS), related(30, seed=1)
    means = [pd.DataFrame(rows).rolling(5).mean().to_numpy() for rows in (ROWS, fresh)]
    assert_allclose(model.score(fresh), Model("hotelling").fit(means[0]).score(means[1]))
    assert_array_equal(model.score(fresh[8:13])[-1], model.score(fresh)[12])
    assert model.dropped == 0


def test_a_window_that_holds_an_anomalous_row_is_not_learned():
    assert Model("gaussian", window=5).fit(ROWS, labels=np.arange(100) == 50).describe()["rows"] == 100 - 4 - 5


def test_a_series_is_calibrated_by_blocks():
    alone, default = (Model("knn", calibration=kind).fit(series(1000)) for kind in ("rows", "auto"))
    assert alone.flag(series(5000, seed=1)).mean() > 0.3
    assert Model.from_bytes(default.to_bytes()).describe()["calibration"] == "blocks"
    assert default.threshold == Model("knn", calibration="blocks").fit(series(1000)).threshold


def test_a_series_too_short_to_spare_a_block_is_still_fitted():
    assert Model("hotelling").fit(series(60, width=50)).describe()["calibration"] != "blocks"
    assert Model("knn").fit(series(60, width=50)).describe()["calibration"] == "blocks"


def test_groups_listed_one_after_another_are_no_series():
    rows = related(1000) + 30 * np.eye(4)[np.repeat([0, 1, 2], [600, 250, 150])]
    model = Model("knn").fit(rows)
    assert model.describe()["calibration"] == "rows"
    assert model.flag((rows[:100] + rows[-100:]) / 2).all()


def test_skewed_rows_of_a_small_table_get_the_false_alarms_asked_for():
    tables = np.random.default_rng(0).lognormal(sigma=0.3, size=(30, 1200, 21))
    law, default = (
        np.mean([Model("hotelling", calibration=kind).fit(rows[:200]).flag(rows[200:]) for rows in tables])
        for kind in ("law", "auto")
    )
    assert default < 0.02 < 0.035 < law


def test_lof_takes_fewer_neighbours_from_few_rows():
    assert Model("lof").fit(ROWS[:21]).describe()["chosen"] == {"neighbours": 7}


def test_heavy_tails_refute_the_law():
    rows = np.random.default_rng(0).standard_t(3, size=(22_000, 3))
    law, auto = (Model("hotelling", calibration=kind, false_alarms=1e-3).fit(rows[:2000]) for kind in ("law", "auto"))
    assert law.flag(rows[2000:]).mean() > 0.008
    assert auto.flag(rows[2000:]).mean() < 0.003


@pytest.mark.parametrize("law", [stats.norm, stats.chi2(4), stats.expon, stats.pareto(4)], ids=lambda law: "")
def test_the_tail_beyond_the_scores_seen_errs_towards_silence(law):
    samples = law.rvs(size=(40, 1000), random_state=0)
    chances = np.array([[law.sf(Ranks.of(sample).threshold(p)) / p for p in (0.1, 0.01, 1e-4)] for sample in samples])
    assert_allclose(chances.mean(axis=0)[:2], 1, atol=0.15)
    assert np.median(chances[:, 2]) < 1.6


def test_one_stray_score_does_not_blind_the_tail():
    scores = stats.expon.rvs(size=1000, random_state=0)
    assert Ranks.of(np.r_[scores, 1e9]).surprise(np.array([200.0])) > 12


def test_the_manual_names_every_method_and_option_and_its_examples_run():
    page = (Path(__file__).parents[2] / "docs/methods.md").read_text()
    for name in {*METHODS, *COMMON, *(option for method in METHODS.values() for option in method.accepted)}:
        assert f"`{name}`" in page
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
