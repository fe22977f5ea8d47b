"""Every store on a cluster of Redis or of Valkey, while its slots move and its nodes fail."""

import asyncio
import contextlib

import pytest

from henka_service.errors import StoreError, StoreSetupError
from henka_service.series import Series
from henka_service.store import redis_client, redis_node
from henka_service.store.beside import dispatch_beside, models_beside
from henka_service.store.models import Entry
from henka_service.store.redis_client import Script
from henka_service.store.redis_commands import shard_of
from henka_service.store.urls import open_store
from tests.components import free_port, wait_for
from tests.redises import Cluster, Redis
from tests.service.helpers import Node, columns, signal, unbroken

SHARD = shard_of(Series("x").id)
TAGS = [SHARD, "henka:{dispatch}:", "henka:{models}:"]


@pytest.fixture(scope="module", params=["redis-server", "valkey-server"])
def shared_cluster(request, tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster"), primaries=2, replicas=1, program=request.param) as cluster:
        yield cluster


@pytest.fixture
def cluster(shared_cluster):
    for node in shared_cluster.primaries():
        node("FLUSHALL")
    return shared_cluster


@pytest.fixture
def store(cluster, run):
    store = open_store(cluster.url)
    yield store
    run(store.close())


class Writer:
    """Each turn adds to a stream, the dispatcher's tables and the models, and reads them back."""

    def __init__(self, store, run):
        self.node, self._run, self.turns = Node(store, run), run, 0
        self._dispatch, self._models = dispatch_beside(store), models_beside(store)

    def turn(self):
        number, run = self.turns, self._run
        receipt = self.node.post(columns("x", *signal(), slice(200 * number, 200 * number + 200)))
        assert receipt.accepted + receipt.duplicate == 200
        assert run(self._dispatch.lead(60_000))
        assert run(self._dispatch.commit({("mutes", str(number)): b"row"}))
        run(self._models.put(str(number), Entry(str(number), b"about"), b"content"))
        self.turns += 1
        assert len(run(self._dispatch.scan("mutes"))) == len(run(self._models.entries())) == self.turns

    def finish(self):
        while self.turns < 4:
            self.turn()
        assert self.node.state("x") == unbroken(*signal())[1]
        assert self.node.outbox()[-1] == self.node.alerts()[0]


def another_primary(cluster, key):
    return next(node for node in cluster.primaries() if node is not cluster.owner(key))


def test_every_store_waits_for_its_slot_to_move_and_follows_it(cluster, store, run, monkeypatch):
    writer = Writer(store, run)
    writer.turn()
    for tag in TAGS:
        steps = cluster.move(tag, another_primary(cluster, tag))
        for _ in range(2):
            next(steps)
            with monkeypatch.context() as patch:
                patch.setattr(redis_client, "_PATIENCE_SECONDS", 0.05)
                with pytest.raises(StoreError, match="being moved"):
                    writer.turn()
        run(_soon(list, steps))
        writer.turn()
        cluster.settle()
    writer.finish()


async def _soon(work, *arguments):
    asyncio.get_running_loop().call_later(0.1, work, *arguments)


def test_no_script_stops_half_way_in_a_moving_slot(cluster, store, run):
    emptying = Script("redis.call('DEL', KEYS[1]) return redis.call('SET', KEYS[1], 'new')")
    key = SHARD + "key"
    run(store.client.write([("SET", key, "old")]))
    steps = cluster.move(key, another_primary(cluster, key))
    next(steps)
    run(_soon(list, steps))
    assert run(store.client.write([emptying([key])])) == [b"OK"]
    cluster.settle()


def test_every_store_carries_on_after_a_primary_dies(cluster, store, run):
    writer = Writer(store, run)
    writer.turn()
    for nodes in cluster.sets:
        primary, replica = sorted(nodes, key=lambda node: not node.is_primary)
        primary.kill()
        replica("CLUSTER", "FAILOVER", "TAKEOVER")
        wait_for(lambda: _succeeds(writer.turn))
        run(store.ping())
        primary.start()
        cluster.settle()
    writer.finish()


def test_a_primary_that_has_just_lost_its_replica_does_not_answer_alone(cluster, store, run, monkeypatch):
    monkeypatch.setattr(redis_node, "_WAIT_MILLISECONDS", 50)
    primary = cluster.owner(SHARD)
    replica = cluster.replica_of(primary)
    replica.kill()
    wait_for(lambda: not primary("ROLE")[2])
    with pytest.raises(StoreError, match="only 0 of 1 replicas"):
        Writer(store, run).turn()
    replica.start()
    cluster.settle()


def _succeeds(work):
    with contextlib.suppress(StoreError):
        work()
        return True


@pytest.mark.parametrize("is_primary", [True, False])
def test_one_evicting_node_is_refused(cluster, store, run, is_primary):
    node = next(node for node in cluster.sets[1] if node.is_primary == is_primary)
    node("CONFIG", "SET", "maxmemory-policy", "allkeys-lru")
    try:
        with pytest.raises(StoreSetupError, match=f"{node.port}.*noeviction"):
            Writer(store, run).turn()
    finally:
        node("CONFIG", "SET", "maxmemory-policy", "noeviction")
    assert not any(node("DBSIZE") for node in cluster.primaries())


def test_any_address_that_answers_will_do(cluster, run):
    store = open_store(f"redis+cluster://127.0.0.1:{free_port()},127.0.0.1:{cluster.nodes[1].port}")
    assert run(store.count_streams()) == 0
    run(store.close())


def test_a_url_of_the_wrong_kind_is_refused(cluster, run, tmp_path):
    with Redis(tmp_path) as alone:
        for store in map(open_store, (cluster.nodes[0].url, alone.url.replace("://", "+cluster://"))):
            with pytest.raises(StoreSetupError, match=r"--store must.*\+cluster"):
                run(store.ping())
            run(store.close())
