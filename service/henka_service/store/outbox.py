"""Alert transitions, written in the same commit as the points that caused them, for the dispatcher to read."""

from collections.abc import Mapping
from typing import Protocol

import msgspec

from henka_service.alerts import AlertObject

Cursors = Mapping[str, str]
"""How far a reader has got. Opaque and fit for JSON; empty at the start."""


class Transition(msgspec.Struct, frozen=True):
    """An alert as it stood when it opened, was revised or resolved."""

    alert: AlertObject
    arrived: int
    """When the points behind it reached the server, in Unix milliseconds."""


class Outbox(Protocol):
    """Every call raises `StoreError` when the store fails."""

    async def read_outbox(self, after: Cursors, limit: int = 1000) -> tuple[list[Transition], Cursors]:
        """Roughly `limit` transitions past the cursors, without waiting, and the cursors past those.

        One stream's transitions are in order. Reading removes nothing.
        """

    async def trim_outbox(self, through: Cursors) -> None:
        """Forget what these cursors have passed."""

    async def limit_outbox(self, keep: int) -> int:
        """Drop the oldest, read or not, to leave about `keep`. Return how many went."""
