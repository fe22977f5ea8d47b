"""Groups in the engine, on both stores."""

import asyncio

import numpy as np
import pytest
from structlog.testing import capture_logs

from henka_service.config import Config
from henka_service.errors import StoreError
from henka_service.groups.stored import record_id
from henka_service.ingest.batch import STALE_BITS
from henka_service.series import Series
from henka_service.store.protocol import Commit
from tests.groups.hosts import BYTES, GROUP, LOAD, START, during, held, members, naive_rows
from tests.service.helpers import batch_of, reasons

HOST = Series("host", {"instance": "a"})
PAIR = {"name": "host", "by": ["instance"], "variables": {"a": "a", "b": "b"}}
STALE = np.array([STALE_BITS], np.uint64).view(float)


def pair(minutes, names="ab", kind=None):
    times = START + 60 * np.array(minutes)
    return [(Series(name, {"instance": "a"}, kind), times, np.array(minutes) + 1.0) for name in names]


def assert_joined(node, entries):
    np.testing.assert_allclose(held(node), naive_rows(entries), rtol=1e-12)


def test_each_host_has_its_own_stream_and_members_are_still_scored(start):
    node, entries = start(groups=[GROUP]), members(40)
    other = [(Series(series.name, series.labels | {"instance": "b"}), *rest) for series, *rest in members(40, 1)]
    unmatched = Series("bytes_total", {"instance": "a", "device": "lo"}), *entries[0][1:]
    node.ingest(*entries, *other, unmatched)
    assert_joined(node, entries)
    np.testing.assert_allclose(held(node, instance="b"), naive_rows(other), rtol=1e-12)
    assert node.detail("host", instance="a").variables == ("cost", "cpu", "traffic")
    assert node.detail("load", **LOAD.labels).points == len(entries[0][1])


def test_two_servers_at_once_with_repeats_and_restarts(start, run):
    entries, nodes = members(40), [start(groups=[GROUP]), start(groups=[GROUP])]

    async def at_once(parts):
        await asyncio.gather(*(node.engine.ingest(batch_of(part)) for node, part in zip(nodes, parts, strict=False)))

    for second in range(0, 2400, 50):
        run(at_once(during(entries, second - 30, second + 50)))
        nodes = [nodes[1], nodes[0] if second % 350 else start(groups=[GROUP])]
    assert_joined(nodes[0], entries)


@pytest.mark.parametrize("is_written", [False, True])
def test_a_server_that_stops_at_any_commit_loses_nothing_once_the_request_is_repeated(
    start, store, monkeypatch, is_written
):
    entries, commit, left = members(120), store.commit, [0]

    async def failing(changes):
        left[0] -= 1
        lost = await commit(changes) if is_written or left[0] else []
        if not left[0]:
            raise StoreError("stopped")
        return lost

    monkeypatch.setattr(store, "commit", failing)
    # The last part is longer than what a member holds.
    for turn, (first, stop) in enumerate(zip(range(0, 2400, 300), [*range(300, 2400, 300), 7200], strict=True)):
        left[0] = 3 - (turn + 1) % 3
        with pytest.raises(StoreError):
            start(groups=[GROUP]).ingest(*during(entries, first, stop))
        start(groups=[GROUP]).ingest(*during(entries, first, stop))
    assert_joined(start(groups=[GROUP]), entries)


def test_history_then_live_points_equal_live_points_alone(start):
    node, entries = start(groups=[GROUP]), members(100)
    for _ in range(2):
        node.backfill(*during(entries, 0, 4020))
    node.ingest(*during(entries, 3900, 6000))
    assert_joined(node, entries)


def test_history_reaches_a_group_that_is_already_live_if_it_has_every_member(start):
    node = start(groups=[PAIR])
    node.ingest(*pair(range(90, 100)))
    node.backfill(*pair(range(95), "a"))
    assert len(held(node)) == 10
    node.backfill(*pair(range(95)))
    assert held(node)[:, 1:].tolist() == [[value, value] for value in range(1, 101)]


def test_points_with_no_time_are_joined_at_the_time_that_they_are_given(start, monkeypatch):
    node = start(groups=[PAIR])
    for minute in range(3):
        monkeypatch.setattr("henka_service.engine.engine.now", lambda minute=minute: (START + 60 * minute + 1) * 1000)
        node.post(*({"name": name, "labels": {"instance": "a"}, "value": minute} for name in "ab"))
    assert held(node).tolist() == [[(START + 60) * 1000, 0, 0], [(START + 120) * 1000, 1, 1]]


