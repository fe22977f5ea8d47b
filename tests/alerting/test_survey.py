"""What the dispatcher asks of the engine."""

import asyncio

import pytest

from henka.units import MINUTE
from henka_service import limits
from henka_service.alerting.ledger import Ledger
from henka_service.alerting.silence import Watch
from henka_service.alerting.survey import Survey
from henka_service.alerting.why import explain
from henka_service.config import Config
from henka_service.selector import Selector
from henka_service.series import Series
from henka_service.store.dispatch_sqlite import SqliteDispatchStore
from henka_service.store.protocol import Commit
from henka_service.store.urls import open_store
from henka_service.times import now
from tests.service.helpers import Node, columns, signal


@pytest.fixture
def node(tmp_path):
    with asyncio.Runner() as runner:
        store = open_store(f"sqlite:///{tmp_path / 'henka.db'}")
        node = Node(store, runner.run, {"rules": [{"match": '{gaps="yes"}', "missing": "zero"}]})
        node.dispatch = SqliteDispatchStore(store.path)
        yield node
        runner.run(node.dispatch.close())
        runner.run(store.close())


def surveyed(node):
    ledger = node.run(Ledger.load(node.dispatch, node.engine.config, None, now()))
    survey = Survey(node.engine, ledger, Watch(0))
    while not node.run(survey.advance([])):
        pass
    return survey


def test_a_slow_look_does_not_hold_up_the_dispatcher(node, monkeypatch):
    survey, reading = surveyed(node), asyncio.Event()

    async def never(*_):
        reading.set()
        await asyncio.Event().wait()

    monkeypatch.setattr(node.store, "list_streams", never)
    monkeypatch.setattr("henka_service.alerting.survey.now", lambda: now() + 2 * MINUTE)
    assert node.run(survey.advance([]))
    node.run(reading.wait())
    assert node.run(survey.advance([]))
    survey.close()


def test_many_streams_get_their_zeros_in_one_commit(node, monkeypatch):
    times, gaps = [now() - 4 * MINUTE + 10_000 * step for step in range(3)], {"gaps": "yes"}
    node.post(
        {"name": "live", "value": 1},
        *({"name": f"s{n}", "labels": gaps, "times": times, "values": [5, 6, 7]} for n in range(20)),
        {"name": "jobs_total", "labels": gaps, "times": times, "values": [5, 6, 7]},
    )
    commit, commits = node.store.commit, []
    monkeypatch.setattr(node.store, "commit", lambda each: commits.append(each) or commit(each))
    surveyed(node)
    assert len(commits) == 1
    for name, filler in ("s0", 0), ("s19", 0), ("jobs_total", 7):
        assert {point.raw for point in node.detail(name, **gaps).recent[3:]} == {filler}


def test_a_silence_and_an_alert_in_the_points_that_were_held_up_are_two_alerts(node, monkeypatch):
    times, values = signal(706, shift_at=704)
    values[704:] += 1000
    for name, last in ("held_up", 699), ("live", 705):
        for module in "engine.engine", "alerting.survey", "alerting.roll":
            monkeypatch.setattr(f"henka_service.{module}.now", lambda at=last: int(times[at]) * 1000)
        node.post(columns(name, times, values, slice(0 if name == "held_up" else last, last + 1)))
    surveyed(node)
    node.post(columns("held_up", times, values, slice(700, None)))
    assert sorted(alert.kind == "silence" for alert in node.alerts()) == [False, True]


@pytest.mark.parametrize(("rule", "silences"), [({"for": "1m"}, 1), ({"ignore": True}, 0), ({"drop_labels": ["a"]}, 0)])
def test_a_stream_that_a_new_rule_ends_is_not_silent(node, monkeypatch, rule, silences):
    times, values = signal(706, shift_at=704)
    for name, last in ("old", 699), ("live", 705):
        for module in "engine.engine", "alerting.survey", "alerting.roll":
            monkeypatch.setattr(f"henka_service.{module}.now", lambda at=last: int(times[at]) * 1000)
        node.post(columns(name, times, values, slice(0 if name == "old" else last, last + 1)) | {"labels": {"a": "b"}})
    node.run(node.engine.configure(Config.model_validate({"rules": [{"match": "old", **rule}]})))
    surveyed(node)
    assert [alert.kind for alert in node.alerts()].count("silence") == silences


def test_why_names_a_damaged_stream_and_still_answers_for_the_others(node):
    node.post({"name": "sound", "value": 1}, {"name": "damaged", "value": 1})
    ids = [Series("damaged").id]
    (head,) = node.run(node.store.read(ids, whole=False)).heads
    node.run(node.store.commit(Commit(ids, [head[:8]], [b""], [b""], {0: b"rubbish"})))
    answers = node.run(explain(node.engine, node.dispatch, Selector("{}"), None, 20))
    assert {each.name: each.reason for each in answers} == {"sound": "warming", "damaged": "refused"}


def test_a_full_queue_puts_off_zeros_and_not_the_dispatcher(node, monkeypatch):
    times = [now() - 4 * MINUTE + 10_000 * step for step in range(3)]
    node.post({"name": "live", "value": 1}, {"name": "s", "labels": {"gaps": "yes"}, "times": times, "values": [1] * 3})
    monkeypatch.setattr(limits, "QUEUED_POINTS", 0)
    surveyed(node)
    assert node.health.registry.get_sample_value("henka_overloads_total") == 1
