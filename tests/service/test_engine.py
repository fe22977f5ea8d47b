"""What becomes of each point."""

import asyncio
import math
import time

import numpy as np
import pytest

from henka_service import limits
from henka_service.engine import kernels
from henka_service.errors import UnavailableError
from henka_service.ingest import json_points
from henka_service.ingest.batch import STALE_BITS
from henka_service.series import Series
from tests.service.helpers import START, batch_of, columns, reasons, signal, unbroken

STALE = np.array([STALE_BITS], np.uint64).view(float)


def point(offset, value=1.0, name="x", **more):
    return {"name": name, "time": START + offset, "value": value, **more}


def test_bad_points_are_rejected_by_index_and_the_rest_kept(start):
    node = start()
    node.post(point(10), point(20), point(10, {"a": 1, "b": 2}, "pump"))
    receipt = node.post(
        point(40),
        point(30),
        point(30),
        point(30, 2),
        point(20),
        point(20, 2),
        point(15),
        point(50, math.nan),
        point(51, -math.inf),
        point(52, None),
        point(53, 10**400),
        point(54, 1e101),
        point(time.time() + 700 - START),
        point(60, {"a": 1}),
        point(60, {"a": 1, "c": 2}, "pump"),
        point(61, {"b": 2, "a": 1}, "pump"),
        point(62, {"b": math.inf, "a": 1}, "pump"),
        point(1, name=""),
        point(1, labels={"a": ["b"]}),
        point(1, labels={str(number): "v" for number in range(limits.LABELS + 1)}),
    )
    assert (receipt.accepted, receipt.duplicate) == (3, 2)
    assert [reason for _, reason in reasons(receipt)] == [
        *["conflict", "conflict", "late", *["not_finite"] * 5, "future", "variables", "variables", "not_finite"],
        *["invalid"] * 3,
    ]
    assert [index for index, _ in reasons(receipt)] == [3, *range(5, 15), *range(16, 20)]
    assert "a, b" in receipt.rejected[10].detail
    assert "has no c" in receipt.rejected[10].detail
    assert [score.index for score in receipt.scores] == [0, 1, 15]
    assert node.detail("x").refusal.reason == "variables"
    assert node.health.registry.get_sample_value("henka_points_rejected_total", {"reason": "not_finite"}) == 6


def test_a_streams_first_point_decides_its_variables(start):
    assert reasons(start().post(point(1, name="other"), point(1, {"a": 1}), point(2))) == [(2, "variables")]


def test_a_repeat_changes_nothing_and_the_last_256_are_duplicates(start):
    entry = columns("x", *signal(300))
    start().post(entry)
    node = start()
    before, receipt = node.state("x"), node.post(entry)
    assert (receipt.accepted, receipt.duplicate, reasons(receipt)) == (0, 256, [(at, "late") for at in range(44)])
    assert node.state("x") == before


def test_points_with_no_time_are_never_duplicates(start):
    node = start()
    for _ in range(2):
        assert node.post(*[{"name": "x", "value": 1}] * 3).accepted == 3
    assert len({held.time for held in node.detail("x").recent}) == 6


def test_only_name_and_labels_make_a_stream(start):
    sets = [{"a": "1", "b": "2"}, {"b": "2", "a": "1"}, {"a": '1","b":"2'}, {"a": "1,b=2"}, {"a": ""}, {}]
    receipt = start().post(*(point(1, labels=labels) for labels in sets))
    assert (receipt.accepted, receipt.duplicate) == (5, 1)


@pytest.mark.parametrize(("level", "noise"), [(0, 0), (7, 0), (1e12, 1)])
def test_degenerate_streams_have_finite_scores(start, level, noise):
    times, values = signal(400)
    scores = start().post(columns("x", times, level + noise * values)).scores[200:]
    assert np.isfinite([[each.score, each.lower, each.upper, *each.detectors.values()] for each in scores]).all()


def test_rules_drop_labels_and_ignore_streams(start):
    node = start(rules=[{"match": "x", "drop_labels": ["pod"]}, {"match": "noise", "ignore": True}])
    pods = point(1, labels={"pod": "a"}), point(2, labels={"pod": "b"})
    receipt = node.post(*pods, point(1, name="noise"), point(1, name="henka_score"))
    assert (receipt.accepted, receipt.skipped) == (2, {"ignored": 1, "own": 1})
    assert [(stream.labels, stream.points) for stream in node.streams().values()] == [({}, 2)]


def test_a_stale_marker_stops_a_stream_until_its_next_point(start):
    node, series = start(), Series("x")
    receipt = node.ingest(
        (series, [1], [1]), (series, [2], STALE), (Series("a"), [1], STALE), (Series("b"), [1], [np.nan])
    )
    assert receipt.skipped == {"stale": 2, "nan": 1}
    assert {name: stream.state for name, stream in node.streams().items()} == {"x": "stale"}
    start().ingest((series, [3], [1]))
    node.ingest((series, [2], STALE))
    assert [(stream.state, stream.points) for stream in node.streams().values()] == [("warming", 2)]


