"""The routes, on one real server."""

import gzip
import subprocess
import time

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from henka_service import limits
from henka_service.times import format_time
from tests.components import environment, find
from tests.servers import henka_server
from tests.service.helpers import columns, signal


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with henka_server(tmp_path_factory.mktemp("api"), env={"HENKA_TOKEN": "s3cret"}) as server:
        yield server


@pytest.fixture
def client(server):
    return server.client


def test_the_references_examples_work(client):
    document = client.get("/openapi.json").json()
    content = document["paths"]["/v1/points"]["post"]["requestBody"]["content"]
    for example in content["application/json"]["examples"].values():
        answer = client.post("/v1/points?scores=true", json=example["value"]).json()
        assert (answer["duplicate"], answer["rejected"]) == (0, [])
        assert [each["score"] for each in answer["scores"]] == [None] * answer["accepted"]
    assert {"Points", "AlertObject", "StreamInContext"} <= document["components"]["schemas"].keys()


@pytest.mark.parametrize("unit", [1, 1000])
def test_a_time_is_spelled_everywhere_as_a_points_is(client, unit):
    end = int(time.time()) + 3600
    assert client.get("/v1/why", params={"match": "x", "time": end * unit}).status_code == 200
    mute = client.post("/v1/mutes", json={"match": "x", "end": end * unit}).json()
    assert mute["end"] == format_time(end * 1000)
    assert client.post("/v1/mutes", json={"match": "x", "end": 1e300}).status_code == 400


def test_a_bad_verdict_is_told_the_good_ones(client):
    error = client.put("/v1/alerts/7/mark", json={"verdict": "bad"}).json()["error"]
    assert "useful" in error
    assert "noise" in error


def test_statuses(client):
    good, bad = {"name": "statuses", "value": 1}, {"name": "statuses", "value": "high"}
    assert client.post("/v1/points", json=[good, bad]).status_code == 200
    assert client.post("/v1/points", json=[]).json() == {"accepted": 0, "duplicate": 0, "rejected": []}
    refused = client.post("/v1/points", json=[bad])
    assert (refused.status_code, refused.json()["rejected"][0]["reason"]) == (422, "invalid")
    zipped = gzip.compress(b'{"name": "statuses", "value": 1}')
    assert client.post("/v1/points", content=zipped, headers={"Content-Encoding": "gzip"}).json()["accepted"] == 1
    for status, response in [
        (400, client.post("/v1/points", content=b"{")),
        (400, client.post("/v1/points?scores=maybe", json=good)),
        (413, client.post("/v1/points", content=iter([b" " * (limits.BODY_BYTES + 1)]))),
        (415, client.post("/v1/points", content=b"{}", headers={"Content-Encoding": "br"})),
        (400, client.get("/v1/streams", params={"match": "rate(x[5m])"})),
        (400, client.get("/v1/alerts", params={"cursor": "7"})),
        (400, client.get("/metrics", params={"collect[]": "scores"})),
        (422, client.get("/v1/streams", params={"limit": 0})),
        (404, client.get("/v1/streams/" + "0" * 24)),
        (404, client.delete("/v1/streams/cpu")),
        (404, client.get("/v1/alerts/7")),
        (405, client.get("/v1/points")),
    ]:
        assert (response.status_code, list(response.json())) == (status, ["error"])


def test_only_probes_and_the_reference_need_no_token(server):
    with httpx.Client(base_url=server.url, trust_env=False) as stranger:
        assert [stranger.get(path).status_code for path in ("/healthz", "/readyz", "/docs")] == [200] * 3
        for header in "", "Bearer wrong", "Basic !", "s3cret":
            assert stranger.get("/metrics", headers={"Authorization": header}).status_code == 401
        assert stranger.post("/v1/points", json=[]).status_code == 401
        assert stranger.get("/v1/alerts", headers={"Authorization": "Token s3cret"}).status_code == 200
        assert stranger.get("/v1/alerts", auth=("telegraf", "s3cret")).status_code == 200


@pytest.mark.parametrize("kind", ["streams", "alerts"])
def test_lists_are_paged_and_matched(client, kind):
    entries = [columns(kind, *signal(720), labels={"n": str(number)}) for number in range(9)]
    client.post("/v1/points", json=entries).raise_for_status()
    found, parameters = [], {"match": f'{kind}{{n=~"[1-7]"}}', "limit": 3}
    for _ in range(3):
        page = client.get(f"/v1/{kind}", params=parameters).json()
        found, parameters["cursor"] = found + page[kind], page["next"]
    assert (sorted(each["labels"]["n"] for each in found), page["next"]) == (list("1234567"), None)


def test_one_stream_is_inspected_reset_and_deleted(client):
    client.post("/v1/points", json=columns("inspected", *signal(720)))
    (stream,) = client.get("/v1/streams?match=inspected").json()["streams"]
    detail = client.get(path := f"/v1/streams/{stream['id']}").json()
    assert (detail["points_needed"], detail["cadence"], len(detail["recent"]), detail["settings"]["for"]) == (
        0,
        60,
        256,
        0,
    )
    assert client.get(f"/v1/alerts/{detail['alert']['id']}").json()["points"]
    assert client.post(f"{path}/reset").status_code == 204
    assert client.get(path).json()["points_needed"] > 0
    assert client.get("/v1/alerts?match=inspected&status=firing").json()["alerts"] == []
    assert [client.delete(path).status_code for _ in range(2)] == [204, 404]


def test_metrics_pass_promtool_and_keep_streams_apart(client):
    names = "metric detector variable exported_metric henka_stream le quantile a.b a-b a_b aB 1 __x é ü \n".split(" ")  # noqa: SIM905
    sets = [{}, {"a": ""}, {"a": '"\\\n\r é'}, *({name: "v"} for name in names), dict.fromkeys(names, "v")]
    name = 'odd "name"\n\\'
    entries = [columns(name, *signal(200), labels=labels) for labels in sets]
    entries.append({"name": "vector", "labels": {"variable": "v"}, "value": {'a"': 1, "b": 2}})
    assert client.post("/v1/points", json=entries).json()["rejected"] == []
    response = client.get("/metrics")
    command = [find("promtool"), "check", "metrics"]
    checked = subprocess.run(command, input=response.content, env=environment(), capture_output=True)
    assert (checked.returncode, response.headers["content-type"]) == (0, "text/plain; version=0.0.4; charset=utf-8")
    samples = [sample for family in text_string_to_metric_families(response.text) for sample in family.samples]
    odd = {(each.name, frozenset(each.labels.items())) for each in samples if each.labels.get("metric") == name}
    assert len(odd) == 10 * len(sets)
    assert {(each.name, each.labels.get("variable")) for each in samples if each.labels.get("metric") == "vector"} == {
        ("henka_value", 'a"'),
        ("henka_value", "b"),
        ("henka_alerting", None),
    }


def test_collect_narrows_a_scrape(client):
    client.post("/v1/points", json=columns("collected", *signal(200)))
    text = client.get("/metrics?collect[]=score&collect[]=henka_value").text
    assert [family.name for family in text_string_to_metric_families(text)] == ["henka_score", "henka_value"]
    health = client.get("/metrics?collect[]=health").text
    assert "henka_points_total" in health
    assert "collected" not in health
