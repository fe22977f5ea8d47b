import csv
import json

import numba
import numpy as np
import polars as pl
import pytest

from henka.fitted import Model
from henka.monitor.fleet import Fleet
from henka.monitor.settings import Settings
from henka.state import Runs
from henka_service.backtest import replay
from tests.backtest.history import POINTS, START, alerts, backtest, configured, noisy, stamp, write


@pytest.fixture
def data(tmp_path):
    columns = {'cpu{host="a"}': noisy(0, (900, 910)), 'cpu{host="b"}': noisy(1, (1497, 1500)), "calm": noisy(2)}
    return write(tmp_path / "data.csv", columns)


def test_each_alert_comes_once_in_its_final_state(data):
    ended, still_open = alerts(data)
    assert (ended["name"], ended["labels"], ended["fired_at"]) == ("cpu", {"host": "a"}, stamp(900))
    assert (ended["status"], ended["direction"]) == ("resolved", "up")
    assert ended["resolved_at"] > ended["fired_at"]
    assert (still_open["labels"], still_open["status"], still_open["resolved_at"]) == ({"host": "b"}, "firing", None)


def test_the_table_is_in_local_time_and_messages_stay_off_it(data, tmp_path):
    result = backtest(data, *configured(tmp_path, timezone="Asia/Tokyo"))
    header, first, second = result.stdout.splitlines()[:3]
    assert header.startswith("FIRED (Asia/Tokyo)")
    assert first.split()[:3] == ["2026-03-03", "00:00:00", 'cpu{host="a"}']
    assert " open " in second
    assert "4,500 points of 3 streams" in result.stderr


def test_times_without_a_zone_are_in_the_configured_one(tmp_path):
    rows = [f"{stamp(row)[:-1]},{value}" for row, value in enumerate(noisy(0, (900, 910)))]
    (path := tmp_path / "local.csv").write_text("\n".join(["time,x", *rows]))
    config = configured(tmp_path, timezone="Asia/Tokyo")
    assert [it["fired_at"] for it in alerts(path, *config)] == [stamp(900 - 9 * 60)]
    assert [it["fired_at"] for it in alerts(path, *config, "--file-timezone", "UTC")] == [stamp(900)]


def test_rules_match_the_labels_in_a_header(data, tmp_path):
    rules = [{"match": 'cpu{host="b"}', "ignore": True}, {"match": "cpu", "drop_labels": ["host"]}]
    assert [(it["labels"], it["fired_at"]) for it in alerts(data, *configured(tmp_path, rules=rules))] == [
        ({}, stamp(900))
    ]


def test_it_shows_the_incidents_that_routes_would_have_sent(tmp_path):
    columns = {
        f'm{metric}{{host="h{host}"}}': noisy(10 * host + metric, *[(900, 910)] * (host == 3))
        for host in range(8)
        for metric in range(5)
    }
    path = write(tmp_path / "fleet.csv", columns)
    config = configured(tmp_path, routes=[{"name": "ops", "receivers": [{"webhook": {"url": "${UNSET_HOOK}"}}]}])
    *_, incident, _, totals = backtest(path, *config).stdout.splitlines()
    assert incident.split()[2:4] == ["ops", "5"]
    assert "5 streams with host=h3 changed" in incident
    assert "1 incident and sent 2 notifications" in totals
    result = backtest(path, *config, "--format", "jsonl")
    assert len(result.stdout.splitlines()) == 5
    assert totals in result.stderr


def test_scores_are_the_fleets_own_to_the_bit(tmp_path):
    values = noisy(0, (900, 910))
    backtest(write(tmp_path / "x.csv", {"x": values}), "--scores", tmp_path / "scores.csv")
    fleet, times = Fleet(Settings()), (START + 60 * np.arange(POINTS)) * 1000
    scores = fleet.update(Runs(np.array([0]), np.array([0, POINTS])), times, values[:, None])
    written = pl.read_csv(tmp_path / "scores.csv", infer_schema_length=None)
    assert written.columns == ["name", "time", "value", "score", "expected", "lower", "upper", *fleet.detectors]
    assert written.row(0)[:4] == ("x", stamp(0), values[0], None)
    expected = np.column_stack(
        [scores.value, scores.score, scores.expected, scores.lower, scores.upper, scores.detectors]
    )
    np.testing.assert_array_equal(written.drop("name", "time").to_numpy(), expected)


def test_results_do_not_depend_on_how_streams_are_batched(tmp_path, monkeypatch):
    paths = [
        write(tmp_path / f"{i}.csv", {f"s{i}": noisy(i, (800 + i, 810 + i), points=900 + 50 * i)}) for i in range(5)
    ]

    def results():
        found = alerts(*paths, "--scores", tmp_path / "scores.csv")
        return found, sorted((tmp_path / "scores.csv").read_text().splitlines())

    whole = results()
    monkeypatch.setattr(replay, "BATCH_VALUES", 333)
    monkeypatch.setattr(replay, "_MOST_STREAMS", 2)
    assert results() == whole
    assert [it["name"] for it in whole[0]] == [f"s{i}" for i in range(5)]


