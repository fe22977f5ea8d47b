"""Whether a Redis is set up to keep what it is given. Hosted services often disable CONFIG, so INFO comes first."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from redis.exceptions import ResponseError

from henka_service.errors import StoreError, StoreSetupError
from henka_service.store.redis_node import Node
from henka_service.store.redis_url import spell

_REPLICA_SECONDS = 1


async def refuse_bad_setup(primaries: Sequence[Node], *, is_cluster: bool) -> None:
    """Every primary must answer. A replica need not, but one that does must be fit to take over."""
    checks = [_check(node, is_cluster) for node in primaries]
    checks += [_check_replica(replica) for node in primaries for replica in node.replicas]
    for error in await asyncio.gather(*checks, return_exceptions=True):
        if error:
            raise error


async def _check_replica(node: Node) -> None:
    with suppress(TimeoutError):
        try:
            async with asyncio.timeout(_REPLICA_SECONDS):
                await _check(node, is_cluster=True)
        except StoreSetupError:
            raise
        except StoreError:
            pass


async def _check(node: Node, is_cluster: bool) -> None:
    info = await _info(node, "memory", "cluster")
    # The `volatile-*` policies are safe: no key of henka's data expires.
    if (policy := info.get("maxmemory_policy", "")).startswith("allkeys"):
        raise StoreSetupError(
            f"Redis at {spell(node.address)} has `maxmemory-policy {policy}`, so it would drop accepted points when"
            " it is full; set `maxmemory-policy noeviction`, or give henka a Redis of its own"
        )
    if info.get("cluster_enabled") == "1" and not is_cluster:
        raise node.failure("it is part of a cluster, so --store must start with redis+cluster://", StoreSetupError)


async def risks(node: Node) -> list[str]:
    """What this primary's settings can lose, as far as it will tell."""
    info, place = await _info(node, "persistence"), spell(node.address)
    sync, role = await node.ask([("CONFIG", "GET", "appendfsync"), ("ROLE",)])
    found = []
    if info.get("aof_enabled") == "0":
        found.append(f"a restart of Redis at {place} loses every point since its last save; set `appendonly yes`")
    elif isinstance(sync, list) and sync[1:] not in ([], [b"always"]):
        found.append(f"a power cut at Redis at {place} can lose its last seconds; set `appendfsync always`")
    if isinstance(role, ResponseError) and not node.waits_as_told:
        found.append(f"Redis at {place} refuses ROLE; if it has replicas, add ?replicas=1 to --store to wait for one")
    return found


async def _info(node: Node, *sections: str) -> dict[str, str]:
    """Empty for a user who may not run INFO."""
    pong, *replies = await node.ask([("PING",), *(("INFO", section) for section in sections)])
    if isinstance(pong, ResponseError):
        raise node.failure(pong)
    lines = (line for reply in replies if isinstance(reply, bytes) for line in reply.decode(errors="replace").split())
    return dict(line.partition(":")[::2] for line in lines)
