"""The store in one SQLite file, so that `henka serve` needs nothing installed."""

import sqlite3
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import msgspec

from henka_service.alerts import AlertObject
from henka_service.store.heads import sealed, unsealed
from henka_service.store.outbox import Cursors, Transition
from henka_service.store.protocol import (
    VERSION_SIZE,
    AlertWrite,
    Commit,
    Listed,
    Stored,
    alert_rank,
    readable,
    stored_version,
)
from henka_service.store.sqlite_database import Database

# What every point rewrites is kept apart from what is large.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS heads (id TEXT PRIMARY KEY, head BLOB NOT NULL, tail BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS snapshots (id TEXT PRIMARY KEY, snapshot BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS abouts (id TEXT PRIMARY KEY, about BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS alerts (rank TEXT PRIMARY KEY, firing INTEGER NOT NULL, alert BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS firing_alerts ON alerts (rank) WHERE firing;
CREATE TABLE IF NOT EXISTS windows (rank TEXT, is_last INTEGER, points BLOB NOT NULL, PRIMARY KEY (rank, is_last));
CREATE TABLE IF NOT EXISTS outbox (position INTEGER PRIMARY KEY AUTOINCREMENT, transition BLOB NOT NULL);
"""
_APPEND = """
INSERT INTO heads VALUES (?, ?, ?)
ON CONFLICT (id) DO UPDATE SET head = excluded.head, tail = CAST(tail || excluded.tail AS BLOB)
"""
_OLDEST_RESOLVED = "SELECT rank FROM alerts WHERE NOT firing ORDER BY rank DESC LIMIT -1 OFFSET ?"
_BYTES = {name: f"CAST({name} AS BLOB)" for name in ("head", "tail", "snapshot", "about")}
_ASKED = "(SELECT key, value AS id FROM json_each(?)) LEFT JOIN heads USING (id)"


class SqliteStore:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.place = str(path)
        self.overlaps = False  # Each commit waits for the disk.
        self._database = Database(path, _SCHEMA)

    async def commit(self, commit: Commit) -> list[int]:
        return await self._database.write(lambda connection: _commit(connection, commit))

    async def read(self, ids: Sequence[str], *, whole: bool) -> Stored:
        names = list(_BYTES.values())[: 4 if whole else 2]
        joins = "LEFT JOIN snapshots USING (id) LEFT JOIN abouts USING (id)" if whole else ""
        rows = await self._select(f"SELECT key, {', '.join(names)} FROM {_ASKED} {joins}", _as_json(ids))
        rows.sort()
        heads, *others = ([row[1 + at] for row in rows] if at < len(names) else [] for at in range(4))
        return Stored(unsealed(heads), *others)

    async def list_streams(self, after: str, limit: int) -> Listed:
        columns = f"id, {_BYTES['head']}, {_BYTES['about']}"
        query = f"SELECT {columns} FROM abouts LEFT JOIN heads USING (id) WHERE id > ? ORDER BY id LIMIT ?"
        rows = await self._select(query, after, limit)
        ids, heads, abouts = ([row[at] for row in rows] for at in range(3))
        return Listed(ids, unsealed(heads), abouts)

    async def count_streams(self) -> int:
        return int((await self._select("SELECT count(*) FROM abouts"))[0][0])

    async def write_alerts(self, writes: Sequence[AlertWrite]) -> None:
        await self._database.write(lambda connection: _write_alerts(connection, writes))

    async def list_alerts(self, before: str | None, limit: int, *, firing: bool = False) -> list[AlertObject]:
        query = f"SELECT alert FROM alerts WHERE rank < ? {'AND firing' * firing} ORDER BY rank DESC LIMIT ?"
        rows = await self._select(query, alert_rank(before) if before else "~", limit)
        return readable((alert for (alert,) in rows), AlertObject)

    async def alerts_of(self, stream_id: str) -> list[AlertObject]:
        ranks = "SELECT rank FROM alerts WHERE substr(rank, instr(rank, '-') + 1) = ?"  # From the index alone.
        rows = await self._select(f"SELECT alert FROM alerts WHERE rank IN ({ranks}) ORDER BY rank DESC", stream_id)
        return readable((alert for (alert,) in rows), AlertObject)

    async def read_alert(self, alert_id: str) -> tuple[AlertObject, list[bytes]] | None:
        query = "SELECT alert, points FROM alerts LEFT JOIN windows USING (rank) WHERE rank = ? ORDER BY is_last"
        rows = await self._select(query, alert_rank(alert_id))
        found = readable((alert for alert, _ in rows[:1]), AlertObject)
        return (found[0], [window for _, window in rows if window]) if found else None

    async def trim_alerts(self, keep: int) -> int:
        def trim(db: sqlite3.Connection) -> int:
            db.execute(f"DELETE FROM windows WHERE rank IN ({_OLDEST_RESOLVED})", [keep])
            return db.execute(f"DELETE FROM alerts WHERE rank IN ({_OLDEST_RESOLVED})", [keep]).rowcount

        return await self._database.write(trim)

    async def read_outbox(self, after: Cursors, limit: int = 1000) -> tuple[list[Transition], Cursors]:
        query = "SELECT position, transition FROM outbox WHERE position > ? ORDER BY position LIMIT ?"
        rows = await self._select(query, int(after.get("outbox", 0)), limit)
        transitions = readable((transition for _, transition in rows), Transition)
        return transitions, {"outbox": str(rows[-1][0])} if rows else after

    async def trim_outbox(self, through: Cursors) -> None:
        position = int(through.get("outbox", 0))
        await self._database.write(lambda db: db.execute("DELETE FROM outbox WHERE position <= ?", [position]).close())

    async def limit_outbox(self, keep: int) -> int:
        query = "DELETE FROM outbox WHERE position <= (SELECT max(position) FROM outbox) - ?"
        return await self._database.write(lambda db: db.execute(query, [keep]).rowcount)

    async def ping(self) -> None:
        await self._select("SELECT 1 FROM heads LIMIT 1")

    async def risks(self) -> list[str]:
        return []

    async def close(self) -> None:
        await self._database.close()

    async def _select(self, query: str, *parameters: Any) -> list[Any]:
        return await self._database.read(lambda connection: connection.execute(query, parameters).fetchall())


def _as_json(ids: Sequence[str]) -> str:
    return msgspec.json.encode(ids).decode()


def _commit(connection: sqlite3.Connection, commit: Commit) -> list[int]:
    ids = commit.ids
    versions = connection.execute(
        f"SELECT key, substr({_BYTES['head']}, 1, {VERSION_SIZE}) FROM {_ASKED}", [_as_json(ids)]
    )
    lost = {at for at, version in versions if stored_version(version) != commit.expected[at]}
    changes = enumerate(zip(ids, sealed(commit.heads), commit.tails, strict=True))
    connection.executemany(_APPEND, (change for at, change in changes if change[1] and at not in lost))
    for table, column in ("snapshots", commit.snapshots), ("abouts", commit.abouts):
        rows = ((ids[at], content) for at, content in column.items() if at not in lost)
        connection.executemany(f"INSERT OR REPLACE INTO {table} VALUES (?, ?)", rows)
    restarted = ((commit.tails[at], ids[at]) for at in commit.snapshots.keys() - lost)
    connection.executemany("UPDATE heads SET tail = ? WHERE id = ?", restarted)
    for at in set(commit.deleted) - lost:
        for table in "heads", "snapshots", "abouts":
            connection.execute(f"DELETE FROM {table} WHERE id = ?", [ids[at]])
    _write_alerts(connection, (write for at, writes in commit.alerts.items() if at not in lost for write in writes))
    return sorted(lost)


def _write_alerts(connection: sqlite3.Connection, writes: Iterable[AlertWrite]) -> None:
    for alert, window, opens, transition in writes:
        rank, firing = alert_rank(alert.id), alert.status == "firing"
        connection.execute("INSERT OR REPLACE INTO alerts VALUES (?, ?, ?)", (rank, firing, msgspec.json.encode(alert)))
        if window:
            connection.execute("INSERT OR REPLACE INTO windows VALUES (?, ?, ?)", (rank, not opens, window))
        if transition:
            connection.execute("INSERT INTO outbox (transition) VALUES (?)", [transition])
