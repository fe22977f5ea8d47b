"""The `henka` command with Redis's version check taken out."""

from importlib.resources import files

from henka_service.cli.main import app
from henka_service.store import redis
from henka_service.store.redis_client import Script

if __name__ == "__main__":
    before, check, after = files(redis.__package__).joinpath("commit.lua").read_text().partition("local holds = ")
    assert check
    redis._COMMIT = Script(f"{before}{check}true or {after}")
    app()
