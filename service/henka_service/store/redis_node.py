"""One Redis server: pipelined commands, and the wait for its replicas."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any, cast

import hiredis
from redis.asyncio.connection import AbstractConnection, ConnectionPool
from redis.exceptions import AuthenticationError, ReadOnlyError, RedisError, ResponseError

from henka_service.errors import StoreError, StoreSetupError
from henka_service.store.redis_url import Address, RedisUrl, spell

Command = tuple[Any, ...]

_WAIT_MILLISECONDS = 3000


class Node:
    """Replies come raw, and a command that Redis refused has its `ResponseError` in place of one."""

    def __init__(self, address: Address, url: RedisUrl) -> None:
        self.address, self._url = address, url
        self.waits_as_told = url.replicas is not None
        self.replicas: list[Node] = []
        """Those that a cluster might put in this node's place."""
        options: dict[str, Any] = url.options | {"host": address[0], "port": address[1]}
        self._pool = ConnectionPool(**options)

    async def ask(self, commands: Sequence[Command]) -> list[Any]:
        async with self._connection() as connection:
            return await _exchange(connection, commands)

    async def write(self, commands: Sequence[Command], keys: Sequence[str]) -> list[Any]:
        """Returns once the replicas have these commands, of these keys, and all that came before them."""
        async with self._connection() as connection:
            if (wanted := self._url.replicas) is None:
                *replies, role = await _exchange(connection, [*commands, ("ROLE",)])
                connected = len(role[2]) if isinstance(role, list) and role[0] == b"master" else 0
                # A primary that has lost touch with its replica may be the one that is being replaced.
                wanted = max(connected, min(len(self.replicas), 1))
            else:
                replies = await _exchange(connection, commands)
            done = [key for key, reply in zip(keys, replies, strict=True) if not isinstance(reply, ResponseError)]
            if wanted and done:
                await self._wait(connection, wanted, done[0])
            return replies

    async def _wait(self, connection: AbstractConnection, wanted: int, key: str) -> None:
        """WAIT covers only this connection's writes, and a commit that found only duplicates has made none."""
        mark = ("SET", key.partition("}")[0] + "}:written", "")
        *_, reached = replies = await _exchange(connection, [mark, ("WAIT", wanted, _WAIT_MILLISECONDS)])
        for reply in replies:
            if isinstance(reply, ResponseError):
                raise reply
        if reached < wanted:
            raise self.failure(f"only {reached} of {wanted} replicas have the write, so a failover could lose it")

    def failure(self, cause: object, kind: type[StoreError] = StoreError) -> StoreError:
        # Redis quotes the arguments of a command that it lacks, which may be AUTH.
        words = str(cause).partition(", with args")[0] or type(cause).__name__
        return kind(f"Redis at {spell(self.address)} failed: {words[:200]}")

    async def close(self) -> None:
        await self._pool.disconnect()

    @asynccontextmanager
    async def _connection(self) -> AsyncIterator[AbstractConnection]:
        task = cast(asyncio.Task[Any], asyncio.current_task())
        cancellations = task.cancelling()
        try:
            connection = await self._pool.get_connection()  # type: ignore[no-untyped-call]
            try:
                yield connection
            except BaseException:
                await connection.disconnect(nowait=True)  # It may still have replies to give.
                raise
            finally:
                await self._pool.release(connection)
        except AuthenticationError:
            raise self.failure("it refuses the user and password in --store", StoreSetupError) from None
        except (RedisError, OSError) as error:
            raise self.failure(error) from None
        finally:
            if task.cancelling() > cancellations:  # Python 3.11's `wait_for`, which redis-py uses, can swallow one.
                raise asyncio.CancelledError


async def _exchange(connection: AbstractConnection, commands: Sequence[Command]) -> list[Any]:
    # redis-py would look at each argument in Python, which costs more than the rest of a commit.
    await connection.send_packed_command(list(map(hiredis.pack_command, commands)))
    replies = []
    for _ in commands:
        try:
            replies.append(await connection.read_response())
        except ResponseError as error:
            replies.append(error.with_traceback(None))
    if any(isinstance(reply, ReadOnlyError) for reply in replies):
        await connection.disconnect(nowait=True)  # After a failover, the same name may lead to the new primary.
    return replies
