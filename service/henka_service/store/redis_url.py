"""What a Redis URL says. No error here repeats any of it, since it may hold a password."""

from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from redis.asyncio.connection import ConnectionPool, parse_url
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from henka.errors import InputError

Address = tuple[str, int]

_SHAPE = (
    "--store: expected redis[s][+cluster]://[[USER]:PASSWORD@]HOST[:PORT][/DB][?OPTIONS], with any / ? # or % in the"
    " password percent-encoded. OPTIONS are `replicas` and those of redis-py. A cluster may list HOST:PORT,HOST:PORT"
    " and has no DB"
)


class RedisUrl(NamedTuple):
    addresses: list[Address]
    is_cluster: bool
    replicas: int | None
    """How many must have a write before it counts; None for those that there are."""
    options: dict[str, Any]
    """For a connection, but for its address."""

    @property
    def place(self) -> str:
        return ",".join(map(spell, self.addresses)) + (f"/{self.options['db']}" if self.options.get("db") else "")


def spell(address: Address) -> str:
    host, port = address
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def read_url(url: str) -> RedisUrl:
    try:
        return _read(url)
    except (ValueError, TypeError):
        raise InputError(_SHAPE) from None


def _read(url: str) -> RedisUrl:
    parts = urlsplit(url)
    scheme, is_cluster, _ = parts.scheme.partition("+cluster")
    credentials, _, hosts = parts.netloc.rpartition("@")
    parse_qsl(parts.query, strict_parsing=True)
    given: dict[str, Any] = {**parse_url(f"{scheme}://{credentials}@{parts.path}?{parts.query}")}
    addresses = [
        (each.hostname or "localhost", each.port or 6379)
        for each in (urlsplit(f"//{host}") for host in hosts.split(","))
    ]
    replicas = int(given.pop("replicas")) if "replicas" in given else None
    # The rest of a password with an unescaped separator would pass for a path or a fragment, and its start for a host.
    if "#" in url or not (parts.path.strip("/") or "0").isdecimal() or (replicas or 0) < 0:
        raise ValueError
    if given.get("db") if is_cluster else len(addresses) > 1:
        raise ValueError
    # The client must never repeat a command by itself, since the first try may have taken effect.
    fixed = {"retry": Retry(NoBackoff(), 0), "protocol": 2, "decode_responses": False}
    options: dict[str, Any] = (
        {"socket_timeout": 10, "socket_connect_timeout": 3, "max_connections": 1000} | given | fixed
    )
    pool: Any = ConnectionPool(**options)
    pool.make_connection()  # Opens nothing, and raises `TypeError` for an unknown option.
    return RedisUrl(addresses, bool(is_cluster), replicas, options)
