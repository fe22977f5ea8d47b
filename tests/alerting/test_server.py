"""Real servers, real stores, a real Alertmanager and a receiver on loopback."""

import base64
import contextlib
import json
import signal
import threading
import time

import httpx
import numpy as np
import pytest
import standardwebhooks
from typer.testing import CliRunner

from henka_service.cli.main import app
from henka_service.times import format_time
from tests.components import free_port, redis_server, running, wait_for
from tests.servers import henka_server

SECRET = "whsec_" + base64.b64encode(b"hunter2!" * 4).decode()
WARM = 700


class Feed:
    """Streams of N(100, 1), a point a minute, whose warm-up ends half an hour ago."""

    def __init__(self, client, cadence=60, ends_ago=1800):
        self.client, self.cadence, self.rng = client, cadence, np.random.default_rng(0)
        self.start, self.next = int(time.time()) - ends_ago - WARM * cadence, {}

    def send(self, streams, count, shift=0):
        """Each stream is a name and a host."""
        points = []
        for name, host in streams:
            first = self.next.get((name, host), self.start)
            self.next[name, host] = first + count * self.cadence
            times = list(range(first, self.next[name, host], self.cadence))
            values = self.rng.normal(100 + shift, 1, count).tolist()
            points.append({"name": name, "labels": {"job": "node", "host": host}, "times": times, "values": values})
        assert self.client.post("/v1/points", json=points).json()["accepted"] == count * len(streams)


def host(name, metrics):
    return [(f"m{i}", name) for i in range(metrics)]


def write_config(folder, receivers, rules=(), **route):
    routes = [{"name": "ops", "group_wait": "200ms", "receivers": receivers, **route}]
    (folder / "henka.yaml").write_text(json.dumps({"rules": list(rules), "routes": routes}))
    return "--config", str(folder / "henka.yaml")


def delivered(mock, status=None, path=None):
    taken = [each.json["incident"] for each in mock.received if each.status == 200 and path in (None, each.path)]
    return [incident for incident in taken if status in (None, incident["status"])]


def why(server, match, **more):
    (answer,) = server.client.get("/v1/why", params={"match": match, **more}).json()["answers"]
    return answer


def firing_alerts(server):
    return server.client.get("/v1/alerts", params={"status": "firing", "limit": 1000}).json()["alerts"]


def test_two_hosts_are_two_signed_incidents_and_a_dead_receiver_delays_nothing(tmp_path, mock, redis_url):
    released = threading.Event()
    mock.answer = lambda path: (200 if path == "/ok" or released.wait(60) else 500, {})
    receivers = [{"slack": {"url": f"{mock.url}/hunter2"}}, {"webhook": {"url": f"{mock.url}/ok", "secret": SECRET}}]
    with henka_server(tmp_path, *write_config(tmp_path, receivers), store=redis_url) as server:
        feed, first, second = Feed(server.client), host("a", 150), host("b", 150)
        feed.send(first + second + host("c", 150), WARM)
        feed.send(first, 8, shift=30)
        feed.send(second, 3)
        feed.send(second, 5, shift=30)
        wait_for(lambda: len(delivered(mock, "firing", "/ok")) == 2)
        for alert in firing_alerts(server):
            assert server.client.post(f"/v1/alerts/{alert['id']}/accept").json()["status"] == "resolved"
        wait_for(lambda: len(delivered(mock, "resolved", "/ok")) == 2)

        bodies = [standardwebhooks.Webhook(SECRET).verify(each.body, each.headers) for each in mock.received]
        told = sorted(
            (b["incident"]["labels"]["host"], b["incident"]["count"], b["incident"]["status"]) for b in bodies
        )
        assert told == [(name, 150, status) for name in "ab" for status in ("firing", "resolved")]
        page = server.client.get("/v1/incidents", params={"limit": 1, "status": "resolved"}).json()
        rest = server.client.get("/v1/incidents", params={"cursor": page["next"], "match": '{host="a"}'}).json()
        assert [each["labels"]["host"] for each in page["incidents"] + rest["incidents"]] == ["b", "a"]
        told = bodies[0]["incident"]
        assert told["url"] == f"{server.url}/?incident={told['id']}"
        detail = server.client.get(f"/v1/incidents/{told['id']}")
        assert detail.json()["deliveries"][0] | {"delivered_at": None} == {
            "receiver": "ops/slack",
            "state": "pending",
            "error": None,
            "delivered_at": None,
        }
        assert "hunter2" not in detail.text + server.client.get("/v1/receivers").text
        released.set()


