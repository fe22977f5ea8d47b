from tests.service.conftest import redis_url, run, shared_redis, sqlite_url  # noqa: F401
