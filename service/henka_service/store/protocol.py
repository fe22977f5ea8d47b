"""What the engine asks of a store. A store keeps bytes and compares versions; it understands nothing else."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, TypeVar

import msgspec
import structlog

from henka_service.alerts import AlertObject
from henka_service.store.outbox import Outbox, Transition
from henka_service.times import now

Record = TypeVar("Record")

VERSION_SIZE = 8
"""A head starts with its stream's version. A stream that does not exist has a version of zeros."""


class Stored(NamedTuple):
    """Streams as of one moment each, in columns. A part that is missing is None; a damaged head, its version."""

    heads: list[bytes | None]
    tails: list[bytes | None]
    snapshots: list[bytes | None]
    abouts: list[bytes | None]


class Listed(NamedTuple):
    ids: list[str]
    heads: list[bytes | None]
    abouts: list[bytes | None]


class AlertWrite(NamedTuple):
    alert: AlertObject
    window: bytes | None = None
    """The points up to this change. The one that `opens` the alert is kept, and the latest of the others."""
    opens: bool = False
    transition: bytes | None = None
    """For the outbox."""

    @classmethod
    def announcing(cls, alert: AlertObject) -> "AlertWrite":
        return cls(alert, transition=msgspec.json.encode(Transition(alert, now())))


@dataclass(slots=True)
class Commit:
    """Changes to several streams. Each stream's are made together, and only if its version is as expected.

    The dictionaries are keyed by a stream's position in `ids`.
    """

    ids: list[str] = field(default_factory=list)
    expected: list[bytes] = field(default_factory=list)
    heads: list[bytes] = field(default_factory=list)
    """Empty to leave a head as it is."""
    tails: list[bytes] = field(default_factory=list)
    """To append."""
    snapshots: dict[int, bytes] = field(default_factory=dict)
    """Each empties its stream's tail first."""
    abouts: dict[int, bytes] = field(default_factory=dict)
    """Each puts its stream on the list."""
    alerts: dict[int, list[AlertWrite]] = field(default_factory=dict)
    deleted: list[int] = field(default_factory=list)


class Store(Outbox, Protocol):
    """Every call raises `StoreError` when the store fails."""

    place: str
    """Where it is, with no password."""
    overlaps: bool
    """Whether several small commits, each made while the next is scored, end sooner than one large one."""

    async def commit(self, commit: Commit) -> list[int]:
        """The positions of the streams whose version was not as expected."""

    async def read(self, ids: Sequence[str], *, whole: bool) -> Stored:
        """Heads and tails and, if `whole`, the other columns."""

    async def list_streams(self, after: str, limit: int) -> Listed:
        """Up to `limit` streams past this id, in the order of their ids. None are returned only at the end."""

    async def count_streams(self) -> int: ...

    async def write_alerts(self, writes: Sequence[AlertWrite]) -> None:
        """Those that no commit brings, such as silence. In order, with no version compared."""

    async def list_alerts(self, before: str | None, limit: int, *, firing: bool = False) -> list[AlertObject]:
        """Up to `limit` alerts, newest first, that come after the one with this id."""

    async def alerts_of(self, stream_id: str) -> list[AlertObject]:
        """One stream's, newest first."""

    async def read_alert(self, alert_id: str) -> tuple[AlertObject, list[bytes]] | None:
        """The alert and its windows, oldest first."""

    async def trim_alerts(self, keep: int) -> int:
        """Remove the resolved alerts that fired first, to leave about `keep` of them. Return how many went."""

    async def ping(self) -> None:
        """Raises `StoreSetupError`, as `commit` does, if the store may drop what it is given."""

    async def risks(self) -> list[str]:
        """What its settings can lose, each with the remedy."""

    async def close(self) -> None: ...


def readable(records: Iterable[bytes], kind: type[Record]) -> list[Record]:
    """Those that this release can read. One that is damaged, or newer, must not hold up the others."""
    found = []
    for record in records:
        try:
            found.append(msgspec.json.decode(record, type=kind))
        except ValueError as error:
            structlog.get_logger().error("an alert cannot be read", cause=str(error), record=record[:100])
    return found


def stored_version(head: bytes | None) -> bytes:
    """What a commit must expect, to replace this head."""
    return (head or b"")[:VERSION_SIZE].ljust(VERSION_SIZE, b"\0")


def alert_rank(alert_id: str) -> str:
    """Text that sorts as the alerts fired."""
    stream, _, fired_at = alert_id.partition("-")
    return f"{fired_at:0>15}-{stream}"