def test_a_histograms_mean_is_a_member_even_if_the_first_try_stopped_short(start):
    group = PAIR | {"variables": {"a": "a", "b": "t_mean"}}
    counts, times = 2.0 * np.arange(200), START + 60 * np.arange(200)
    halves = [
        (Series(f"t_{half}", HOST.labels, None, "t"), times, counts * each) for half, each in (("sum", 3), ("count", 1))
    ]
    entries = [*pair(range(200), "a"), *halves]
    start(groups=[group]).ingest(*during(entries, 0, 9000))
    start().ingest(*during(entries, 9000, 12000))
    start(groups=[group]).ingest(*during(entries, 9000, 12000))
    np.testing.assert_array_equal(held(start(groups=[group]))[:, 2], [np.nan, *[3] * 199])


def test_a_group_is_stale_when_all_its_members_are(start):
    node = start(groups=[PAIR])
    node.ingest(*pair(range(3)))
    for name, state in ("a", "warming"), ("b", "stale"):
        node.ingest((Series(name, HOST.labels), [START + 130], STALE))
        assert node.streams()["host"].state == state
    node.ingest(*pair([4]))
    assert (node.streams()["host"].state, len(held(node))) == ("warming", 4)


@pytest.mark.parametrize(
    ("change", "rows"),
    [
        ({"derived": {"c": "a * b"}}, 2),
        ({"variables": {"a": "b", "b": "a"}}, 2),
        ({"step": "30s"}, 2),
        ({"wait": "5m"}, 5),
    ],
)
def test_a_new_definition_starts_the_stream_again_and_a_new_wait_does_not(start, run, change, rows):
    node = start(groups=[PAIR])
    node.ingest(*pair(range(3)))
    run(node.engine.configure(Config.model_validate({"groups": [PAIR | change]})))
    node.ingest(*pair([3, 4]))
    assert len(held(node)) == rows


def test_a_member_that_turns_out_to_be_a_counter_starts_the_stream_again(start):
    node = start(groups=[PAIR])
    node.ingest(*pair(range(3)))
    node.ingest(*pair([3, 4], "a"), *pair([3, 4], "b", "counter"))
    np.testing.assert_array_equal(held(node)[:, 1:], [[4, np.nan], [5, 1 / 60]])


def test_a_missing_member_is_reported_before_the_first_row(start, run):
    node = start(groups=[GROUP])
    node.ingest((LOAD, [START], [1]))
    assert node.streams()["host"].state == "warming"
    (problem,) = run(node.engine.problems(HOST, ()))
    assert problem == 'traffic is missing: no stream with these labels matches bytes_total{device="eth0"}'
    node.ingest((BYTES, [START], [1]))
    assert run(node.engine.problems(HOST, ())) == []


def test_a_sender_cannot_take_a_groups_name(start):
    receipt = start(groups=[PAIR]).post(
        *({"name": "host", "labels": {label: "a"}, "value": 1} for label in ("instance", "x"))
    )
    assert reasons(receipt) == [(0, "invalid")]
    assert "the group host" in receipt.rejected[0].detail


def test_damaged_open_steps_are_logged_and_deleted_ones_leave_nothing(start, store, run):
    node, ids = start(groups=[PAIR]), [record_id(HOST.id)]
    node.ingest(*pair([0]))
    (head,) = run(store.read(ids, whole=False)).heads
    run(store.commit(Commit(ids, [head[:8]], [head[:30] + b"\x7f" + head[31:]], [b""])))
    with capture_logs() as logged:
        node.ingest(*pair([1]))
    assert [entry["cause"] for entry in logged] == ["the record fails its checksum"]
    assert len(held(node)) == 2
    run(node.engine.delete(HOST.id))
    assert run(store.read(ids, whole=False)).heads == [None]


def test_a_broken_relation_alerts_though_a_member_never_comes(start):
    """Each member keeps its distribution."""
    node = start(groups=[PAIR | {"variables": {name: name for name in ("absent", "b", "c")}}])
    shared, own = np.random.default_rng(0).normal(size=(2, 2000))
    times, sign = START + 60 * np.arange(2000), np.where(np.arange(2000) < 1800, 1, -1)
    node.ingest((Series("b", HOST.labels), times, shared), (Series("c", HOST.labels), times, sign * shared + 0.3 * own))
    assert node.streams()["host"].state == "scoring"
    assert {alert.name for alert in node.alerts()} == {"host"}
    first = node.alerts()[-1]
    assert (first.kind, {each.name for each in first.variables[:2]}) == ("correlation", {"b", "c"})
