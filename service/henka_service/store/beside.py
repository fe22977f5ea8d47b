"""The dispatcher's store and the models', in the same Redis or SQLite file as the streams."""

from henka_service.store.dispatch import DispatchStore
from henka_service.store.dispatch_redis import RedisDispatchStore
from henka_service.store.dispatch_sqlite import SqliteDispatchStore
from henka_service.store.models import ModelStore
from henka_service.store.models_redis import RedisModelStore
from henka_service.store.models_sqlite import SqliteModelStore
from henka_service.store.protocol import Store
from henka_service.store.redis import RedisStore
from henka_service.store.sqlite import SqliteStore


def dispatch_beside(store: Store) -> DispatchStore:
    if isinstance(store, RedisStore):
        return RedisDispatchStore(store.client)
    assert isinstance(store, SqliteStore)
    return SqliteDispatchStore(store.path)


def models_beside(store: Store) -> ModelStore:
    if isinstance(store, RedisStore):
        return RedisModelStore(store.client)
    assert isinstance(store, SqliteStore)
    return SqliteModelStore(store.path)