@pytest.mark.parametrize("store", ["redis", "sqlite"])
def test_every_incident_arrives_under_one_id_when_the_dispatching_server_is_killed(tmp_path, mock, store, request):
    store = request.getfixturevalue("redis_url") if store == "redis" else f"sqlite:///{tmp_path}/shared.db"
    options = write_config(tmp_path, [{"webhook": {"url": mock.url}}], group_by=["host"])
    killed = threading.Event()
    # It fails, then takes a message but answers only after the sender has died.
    mock.answer = lambda path: (500 if len(mock.arrivals) <= 4 else 200 if killed.wait(60) else 500, {})
    with contextlib.ExitStack() as stack:
        leader = stack.enter_context(henka_server(tmp_path, *options, store=store))
        feed, streams = Feed(leader.client), [each for name in "abcdef" for each in host(name, 3)]
        feed.send(streams, WARM)
        other = stack.enter_context(henka_server(tmp_path, *options, store=store))
        feed.send(streams[:12], 8, shift=30)
        wait_for(lambda: len(mock.arrivals) == 8)
        assert why(other, 'm0{host="a"}')["reason"] == "delivery_failed"
        assert other.client.get("/v1/receivers").json()["receivers"][0]["error"] == "HTTP 500"
        feed.send(streams[12:15], 8, shift=30)
        leader.process.kill()
        killed.set()
        feed.client = other.client
        feed.send(streams[15:], 8, shift=30)
        for alert in firing_alerts(other):
            other.client.post(f"/v1/alerts/{alert['id']}/accept")
        wait_for(lambda: len(delivered(mock, "resolved")) == 6, 60)
    for name in "abcdef":
        own = [each for each in mock.arrivals if each.json["incident"]["labels"]["host"] == name]
        statuses = [each.json["incident"]["status"] for each in own]
        assert len({each.json["incident"]["id"] for each in own}) == 1
        assert len({(each.headers["webhook-id"], each.body) for each in own}) == 2
        assert statuses == sorted(statuses)


def test_alertmanager_receives_holds_and_resolves_a_one_point_spike(tmp_path, mock):
    route = {"receiver": "mock", "group_wait": "1s", "group_interval": "1s"}
    settings = {"route": route, "receivers": [{"name": "mock", "webhook_configs": [{"url": mock.url}]}]}
    (tmp_path / "am.yml").write_text(json.dumps(settings))
    url = f"http://127.0.0.1:{(port := free_port())}"
    flags = "--config.file=am.yml", "--storage.path=am", f"--web.listen-address=127.0.0.1:{port}"
    options = write_config(tmp_path, [{"alertmanager": {"url": url, "hold": "5s"}}])
    with (
        running("prometheus-alertmanager", *flags, "--cluster.listen-address=", port=port, folder=tmp_path),
        henka_server(tmp_path, *options) as server,
    ):
        values = np.random.default_rng(0).normal(100, 1, WARM + 200)
        values[WARM] = 200
        times = (int(time.time()) - 10 * np.arange(len(values))[::-1]).tolist()
        point = {"name": "cpu", "labels": {"k8s.pod": "<!channel>"}, "times": times, "values": values.tolist()}
        server.client.post("/v1/points", json=point)
        assert [each["status"] for each in server.client.get("/v1/alerts").json()["alerts"]] == ["resolved"]
        (held,) = wait_for(lambda: httpx.get(f"{url}/api/v2/alerts").json())
        assert (
            held["labels"].items() >= {"alertname": "HenkaIncident", "metric": "cpu", "k8s_pod": "<!channel>"}.items()
        )
        assert "cpu spiked to 200" in held["annotations"]["summary"]
        wait_for(lambda: len(mock.received) == 2)
        assert [each.json["status"] for each in mock.received] == ["firing", "resolved"]
        assert httpx.get(f"{url}/api/v2/alerts").json() == []


def test_a_silent_host_is_one_incident_a_gap_can_be_zeros_and_stopped_input_is_one_incident(tmp_path, mock):
    rules = [
        {"match": "{}", "missing_after": "4s"},
        {"match": '{host="a"}', "missing": "alert"},
        {"match": '{host="z"}', "missing": "zero"},
    ]
    with henka_server(tmp_path, *write_config(tmp_path, [{"webhook": {"url": mock.url}}], rules)) as server:
        feed, living, stopping = Feed(server.client, 1, 0), host("c", 2), host("a", 5)
        feed.send(living + stopping + host("b", 1) + host("z", 1), WARM)

        def while_feeding(streams, condition):
            if (due := int(time.time()) - feed.next[streams[0]]) > 0:
                feed.send(streams, due)
            return condition()

        def silences(status):
            return [each for each in delivered(mock, status) if each["first"]["kind"] == "silence"]

        def zeroed():
            return server.client.get("/v1/streams", params={"match": '{host="z"}'}).json()["streams"][0]["value"] == 0

        wait_for(lambda: while_feeding(living, lambda: silences("firing") and zeroed()))
        assert [(each["labels"]["host"], each["count"]) for each in silences("firing")] == [("a", 5)]
        assert sum(each["kind"] == "silence" for each in firing_alerts(server)) == 6
        assert why(server, '{host="b"}')["reason"] == "filtered"
        feed.send(stopping, int(time.time()) - feed.next[stopping[0]])
        wait_for(lambda: while_feeding(living, bool) or while_feeding(stopping, lambda: silences("resolved")))
        wait_for(lambda: len(silences("firing")) == 2)
        assert silences("firing")[1]["summary"].startswith("ingest stopped")


