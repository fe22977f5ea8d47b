"""Models in the SQLite file that holds the streams."""

from pathlib import Path
from sqlite3 import Connection

from henka_service.store.models import HELD_FOR, Entry
from henka_service.store.sqlite_database import Database
from henka_service.times import now

# `held` is when a content was last known to be in use by streams, or 0 if it never was.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS models (name TEXT PRIMARY KEY, digest TEXT NOT NULL, about BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS model_contents (digest TEXT PRIMARY KEY, held INTEGER NOT NULL, content BLOB NOT NULL);
"""
_KEEP = """
INSERT INTO model_contents VALUES (?, ?, ?)
ON CONFLICT (digest) DO UPDATE SET held = max(held, excluded.held), content = excluded.content
"""
_RETIRE = "UPDATE model_contents SET held = ? WHERE held AND digest = (SELECT digest FROM models WHERE name = ?)"
_SWEEP = "DELETE FROM model_contents WHERE held <= ? AND digest NOT IN (SELECT digest FROM models)"


class SqliteModelStore:
    def __init__(self, path: Path) -> None:
        self._database = Database(path, _SCHEMA)

    async def put(self, name: str, entry: Entry, content: bytes) -> None:
        def write(db: Connection) -> None:
            db.execute(_RETIRE, (now(), name))
            db.execute(_KEEP, (entry.digest, 0, content))
            db.execute("REPLACE INTO models VALUES (?, ?, ?)", (name, *entry))
            db.execute(_SWEEP, (now() - HELD_FOR,))

        await self._database.write(write)

    async def remove(self, name: str) -> bool:
        def write(db: Connection) -> bool:
            db.execute(_RETIRE, (now(), name))
            removed = db.execute("DELETE FROM models WHERE name = ?", (name,)).rowcount
            db.execute(_SWEEP, (now() - HELD_FOR,))
            return removed > 0

        return await self._database.write(write)

    async def entry(self, name: str) -> Entry | None:
        query = "SELECT digest, about FROM models WHERE name = ?"
        row = await self._database.read(lambda db: db.execute(query, (name,)).fetchone())
        return Entry(*row) if row else None

    async def entries(self) -> dict[str, Entry]:
        rows = await self._database.read(lambda db: db.execute("SELECT name, digest, about FROM models").fetchall())
        return {name: Entry(digest, about) for name, digest, about in rows}

    async def content(self, digest: str) -> bytes | None:
        query = "SELECT content FROM model_contents WHERE digest = ?"
        row = await self._database.read(lambda db: db.execute(query, (digest,)).fetchone())
        return row[0] if row else None

    async def hold(self, digest: str, content: bytes) -> None:
        await self._database.write(lambda db: db.execute(_KEEP, (digest, now(), content)).rowcount)

    async def held(self) -> list[str]:
        query = "SELECT digest FROM model_contents WHERE held"
        return [digest for (digest,) in await self._database.read(lambda db: db.execute(query).fetchall())]

    async def close(self) -> None:
        await self._database.close()
