"""The store is the truth: through restarts, failed commits, other servers, new settings and damage."""

import asyncio
import itertools

import msgspec
import numpy as np
import pytest
import redis

from henka.monitor.alert import Alert
from henka.monitor.settings import Settings
from henka_service.alerts import describe
from henka_service.config import Config
from henka_service.engine import cohort
from henka_service.errors import DamagedError, NotFoundError, StoreError
from henka_service.series import Series
from henka_service.store.protocol import AlertWrite, Commit
from henka_service.store.urls import open_store
from tests.service.helpers import START, Node, columns, reasons, signal, unbroken

X = Series("x").id


def spans(count, seed):
    cuts = np.cumsum(np.random.default_rng(seed).choice([1, 1, 2, 5, 30, 90], count))
    cuts = [0, *cuts[cuts < count], count]
    return list(map(slice, cuts, cuts[1:]))


@pytest.mark.parametrize("servers", ["restarted", "in turn"])
def test_any_servers_and_batches_give_the_unbroken_run(start, servers):
    nodes, (times, values), scores = [start(), start()], signal(), []
    for turn, span in enumerate(spans(800, 1)):
        node = start() if servers == "restarted" else nodes[turn % 2]
        scores += [each.score for each in node.post(columns("x", times, values, span)).scores]
    assert (scores, start().state("x")) == unbroken(times, values)
    assert len(set(told := [(each.id, each.kind, each.score, each.status) for each in node.outbox()])) == len(told) > 0


@pytest.mark.parametrize("written", [False, True])
def test_a_failed_commit_is_safe_to_repeat(start, store, monkeypatch, written):
    node, (times, values), commit = start(), signal(), store.commit

    async def failing(changes):
        if written:
            await commit(changes)
        raise StoreError("no answer")

    for span in spans(800, 2):
        entry = columns("x", times, values, span)
        monkeypatch.setattr(store, "commit", failing)
        with pytest.raises(StoreError):
            node.post(entry)
        monkeypatch.undo()
        receipt = node.post(entry)
        assert (receipt.duplicate if written else receipt.accepted) == len(entry["times"])
    assert start().state("x") == unbroken(times, values)[1]
    assert len(node.alerts()) == 1


def test_a_cache_does_not_outlive_its_stream(start, run):
    first, second, entry = start(), start(), columns("x", *signal(10))
    first.post(entry)
    run(second.engine.delete(X))
    with pytest.raises(NotFoundError):
        second.detail("x")
    assert first.post(entry).accepted == 10
    run(second.engine.delete(X))
    second.post({"name": "x", "time": 1, "value": {"a": 1}})
    assert first.post({"name": "x", "time": 2, "value": {"a": 1}}).accepted == 1


@pytest.mark.parametrize("action", ["accept", "reset", "delete"])
def test_acting_on_a_stream_resolves_its_alert(start, run, action):
    node, (times, values) = start(), signal()
    node.post(columns("x", times, values, slice(720)))
    assert node.detail("x").alert.id == node.alerts()[0].id
    run(getattr(start().engine, action)(X))
    assert [each.status for each in (*node.alerts(), node.outbox()[-1])] == ["resolved"] * 2
    scores = [each.score for each in node.post(columns("x", times, values, slice(720, None))).scores]
    if action == "accept":
        assert None not in scores
        assert len(node.alerts()) == 1
    else:
        assert (scores, start().state("x")) == unbroken(times[720:], values[720:])


def test_a_new_threshold_resets_nothing(start, run):
    node, (times, values) = start(), signal(600)
    node.post(columns("x", times, values, slice(500)))
    node.post(columns("x", times, values, slice(500, 501)))
    run(node.engine.configure(Config(false_alerts="1/7d")))
    scores = [each.score for each in node.post(columns("x", times, values, slice(501, None))).scores]
    assert None not in scores
    assert scores != unbroken(times, values)[0][501:]
    assert start(false_alerts="1/7d").detail("x").settings["false_alerts"] == "1/7d"


def test_a_tail_replays_under_its_snapshots_settings(start):
    (times, values), rules = signal(600), [{"match": "x", "detectors": {"sst": {"window": 16}}}]
    for name in "x", "y":
        start().post(columns(name, times, values, slice(590)))
    for at in range(590, 600):
        start().post(columns("x", times, values, slice(at, at + 1)))
    start().post(columns("y", times, values, slice(590, None)))
    moved = start(rules=[*rules, rules[0] | {"match": "y"}])
    assert moved.state("x") == moved.state("y")
    assert len(moved.state("x")) == len(unbroken(times, values, Settings(detectors=rules[0]["detectors"]))[1])


