"""The store on Redis or Redis Cluster."""

from collections.abc import Sequence
from importlib.resources import files
from typing import Any

from henka_service.alerts import AlertObject
from henka_service.store.heads import unsealed
from henka_service.store.outbox import Cursors, Transition
from henka_service.store.protocol import AlertWrite, Commit, Listed, Stored, alert_rank, readable
from henka_service.store.redis_checks import risks
from henka_service.store.redis_client import Client, Script
from henka_service.store.redis_commands import (
    SHARDS,
    head_keys,
    positions_by_shard,
    script_arguments,
    shard_of,
    split_by_shard,
)

_COMMIT = Script(files(__package__).joinpath("commit.lua").read_text())
_TRIM_ALERTS = Script(files(__package__).joinpath("trim_alerts.lua").read_text())
_TRIMMED_AT_ONCE = 200


class RedisStore:
    def __init__(self, url: str) -> None:
        self.client = Client(url)
        self.place = self.client.url.place
        self.overlaps = not self.client.is_cluster  # There each commit is a script for every shard.

    async def commit(self, commit: Commit) -> list[int]:
        if not commit.ids:
            return []
        parts = split_by_shard(commit) if self.client.is_cluster else [(range(len(commit.ids)), commit)]
        losses = await self.client.write(_COMMIT(*script_arguments(part)) for _, part in parts)
        return sorted(positions[at] for (positions, _), lost in zip(parts, losses, strict=True) for at in lost)

    async def read(self, ids: Sequence[str], *, whole: bool) -> Stored:
        if whole:
            return Stored(*await self._columns(ids, ("", ":tail", ":snapshot", ":about")))
        heads, tails = await self._columns(ids, ("", ":tail"))
        return Stored(heads, tails, [], [])

    async def _columns(self, ids: Sequence[str], suffixes: Sequence[str]) -> list[list[Any]]:
        """One MGET reads all of a stream's keys, so that they belong together. The head comes first."""
        heads, width = head_keys(ids), len(suffixes)
        groups = positions_by_shard(ids) if self.client.is_cluster else [list(range(len(ids)))]
        replies = await self.client.read(
            ("MGET", *[heads[at] + suffix for at in group for suffix in suffixes]) for group in groups if group
        )
        columns: list[list[Any]] = [[None] * len(ids) for _ in suffixes]
        for group, reply in zip(groups, replies, strict=False):
            for offset, column in enumerate(columns):
                for at, value in zip(group, reply[offset::width], strict=True):
                    column[at] = value
        return [unsealed(columns[0]), *columns[1:]]

    async def list_streams(self, after: str, limit: int) -> Listed:
        shards, ids, reach = SHARDS[SHARDS.index(shard_of(after)) :], list[str](), 1
        while shards and len(ids) < limit:  # Ask more shards at once when they turn out to be small.
            asked, shards, reach = shards[:reach], shards[reach:], 4 * reach
            pages = await self.client.read(
                ("ZRANGEBYLEX", shard + "streams", "(" + after, "+", "LIMIT", 0, limit - len(ids)) for shard in asked
            )
            ids += [stream.decode() for page in pages for stream in page]
        return Listed(ids[:limit], *await self._columns(ids[:limit], ("", ":about")))

    async def count_streams(self) -> int:
        return sum(await self.client.read(("ZCARD", shard + "streams") for shard in SHARDS))

    async def write_alerts(self, writes: Sequence[AlertWrite]) -> None:
        shares = positions_by_shard([write.alert.id for write in writes])
        commits = (Commit(alerts={0: [writes[at] for at in share]}) for share in shares)
        await self.client.write(_COMMIT(*script_arguments(commit)) for commit in commits)

    async def list_alerts(self, before: str | None, limit: int, *, firing: bool = False) -> list[AlertObject]:
        index, start = "firing" if firing else "fired", f"({alert_rank(before)}" if before else "+"
        pages = await self.client.read(
            ("ZREVRANGEBYLEX", shard + index, start, "-", "LIMIT", 0, limit) for shard in SHARDS
        )
        newest = sorted(
            ((rank, shard) for shard, page in zip(SHARDS, pages, strict=True) for rank in page), reverse=True
        )
        found = await self.client.read(("HGET", shard + "alerts", rank) for rank, shard in newest[:limit])
        return readable(filter(None, found), AlertObject)

    async def alerts_of(self, stream_id: str) -> list[AlertObject]:
        shard, ending = shard_of(stream_id), f"-{stream_id}".encode()
        [ranks] = await self.client.read([("ZREVRANGEBYLEX", shard + "fired", "+", "-")])
        found = await self.client.read(("HGET", shard + "alerts", rank) for rank in ranks if rank.endswith(ending))
        return readable(filter(None, found), AlertObject)

    async def read_alert(self, alert_id: str) -> tuple[AlertObject, list[bytes]] | None:
        shard, rank = shard_of(alert_id), alert_rank(alert_id)
        alert, windows = await self.client.read(
            [("HGET", shard + "alerts", rank), ("HMGET", shard + "windows", rank + ":first", rank + ":last")]
        )
        found = readable([alert] if alert else [], AlertObject)
        return (found[0], list(filter(None, windows))) if found else None

    async def trim_alerts(self, keep: int) -> int:
        shards = [[shard + part for part in ("alerts", "windows", "fired", "firing")] for shard in SHARDS]
        scripts, removed = [_TRIM_ALERTS(keys, [_share(keep), _TRIMMED_AT_ONCE]) for keys in shards], 0
        while scripts:
            counts = await self.client.write(scripts)
            scripts = [script for script, count in zip(scripts, counts, strict=True) if count == _TRIMMED_AT_ONCE]
            removed += sum(counts)
        return removed

    async def read_outbox(self, after: Cursors, limit: int = 1000) -> tuple[list[Transition], Cursors]:
        keys = [shard + "outbox" for shard in SHARDS]
        groups = [[key] for key in keys] if self.client.is_cluster else [keys]
        count = _share(limit)
        replies = await self.client.read(
            ("XREAD", "COUNT", count, "STREAMS", *group, *(after.get(key, "0") for key in group)) for group in groups
        )
        transitions, cursors = list[Transition](), dict(after)
        for key, entries in (stream for reply in replies for stream in reply or ()):
            transitions += readable((fields[1] for _, fields in entries), Transition)
            cursors[key.decode()] = entries[-1][0].decode()
        return transitions, cursors

    async def trim_outbox(self, through: Cursors) -> None:
        passed = {key: cursor.partition("-") for key, cursor in through.items()}
        await self.client.write(("XTRIM", key, "MINID", f"{ms}-{int(n) + 1}") for key, (ms, _, n) in passed.items())

    async def limit_outbox(self, keep: int) -> int:
        return sum(await self.client.write(("XTRIM", shard + "outbox", "MAXLEN", _share(keep)) for shard in SHARDS))

    async def ping(self) -> None:
        await self.client.check()

    async def risks(self) -> list[str]:
        return [risk for node in await self.client.topology.primaries() for risk in await risks(node)]

    async def close(self) -> None:
        await self.client.close()


def _share(total: int) -> int:
    """One shard's, rounded up."""
    return -(-total // len(SHARDS))