def test_a_declared_type_outlives_the_server_that_heard_it(start):
    first, second = start(), start()
    first.ingest((Series("x"), [1], [1]))
    second.ingest((Series("x", type="counter"), [2], [2]))
    for moment, node in enumerate((first, start(), second), 3):
        node.ingest((Series("x"), [moment], [moment]))
        assert node.streams()["x"].type == "counter"


def test_concurrent_requests_share_a_commit_and_get_their_own_receipts(start, run):
    node = start()

    async def at_once():
        batches = (batch_of((Series(f"s{count}"), range(count), range(count))) for count in range(1, 9))
        return await asyncio.gather(*(node.engine.ingest(batch, scores=True) for batch in batches))

    for count, receipt in enumerate(run(at_once()), 1):
        assert [(score.name, score.index) for score in receipt.scores] == [(f"s{count}", at) for at in range(count)]
    assert node.health.registry.get_sample_value("henka_batch_seconds_count") == 1


def test_a_full_queue_turns_requests_away(start, run, monkeypatch):
    monkeypatch.setattr(limits, "QUEUED_POINTS", 3)
    node, batch = start(), batch_of((Series("x"), [1, 2], [1, 2]))

    async def at_once():
        return await asyncio.gather(node.engine.ingest(batch), node.engine.ingest(batch), return_exceptions=True)

    taken, refused = run(at_once())
    assert (taken.accepted, type(refused)) == (2, UnavailableError)
    assert run(node.engine.ingest(batch)).duplicate == 2


def test_more_streams_than_one_commit_takes(start):
    node = start()
    assert node.post(*(point(1, name=f"s{number}") for number in range(2100))).accepted == 2100
    assert len(node.streams()) == 2100


def test_an_alert_is_recorded_with_its_points_and_announced(start, run):
    node, (times, values) = start(), signal(900)
    values[720:] -= 30
    for span in slice(705), slice(705, None):
        node.post(columns("x", times, values, span))
    (alert,), told = node.alerts(), node.outbox()
    assert (told[0].status, told[-1], {each.id for each in told}) == ("firing", alert, {alert.id})
    points = {held.time: held for held in run(node.catalog.alert(alert.id))[1]}
    assert points[alert.fired_at].score >= 1
    assert points[alert.fired_at].raw > points[alert.fired_at].upper
    assert len(points) > 256
    assert max(points) == alert.resolved_at


def test_the_exported_score_holds_a_spike_for_a_minute_or_two(start):
    node, (_, values) = start(), signal(900, 900)
    times, values[700] = START + 5 * np.arange(900), 200
    scores = unbroken(times, values)[0]
    node.post(columns("x", times, values, slice(712)))
    assert node.streams()["x"].score == pytest.approx(max(scores[700:712]), rel=1e-5)
    node.post(columns("x", times, values, slice(712, None)))
    assert node.streams()["x"].score < 1


def test_a_new_number_of_variables_compiles_nothing(start):
    node = start()
    node.post({"name": "one", "value": 1}, {"name": "two", "value": {"a": 1, "b": 2}})
    assert len(kernels.admit.signatures) == len(kernels.remember.signatures) == 1


def test_a_request_that_raises_fails_no_other_in_its_batch(start, run):
    node, broken = start(), batch_of((Series("broken"), [1], [1]))
    broken.identify = lambda key: 1 / 0
    timed, (untimed,) = batch_of((Series("x"), [1], [1])), json_points.decode(b'{"name": "y", "value": 1}')

    async def at_once():
        return await asyncio.gather(*map(node.engine.ingest, (timed, broken, untimed)), return_exceptions=True)

    first, failed, last = run(at_once())
    assert (first.accepted, type(failed), last.accepted) == (1, ZeroDivisionError, 1)


def test_a_point_with_no_time_is_not_stored_twice_for_another_requests_fault(start, run):
    node, (broken,) = start(), json_points.decode(b'{"name": "broken", "time": 1, "value": {"scored later": 1}}')
    node.engine.observers.append(lambda scored: scored.variables and 1 / 0)
    (untimed,) = json_points.decode(b'{"name": "y", "value": 1}')

    async def at_once():
        return await asyncio.gather(*map(node.engine.ingest, (untimed, broken)), return_exceptions=True)

    assert [type(each) for each in run(at_once())] == [UnavailableError, ZeroDivisionError]
    assert node.detail("y").points == 1


def test_a_commit_takes_many_streams_and_few_snapshots(start, monkeypatch):
    node, commits = start(), []
    commit = node.engine.store.commit
    monkeypatch.setattr(node.engine.store, "commit", lambda changes: commits.append(changes) or commit(changes))
    for offsets, sizes in ([0], [256, 44]), ([1], [300]), (range(2, 66), [256, 44]):
        commits.clear()
        receipt = node.post(*(point(offset, name=f"x{number}") for number in range(300) for offset in offsets))
        assert (receipt.accepted, [len(each.ids) for each in commits]) == (300 * len(offsets), sizes)
