import hashlib
import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from henka.fitted import Model
from tests.servers import clean_environment, henka_server
from tests.tables.commands import engines, henka

EXAMPLE = Path(__file__).parents[2] / "examples" / "typing_rhythm.py"
ROW = {"speed": 3000, "heat": 75, "noise": 60}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with henka_server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture
def client(server, folder):
    server.client.put("/v1/models/engine", content=(folder / "engine.model").read_bytes()).raise_for_status()
    return server.client


def scores(client, body, name="engine"):
    return client.post(f"/v1/models/{name}/score", json=body).raise_for_status().json()["scores"]


def test_a_model_from_upload_to_deletion(client):
    first, second = (Model(method).fit(engines(300, 0)).to_bytes() for method in ("gaussian", "hotelling"))
    answer = client.put("/v1/models/e.2", content=first)
    assert (answer.status_code, answer.json()["digest"]) == (201, hashlib.sha256(first).hexdigest())
    assert not scores(client, ROW | {"heat": 85}, "e.2")[0]["anomaly"]
    assert client.put("/v1/models/e.2", content=second).status_code == 200
    assert scores(client, ROW | {"heat": 85}, "e.2")[0]["anomaly"]
    assert client.put("/v1/models/e.2", content=first[:-30]).status_code == 400
    assert client.get("/v1/models/e.2/file").content == second

    page = client.get("/v1/models", params={"cursor": "b", "limit": 1}).json()
    assert page["models"] == [client.get("/v1/models/e.2").json()]
    assert (page["models"][0]["method"], page["models"][0]["columns"]) == ("hotelling", list(ROW))
    assert client.get("/v1/models", params={"cursor": page["next"]}).json()["models"][0]["name"] == "engine"
    assert [client.delete("/v1/models/e.2").status_code for _ in range(2)] == [204, 404]
    assert client.post("/v1/models/e.2/score", json=ROW).status_code == 404
    assert client.put("/v1/models/a@b", content=first).status_code == 400


def test_rows_of_every_shape_get_the_scores_that_the_command_gives(client):
    table = engines(200, 1, faults=20)
    printed = pl.read_csv(henka("score", "engine.model", "labelled.csv", "--format", "csv").stdout.encode())
    found = scores(client, {"rows": table.with_columns(id=pl.lit("a")).to_dicts()})
    assert [(it["score"], it["anomaly"]) for it in found] == printed.rows()
    assert {it["name"] for it in found[-1]["variables"]} == {"heat", "speed"}
    assert scores(client, table[:, :3].rows()) == found
    assert scores(client, table.to_dicts()[-1]) == scores(client, table[:, :3].rows()[-1]) == found[-1:]
    assert scores(client, [ROW, ROW | {"heat": None}])[1] == {"score": None, "anomaly": None, "variables": None}


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("models/engine/score", [ROW, {"speed": 1}], 400, "row 1 lacks 'heat', 'noise'"),
        ("models/engine/score", ROW | {"heat": "75"}, 400, "a number for 'heat'"),
        ("models/engine/score", ROW | {"heat": None}, 400, "'heat' has no usable number"),
        ("models/engine/score", ROW | {"heat": 10**400}, 400, "too large"),
        ("models/engine/score", [[1, 2], [3, 4], [5, 6]], 400, "a list of 3 numbers"),
        ("models/engine/score", {"rows": []}, 400, "no rows"),
        ("models/engine/score", "text", 400, "expected a row"),
        ("models/engine/score", [[]] * 100_001, 413, "100000 rows"),
        ("compare", {"before": [1]}, 400, "after"),
        ("compare", {"before": [], "after": [1]}, 400, "before has no rows"),
        ("compare", {"before": {}, "after": [1]}, 400, "before has no rows"),
        ("compare", {"before": {"a": [1], "b": []}, "after": [1]}, 400, "one length"),
        ("compare", {"before": [[1], [1, 2]], "after": [1]}, 400, "rows must all be"),
        ("compare", {"before": {"a": [1]}, "after": {"b": [1]}}, 400, "share no column"),
        ("compare", {"before": [{str(i): 1} for i in range(3000)], "after": [1]}, 413, "cells in a table"),
    ],
)
def test_bad_bodies_are_refused_with_their_cause(client, path, body, status, cause):
    answer = client.post(f"/v1/{path}", json=body)
    assert (answer.status_code, cause in answer.json()["error"]) == (status, True), answer.text


def test_the_compare_route_answers_as_the_command_does(client):
    before, after = engines(300, 0), engines(300, 2).with_columns(heat=150 - pl.col("heat"))
    after.write_csv("after.csv")
    expected = json.loads(henka("compare", "normal.csv", "after.csv", "--format", "json").stdout)
    assert expected["links"][0]["variables"] == ["speed", "heat"]
    for body in (
        {"before": before.to_dicts(), "after": after.to_dict(as_series=False)},
        {"before": before.rows(), "after": after.rows(), "columns": before.columns},
    ):
        assert client.post("/v1/compare", json=body).json() == expected


def test_the_worked_example_accepts_its_typist_and_rejects_the_others(server):
    command = [sys.executable, EXAMPLE, "--server", server.url]
    done = subprocess.run(command, capture_output=True, text=True, env=clean_environment(), check=False)
    assert done.returncode == 0, done.stderr
    verdicts = [line.split()[:2] for line in done.stdout.splitlines()[-10:]]
    assert verdicts.count(["alice", "accept"]) + verdicts.count(["impostor", "reject"]) >= 9
