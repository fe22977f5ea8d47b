"""Where things are kept in Redis, and the commands that a commit comes to."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

from henka_service.store.heads import sealed
from henka_service.store.protocol import AlertWrite, Commit, alert_rank


def _spread_tags(count: int) -> list[int]:
    """One in each equal range of slots, so that a cluster's nodes get equal shares."""
    tags: dict[int, int] = {}
    for tag in itertools.takewhile(lambda _: len(tags) < count, itertools.count()):
        tags.setdefault(key_slot(b"%d" % tag) * count // REDIS_CLUSTER_HASH_SLOTS, tag)
    return [tags[share] for share in range(count)]


SHARDS = [f"henka:{{{tag}}}:" for tag in _spread_tags(64)]
"""Key prefixes, each with a hash tag. All of a stream's keys, its alerts and its outbox share one."""

_SHARD_OF = {f"{byte:02x}": SHARDS[byte // 4] for byte in range(256)}

Command = tuple[str, str, tuple[Any, ...]]
"""A name, a key and the other arguments."""


def shard_of(stream_id: str) -> str:
    """Shards are in the order of their streams' ids. An alert's id starts with its stream's."""
    return _SHARD_OF.get(stream_id[:2], SHARDS[0])


def head_keys(ids: Sequence[str]) -> list[str]:
    """A stream's other keys add a suffix."""
    return [_SHARD_OF[stream[:2]] + stream for stream in ids]


def script_arguments(commit: Commit) -> tuple[list[str], list[Any]]:
    """The keys and the other arguments, as commit.lua takes them."""
    heads = head_keys(commit.ids)
    keys = heads + [head + ":tail" for head in heads]
    arguments: list[Any] = [b"".join(commit.expected), *sealed(commit.heads), *commit.tails]
    for position, (name, key, rest) in _further_commands(commit, heads):
        keys.append(key)
        arguments += position, name, len(rest), *rest
    return keys, arguments


def _further_commands(commit: Commit, heads: list[str]) -> Iterator[tuple[int, Command]]:
    for at, snapshot in commit.snapshots.items():
        yield at, ("SET", heads[at] + ":snapshot", (snapshot,))
        tail = commit.tails[at]
        yield at, ("SET", heads[at] + ":tail", (tail,)) if tail else ("DEL", heads[at] + ":tail", ())
    for at, about in commit.abouts.items():
        yield at, ("SET", heads[at] + ":about", (about,))
        yield at, ("ZADD", shard_of(commit.ids[at]) + "streams", (0, commit.ids[at]))
    for at in commit.deleted:
        yield from ((at, ("DEL", heads[at] + suffix, ())) for suffix in ("", ":tail", ":snapshot", ":about"))
        yield at, ("ZREM", shard_of(commit.ids[at]) + "streams", (commit.ids[at],))
    for at, writes in commit.alerts.items():
        yield from ((at, command) for write in writes for command in _alert_commands(write))


def _alert_commands(write: AlertWrite) -> Iterator[Command]:
    alert = write.alert
    shard, rank = shard_of(alert.id), alert_rank(alert.id)
    yield "HSET", shard + "alerts", (rank, msgspec.json.encode(alert))
    yield "ZADD", shard + "fired", (0, rank)
    yield ("ZADD", shard + "firing", (0, rank)) if alert.status == "firing" else ("ZREM", shard + "firing", (rank,))
    if write.window:
        yield "HSET", shard + "windows", (rank + (":first" if write.opens else ":last"), write.window)
    if write.transition:
        yield "XADD", shard + "outbox", ("*", "transition", write.transition)


def split_by_shard(commit: Commit) -> list[tuple[Sequence[int], Commit]]:
    """A cluster runs a script on one slot's keys. Each part comes with its streams' positions in the whole."""
    parts, deleted = list[tuple[Sequence[int], Commit]](), set(commit.deleted)
    for positions in positions_by_shard(commit.ids):
        columns: list[Any] = [commit.ids, commit.expected, commit.heads, commit.tails]
        sparse: list[Any] = [commit.snapshots, commit.abouts, commit.alerts]
        fields: list[Any] = [[column[at] for at in positions] for column in columns]
        fields += [{new: column[at] for new, at in enumerate(positions) if at in column} for column in sparse]
        fields.append([new for new, at in enumerate(positions) if at in deleted])
        parts.append((positions, Commit(*fields)))
    return parts


def positions_by_shard(ids: Sequence[str]) -> list[list[int]]:
    found: dict[str, list[int]] = {}
    for position, stream in enumerate(ids):
        found.setdefault(shard_of(stream), []).append(position)
    return list(found.values())
