"""Where a table starts, below any title, export details and group names."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from henka.errors import InputError
from henka_service.files.dates import is_date
from henka_service.files.table import Warn, counted, shorten

Row = Sequence[str]

SAMPLE_ROWS = 200
"""The header is looked for among this many rows."""

_NUMBER = re.compile(r"[-+\u2212(]?[$€£]? ?\.?\d[\d.,' \xa0\u202f]*(?:[eE][-+]?\d+)?(?:[-)%]| [^\d\s,;|]{1,8})?")
_NO_NAME = re.compile(r"[\W\d]*(?:n/?a|nan|null|none|inf(?:inity)?)?|#.*|.*\d[.,]\d+", re.IGNORECASE)
_TIME_NAME = re.compile(
    r"(?:.*[\W_])?(?:time(?:stamp)?|date(?:time)?|zeit(?:stempel|punkt)?|datum|fecha|horodatage|epoch|unixtime)"
    r"(?:[\W_].*)?|ts|ds|dt|t",
    re.IGNORECASE,
)


def is_time_name(name: str) -> bool:
    return _TIME_NAME.fullmatch(name.strip()[:80]) is not None


def is_value(cell: str) -> bool:
    return len(cell) < 80 and (_NUMBER.fullmatch(cell.strip()) is not None or is_date(cell))


def last_rows(sample: Sequence[Row]) -> list[Row]:
    """The rows of a sample that are surest to be data."""
    return [row for row in sample if _filled(row)][-10:]


def find_header(sample: Sequence[Row]) -> int | None:
    """The position of the row that names the columns, given a file's first rows."""
    filled = [position for position, row in enumerate(sample) if _filled(row)]
    anchor = _anchor(last_rows(sample))
    if anchor is None:
        return filled[0] if filled else None
    column, holds_data = anchor
    data = [column < len(sample[position]) and holds_data(sample[position][column]) for position in filled]
    # One value may be an export's date; three in a row are the table.
    start = next((i for i in range(len(data)) if data[i : i + 3] == [True] * 3), data.index(True))
    above = [position for position, is_data in zip(filled[:start], data, strict=False) if not is_data]
    return max(reversed(above), key=lambda position: _header_likeness(sample[position]), default=None)


def locate(sample: Sequence[Row], path: Path, warn: Warn) -> tuple[int, int]:
    """The positions of the header and of the first row after it that is not a row of units."""
    header = find_header(sample)
    if header is None:
        first = next((row for row in sample if _filled(row)), None)
        if first is None:
            raise InputError(f"{path}: the file is empty")
        raise InputError(f"{path}: the first row must name the columns, got {shorten(', '.join(first))}")
    if titles := sum(map(_filled, sample[:header])):
        warn(f"{path}: the header is in row {header + 1}; skipped {counted(titles, 'row')} above it")
    following = sample[header + 1 : header + 3]
    if len(following) == 2 and _is_units(following[0]) and any(map(is_value, following[1])):
        warn(f"{path}: skipped row {header + 2}, which holds units or names: {shorten(', '.join(following[0]))}")
        return header, header + 2
    return header, header + 1


def _anchor(rows: Sequence[Row]) -> tuple[int, Callable[[str], bool]] | None:
    """The column that best tells rows of data from the rest, and its test."""
    for test in is_date, is_value:
        hits = Counter(column for row in rows for column, cell in enumerate(row) if test(cell))
        if steady := [column for column, count in hits.items() if 2 * count >= len(rows)]:
            return min(steady), test
    return (hits.most_common(1)[0][0], is_value) if hits else None


def _header_likeness(row: Row) -> tuple[bool, int, int]:
    cells = [cell for cell in row if cell.strip()]
    names_time = len(cells) > 1 and any(map(is_time_name, cells)) and not any(map(is_date, cells))
    return names_time, len(cells), len({it for it in cells if not (is_value(it) or _NO_NAME.fullmatch(it[:80]))})


def _is_units(row: Row) -> bool:
    return _filled(row) and not any(re.match(r"\W*\d", cell) or is_date(cell) for cell in row)


def _filled(row: Row) -> bool:
    return any(cell.strip() for cell in row)
