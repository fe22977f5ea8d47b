import csv
import io
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.covariance import EmpiricalCovariance

from henka.fitted import LARGEST_FILE, METHODS
from henka_service import limits
from henka_service.cli import model_options
from henka_service.tables.model_file import read_model
from tests.tables.commands import engines, henka

FIT = "fit", "normal.csv", "--out", "m", "--method"
VALIDATION = "--validation", "labelled.csv", "--label", "fault"


def scores(table, *options, model="engine.model"):
    return pl.read_csv(henka("score", model, table, "--format", "csv", *options).stdout.encode())


def test_the_help_names_every_method():
    assert sorted(model_options.METHODS.split(", ")) == sorted(METHODS)


def test_any_model_that_can_be_written_can_be_uploaded(monkeypatch):
    assert LARGEST_FILE == limits.MODEL_BYTES
    monkeypatch.setattr("henka.fitted.file.LARGEST_FILE", 1000)
    assert "the limit is 1,000" in henka(*FIT, "knn", exits=2).stderr


def test_scores_are_the_methods_with_the_threshold_at_1():
    henka(*FIT, "hotelling")
    assert scores("labelled.csv", model="m").columns == ["score", "anomaly"]
    found = scores("labelled.csv", "--explain", model="m")
    oracle = EmpiricalCovariance().fit(engines(300, 0).to_numpy()).mahalanobis(engines(200, 1, 20)[:, :3].to_numpy())
    np.testing.assert_allclose(found["raw_score"], oracle, rtol=1e-3)
    assert (found["anomaly"] == (found["score"] > 1).cast(pl.Int64)).all()
    assert found["anomaly"][-20:].sum() == 20 > 3 * found["anomaly"][:-20].sum()
    assert all("heat" in text for text in found["variables"][-20:])
    assert henka("score", "m", "labelled.csv").stdout.splitlines()[-1].split()[:3:2] == ["201", "yes"]


@pytest.mark.parametrize("method", ["hotelling", "lmnn"])
def test_a_validation_table_sets_the_threshold(method):
    assert "best F1 on labelled.csv, 1.00" in henka(*FIT, method, *VALIDATION).stdout
    assert scores("labelled.csv", model="m")["anomaly"][:-20].sum() == 0


def test_options_reach_the_model():
    henka(*FIT, "knn", "--option", "neighbours=7", "--derive", "r = heat/speed", "--power", "auto", "--ignore", "NOISE")
    model = read_model(Path("m"))
    assert (model.variables, model.options["neighbours"], model.options["power"]) == (("speed", "heat", "r"), 7, "auto")
    henka(*FIT, "gaussian", "--false-alarms", "20%")
    assert scores("normal.csv", model="m")["anomaly"].mean() == pytest.approx(0.2, abs=0.06)


@pytest.mark.parametrize(
    ("normal", "anomalous", "options"),
    [("0.0", "1.0", ()), ("OK", "Fault", ()), (None, "x", ()), (1, -1, ("--normal", "1")), (False, True, ())],
)
def test_labels_as_people_write_them_keep_faults_out_of_the_fit(normal, anomalous, options):
    engines(200, 1, 20).with_columns(fault=pl.Series([normal] * 180 + [anomalous] * 20)).write_csv("normal.csv")
    henka(*FIT, "hotelling", "--label", "fault", *options)
    assert Path("m").read_bytes() == read_model(Path("m")).fit(engines(200, 1, 20)[:180, :3]).to_bytes()


def test_a_yes_under_a_name_such_as_ok_is_normal():
    engines(200, 1, 20).drop("fault").with_columns(is_OK=pl.Series(["yes"] * 180 + ["no"] * 20)).write_csv("normal.csv")
    assert "180 normal rows" in henka(*FIT, "gaussian", "--label", "is_ok").stdout
    engines(200, 1, 180).write_csv("normal.csv")
    assert "marks most rows as anomalous" in henka(*FIT, "gaussian", "--label", "fault").stderr


