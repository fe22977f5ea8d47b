"""Redis as people set it up: evicting, full, or read-only."""

import asyncio

import pytest
import redis

from henka_service.errors import StoreError, StoreSetupError
from henka_service.store.urls import open_store
from tests.components import free_port, redis_server
from tests.service.helpers import START, Node


@pytest.fixture
def admin(tmp_path):
    port = free_port()
    with redis_server(port, tmp_path), redis.Redis("127.0.0.1", port) as client:
        client.url = f"redis://127.0.0.1:{port}"
        yield client


@pytest.fixture
def node(admin, run):
    store = open_store(admin.url)
    yield Node(store, run)
    run(store.close())


def point(minute):
    return {"name": "x", "time": START + 60 * minute, "value": 1}


def test_nothing_is_written_to_a_redis_that_may_evict_it(admin, node):
    admin.config_set("maxmemory-policy", "allkeys-lfu")
    with pytest.raises(StoreSetupError, match="noeviction"):
        node.post(point(0))
    assert admin.dbsize() == 0
    admin.config_set("maxmemory-policy", "volatile-lru")
    assert node.post(point(0)).accepted == 1


def test_a_user_who_may_not_run_info_is_not_refused(admin, node):
    admin.execute_command("ACL", "SETUSER", "default", "-info")
    assert node.post(point(0)).accepted == 1


@pytest.mark.parametrize(("setting", "cause"), [("maxmemory", "maxmemory"), ("min-replicas-to-write", "replicas")])
def test_a_redis_that_takes_no_writes_is_named_as_the_cause(admin, node, setting, cause):
    node.post(point(0))
    for minute in 1, 2:  # At most one of them is due a snapshot, which appends nothing.
        admin.config_set(setting, 1)
        with pytest.raises(StoreError, match=cause):
            node.post(point(minute))
        admin.config_set(setting, 0)
        assert node.post(point(minute)).accepted == 1


def test_a_call_that_is_cancelled_at_any_moment_stays_cancelled(node, run):
    async def cancelled_after(turns):
        task = asyncio.create_task(node.store.count_streams())
        for _ in range(turns):
            await asyncio.sleep(0)
        was_running = task.cancel()
        await asyncio.wait([task])
        return task.cancelled() == was_running

    for turns in range(12):
        assert run(node.store.count_streams()) == 0
        assert run(cancelled_after(turns))
