"""The three stores behind one URL."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import NamedTuple

from henka.errors import InputError
from henka_service.errors import StoreError
from henka_service.store.beside import dispatch_beside, models_beside
from henka_service.store.dispatch import DispatchStore
from henka_service.store.models import ModelStore
from henka_service.store.protocol import Store
from henka_service.store.sqlite import SqliteStore
from henka_service.store.urls import open_store


class Stores(NamedTuple):
    streams: Store
    dispatch: DispatchStore
    models: ModelStore

    async def is_empty(self) -> bool:
        """What a server writes merely by starting does not count."""
        return not (
            await self.streams.count_streams()
            or await self.streams.list_alerts(None, 1)
            or await self.models.entries()
            or any([await self.dispatch.count(table) for table in ("open", "closed", "mutes", "marks")])
        )

    async def aclose(self) -> None:
        await self.models.close()
        await self.dispatch.close()
        await self.streams.close()


@asynccontextmanager
async def opened(url: str | None, *, must_exist: bool) -> AsyncIterator[Stores]:
    """A failure of the store becomes an `InputError`, for a command to print."""
    streams = open_store(url)
    if must_exist and isinstance(streams, SqliteStore) and not streams.path.exists():
        raise InputError(f"there is no store at {streams.place}; name one with --store")
    try:
        async with aclosing(Stores(streams, dispatch_beside(streams), models_beside(streams))) as stores:
            yield stores
    except StoreError as error:
        raise InputError(str(error)) from None