def test_joint_makes_a_file_one_stream(tmp_path):
    path = write(tmp_path / "pump.csv", {"pressure": noisy(0), "flow": noisy(1, (900, 910))})
    found = alerts(path, "--joint", "--scores", tmp_path / "scores.csv")
    assert [(it["name"], it["fired_at"]) for it in found] == [("pump", stamp(900))]
    written = pl.read_csv(tmp_path / "scores.csv", infer_schema_length=None)
    assert written["value.pressure"].to_list() == noisy(0).tolist()
    assert written["score"][900] >= 1


def test_joint_scores_a_counter_as_its_rate_and_an_empty_cell_as_missing(tmp_path):
    cpu = pl.Series(noisy(0)).scatter(range(800, 820), None)
    path = write(tmp_path / "web.csv", {"cpu": cpu, "requests_total": noisy(1).cumsum()})
    assert alerts(path, "--joint", "--scores", tmp_path / "scores.csv") == []
    written = pl.read_csv(tmp_path / "scores.csv", infer_schema_length=None)
    assert written["value.cpu"].to_list() == cpu.to_list()
    np.testing.assert_allclose(written["value.requests_total"][1:], noisy(1)[1:] / 60)
    assert written["score"][800:820].null_count() == 0


def test_a_group_says_what_it_lacks(tmp_path):
    groups = [{"name": "pair", "variables": {"a": "a", "b": "b"}}, {"name": "idle", "variables": {"c": "c"}}]
    said = backtest(write(tmp_path / "a.csv", {"a": noisy(0, points=9)}), *configured(tmp_path, groups=groups)).stderr
    assert "pair: b is missing" in said
    assert "the group idle has no members" in said


def test_a_model_that_is_not_given_or_does_not_fit_is_named(tmp_path):
    path, config = (
        write(tmp_path / "a.csv", {"a": noisy(0, points=9)}),
        configured(tmp_path, rules=[{"match": "a", "model": "m"}]),
    )
    (tmp_path / "m.npz").write_bytes(Model("gaussian").fit({"x": noisy(0), "y": noisy(1)}).to_bytes())
    assert "fits no stream" in backtest(path, "--model", tmp_path / "m.npz", exits=2).stderr
    assert "add --model m=FILE" in backtest(path, *config).stderr
    assert "the model m, which does not fit" in backtest(path, *config, "--model", tmp_path / "m.npz").stderr
    assert (
        "no rule attaches a model named n" in backtest(path, *config, "--model", f"n={tmp_path}/m.npz", exits=2).stderr
    )


def test_a_wait_for_the_compiler_is_announced_once(data, monkeypatch):
    backtest(data)
    assert "Compiling" not in backtest(data).stderr

    def cold(*arguments, **options):
        numba.njit(lambda: 1)()
        numba.njit(lambda: 2)()
        return replay.replay(*arguments, **options)

    monkeypatch.setattr("henka_service.backtest.run.replay", cold)
    assert backtest(data).stderr.count("Compiling") == 1


def test_names_stay_text_in_a_spreadsheet_and_on_a_terminal(tmp_path):
    names = ["=1+1", "@SUM(A1)", "-x", "red\x1b[31m"]
    path = write(tmp_path / "x.csv", dict.fromkeys(names, noisy(0, (900, 910))))
    printed = backtest(path, "--scores", tmp_path / "scores.csv").stdout
    assert "\x1b" not in printed
    assert "red\\x1b[31m" in printed
    with (tmp_path / "scores.csv").open() as scores:
        assert {row["name"] for row in csv.DictReader(scores)} == {"'=1+1", "'@SUM(A1)", "'-x", names[3]}


def test_too_short_a_history_says_so(tmp_path):
    result = backtest(write(tmp_path / "x.csv", {"x": noisy(0, points=10)}))
    assert result.stdout == "No alerts.\n"
    assert "never finished warming up" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "give either files"),
        (["absent.csv"], "absent.csv: No such file"),
        (["."], "Is a directory"),
        (["data.csv", "--scores", "data.csv"], "--scores would overwrite"),
        (["data.csv", "--scores", "absent/out.csv"], "--scores must name a file in a folder that exists"),
        (["data.csv", "--config", "absent.yaml"], "absent.yaml"),
        (["data.csv", "--labels", "absent.csv"], "absent.csv: No such file"),
        (["data.csv", "--file-timezone", "Mars"], "Europe/Berlin"),
        (["data.csv", "--time-format", "iso"], "expected s, ms"),
        (["data.csv", "--encoding", "runes"], "unknown encoding"),
        (["--prometheus", "localhost"], "--query"),
        (["--prometheus", "localhost", "--query", "up", "--since", "long"], "--since: expected a duration"),
    ],
)
def test_bad_input_exits_2_with_its_cause(data, monkeypatch, arguments, cause):
    monkeypatch.chdir(data.parent)
    result = backtest(*arguments, exits=2)
    assert cause in result.stderr
    assert result.stdout == ""


def test_points_may_leave_variables_out_and_cannot_add_any(tmp_path):
    values = [{"a": 1, "b": None}, {"b": 2}, {"a": 3, "typo": 4}, {"a": 5, "b": 6}]
    (tmp_path / "points.json").write_text(
        json.dumps({"name": "pump", "times": [stamp(it) for it in range(4)], "values": values})
    )
    said = backtest(tmp_path / "points.json", "--scores", tmp_path / "scores.csv").stderr
    assert "skipped 1 point of pump with 'typo'" in said
    assert pl.read_csv(tmp_path / "scores.csv")["value.a", "value.b"].rows() == [(1, None), (None, 2), (5, 6)]
