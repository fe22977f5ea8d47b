import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from henka_service.tables.model_file import read_model
from tests.tables.commands import engines, henka

EVALUATE = "evaluate", "labelled.csv", "--label", "fault", "--method", "gaussian", "--method", "hotelling"
START = 1772409600


def compared(before, after, *options):
    before.write_csv("before.csv")
    after.write_csv("after.csv")
    return json.loads(henka("compare", "before.csv", "after.csv", "--format", "json", *options).stdout)


def day_of_latency(seed, start, shift=0):
    seconds = start + 300 * np.arange(288)
    latency = 100 + shift + 30 * np.sin(2 * np.pi * seconds / 86_400) + np.random.default_rng(seed).normal(0, 2, 288)
    return pl.DataFrame({"time": seconds, "latency": latency})


def test_evaluate_ranks_the_methods_and_names_rows_as_the_file_does():
    table = engines(200, 1, faults=20)
    table[199, "heat"], table[179, "noise"] = table[199, "speed"] / 40, 99
    table.write_csv("labelled.csv")
    found = json.loads(henka(*EVALUATE, "--split", "time", "--format", "json", "--out", "best").stdout)
    assert [it["method"] for it in found["methods"]] == ["hotelling", "gaussian"]
    assert found["split"]["test"] == {"normal": 36, "anomalous": 10}
    assert [it["row"] for it in found["misses"]] == [201]
    assert [(it["row"], it["variables"][0]["name"]) for it in found["false_alarms"]] == [(181, "noise")]
    assert read_model(Path("best")).threshold == found["methods"][0]["threshold"]
    text = henka(*EVALUATE, "--split", "time").stdout
    assert "hotelling missed 1 row." in text
    assert text.splitlines()[-1].split()[::2] == ["181", "noise"]


def test_an_option_goes_to_the_methods_that_have_it():
    henka(*EVALUATE[:6], "--method", "knn", "--option", "neighbours=3", "--option", "gaussian.window=500", "--out", "m")
    assert read_model(Path("m")).options["neighbours"] == 3
    assert "none of the chosen methods" in henka(*EVALUATE, "--option", "neighbours=3", exits=2).stderr


@pytest.mark.parametrize(("rows", "faults", "cause"), [(50, 50, "one class only"), (8, 3, "too few rows")])
def test_evaluate_needs_enough_of_each_class(rows, faults, cause):
    engines(rows, 0, faults).write_csv("labelled.csv")
    assert f"labelled.csv: {cause}" in henka(*EVALUATE, exits=2).stderr


def test_compare_matches_columns_by_name_and_says_what_it_left_out():
    after = engines(300, 2).select(pl.col("noise").alias("Noise") + 2, "heat", "speed", extra=1, host=pl.lit("a"))
    found = compared(engines(300, 0), after)
    assert [it["name"] for it in found["variables"] if it["changed"]] == ["noise"]
    assert found["notes"] == ["Left out 'extra': only after has numbers there."]
    assert compared(engines(300, 0), after, "--ignore", "noise", "--ignore", "extra")["verdict"] == "unchanged"


@pytest.mark.parametrize("start", [START + 7, START + 7 * 86_400])
def test_rows_at_the_same_time_or_time_of_day_are_paired(start):
    control = day_of_latency(0, START)
    assert compared(control, day_of_latency(1, start)[3:])["verdict"] == "unchanged"
    found = compared(control, day_of_latency(1, start, shift=2)[3:].reverse())
    assert (found["verdict"], found["paired"], found["rows"]) == ("changed", True, [285, 285])
    assert compared(control, day_of_latency(1, start, shift=2), "--unpaired")["verdict"] == "too_few_rows"


def test_compare_exits_by_its_verdict_only_when_asked():
    engines(300, 2).write_csv("same.csv")
    engines(2, 2).write_csv("short.csv")
    engines(300, 2).with_columns(heat=150 - pl.col("heat")).write_csv("flipped.csv")
    assert "speed ~ heat" in henka("compare", "normal.csv", "flipped.csv").stdout
    henka("compare", "normal.csv", "flipped.csv", "--exit-code", exits=1)
    assert "No change" in henka("compare", "normal.csv", "same.csv", "--exit-code").stdout
    assert "Too few" in henka("compare", "short.csv", "short.csv", "--exit-code", exits=3).stdout


@pytest.mark.parametrize("command", [EVALUATE, ("compare", "normal.csv", "labelled.csv")])
def test_a_report_is_written_but_never_over_an_input(command):
    henka(*command, "--report", "report.html")
    assert "heat" in Path("report.html").read_text()
    assert "would overwrite" in henka(*command, "--report", "labelled.csv", exits=2).stderr
