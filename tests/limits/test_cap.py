"""The cap on streams."""

import pytest

from henka.units import MINUTE, SECOND
from henka_service.engine.room import find_explosion
from henka_service.groups.stored import record_id
from henka_service.series import Series
from tests.limits.sending import STALE, pods, stored
from tests.service.helpers import START


@pytest.fixture
def capped(start):
    def begin(most, **config):
        node = start(**config)
        node.engine.cache.room.most = most
        return node

    return begin


def test_the_cap_holds_across_servers_and_known_streams_keep_scoring(capped):
    first, second = capped(300), capped(300)
    assert first.ingest(*pods("load", range(20))).accepted == 20
    receipt = second.ingest(*pods("requests", range(600)))
    assert (receipt.accepted, len(receipt.rejected)) == (280, 320)
    assert {each.reason for each in receipt.rejected} == {"stream_limit"}
    assert first.ingest(*pods("other", [1])).accepted == 0
    for step, node in enumerate((first, second, capped(300)), 1):
        assert node.ingest(*pods("load", range(20), step), *pods("requests", range(600), step)).accepted == 300
    assert len(stored(first)) == 300


def test_an_innocent_stream_is_told_which_label_exploded(capped):
    capped(100).ingest(*pods("load", range(10)))
    capped(100).ingest(*[(Series("hits", {"code": str(n % 3), "user": str(n)}), [START + 60], [1]) for n in range(90)])
    (rejection,) = capped(100).ingest(*pods("innocent", [0])).rejected
    assert "limit of 100 streams" in rejection.detail
    assert "hits, whose label user has" in rejection.detail


def test_a_metric_with_no_varying_label_is_named_alone():
    assert find_explosion([Series("a", {"job": "x"})]) == ("a", None, 1)


def test_the_streams_that_ended_first_make_way_and_no_others(capped, wait):
    node = capped(6)
    node.ingest(*pods("load", range(6)))
    for pod in 4, 1, 2:
        wait(SECOND)
        node.ingest(*pods("load", [pod], 1, STALE))
    assert capped(6).ingest(*pods("new", [0])).accepted == 1
    assert {pod for name, pod in stored(node) if name == "load"} == set("01235")
    # Pod 1 returns in the very batch that needs its place.
    receipt = capped(6).ingest(*pods("new", [1, 2]), *pods("load", [1], 2))
    assert (receipt.accepted, len(receipt.rejected)) == (2, 1)
    assert node.detail("load", job="a", pod="1").points == 2
    assert {pod for name, pod in stored(node) if name == "load"} == set("0135")


@pytest.mark.parametrize("remedy", [{"ignore": True}, {"drop_labels": ["pod"]}])
def test_streams_that_a_rule_has_shut_out_make_way(capped, wait, remedy):
    capped(4).ingest(*pods("load", [0]), *pods("exploded", range(3)))
    wait(2 * MINUTE)
    node = capped(4, rules=[{"match": "exploded", **remedy}])
    assert node.ingest(*pods("new", range(5))).accepted == 3
    assert {name for name, _ in stored(node)} == {"load", "new"}


def test_deleting_a_stream_frees_its_place_at_once(capped):
    node = capped(1)
    assert node.ingest(*pods("load", [0, 1])).accepted == 1
    node.run(node.engine.delete(Series("load", {"job": "a", "pod": "0"}).id))
    assert node.ingest(*pods("load", [1])).accepted == 1


def test_a_backfill_is_capped_too(capped):
    node = capped(3)
    receipt = node.backfill(*pods("load", range(5)))
    assert (receipt.accepted, [each.reason for each in receipt.rejected]) == (3, ["stream_limit"] * 2)
    assert len(stored(node)) == 3


def test_a_group_that_the_cap_refuses_leaves_nothing_behind_and_begins_once_there_is_room(capped, store, run):
    groups = [{"name": "pair", "by": ["pod"], "step": "1m", "variables": {"a": "a", "b": "b"}}]
    node, joined = capped(2, groups=groups), Series("pair", {"pod": "0"}).id
    members = [Series(name, {"pod": "0"}) for name in "ab"]
    assert node.ingest(*[(each, [START], [1]) for each in members]).accepted == 2
    assert run(store.read([record_id(joined)], whole=False)).heads == [None]
    assert node.engine.refusals[joined].reason == "stream_limit"
    node.engine.cache.room.most = 3
    node.ingest(*[(each, [START + 60, START + 120], [1, 2]) for each in members])
    assert node.detail("pair", pod="0").points == 1
