"""The export file: a line that names its format, pages of records, and an empty page.

A page is its size, a checksum of all pages so far, and its records as MessagePack under Zstandard.
"""

import struct
import zlib
from collections.abc import Iterator, Sequence
from typing import BinaryIO

import cramjam
import msgspec

from henka.errors import InputError
from henka_service.backup.records import Record

FORMAT = 1

_MAGIC = b"henka export "
_PAGE = struct.Struct("<III")  # Packed size, plain size, checksum.
_PAGE_BYTES = 8 << 20
_LARGEST_PAGE = 512 << 20


class Writer:
    def __init__(self, output: BinaryIO) -> None:
        self._output, self._checksum = output, 0
        self._records: list[msgspec.Raw] = []
        self._size = 0
        output.write(b"%s%d\n" % (_MAGIC, FORMAT))

    def add(self, record: Record) -> None:
        self._records.append(msgspec.Raw(encoded := msgspec.msgpack.encode(record)))
        self._size += len(encoded)
        if self._size >= _PAGE_BYTES:
            self._flush()

    def finish(self) -> None:
        """A file that lacks this is refused as cut short."""
        if self._records:
            self._flush()
        self._flush()

    def _flush(self) -> None:
        plain = msgspec.msgpack.encode(self._records)
        packed = bytes(cramjam.zstd.compress(plain, 1))
        self._checksum = zlib.crc32(packed, self._checksum)
        self._output.writelines((_PAGE.pack(len(packed), len(plain), self._checksum), packed))
        self._records, self._size = [], 0


def read_pages(source: BinaryIO, name: str) -> Iterator[Sequence[Record]]:
    """Raises `InputError` on reaching any damage, so read to the end before trusting the start."""
    _check_format(source.readline(64), name)
    decoder, running = msgspec.msgpack.Decoder(list[Record]), 0

    def exactly(size: int) -> bytes:
        if len(content := source.read(size)) < size:
            raise InputError(f"{name} is cut short: it ends at byte {source.tell():,}, before the export does")
        return content

    while True:
        damaged = InputError(f"{name} is damaged in the page that starts at byte {source.tell():,}")
        packed_size, plain_size, checksum = _PAGE.unpack(exactly(_PAGE.size))
        if max(packed_size, plain_size) > _LARGEST_PAGE:
            raise damaged
        if (running := zlib.crc32(packed := exactly(packed_size), running)) != checksum:
            raise damaged
        try:
            if cramjam.zstd.decompress_into(packed, plain := bytearray(plain_size)) != plain_size:
                raise damaged
            records: list[Record] = decoder.decode(plain)
        except msgspec.ValidationError as error:
            raise InputError(f"{name} holds what this release cannot read, perhaps from a newer one: {error}") from None
        except (cramjam.DecompressionError, msgspec.DecodeError):
            raise damaged from None
        if not records:
            break
        yield records
    if source.read(1):
        raise InputError(f"{name} goes on after the export's end, at byte {source.tell() - 1:,}")


def _check_format(line: bytes, name: str) -> None:
    if not line.startswith(_MAGIC):
        raise InputError(f"{name} is {'not a file that `henka export` wrote' if line else 'empty'}")
    if line != b"%s%d\n" % (_MAGIC, FORMAT):
        found = line.removeprefix(_MAGIC).removesuffix(b"\n")
        if not found.isdigit() or not line.endswith(b"\n"):
            raise InputError(f"{name} is damaged in its first line; copy it as binary, not as text")
        raise InputError(f"{name} is an export in format {int(found)}; this release reads format {FORMAT}")
