import time

import pytest

from tests.service.conftest import redis_url, run, shared_redis, sqlite_url, start, store, store_url

__all__ = ["redis_url", "run", "shared_redis", "sqlite_url", "start", "store", "store_url"]


@pytest.fixture
def wait(monkeypatch):
    """Move this process's wall clock on by so many milliseconds."""

    def move(milliseconds):
        before = time.time_ns
        monkeypatch.setattr(time, "time_ns", lambda: before() + milliseconds * 10**6)

    return move
