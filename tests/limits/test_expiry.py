"""Idle streams, and the alerts that they leave open."""

import numpy as np

from henka.units import DAY, HOUR, MINUTE
from henka_service.series import Series
from henka_service.store.protocol import Commit
from tests.limits.sending import STALE, pods, stored, sweep
from tests.service.helpers import START, batch_of, columns, signal, unbroken


def names(node):
    return {name for name, _ in stored(node)}


def test_streams_expire_after_fifteen_days_or_ten_of_their_own_steps(start, wait):
    node = start()
    node.ingest(*pods("idle", [0]), (Series("weekly"), START + 7 * 86_400 * np.arange(5), np.ones(5)))
    node.backfill(*pods("history", [0]))
    for days, left in (14, {"idle", "weekly", "history"}), (2, {"weekly"}), (55, set()):
        wait(days * DAY)
        node.ingest(*pods("live", [0], -len(left)))
        sweep(node)
        assert names(node) == left | {"live"}
    assert node.ingest(*pods("idle", [0], 1)).accepted == 1
    assert node.detail("idle", job="a", pod="0").points == 1


def test_both_halves_of_a_histogram_expire(start, wait):
    node = start()
    node.ingest(*[(Series(f"wait_{half}", histogram="wait"), [START, START + 1], [1, 2]) for half in ("sum", "count")])
    assert node.run(node.store.count_streams()) == 3
    wait(16 * DAY)
    sweep(node)
    assert node.run(node.store.count_streams()) == 0


def test_a_server_that_was_down_for_weeks_waits_for_its_senders(start, wait):
    start().ingest(*pods("back", [0]), *pods("gone", [0]))
    wait(30 * DAY)
    node = start()
    sweep(node)
    node.ingest(*pods("back", [0], 1))
    wait(2 * HOUR)
    sweep(node)
    assert {name: each.points for name, each in node.streams().items()} == {"back": 2}


def test_a_point_that_comes_during_the_sweep_saves_its_stream(start, wait, monkeypatch):
    node, other = start(), start()
    node.ingest(*pods("load", [0]))
    wait(16 * DAY)
    commit = node.store.commit

    async def racing(change):
        if change.deleted:
            await other.engine.ingest(batch_of(*pods("load", [0], 1)))
        return await commit(change)

    monkeypatch.setattr(node.store, "commit", racing)
    sweep(node)
    assert node.streams()["load"].points == 2


def test_a_stream_that_cannot_be_read_is_never_expired(start, wait):
    node, ids = start(), [Series("newer").id]
    node.post({"name": "newer", "value": 1})
    (head,) = node.run(node.store.read(ids, whole=False)).heads
    node.run(node.store.commit(Commit(ids, [head[:8]], [b""], [b""], {0: b"of another format"})))
    wait(100 * DAY)
    sweep(node)
    assert names(node) == {"newer"}


def test_the_alert_of_an_ended_stream_resolves_and_its_scores_go_on_if_it_returns(start, wait):
    node, (times, values) = start(), signal()
    node.post(columns("ended", times, values, slice(710)))
    node.ingest((Series("ended"), [times[710]], [STALE]))
    for minutes, status in (9, "firing"), (2, "resolved"), (2, "resolved"):
        wait(minutes * MINUTE)
        sweep(node)
        assert [alert.status for alert in node.alerts()] == [status]
        assert node.streams()["ended"].alerting == (status == "firing")
    assert [alert.status for alert in node.outbox()].count("resolved") == 1
    assert node.detail("ended").alert is None
    receipt = start().post(columns("ended", times, values, slice(710, None)))
    assert [point.score for point in receipt.scores] == unbroken(times, values)[0][710:]
    assert len(node.alerts()) == 1


def test_silence_ends_an_alert_only_while_other_streams_go_on(start, wait):
    node, (times, values) = start(), signal(710)
    node.post(columns("silent", times, values))
    wait(2 * HOUR)
    sweep(node)
    assert [alert.status for alert in node.alerts()] == ["firing"]
    node.post({"name": "live", "value": 1})
    sweep(node)
    assert [alert.status for alert in node.alerts()] == ["resolved"]


def test_expiry_resolves_an_open_alert_and_history_still_notifies_nobody(start, wait):
    node, (times, values) = start(), signal(710)
    node.post(columns("told", times, values))
    node.backfill((Series("history"), times, values))
    wait(16 * DAY)
    sweep(node)
    assert ([alert.status for alert in node.alerts()], names(node)) == (["resolved"] * 2, set())
    assert {alert.name for alert in node.outbox()} == {"told"}
    assert node.outbox()[-1].status == "resolved"
