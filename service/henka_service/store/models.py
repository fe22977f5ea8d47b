"""Where fitted models are kept: names that point at contents, which are kept by their digest."""

from typing import NamedTuple, Protocol


class Entry(NamedTuple):
    digest: str
    about: bytes


class ModelStore(Protocol):
    """A content stays while a name points at it, or while it is held. Every call raises `StoreError` on failure."""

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