@pytest.mark.parametrize("part", ["snapshot", "tail", "head", "format"])
def test_a_damaged_stream_affects_no_other_and_is_not_overwritten(start, store, run, monkeypatch, part):
    if part == "format":
        monkeypatch.setattr(cohort, "FORMAT", 999)
    start().post(columns("x", *signal(100)))
    monkeypatch.undo()
    (head,), _, (snapshot,), _ = run(store.read([X], whole=True))
    flipped = {0: snapshot[:9000] + bytes([snapshot[9000] ^ 1]) + snapshot[9001:]} if part == "snapshot" else {}
    tail = np.array([(START + 10**6) * 1000.0, 5]).tobytes() if part == "tail" else b""
    run(store.commit(Commit([X], [head[:8]], [head[:3] if part == "head" else head], [tail], flipped)))
    node, before = start(), run(store.read([X], whole=True))
    points = [{"name": name, "time": START + 10**7, "value": 1} for name in "xy"]
    receipt = node.post(*points)
    assert (receipt.accepted, reasons(receipt)) == (1, [(0, "damaged")])
    assert run(store.read([X], whole=True)) == before
    assert "y" in node.streams()
    with pytest.raises(DamagedError):
        node.detail("x")
    run(start().engine.reset(X))
    assert node.post(points[0]).accepted == 1


@pytest.mark.parametrize("remedy", ["reset", "delete"])
def test_the_open_alert_of_a_stream_with_a_damaged_head_resolves_with_the_remedy(start, store, run, remedy):
    node = start()
    node.post(columns("x", *signal(710)))
    (head,) = run(store.read([X], whole=False)).heads
    run(store.commit(Commit([X], [head[:8]], [head[:8]], [b""])))
    assert [alert.status for alert in node.alerts()] == ["firing"]
    run(getattr(node.engine, remedy)(X))
    assert [alert.status for alert in (*node.alerts(), node.outbox()[-1])] == ["resolved", "resolved"]


def test_an_alert_that_cannot_be_read_hides_no_older_one(start, store, run):
    fired = [describe(Alert("spike", "up", 2.0, at, at, None, 1.0, 2.0, ()), Series("x")) for at in range(1, 7)]
    fired[4] = msgspec.structs.replace(fired[4], kind="from a newer release")
    run(store.write_alerts(list(map(AlertWrite, fired))))
    first, cursor = run(start().catalog.alerts(limit=3))
    assert (first, cursor) == ([fired[5], fired[3], fired[2]], fired[2].id)


def test_a_stream_at_its_fullest_takes_under_32_kb(redis_url, run):
    holidays = [f"2027-{month:02}-{day:02}" for month in range(1, 13) for day in range(1, 5)]
    node, (times, values), sizes = Node(open_store(redis_url), run, {"ignore": holidays}), signal(450), []
    labels = {"job": "node", "instance": "host-1234.example.org:9100", "device": "nvme0n1", "region": "eu-central-1"}
    node.post(columns("node_disk_io_time_seconds", times, values, slice(300), labels=labels))
    with redis.from_url(redis_url) as client:
        for at in range(300, 450):
            node.post(columns("node_disk_io_time_seconds", times, values, slice(at, at + 1), labels=labels))
            sizes.append(sum(client.memory_usage(key, samples=0) for key in client.scan_iter()))
    run(node.store.close())
    assert max(sizes) <= 32_000


@pytest.mark.parametrize("store_url", ["redis_url"], indirect=True)
@pytest.mark.parametrize("failing", [0, 2])
def test_overlapping_commits_all_end_before_one_fails_the_request(start, monkeypatch, failing):
    node, calls, ended = start(), itertools.count(), []
    commit, names = node.store.commit, [f"x{number}{'_total' * (number % 2)}" for number in range(1100)]

    def send(step):
        return node.post(*({"name": name, "time": START + step, "value": step} for name in names))

    async def unsteady(changes):
        if next(calls) == failing:
            raise StoreError("down")
        await asyncio.sleep(0.05)
        lost = await commit(changes)
        ended.extend(changes.ids)
        return lost

    send(0)
    with monkeypatch.context() as patch:
        patch.setattr(node.store, "commit", unsteady)
        with pytest.raises(StoreError):
            send(1)
    assert len(ended) == 1100 - (76 if failing else 512)
    retry = send(1)
    assert (retry.duplicate, retry.accepted) == (len(ended), 1100 - len(ended))
    start().post({"name": names[0], "time": START + 2, "value": 2})
    receipt = send(2)
    assert (receipt.duplicate, [score.name for score in receipt.scores]) == (1, names[1:])
    assert {stream.points for stream in node.streams().values()} == {3}
