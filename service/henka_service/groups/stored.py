"""A joined stream's open steps in the store: one more head beside the stream's own, which no list shows.

It holds a digest of the rest, which is its version and its checksum; a digest of the group's meaning; and the state.
"""

import hashlib
from collections.abc import Sequence

import numpy as np
import structlog

from henka.kernel import Ints
from henka_service.config.groups import Group
from henka_service.groups.join import Join
from henka_service.store.protocol import VERSION_SIZE, Commit, Store, stored_version

_START = 2 * VERSION_SIZE


def record_id(stream_id: str) -> str:
    """No stream has such an id. It starts as the stream's does, so the two share a hash tag."""
    return f"{stream_id}+steps"


def _digest(content: bytes) -> bytes:
    return hashlib.blake2b(content, digest_size=VERSION_SIZE).digest()


async def _read(store: Store, ids: Sequence[str]) -> list[bytes]:
    return [head or b"" for head in (await store.read(ids, whole=False)).heads]


class StoredJoin(Join):
    """Streams with no record, or one that is damaged or of another shape, have no open steps."""

    def __init__(self, group: Group, ids: list[str], heads: list[bytes]) -> None:
        super().__init__(group, len(ids))
        self._ids, self._heads, self._meaning = ids, heads, _digest(group.meaning)
        is_sound = np.array([_digest(head[VERSION_SIZE:]) == head[:VERSION_SIZE] for head in heads])
        self.redefined = is_sound & np.array([head[VERSION_SIZE:_START] != self._meaning for head in heads])
        """The streams that were last fed under another definition of the group."""
        fits = np.array(list(map(len, heads))) == _START + self.state.row_size
        self.is_new = np.array([not head for head in heads])
        if len(unread := np.flatnonzero(~(self.is_new | self.redefined | (is_sound & fits)))):
            cause = "the group's wait has changed" if is_sound[unread[0]] else "the record fails its checksum"
            structlog.get_logger().error(
                "a group's open steps are dropped", record=ids[unread[0]], streams=len(unread), cause=cause
            )
        rows = np.flatnonzero(is_sound & fits & ~self.redefined)
        content = np.frombuffer(b"".join([heads[row] for row in rows.tolist()]), np.uint8)
        self.state.load(rows, content.reshape(len(rows), _START + self.state.row_size)[:, _START:])

    @classmethod
    async def read(cls, store: Store, group: Group, streams: Sequence[str]) -> "StoredJoin":
        ids = list(map(record_id, streams))
        return cls(group, ids, await _read(store, ids))

    async def commit(self, store: Store, streams: Ints) -> Ints:
        """Write these streams' records. Return those that another server changed first."""
        rows = self.state.dump(streams).view(f"V{self.state.row_size}").ravel().tolist()
        heads = [_digest(content) + content for content in map(self._meaning.__add__, rows)]
        ids = [self._ids[at] for at in streams.tolist()]
        expected = [stored_version(self._heads[at]) for at in streams.tolist()]
        lost = await store.commit(Commit(ids, expected, heads, [b""] * len(heads)))
        return streams[np.array(lost, np.int64)]


async def delete(store: Store, streams: Sequence[str]) -> None:
    """A record that changes meanwhile is in use, and stays."""
    ids = list(map(record_id, streams))
    found = {name: stored_version(head) for name, head in zip(ids, await _read(store, ids), strict=True) if head}
    if found:
        empty = [b""] * len(found)
        await store.commit(Commit(list(found), list(found.values()), empty, empty, deleted=list(range(len(found)))))
