"""From `--store URL` to a store."""

from pathlib import Path

from platformdirs import user_data_path

from henka.errors import InputError
from henka_service.store.protocol import Store
from henka_service.store.redis import RedisStore
from henka_service.store.sqlite import SqliteStore

_SQLITE = "sqlite:///"
_REDIS = ("redis://", "rediss://", "redis+cluster://", "rediss+cluster://")


def open_store(url: str | None) -> Store:
    """Connects on first use. With no URL, a SQLite file in the user's data folder."""
    url = url or f"{_SQLITE}{user_data_path('henka') / 'henka.db'}"
    if url.startswith(_SQLITE) and url != _SQLITE:
        return SqliteStore(Path(url.removeprefix(_SQLITE)).expanduser())
    if url.startswith(_REDIS):
        return RedisStore(url)
    raise InputError(f"--store must be {_SQLITE}PATH, or start with one of {', '.join(_REDIS)}")
