"""Commands to Redis or Redis Cluster alike. redis-py's cluster client cannot WAIT on the connection that wrote."""

import asyncio
import hashlib
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from redis.exceptions import AskError, MovedError, NoScriptError, ResponseError, TryAgainError

from henka_service.errors import StoreError
from henka_service.store.redis_checks import refuse_bad_setup
from henka_service.store.redis_node import Command, Node
from henka_service.store.redis_topology import Cluster, Single, Topology
from henka_service.store.redis_url import read_url

_PATIENCE_SECONDS = 5
_PAUSE_SECONDS = 0.05
_CHECK_EVERY_SECONDS = 5
_FIRST_KEY = {"EVALSHA": 3, "EVAL": 3, "XREAD": 4}
_SCRIPTS: dict[str, str] = {}


class Script:
    """Calling it gives the command that runs it.

    While a slot moves, Redis stops a script at its first missing key and keeps the earlier writes. So every call
    names a key that never exists: with one missing from the start, Redis puts the whole script off.
    """

    def __init__(self, text: str) -> None:
        text = "table.remove(KEYS) " + text
        self._sha = hashlib.sha1(text.encode(), usedforsecurity=False).hexdigest()
        _SCRIPTS[self._sha] = text

    def __call__(self, keys: Sequence[str], arguments: Iterable[Any] = ()) -> Command:
        return ("EVALSHA", self._sha, len(keys) + 1, *keys, keys[0] + ":absent", *arguments)


class Client:
    """Connects on first use, and raises `StoreError`. A command is sent again only if Redis says that it did not run.

    Each command's keys must share a hash tag if `is_cluster`. Replies are raw, and in the commands' order.
    """

    def __init__(self, url: str) -> None:
        self.url = read_url(url)
        self.is_cluster = self.url.is_cluster
        self.topology: Topology = Cluster(self.url) if self.is_cluster else Single(self.url)
        self._checked_until = 0.0

    async def read(self, commands: Iterable[Command]) -> list[Any]:
        return await self._run(list(commands), is_write=False)

    async def write(self, commands: Iterable[Command]) -> list[Any]:
        """Returns once the replicas have it too."""
        if time.monotonic() >= self._checked_until:  # A setting can change, and so can the node behind an address.
            await self.check()
        return await self._run(list(commands), is_write=True)

    async def check(self) -> None:
        self._checked_until = 0
        self.topology.doubt()
        await refuse_bad_setup(await self.topology.primaries(), is_cluster=self.is_cluster)
        self._checked_until = time.monotonic() + _CHECK_EVERY_SECONDS

    async def close(self) -> None:
        await self.topology.close()

    async def _run(self, commands: list[Command], *, is_write: bool) -> list[Any]:
        replies: list[Any] = [None] * len(commands)
        waiting, deadline = list(range(len(commands))), time.monotonic() + _PATIENCE_SECONDS
        while waiting:
            refused = await self._send(commands, waiting, replies, is_write)
            waiting, pause = sorted(refused), 0.0
            for at, node in refused.items():
                error, command = replies[at], commands[at]
                if isinstance(error, NoScriptError):
                    commands[at] = ("EVAL", _SCRIPTS[command[1]], *command[2:])
                    continue
                self.topology.doubt(node)
                if not (self.is_cluster and isinstance(error, AskError | TryAgainError)):
                    raise node.failure(error)
                if time.monotonic() > deadline:
                    raise node.failure("one of its slots is being moved")
                pause = _PAUSE_SECONDS / 10 if isinstance(error, MovedError) else _PAUSE_SECONDS
            if pause:
                await asyncio.sleep(pause)
        return replies

    async def _send(
        self, commands: list[Command], positions: list[int], replies: list[Any], is_write: bool
    ) -> dict[int, Node]:
        """Fill in these replies, with one pipeline a node. Return the nodes of those that are errors."""
        await self.topology.primaries()
        keys = {at: commands[at][_FIRST_KEY.get(commands[at][0], 1)] for at in positions}
        shares, refused = defaultdict[Node, list[int]](list), dict[int, Node]()
        for at, key in keys.items():
            shares[self.topology.owner(key)].append(at)

        async def send(node: Node, share: list[int]) -> StoreError | None:
            own = [commands[at] for at in share]
            try:
                found = await (node.write(own, [keys[at] for at in share]) if is_write else node.ask(own))
            except StoreError as error:
                return error
            for at, reply in zip(share, found, strict=True):
                replies[at] = reply
                if isinstance(reply, ResponseError):
                    refused[at] = node
            return None

        sends = [send(*share) for share in shares.items()]
        for failure in [await sends[0]] if len(sends) == 1 else await asyncio.gather(*sends):
            if failure:
                self.topology.doubt()
                raise failure
        return refused
