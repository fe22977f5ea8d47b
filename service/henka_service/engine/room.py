"""The cap on streams. The store does the counting, so it holds for all servers together."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import structlog

from henka_service import limits
from henka_service.engine.directory import Directory
from henka_service.engine.expiry import Expiry
from henka_service.series import Series
from henka_service.store.protocol import Store

_FEW = 1000
_REMOVED_AHEAD = 64
_PLENTY = 50_000
_TRUSTED_SECONDS = 1
_SUSPECTS = 2000
_NEARLY_FULL = 0.9
_LOG_SECONDS = 60


class Explosion(NamedTuple):
    """The commonest metric among the newest and the refused streams, and its label with the most values."""

    metric: str
    label: str | None
    values: int


class Room:
    def __init__(self, store: Store, directory: Directory) -> None:
        self.most = limits.STREAMS
        self.expiry = Expiry(store, directory)
        self._store = store
        self._free, self._counted_at, self._refused_at, self._logged_at = 0, -float("inf"), -float("inf"), -float("inf")
        self._refused: dict[str, Series] = {}
        self._explosion: Explosion | None = None

    async def grant(self, wanted: int, unsaved: Callable[[], int], spared: Callable[[], Collection[str]]) -> int:
        """How many new streams may start, once ended ones have made way.

        `unsaved` counts those that were granted and are not yet in the store, and `spared` names those in use.
        """
        is_beyond_doubt = self._free > _PLENTY or (self._free <= 0 and self.most > _FEW)
        if not (is_beyond_doubt and time.monotonic() - self._counted_at < _TRUSTED_SECONDS):
            stored = await self._store.count_streams()
            self._free, self._counted_at = self.most - stored - unsaved(), time.monotonic()
            if self._free < wanted and stored <= _FEW:
                await self.expiry.look()
        if self._free < wanted:
            ahead = min(self.most // _FEW, _REMOVED_AHEAD)  # So that steady churn does not pay in every batch.
            self._free += await self.expiry.remove_ended(wanted - self._free + ahead, spared)
        granted = min(wanted, max(self._free, 0))
        self._free -= granted
        return granted

    def refuse(self, ids: Sequence[str], series: Sequence[Series]) -> None:
        self._refused.update(zip(ids, series, strict=True))
        if len(self._refused) > 2 * _SUSPECTS:
            self._refused = dict([*self._refused.items()][-_SUSPECTS:])
        self._explosion, self._refused_at = None, time.monotonic()
        self.expiry.wanted.set()
        if self._refused_at - self._logged_at > _LOG_SECONDS:
            self._logged_at = self._refused_at
            structlog.get_logger().warning("new streams are refused", cause=self.excuse())

    @property
    def is_refusing(self) -> bool:
        return time.monotonic() - self._refused_at < 5 * _LOG_SECONDS

    def explosion(self) -> Explosion:
        """Once a stream has been refused."""
        if self._explosion is None:
            is_recent = self.expiry.seen >= _NEARLY_FULL * self.most
            self._explosion = find_explosion([*self._refused.values(), *(self.expiry.newest if is_recent else ())])
        return self._explosion

    def excuse(self) -> str:
        metric, label, values = self.explosion()
        cause = (
            f"most new ones are {metric}, whose label {label} has at least {values} values: ignore them by a rule, or"
            if label
            else f"no label stands out among new ones such as {metric}: ignore some by a rule, or"
        )
        return f"henka has its limit of {self.most} streams, and takes no new one; {cause} raise --max-streams"


def find_explosion(suspects: Sequence[Series]) -> Explosion:
    ((metric, _),) = Counter(series.name for series in suspects).most_common(1)
    values = defaultdict[str, set[str]](set)
    for series in suspects:
        if series.name == metric:
            for label, value in series.labels.items():
                values[label].add(value)
    count, label = max(((len(found), label) for label, found in values.items()), default=(0, ""))
    return Explosion(metric, label if count > 1 else None, count)
