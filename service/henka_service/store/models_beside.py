"""The models' store, in the same Redis or SQLite file as the streams."""

from henka_service.store.models import ModelStore
from henka_service.store.models_redis import RedisModelStore
from henka_service.store.models_sqlite import SqliteModelStore
from henka_service.store.protocol import Store
from henka_service.store.redis import RedisStore
from henka_service.store.sqlite import SqliteStore


def models_beside(store: Store) -> ModelStore:
    if isinstance(store, RedisStore):
        return RedisModelStore(store.client)
    assert isinstance(store, SqliteStore)
    return SqliteModelStore(store.path)
