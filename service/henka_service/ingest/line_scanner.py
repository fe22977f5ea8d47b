"""Find the fields in a body of InfluxDB line protocol. Compiled, because regular expressions are too slow at it."""

import numpy as np

from henka.kernel import Bytes, Ints, kernel
from henka_service import limits
from henka_service.ingest.batch import NO_TIME
from henka_service.ingest.sizes import check_count

LINE_AT, TAGS_END, KEY_AT, KEY_END, VALUE_END, KIND, TIME = range(7)
"""The columns of `scan`. A value starts just after `KEY_END`, and stops before an integer's suffix."""

NUMBER, TRUE, FALSE, TEXT, BAD_FIELD, BAD_VALUE, BAD_TIME = range(7)
"""A row's kind. A line that cannot be read has one row, of a bad kind, whose `VALUE_END` is the line's end."""

_TAB, _NEWLINE, _RETURN, _SPACE, _QUOTE, _HASH, _PLUS, _COMMA, _MINUS, _DOT = b'\t\n\r "#+,-.'
_ZERO, _NINE, _EQUALS, _BACKSLASH, _E, _I, _U = b"09=\\eiu"
_LOWER_CASE = 0x20
_LARGEST = 2**63 - 1
_TRUE_WORD, _FALSE_WORD = (np.frombuffer(word, np.uint8) for word in (b"true", b"false"))


@kernel
def _past_blanks(data: Bytes, at: int) -> int:
    while data[at] == _SPACE or data[at] == _TAB or data[at] == _RETURN:
        at += 1
    return at


@kernel
def _until(data: Bytes, at: int, stop: int, other: int) -> int:
    """The next space, line end or one of two more characters that no backslash escapes."""
    while data[at] != _NEWLINE:
        if (data[at] == _SPACE or data[at] == stop or data[at] == other) and data[at - 1] != _BACKSLASH:
            break
        at += 1
    return at


@kernel
def _digits(data: Bytes, at: int) -> tuple[int, int]:
    """Their value, which is -1 if it overflows, and their end."""
    number = 0
    while _ZERO <= data[at] <= _NINE:
        digit = data[at] - _ZERO
        number = number * 10 + digit if 0 <= number <= (_LARGEST - digit) // 10 else -1
        at += 1
    return number, at


@kernel
def _value(data: Bytes, at: int) -> tuple[int, int, int]:
    """Its kind, where its number ends, and where it ends."""
    if data[at] == _QUOTE:
        at += 1
        while at < len(data) - 1 and data[at] != _QUOTE:
            at += 2 if data[at] == _BACKSLASH else 1
        return (TEXT, at, at + 1) if at < len(data) - 1 else (BAD_VALUE, 0, 0)
    for kind, word in ((TRUE, _TRUE_WORD), (FALSE, _FALSE_WORD)):
        size = 0
        while size < len(word) and data[at + size] | _LOWER_CASE == word[size]:
            size += 1
        if size == 1 or size == len(word):
            return kind, at + size, at + size
    start = at + (data[at] == _MINUS)
    whole, end = _digits(data, start)
    if end > start and (data[end] == _I or data[end] == _U):
        fits = whole >= 0 if data[end] == _I else start == at and end - start <= 20
        return NUMBER if fits else BAD_VALUE, end, end + 1
    dotted = data[end] == _DOT
    if dotted:
        end = _digits(data, end + 1)[1]
    if end - start == dotted:
        return BAD_VALUE, 0, 0
    if data[end] | _LOWER_CASE == _E:
        start = end + 1 + (data[end + 1] == _PLUS or data[end + 1] == _MINUS)
        end = _digits(data, start)[1]
    return NUMBER if end > start else BAD_VALUE, end, end


@kernel
def _line(data: Bytes, line_at: int, rows: Ints) -> tuple[int, int]:
    """How many rows it filled and where it ends, or minus its fault."""
    tags_end = _until(data, line_at, _SPACE, _SPACE)
    at, count = _past_blanks(data, tags_end), 0
    while count < len(rows):
        key_end = _until(data, at, _EQUALS, _COMMA)
        if key_end == at or data[key_end] != _EQUALS:
            return -BAD_FIELD, 0
        kind, value_end, end = _value(data, key_end + 1)
        if kind == BAD_VALUE or not (data[end] == _COMMA or data[end] <= _SPACE):
            return -BAD_VALUE, 0
        for column, number in enumerate((line_at, tags_end, at, key_end, value_end, kind, NO_TIME)):
            rows[count, column] = number
        count += 1
        at = end + 1
        if data[end] != _COMMA:
            break
    else:
        return count, at
    at = _past_blanks(data, end)
    if data[at] != _NEWLINE:
        start = at + (data[at] == _MINUS)
        time, end = _digits(data, start)
        for row in range(count):
            rows[row, TIME] = time if start == at else -time
        at = _past_blanks(data, end)
        if time < 0 or end == start or data[at] != _NEWLINE:
            return -BAD_TIME, 0
    return count, at


@kernel
def _scan(data: Bytes, rows: Ints) -> int:
    """`data` ends with a newline, which stops every loop."""
    at = count = 0
    while at < len(data) and count < len(rows):
        line_at = at = _past_blanks(data, at)
        while data[at] != _NEWLINE:
            at += 1
        if at > line_at and data[line_at] != _HASH:
            filled, end = _line(data, line_at, rows[count:])
            if filled > 0:
                count, at = count + filled, end
            else:
                rows[count, LINE_AT], rows[count, VALUE_END], rows[count, KIND] = line_at, at, -filled
                count += 1
        at += 1
    return count


def scan(body: bytes) -> Ints:
    """A row for each field, and for each line that cannot be read."""
    room = min(body.count(b"=") + body.count(b"\n") + 2, limits.POINTS + 1)
    rows = np.zeros((room, 7), np.int64)
    count = _scan(np.frombuffer(body + b"\n", np.uint8), rows)
    check_count(count, limits.POINTS, "fields")
    return rows[:count]


def warm_up() -> None:
    """Compile the kernels, so that the first request does not wait for them."""
    scan(b"")
