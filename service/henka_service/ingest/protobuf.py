"""Read one field of many protobuf messages at once, as a column.

The protobuf library makes a Python object for each message read, which costs a third as much as scoring a point.
So samples are read here, and the library parses only the labels of series not seen before.
"""

import numpy as np

from henka.errors import InputError
from henka.kernel import Bytes, Flags, Floats, Ints, kernel
from henka_service import limits
from henka_service.ingest.sizes import check_count

_MOST_PACKED = 16 * limits.POINTS

_VARINT, _FIXED64, _DELIMITED, _FIXED32 = 0, 1, 2, 5
_OWNER, _TAG_AT, _VALUE, _END = range(4)  # The columns that `_scan` fills. A delimited field's value is its start.
_BROKEN = -1


@kernel
def _varint(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """The number and where it stops, which is past `end` if it is cut short."""
    number = 0
    for size in range(min(10, end - at)):
        number |= (np.int64(data[at + size]) & 0x7F) << (7 * size)  # type: ignore[assignment]
        if data[at + size] < 0x80:
            return number, at + size + 1
    return 0, end + 1


@kernel
def _scan(data: Bytes, starts: Ints, ends: Ints, wanted: int, merged: bool, found: Ints) -> int:
    """Count the fields with this tag, and describe as many as fit: a row each or, if `merged`, a row a message."""
    count = 0
    for owner in range(len(starts)):
        at, end = starts[owner], ends[owner]
        while at < end:
            tag_at = at
            tag, at = _varint(data, at, end)
            value, kind = 0, tag & 7
            if kind == _VARINT:
                value, at = _varint(data, at, end)
            elif kind == _DELIMITED:
                size, value = _varint(data, at, end)
                at = value + size if 0 <= size <= end else end + 1
            elif kind in (_FIXED64, _FIXED32):
                size = 8 if kind == _FIXED64 else 4
                for place in range(min(size, end - at)):
                    value |= np.int64(data[at + place]) << (8 * place)  # type: ignore[assignment]
                at += size
            else:
                return _BROKEN
            if at > end or tag < 8:
                return _BROKEN
            if tag == wanted:
                row = owner if merged else count
                if row < len(found):
                    if found[row, _END] == 0:
                        found[row, _TAG_AT] = tag_at
                    found[row, _OWNER], found[row, _VALUE], found[row, _END] = owner, value, at
                count += 1
    return count


@kernel
def _unpack(data: Bytes, starts: Ints, ends: Ints, numbers: Ints, bounds: Ints) -> int:
    count = 0
    for owner in range(len(starts)):
        at = starts[owner]
        while at < ends[owner]:
            numbers[count], at = _varint(data, at, ends[owner])
            count += 1
        if at > ends[owner]:
            return _BROKEN
        bounds[owner + 1] = count
    return count


class Messages:
    """Messages of one type within a body. Columns have a row a message, and 0 where the field is absent.

    `owners` says, for each, which of the messages that it was taken from holds it.
    """

    def __init__(self, body: bytes, starts: Ints, ends: Ints, owners: Ints) -> None:
        self._body, self._data = body, np.frombuffer(body, np.uint8)
        self._starts, self._ends, self.owners = starts, ends, owners

    @classmethod
    def root(cls, body: bytes) -> "Messages":
        return cls(body, np.array([0]), np.array([len(body)]), np.array([0]))

    def __len__(self) -> int:
        return len(self.owners)

    def children(self, field: int) -> "Messages":
        """Every message, string or run of bytes that these hold in a field."""
        count = self.count(field)
        # An entry can be two bytes long, so the limit on bytes does not bound memory.
        check_count(count, limits.POINTS, "points or series")
        found = np.zeros((count, 4), np.int64)
        if count:
            _scan(self._data, self._starts, self._ends, field << 3 | _DELIMITED, False, found)
        return Messages(self._body, found[:, _VALUE].copy(), found[:, _END].copy(), found[:, _OWNER].copy())

    def count(self, field: int) -> int:
        nowhere = np.zeros((0, 4), np.int64)
        return _checked(_scan(self._data, self._starts, self._ends, field << 3 | _DELIMITED, False, nowhere))

    def raw(self) -> list[bytes]:
        return self._slices(self._starts, self._ends)

    def strings(self, field: int) -> list[bytes]:
        found = self._last(field, _DELIMITED)
        return self._slices(found[:, _VALUE], found[:, _END])

    def excerpts(self, field: int) -> list[bytes]:
        """Each message cut down to the stretch that holds a repeated field. That is a valid message too."""
        found = self._last(field, _DELIMITED)
        return self._slices(found[:, _TAG_AT], found[:, _END])

    def varints(self, field: int) -> Ints:
        return self._last(field, _VARINT)[:, _VALUE].copy()

    def fixed(self, field: int) -> Ints:
        return self._last(field, _FIXED64)[:, _VALUE].copy()

    def doubles(self, field: int) -> Floats:
        return self.fixed(field).view(np.float64)

    def has_fixed(self, field: int) -> Flags:
        return self._last(field, _FIXED64)[:, _END] > 0

    def packed(self, field: int) -> tuple[Ints, Ints]:
        """A packed field's varints, and bounds: message i has `numbers[bounds[i]:bounds[i + 1]]`."""
        found = self._last(field, _DELIMITED)
        starts, ends = found[:, _VALUE].copy(), found[:, _END].copy()
        size = int((ends - starts).sum())
        check_count(size, _MOST_PACKED, "bytes of packed numbers")
        numbers, bounds = np.empty(size, np.int64), np.zeros(len(self) + 1, np.int64)
        return numbers[: _checked(_unpack(self._data, starts, ends, numbers, bounds))], bounds

    def _last(self, field: int, kind: int) -> Ints:
        found = np.zeros((len(self), 4), np.int64)
        _checked(_scan(self._data, self._starts, self._ends, field << 3 | kind, True, found))
        return found

    def _slices(self, starts: Ints, ends: Ints) -> list[bytes]:
        body = self._body
        return [body[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]


def _checked(count: int) -> int:
    if count == _BROKEN:
        raise InputError("the body is not valid protobuf: a field is cut short or of no known type")
    return count


def warm_up() -> None:
    """Compile the kernels, so that the first request does not wait for them."""
    Messages.root(b"\x0a\x01\x00").packed(1)
