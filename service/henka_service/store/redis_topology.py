"""Which node has which keys: the one server, or a cluster's map of slots."""

import asyncio
import random
from bisect import bisect_right
from typing import Any, Protocol

from redis.crc import key_slot
from redis.exceptions import ResponseError

from henka_service.errors import StoreError, StoreSetupError
from henka_service.store.redis_node import Node
from henka_service.store.redis_url import Address, RedisUrl

_ANSWER_SECONDS = 2


class Topology(Protocol):
    async def primaries(self) -> list[Node]:
        """Await this before `owner`."""

    def owner(self, key: str) -> Node: ...

    def doubt(self, informed: Node | None = None) -> None:
        """Keys may have moved. The `informed` node said so."""

    async def close(self) -> None: ...


class Single:
    def __init__(self, url: RedisUrl) -> None:
        self._node = Node(url.addresses[0], url)

    async def primaries(self) -> list[Node]:
        return [self._node]

    def owner(self, key: str) -> Node:
        return self._node

    def doubt(self, informed: Node | None = None) -> None:
        pass

    async def close(self) -> None:
        await self._node.close()


class Cluster:
    def __init__(self, url: RedisUrl) -> None:
        self._url = url
        self._nodes = {address: Node(address, url) for address in url.addresses}
        self._starts: list[int] = []
        self._owners: list[Node] = []
        self._informed: Node | None = None
        self._is_current = False
        self._mapping = asyncio.Lock()

    async def primaries(self) -> list[Node]:
        async with self._mapping:
            if not self._is_current:
                await self._map()
                self._is_current = True
        return list(dict.fromkeys(self._owners))

    def owner(self, key: str) -> Node:
        """A slot that nobody serves goes to a neighbour, which says so."""
        return self._owners[bisect_right(self._starts, key_slot(key.encode())) - 1]

    def doubt(self, informed: Node | None = None) -> None:
        self._is_current, self._informed = False, informed or self._informed

    async def close(self) -> None:
        await asyncio.gather(*(node.close() for node in self._nodes.values()))

    async def _map(self) -> None:
        """The URL's addresses are always among those asked, since a name may outlive every node's address."""
        nodes, failures = list(self._nodes.values()), list[StoreError]()
        random.shuffle(nodes)
        for node in sorted(nodes, key=lambda node: node is not self._informed):
            try:
                ranges = await _slots(node)
            except StoreError as error:
                failures.append(error)
                continue
            self._starts, self._owners, self._informed = [], [], node
            for start, _, *servers in sorted(ranges):
                primary, *replicas = (
                    self._node((host or b"").decode() or node.address[0], port) for host, port, *_ in servers
                )
                primary.replicas = replicas
                self._starts.append(start)
                self._owners.append(primary)
            return await self._forget_departed()
        raise failures[0]

    def _node(self, host: str, port: int) -> Node:
        if (host, port) not in self._nodes:
            self._nodes[host, port] = Node((host, port), self._url)
        return self._nodes[host, port]

    async def _forget_departed(self) -> None:
        present: set[Address] = {node.address for owner in self._owners for node in (owner, *owner.replicas)}
        for address in self._nodes.keys() - present - {*self._url.addresses}:
            await self._nodes.pop(address).close()


async def _slots(node: Node) -> list[list[Any]]:
    """Each range of slots: its first, its last, its primary, and those of its replicas that have not failed."""
    try:
        async with asyncio.timeout(_ANSWER_SECONDS):
            [ranges] = await node.ask([("CLUSTER", "SLOTS")])
    except TimeoutError:
        raise node.failure("it did not answer") from None
    if not isinstance(ranges, ResponseError) and ranges:
        return list(ranges)
    if "cluster support disabled" in str(ranges):
        raise node.failure("it is not part of a cluster, so --store must not say +cluster", StoreSetupError)
    raise node.failure(ranges or "its cluster has no slots yet")
