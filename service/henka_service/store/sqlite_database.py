"""A SQLite file, used from one thread of its own so that the event loop never waits for the disk."""

import asyncio
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from henka_service.errors import StoreError

Result = TypeVar("Result")

# On macOS only `fullfsync` gets a write past the drive's cache.
_DURABLE = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"


class Database:
    """Opens the file and runs `schema` on first use. Several of these, in any process, may share a file."""

    def __init__(self, path: Path, schema: str) -> None:
        self.path = path
        self._schema = schema
        self._connection: sqlite3.Connection | None = None
        self._thread = ThreadPoolExecutor(1, "sqlite")

    async def read(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        """Run `work` on one consistent view."""
        return await asyncio.wrap_future(self._thread.submit(self._transact, "BEGIN", work))

    async def write(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        """Run `work` as one transaction, with no other writer."""
        return await asyncio.wrap_future(self._thread.submit(self._transact, "BEGIN IMMEDIATE", work))

    async def close(self) -> None:
        if self._connection:
            await asyncio.wrap_future(self._thread.submit(self._connection.close))
        self._thread.shutdown()

    def _transact(self, begin: str, work: Callable[[sqlite3.Connection], Result]) -> Result:
        try:
            self._connection = self._connection or self._open()
            with self._connection:
                self._connection.execute(begin)
                return work(self._connection)
        except (sqlite3.Error, OSError) as error:
            raise StoreError(f"SQLite failed on {self.path}: {error}") from error

    def _open(self) -> sqlite3.Connection:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(self.path, timeout=10, isolation_level=None)
        connection.executescript(_DURABLE + self._schema)
        return connection
