"""One contract for both stores of the dispatcher's state."""

import asyncio

import pytest

from henka_service.store.dispatch_redis import RedisDispatchStore
from henka_service.store.dispatch_sqlite import SqliteDispatchStore
from henka_service.store.redis_client import Client


@pytest.fixture(params=["sqlite", "redis"])
def check(request, tmp_path):
    """Run a coroutine function on two servers' views of one store."""
    url = request.getfixturevalue("redis_url") if request.param == "redis" else None

    async def run(test):
        client = url and Client(url)
        stores = [RedisDispatchStore(client) if url else SqliteDispatchStore(tmp_path / "h.db") for _ in range(2)]
        await test(*stores)
        await stores[1].close()
        if client:
            await client.close()

    return lambda test: asyncio.run(run(test))


def test_of_two_commits_from_one_version_only_the_first_is_made(check):
    async def test(one, other):
        assert await one.commit({("open", "a"): b"1", ("state", "b"): b"1"}, ("", "v1"))
        assert not await other.commit({("open", "a"): None, ("open", "c"): b"2"}, ("", "v2"))
        assert await other.commit({("mutes", "m"): b"3"})
        assert (await other.version(), await other.scan("open")) == ("v1", [("a", b"1")])
        assert await other.commit({("open", "a"): None}, ("v1", "v2"))
        assert (await one.scan("open"), await one.count("state")) == ([], 1)

    check(test)


def test_rows_are_scanned_and_trimmed_in_the_order_of_their_keys(check):
    async def test(store, _):
        rows = [(f"{i:05}ü", b"\0%d" % i) for i in reversed(range(9000))]
        await store.commit({("fates", key): row for key, row in rows})
        assert await store.scan("fates") == rows
        assert await store.scan("fates", "00002ü", "00005ü") == rows[-5:-2]
        assert await store.scan("fates", limit=1500) == rows[:1500]
        await store.trim("fates", 10)
        assert (await store.scan("fates"), await store.count("fates")) == (rows[:10], 10)

    check(test)


def test_one_server_leads_until_it_closes_or_its_time_runs_out(check):
    async def test(one, other):
        assert await other.lead(1)
        await asyncio.sleep(0.02)
        assert [await one.lead(60_000), await other.lead(60_000), await one.lead(60_000)] == [True, False, True]
        await one.close()
        assert await other.lead(60_000)

    check(test)
