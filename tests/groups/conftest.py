from tests.service.conftest import redis_url, run, shared_redis, sqlite_url, start, store, store_url  # noqa: F401
