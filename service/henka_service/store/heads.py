"""A head is stored with a checksum, since lists and /metrics read it with no snapshot to compare it with."""

from collections.abc import Iterable
from zlib import crc32

from henka_service.store.protocol import VERSION_SIZE

_SIZE = 4
_SHORTEST = VERSION_SIZE + _SIZE
_INTACT = 0x2144DF1C  # The CRC-32 of any bytes followed by their own.


def sealed(heads: Iterable[bytes]) -> list[bytes]:
    return [head and head + crc32(head).to_bytes(_SIZE, "little") for head in heads]


def unsealed(heads: Iterable[bytes | None]) -> list[bytes | None]:
    """Of a damaged head only the version is left, by which its stream can be reset or deleted."""
    return [
        head and (head[:-_SIZE] if crc32(head) == _INTACT and len(head) >= _SHORTEST else head[:VERSION_SIZE])
        for head in heads
    ]
