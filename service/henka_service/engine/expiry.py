"""Streams that have stopped: their open alerts end, and in time they leave the store.

Every change is made by version, so a point that comes meanwhile wins, and any number of servers may do this at once.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Collection, Sequence
from functools import partial
from itertools import compress

import numpy as np

from henka.errors import InputError
from henka.kernel import Flags, Records
from henka.units import HOUR, MINUTE
from henka_service import limits
from henka_service.alerts import alert_id
from henka_service.catalog import read_about
from henka_service.engine.cohort import read_header
from henka_service.engine.directory import Directory
from henka_service.engine.records import HEAD
from henka_service.series import Series
from henka_service.store.protocol import VERSION_SIZE, AlertWrite, Commit, Store
from henka_service.times import now

_MISSED_POINTS = 10
_ENDED_FOR = 10 * MINUTE  # One failed scrape also ends its series with a stale marker.
_SILENT_FOR = HOUR
_PAGE = 1000
_AT_ONCE = 128
_NEWEST = 2000

Test = Callable[[Records], Flags]


class Expiry:
    def __init__(self, store: Store, directory: Directory) -> None:
        self.after = limits.IDLE
        self.removed = {"idle": 0, "ended": 0}
        self.ended = deque[tuple[str, int]]()
        """Those that can make way at the cap, earliest first, each with when it was last written."""
        self.wanted = asyncio.Event()
        """Set when the cap needs another look."""
        self.seen, self.newest = 0, list[Series]()
        """At the last look: how many streams there were, and those that began last."""
        self.observers: list[Callable[[list[str]], Awaitable[None]]] = []
        """Each is told the ids of streams that have been deleted."""
        self._store, self._directory, self._started = store, directory, now()
        self._running_low = 0

    async def look(self) -> tuple[list[str], Records]:
        """Note which streams have ended and which are new, and return every stream's id and head."""
        ids, abouts, pages, after = list[str](), list[bytes | None](), [_heads([])], ""
        has_ended = [np.zeros(0, bool)]
        while (page := await self._store.list_streams(after, _PAGE)).ids:
            ids += page.ids
            abouts += page.abouts
            after = page.ids[-1]
            pages.append(_heads(page.heads))
            has_ended.append(pages[-1]["stale"] | self._are_shut_out(pages[-1], page.abouts))
        heads = np.concatenate(pages)
        ended = np.flatnonzero(np.concatenate(has_ended))
        ended = ended[heads["written"][ended].argsort()]
        self.ended = deque(zip([ids[at] for at in ended.tolist()], heads["written"][ended].tolist(), strict=True))
        self._running_low = len(ended) // 2
        newest = heads["first"].argsort()[::-1][: min(len(ids) // 4, _NEWEST)].tolist()
        self.seen, self.newest = len(ids), [series for at in newest if (series := _series(abouts[at]))]
        return ids, heads

    def _are_shut_out(self, heads: Records, abouts: Sequence[bytes | None]) -> Flags:
        """A rule that stops an explosion also stops its stale markers, so its streams count as ended."""
        config, found = self._directory.config, np.zeros(len(heads), bool)
        if any(rule.ignore is True or rule.drop_labels for rule in config.rules):
            for at in np.flatnonzero(~heads["stale"] & _has_waited(heads, now(), MINUTE, 2)).tolist():
                if (series := _series(abouts[at])) and not series.derived:
                    found[at] = config.options_for(series.selectable).shuts_out(series.labels)
        return found

    async def sweep(self) -> None:
        ids, heads = await self.look()
        moment, latest = now(), int(heads["written"].max(initial=0))

        def is_idle(heads: Records) -> Flags:
            return _has_waited(heads, moment, self.after)

        def is_dead(heads: Records) -> Flags:
            # Silence is measured against the other streams, so that an outage of ingest ends no alert.
            has_ended = heads["stale"] & (moment - heads["written"] > _ENDED_FOR)
            return np.asarray((heads["fired_at"] != 0) & (has_ended | _has_waited(heads, latest, _SILENT_FOR)))

        # After a long time down, every stream looks idle until its sender is back.
        if moment - self._started >= min(self.after, HOUR):
            self.removed["idle"] += await self._end([*compress(ids, is_idle(heads).tolist())], is_idle, delete=True)
        await self._end([*compress(ids, is_dead(heads).tolist())], is_dead, delete=False)

    async def remove_ended(self, count: int, spared: Callable[[], Collection[str]]) -> int:
        """Up to `count` streams that have ended, the earliest first. Return how many."""
        removed, in_use = 0, spared() if self.ended else ()
        for _ in range(_PAGE // _AT_ONCE):
            some = [self.ended.popleft() for _ in range(min(count - removed, len(self.ended), _AT_ONCE))]
            written = {stream: moment for stream, moment in some if stream not in in_use}
            removed += await self._end(list(written), partial(_are_unchanged, list(written.values())), delete=True)
        self.removed["ended"] += removed
        if len(self.ended) <= self._running_low:
            self.wanted.set()
        return removed

    async def _end(self, ids: Sequence[str], still: Test, *, delete: bool) -> int:
        """Resolve the open alerts of those streams that still pass the test, and perhaps delete them."""
        done = 0
        for start in range(0, len(ids), _AT_ONCE):
            some, commit = ids[start : start + _AT_ONCE], Commit()
            stored = await self._store.read(some, whole=True)
            heads = _heads(stored.heads)
            for at in np.flatnonzero(still(heads)).tolist():
                if _is_readable(stored.snapshots[at]):
                    await self._add(commit, some[at], stored.heads[at] or b"", delete)
            lost = set(await self._store.commit(commit)) if commit.ids else set()
            done += len(commit.ids) - len(lost)
            for observer in self.observers if delete and commit.ids else ():
                await observer([stream for at, stream in enumerate(commit.ids) if at not in lost])
        return done

    async def _add(self, commit: Commit, stream: str, encoded: bytes, delete: bool) -> None:
        """The detectors keep their episode, so a stream that returns is scored as a backtest would score it."""
        position, rewritten = len(commit.ids), bytearray(encoded)
        head = np.frombuffer(rewritten, HEAD, 1)[0]
        fired_at = int(head["fired_at"])
        found = await self._store.read_alert(alert_id(stream, fired_at)) if fired_at else None
        if found and found[0].status == "firing":
            alert = found[0].ended(int(head["newest"]))
            commit.alerts[position] = [AlertWrite(alert) if head["quiet"] else AlertWrite.announcing(alert)]
        head["lapsed"], head["fired_at"] = fired_at, 0
        commit.ids.append(stream)
        commit.expected.append(encoded[:VERSION_SIZE])
        commit.heads.append(b"" if delete else bytes(rewritten))
        commit.tails.append(b"")
        commit.deleted += [position] * delete


def _are_unchanged(written: list[int], heads: Records) -> Flags:
    return np.asarray(heads["written"] == written)


def _has_waited(heads: Records, moment: int, least: int, steps: int = _MISSED_POINTS) -> Flags:
    waited = moment - heads["written"]
    return np.asarray((heads["written"] > 0) & (waited > np.maximum(least, steps * heads["cadence"])))


def _heads(encoded: Sequence[bytes | None]) -> Records:
    """One that is cut short reads as zeros, which never expire."""
    size, blank = HEAD.itemsize, bytes(HEAD.itemsize)
    return np.frombuffer(b"".join([head[:size] if head and len(head) >= size else blank for head in encoded]), HEAD)


def _series(about: bytes | None) -> Series | None:
    """Past the cache, which would keep every stream of a churn."""
    return found.series if (found := read_about.__wrapped__(about)) else None


def _is_readable(snapshot: bytes | None) -> bool:
    """A damaged stream, or one that a newer release wrote, is for a person to delete."""
    try:
        read_header(snapshot or b"")
    except (InputError, ValueError):
        return False
    return True
