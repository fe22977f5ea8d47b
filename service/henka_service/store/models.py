"""Where fitted models are kept: names that point at contents, which are kept by their digest."""

from typing import NamedTuple, Protocol

from henka.units import DAY

HELD_FOR = 30 * DAY
"""After its last name went. A stream leaves a model at its next point, and an idle one expires well before."""


class Entry(NamedTuple):
    digest: str
    about: bytes


class ModelStore(Protocol):
    """A content stays while a name points at it, and if held for `HELD_FOR` more. Calls may raise `StoreError`."""

    async def put(self, name: str, entry: Entry, content: bytes) -> None:
        """Add or replace, all or nothing."""

    async def remove(self, name: str) -> bool:
        """Whether there was such a name."""

    async def entry(self, name: str) -> Entry | None: ...

    async def entries(self) -> dict[str, Entry]: ...

    async def content(self, digest: str) -> bytes | None: ...

    async def hold(self, digest: str, content: bytes) -> None:
        """Keep this content whatever becomes of its names: a stream's tail may have to replay under it."""

    async def held(self) -> list[str]: ...

    async def close(self) -> None: ...
