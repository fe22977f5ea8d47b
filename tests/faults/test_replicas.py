"""A write counts only once a failover could not lose it."""

import time

import pytest

from henka_service.api.upkeep import Upkeep
from henka_service.errors import StoreError
from henka_service.options import Options
from henka_service.store import redis_node
from henka_service.store.urls import open_store
from tests.components import wait_for
from tests.faults.relay import Relays
from tests.redises import DURABLE, Redis
from tests.service.helpers import START, Node

POINT = {"name": "x", "time": START, "value": 1}


@pytest.fixture
def node(run):
    stores = []
    yield lambda url: stores.append(open_store(url)) or Node(stores[-1], run)
    for store in stores:
        run(store.close())


@pytest.mark.parametrize("program", ["redis-server", "valkey-server"])
def test_neither_a_point_nor_its_duplicate_is_answered_before_the_replica_has_it(tmp_path, node, monkeypatch, program):
    with (
        Relays() as relays,
        Redis(tmp_path, program=program) as primary,
        Redis(tmp_path, "--replicaof", "127.0.0.1", relays(primary.port), program=program) as replica,
    ):
        wait_for(lambda: replica.is_in_step and primary("ROLE")[2])
        relays.lagging = True
        with monkeypatch.context() as patch:
            patch.setattr(redis_node, "_WAIT_MILLISECONDS", 50)
            for _ in "the point", "its duplicate, through another connection":
                with pytest.raises(StoreError, match="only 0 of 1 replicas"):
                    node(primary.url).post(POINT)
            assert node(primary.url + "?replicas=0").post(POINT).duplicate == 1
        relays.lagging = False
        assert node(primary.url).post(POINT).duplicate == 1
        assert node(replica.url).streams()["x"].points == 1
        with pytest.raises(StoreError, match="read only"):
            node(replica.url).post(POINT | {"name": "y"})


def test_idle_streams_leave_a_full_redis_that_has_a_replica(tmp_path, node):
    """Every wait for the replica fails there, and only deleting streams can end that."""
    with Redis(tmp_path) as primary, Redis(tmp_path, "--replicaof", "127.0.0.1", primary.port) as replica:
        wait_for(lambda: replica.is_in_step and primary("ROLE")[2])
        server = node(primary.url)
        server.post(POINT)
        primary("CONFIG", "SET", "maxmemory", 1)
        time.sleep(0.01)
        with pytest.raises(StoreError):
            server.run(Upkeep(server.engine, Options(expire_after=1)).round())
        assert not server.streams()


def test_a_stated_number_of_replicas_is_waited_for_even_with_none_there(tmp_path, node, monkeypatch):
    monkeypatch.setattr(redis_node, "_WAIT_MILLISECONDS", 50)
    with Redis(tmp_path) as alone, pytest.raises(StoreError, match="only 0 of 1 replicas"):
        node(alone.url + "?replicas=1").post(POINT)


@pytest.mark.parametrize(
    ("options", "remedies"),
    [
        ((), ["appendonly yes"]),
        (DURABLE[:2], ["appendfsync always"]),
        (DURABLE, []),
        ((*DURABLE, "--rename-command", "ROLE", "", "--rename-command", "CONFIG", ""), ["?replicas=1"]),
    ],
)
def test_settings_that_can_lose_points_are_named(tmp_path, node, run, options, remedies):
    with Redis(tmp_path, *options) as redis:
        server = node(redis.url)
        assert server.post(POINT).accepted == 1
        risks = run(server.store.risks())
    assert all(remedy in risk for remedy, risk in zip(remedies, risks, strict=True))