def test_ids_are_no_variables_and_are_kept_digit_for_digit():
    count = pl.int_range(300)
    ids = {"engineId": count // 3, "Serial number": 10**18 + count, "id": count.cast(pl.String).str.zfill(4)}
    table = engines(300, 0).with_columns(**ids, grid=count)
    table.write_csv("normal.csv")
    assert "'grid' goes up by 1 a row" in henka(*FIT, "gaussian").stderr
    assert read_model(Path("m")).columns == ("speed", "heat", "noise", "grid")
    kept = henka("score", "m", "normal.csv", "--format", "csv", "--keep", "id", "--keep", "serial number").stdout
    assert kept.splitlines()[2].split(",")[2:] == ["0001", "1000000000000000001"]


def test_a_lone_column_with_decimal_commas(folder):
    engines(300, 0).select("heat").write_csv("normal.csv", separator=";", decimal_comma=True)
    henka(*FIT, "gaussian")
    assert (folder / "m").read_bytes() == read_model(Path("m")).fit(engines(300, 0).select("heat")).to_bytes()


def test_times_ids_text_and_totals_are_no_variables(folder):
    times = [datetime(2026, 3, 2) + timedelta(minutes=i) for i in range(300)]
    table = engines(300, 0).with_columns(when=pl.Series(times), by=pl.lit("Ann")).with_row_index("test id").reverse()
    (folder / "normal.csv").write_text(table.write_csv(separator=";", decimal_comma=True) + "Total;900000;22500;1;;\n")
    warnings = henka(*FIT, "hotelling").stderr
    assert all(word in warnings for word in ("'test id'", "'by'", "'Total'"))
    assert Path("m").read_bytes() == Path("engine.model").read_bytes()


def test_a_column_that_only_sounds_like_a_time_is_a_variable():
    table = engines(300, 0).rename({"speed": "time", "heat": "t", "noise": "*"})
    table.with_columns(on=pl.Series(["yes", "No"] * 150)).write_csv("normal.csv")
    henka(*FIT, "gaussian")
    assert read_model(Path("m")).columns == ("time", "t", "* ", "on")


@pytest.mark.parametrize("first", ["NaN", "#DIV/0!", "about 53.4"])
def test_a_lone_columns_first_cell_is_not_taken_for_its_name(folder, first):
    (folder / "normal.csv").write_text("\n".join(["heat", first, *map(str, range(20))]))
    henka(*FIT, "gaussian")
    assert read_model(Path("m")).columns == ("heat",)


def test_constant_and_collinear_columns_are_ordinary():
    extra = {"one": 1, "twin": pl.col("heat"), "sum": pl.col("heat") + pl.col("noise")}
    engines(300, 0).with_columns(**extra).write_csv("normal.csv")
    engines(200, 1, 20).with_columns(**extra).write_csv("labelled.csv")
    henka(*FIT, "hotelling")
    found = scores("labelled.csv", model="m")["anomaly"]
    assert found[-20:].sum() == 20 > 3 * found[:-20].sum()


def test_columns_are_found_by_name_and_an_empty_cell_costs_only_its_row():
    table = engines(200, 1, 20).select("noise", "fault", pl.col("heat").alias("Heat"), "speed")
    table[3, "speed"] = None
    table.write_parquet("other.parquet")
    expected = scores("labelled.csv").rows()
    assert scores("other.parquet").rows() == [*expected[:3], (None, None), *expected[4:]]
    assert (
        "1 row with an empty cell, such as 'speed' in row 4" in henka("score", "engine.model", "other.parquet").stderr
    )


def test_a_window_reads_rows_in_time_order_and_answers_in_the_files():
    henka(*FIT, "hotelling", "--option", "window=4")
    table = engines(50, 2).with_columns(timestamp=1772409600 + pl.int_range(50))
    table.write_csv("forward.csv")
    table.reverse().write_csv("backward.csv")
    forward = scores("forward.csv", model="m")
    assert forward["score"].is_null().arg_true().to_list() == [0, 1, 2]
    assert scores("backward.csv", model="m").reverse().equals(forward)


def test_users_text_stays_text_in_a_spreadsheet_and_a_terminal():
    names = ["=1+1", "@SUM(A1)", "-2+3", "+cmd|x", "-5", "a\x1b[2Jb"]
    engines(300, 0).rename({"heat": "=heat"}).write_csv("normal.csv")
    henka(*FIT, "gaussian")
    engines(6, 1).with_columns(pl.Series("=who", names), pl.lit(999).alias("=heat")).write_csv("rows.csv")
    text = henka("score", "m", "rows.csv", "--format", "csv", "--explain", "--keep", "=who").stdout
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [row["'=who"] for row in rows[:5]] == ["'=1+1", "'@SUM(A1)", "'-2+3", "'+cmd|x", "-5"]
    assert rows[0]["variables"] == "'=heat 100%"
    assert "a\\x1b[2Jb" in henka("score", "m", "rows.csv", "--keep", "=who").stdout


@pytest.mark.parametrize(
    ("content", "arguments", "cause"),
    [
        ("speed,noise\n1,2\n", "score engine.model x", "x: the model needs the column 'heat'"),
        (
            "speed,heat,noise\n1,hot,2\n1,cold,2\n",
            "score engine.model x",
            "'heat' must hold numbers, got 'hot' in row 2",
        ),
        ("speed,heat,noise\n1,,2\n", "score engine.model x", "no row can be scored: 'heat'"),
        ("PK\x03\x04 cut", "score x normal.csv", "x: cannot read the model: it is damaged"),
        ("", "score normal.csv normal.csv", "not a henka model"),
        ("", "score absent normal.csv", "absent: No such file"),
        ("a,b\n1,2\n3,5\n", "fit x --method hotelling --out m", "x: too few rows"),
        ("a,b\nu,v\nw,x\n", "fit x --method hotelling --out m", "no column of numbers"),
        ("", "fit normal.csv --method forest --out m", "there is no method 'forest'"),
        ("", "fit normal.csv --method knn --out m --option k=3", "neighbours"),
        ("", "fit normal.csv --method knn --out normal.csv", "would overwrite normal.csv"),
        ("", "fit normal.csv --method knn --out absent/m", "a folder that exists"),
        ("", "fit normal.csv --method knn --out m --validation labelled.csv", "need --label"),
        ("", "fit normal.csv --method knn --out m --label fault", "no column is named 'fault'"),
        ("speed,heat,noise,y\n1,2,3,0\n", "fit normal.csv --method vmf --out m --validation x --label y", "one class"),
        ("a,y\n1,1\n2,-1\n", "fit x --method knn --out m --label y", "--normal VALUE"),
    ],
)
def test_bad_input_is_refused_with_its_cause(folder, content, arguments, cause):
    (folder / "x").write_text(content)
    result = henka(*arguments.split(), exits=2)
    assert cause in result.stderr
    assert (result.stdout, (folder / "m").exists()) == ("", False)