def test_why_mutes_marks_and_reloading(tmp_path, mock):
    rules = [{"match": "filtered", "direction": "down"}, {"match": "ignored", "ignore": True}]
    options = write_config(tmp_path, [{"webhook": {"url": mock.url}}], rules, match='{host!="elsewhere"}')
    with henka_server(tmp_path, *options) as server:
        client, feed = server.client, Feed(server.client)
        mute = client.post("/v1/mutes", json={"match": "muted", "for": "1h"}).json()
        assert client.get("/v1/mutes").json()["mutes"] == [mute]
        moving = [("notified", "n"), ("muted", "m"), ("filtered", "f"), ("no_route", "elsewhere"), ("grouped", "g")]
        moving.append(("beside", "g"))
        feed.send([*moving, ("under_line", "u")], WARM)
        feed.send([("warming", "w")], 5)
        feed.send(moving, 8, shift=30)
        client.post("/v1/points", json=[{"name": "ignored", "value": 1}, {"name": "refused", "value": 1, "time": 4e9}])
        for name in [
            "notified",
            "grouped",
            "muted",
            "filtered",
            "no_route",
            "under_line",
            "warming",
            "ignored",
            "refused",
            "unknown",
        ]:
            wait_for(lambda name=name: why(server, name)["reason"] == name)
        assert why(server, "notified", time="2020-01-01T00:00:00Z")["reason"] == "under_line"
        assert "`direction` in rules[0]" in why(server, "filtered")["detail"]
        assert 'henka_notifications_total{outcome="delivered",receiver="ops/webhook"} 2' in client.get("/metrics").text

        alert = why(server, "notified")["alert"]
        assert client.put(f"/v1/alerts/{alert}/mark", json={"verdict": "useful"}).status_code == 200
        (marks := tmp_path / "marks.jsonl").write_bytes(client.get("/v1/marks").content)
        result = CliRunner().invoke(app, ["backtest", str(marks), "--labels", str(marks), "--format", "jsonl"])
        assert [json.loads(line)["id"] for line in result.stdout.splitlines()] == [alert]
        assert [client.delete(f"/v1/alerts/{alert}/mark").status_code for _ in range(2)] == [204, 404]

        write_config(tmp_path, [{"webhook": {"url": f"{mock.url}/new"}}], [{"match": "warming", "ignore": True}])
        server.process.send_signal(signal.SIGHUP)
        wait_for(lambda: why(server, "warming")["reason"] == "ignored")
        (tmp_path / "henka.yaml").write_text("routes: nonsense")
        server.process.send_signal(signal.SIGHUP)
        assert client.delete(f"/v1/mutes/{mute['id']}").status_code == 204
        assert wait_for(lambda: delivered(mock, path="/new"))[0]["name"] == "muted"

        replay = Feed(client, ends_ago=86400)
        for count, shift in (WARM, 0), (1, 100), (200, 0):
            replay.send([("too_old", "o")], count, shift)
        spike = format_time((replay.start + WARM * 60) * 1000)
        wait_for(lambda: why(server, "too_old", time=spike)["reason"] == "too_old")

        for bad in [{"match": "(", "for": "1h"}, {"match": "a"}, {"match": "a", "end": "2020-01-01T00:00:00Z"}]:
            assert client.post("/v1/mutes", json=bad).status_code in (400, 422)
        assert client.get("/v1/incidents/nothing").status_code == 404


def test_an_incident_outlasts_a_store_outage(tmp_path, mock):
    port, durable = free_port(), ("--appendonly", "yes", "--appendfsync", "always")
    options = write_config(tmp_path, [{"webhook": {"url": f"{mock.url}/hunter2"}}])
    mock.answer = lambda path: (503, {})
    with (
        redis_server(port, tmp_path, *durable) as redis,
        henka_server(tmp_path, *options, store=f"redis://127.0.0.1:{port}") as server,
    ):
        feed = Feed(server.client)
        feed.send(host("a", 1), WARM)
        feed.send(host("a", 1), 8, shift=30)
        wait_for(lambda: mock.received)
        redis.kill()
        redis.wait()
        assert server.client.get("/v1/incidents").status_code == 503
        with redis_server(port, tmp_path, *durable):
            mock.answer = lambda path: (200, {})
            wait_for(lambda: delivered(mock))
    assert len({each.headers["webhook-id"] for each in mock.received}) == 1
    assert "HTTP 503" in server.log.read_text()
    assert "hunter2" not in server.log.read_text()
