"""What the API has for the page, on each store."""

import contextlib

import httpx
import pytest

from tests.components import free_port, redis_server
from tests.web.browser import MARKUP
from tests.web.scene import scene, shifted


@pytest.fixture(scope="module", params=["sqlite", "redis"])
def server(request, tmp_path_factory):
    folder, port, on_redis = tmp_path_factory.mktemp("routes"), free_port(), request.param == "redis"
    with (
        redis_server(port, folder) if on_redis else contextlib.nullcontext(),
        scene(folder, f"redis://127.0.0.1:{port}" if on_redis else None) as running,
    ):
        yield running


def test_paging_by_score_gives_every_stream_once_in_order(server):
    ties = [{"name": "tie", "labels": {"n": str(n)}, "value": 1} for n in range(1100)]  # More than a page of the store.
    server.client.post("/v1/points", json=ties).raise_for_status()
    everything = server.get("/v1/streams", limit=10_000)["streams"]
    expected = sorted(everything, key=lambda it: (1 if it["score"] is None else -it["score"], it["id"]))
    found, cursor = [], ""
    while cursor is not None:
        page = server.get("/v1/streams", sort="score", limit=2 if len(found) < 10 else 400, cursor=cursor)
        found, cursor = found + page["streams"], page["next"]
        assert page["total"] == len(everything)
    assert found == expected
    assert server.get("/v1/streams", sort="score", match='{host="a"}', limit=1)["total"] == 2


def test_trends_are_the_last_values(server):
    page = server.get("/v1/streams", match="calm", trends=True)
    assert page["trends"] == {page["streams"][0]["id"]: shifted(7, 0)[-64:].tolist()}


@pytest.mark.parametrize(
    "path", ["streams?sort=score&cursor=1.2.3_" + 24 * "a", "streams?trends=true&limit=101", "noisiest?since=soon"]
)
def test_bad_parameters(server, path):
    assert server.client.get(f"/v1/{path}").status_code == 400


def test_the_noisiest_names(server):
    found = server.get("/v1/noisiest", since="1h")
    assert [(it["name"], it["alerts"], it["streams"]) for it in found["names"]] == [
        (name, 1, 1) for name in (MARKUP, "orders_total", "pump", "unrouted")
    ]
    assert (found["alerts"], found["complete"]) == (4, True)
    assert server.get("/v1/noisiest", since="1s")["names"] == []


def test_refusals_count_senders_and_not_readers(server):
    server.client.get("/v1/alerts/nothing")
    httpx.get(f"{server.url}/v1/alerts")
    found = server.get("/v1/refusals")
    assert {it["reason"]: it["count"] for it in found["points"]} == {"late": 1, "invalid": 1}
    assert [(it["reason"], it["count"]) for it in found["requests"]] == [("400", 1)]
    assert [(it["name"], it["reason"], it["streams"]) for it in found["names"]] == [(MARKUP, "late", 1)]
    assert found["accepted"] == sum(it["points"] for it in server.get("/v1/streams", limit=10_000)["streams"])


def test_one_streams_alerts_and_their_outcomes(server):
    incident = server.incident("c")
    alert = incident["first"]
    assert [it["id"] for it in server.get("/v1/alerts", stream=alert["stream"])["alerts"]] == [alert["id"]]
    for narrower in {"status": "resolved"}, {"cursor": alert["id"]}, {"match": "other"}:
        assert server.get("/v1/alerts", stream=alert["stream"], **narrower)["alerts"] == []
    assert server.get(f"/v1/streams/{alert['stream']}/why")["incident"] == incident["id"]
    assert [it["incident"] for it in server.get(f"/v1/alerts/{alert['id']}")["outcomes"]] == [incident["id"]]


def test_the_pages_files_are_open_and_nothing_beside_them_is(server):
    page = httpx.get(server.url)
    assert "default-src 'none'" in page.headers["content-security-policy"]
    assert httpx.get(server.url, headers={"If-None-Match": page.headers["etag"]}).status_code == 304
    for path in "%2e%2e/options.py", "page", "%00":
        assert httpx.get(f"{server.url}/static/{path}").status_code == 404
