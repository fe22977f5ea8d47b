import asyncio
import base64
import json
import logging

import httpx
import pytest
import standardwebhooks
from typer.testing import CliRunner

from henka.units import MINUTE, SECOND
from henka_service.alerting.courier import http_client, send
from henka_service.alerting.lanes import Lanes
from henka_service.alerting.receivers.webhook import sign
from henka_service.cli.main import app
from henka_service.series import Series
from henka_service.times import now
from tests.alerting.alerts import configure, episode, run
from tests.components import free_port

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()
HOSTILE = "<!channel> & <https://x|*click*> @here"


def messages(receiver, labels, count=3):
    """The receiver, then an incident's firing and resolved messages."""
    config = configure(receivers=[receiver]).model_copy(update={"external_url": "https://henka.example.org/"})
    streams = [Series(f"m{i}", {"host": "a", **labels}) for i in range(count)]
    lanes = Lanes(config)
    for notification in run(streams, [episode(each, now() - 60 * MINUTE) for each in streams], config).notifications:
        lanes.add(notification)
    (lane,) = lanes.open.values()
    return lanes.receivers[lane.receiver], *lane.queue


def deliver(receiver, message):
    async def once():
        async with http_client() as client:
            return await send(client, receiver, message)

    return asyncio.run(once())


def test_the_signature_matches_the_reference_vector():
    signature = sign(bytes(range(32)), "evt_1", 1700000000, b'{"type":"change.detected"}')
    assert signature == "v1,MBw8r7+iL3iiqh2AbQXj9fhgKjJ+oSQOYQNfw6BW5Y8="


def test_the_reference_library_verifies_a_webhook(mock):
    receiver, firing, resolved = messages({"webhook": {"url": mock.url, "secret": SECRET}}, {"ort": "Köln"})
    assert [deliver(receiver, each).result for each in (firing, resolved)] == ["delivered"] * 2
    first, last = (standardwebhooks.Webhook(SECRET).verify(each.body, each.headers) for each in mock.received)
    assert first["incident"].keys() >= {"id", "status", "summary", "labels", "count", "url"}
    assert first["incident"]["url"] == f"https://henka.example.org/?incident={last['incident']['id']}"
    assert (first["incident"]["status"], last["incident"]["status"], len(first["alerts"])) == ("firing", "resolved", 3)
    assert firing.id != resolved.id


@pytest.mark.parametrize("label", [HOSTILE, "<" * 4000])
def test_in_slack_a_label_stays_text_within_the_limits(mock, label):
    receiver, firing, _ = messages({"slack": {"url": mock.url}}, {"note": label})
    deliver(receiver, firing)
    body = mock.received[0].json
    *texts, link = (block["text"] for block in body["blocks"])
    assert {each["type"] for each in texts} == {"plain_text"}
    assert all("<" not in text and len(text) <= 3000 for text in [body["text"], *(each["text"] for each in texts)])
    assert "note=&lt;" in body["text"]
    assert link["text"].startswith("<https://henka.example.org/")


def test_pagerduty_is_triggered_and_resolved_under_one_key(mock):
    receiver, *both = messages({"pagerduty": {"url": mock.url, "routing_key": "k" * 32}}, {"note": "x" * 4000})
    mock.answer = lambda path: (202, {})
    assert [deliver(receiver, each).result for each in both] == ["delivered"] * 2
    trigger, resolve = (each.json for each in mock.received)
    assert (trigger["event_action"], resolve["event_action"]) == ("trigger", "resolve")
    assert (trigger["dedup_key"], trigger["routing_key"]) == (resolve["dedup_key"], "k" * 32)
    assert (len(trigger["payload"]["summary"]), trigger["payload"]["severity"]) == (1024, "error")


@pytest.mark.parametrize(
    ("kind", "status", "headers", "result", "pause"),
    [
        ("webhook", 500, {}, "retried", 0),
        ("webhook", 404, {}, "retried", 0),
        ("webhook", 307, {"location": "/elsewhere"}, "retried", 0),
        ("webhook", 410, {}, "failed", 0),
        ("slack", 404, {}, "failed", 0),
        ("slack", 429, {"retry-after": "7"}, "retried", 7 * SECOND),
    ],
)
def test_an_answer_says_whether_to_retry(mock, kind, status, headers, result, pause):
    mock.answer = lambda path: (status, headers)
    assert deliver(*messages({kind: {"url": mock.url}}, {})[:2]) == (result, f"HTTP {status}", pause)
    assert len(mock.received) == 1


def test_the_url_is_not_logged(mock, caplog):
    logging.getLogger(httpx.__name__).setLevel(logging.NOTSET)
    with caplog.at_level(logging.DEBUG):
        assert deliver(*messages({"slack": {"url": f"{mock.url}/hunter2"}}, {})[:2]).result == "delivered"
    assert "hunter2" not in caplog.text


def test_notify_test_reports_each_receiver(mock, tmp_path):
    receivers = [{"webhook": {"url": mock.url}}, {"slack": {"url": f"http://127.0.0.1:{free_port()}/hunter2"}}]
    (tmp_path / "c.yaml").write_text(json.dumps({"routes": [{"name": "db", "receivers": receivers}]}))
    result = CliRunner().invoke(app, ["notify-test", "--config", str(tmp_path / "c.yaml")])
    assert (result.exit_code, result.output) == (1, "db/webhook: delivered\ndb/slack: failed: could not connect\n")
    assert [each.json["incident"]["status"] for each in mock.received] == ["firing", "resolved"]
    assert CliRunner().invoke(app, ["notify-test"]).exit_code == 2
