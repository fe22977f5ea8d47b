"""CSV and TSV."""

import contextlib
import csv
import io
import re
from collections.abc import Mapping, Sequence
from itertools import islice, zip_longest
from pathlib import Path

import numpy as np
import polars as pl

from henka.errors import InputError
from henka_service.files.header import SAMPLE_ROWS, Row, is_value, last_rows, locate
from henka_service.files.numbers import SURELY_DECIMAL
from henka_service.files.source import read_text
from henka_service.files.table import Spelling, Table, Warn, column_names

_SEPARATORS = "\t;,|"
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?")
"""With no leading zero, which an id would lose."""
_EXACT_DIGITS = 15
_DECIMAL_COMMA = re.compile(r"(?:-?\d+(?:,\d+)?)?\s*")
_BEYOND_THE_HEADER = ""


def read_delimited(path: Path, spelling: Spelling, warn: Warn) -> Table:
    text = read_text(path, spelling.encoding)
    lines = [line.decode() for line in islice(io.BytesIO(text), SAMPLE_ROWS)]
    separator = max(_SEPARATORS, key=lambda it: _fit(_records(lines[-12:], it)[0]))
    if separator == "," and "," not in lines[0] and all(map(_DECIMAL_COMMA.fullmatch, lines[1:])):
        separator = ";"  # A lone column has no separator to show that its commas are decimal.
    sample, ends = _records(lines, separator)
    header, first = locate(sample, path, warn)
    names = column_names(_rejoined(sample[header], separator))

    def read(plain: Mapping[int, type[pl.DataType]]) -> pl.DataFrame:
        types = {name: plain.get(i, pl.String) for i, name in enumerate(names)} | {_BEYOND_THE_HEADER: pl.String}
        return pl.read_csv(
            text,
            has_header=False,
            separator=separator,
            skip_lines=ends[first - 1],
            schema=types,
            missing_columns="insert",
            extra_columns="ignore",
            truncate_ragged_lines=True,
            raise_if_empty=False,
        )

    cells = None
    if spelling.decimal != ",":
        with contextlib.suppress(pl.exceptions.ComputeError):  # Some cell further down is not plain after all.
            cells = read(_plain_types(sample[first:], separator))
    try:
        cells = read({}) if cells is None else cells
    except pl.exceptions.PolarsError as error:
        odd = next((number for number, line in enumerate(io.BytesIO(text), 1) if line.count(b'"') % 2), None)
        cause = f"line {odd} has a quotation mark that is never closed" if odd else str(error).partition("\n")[0]
        raise InputError(f"{path}: {cause}") from None
    beyond = (cells.drop_in_place(_BEYOND_THE_HEADER).str.strip_chars() != "").arg_true()
    if len(beyond):
        raise InputError(
            f"{path}: row {first + 1 + beyond[0]} has more cells than the header's {len(names)};"
            f" a cell that holds {separator!r} needs quotation marks"
        )
    return Table(path, cells, np.arange(len(cells)) + first + 1, spelling, warn, points_may_group=separator != ",")


def _records(lines: Sequence[str], separator: str) -> tuple[list[Row], list[int]]:
    """The rows in these lines, and the line that each ends on."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, ends = list[Row](), list[int]()
    with contextlib.suppress(csv.Error):  # With the wrong separator, a wide table's line is one overlong cell.
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
    return rows, ends


def _fit(sample: Sequence[Row]) -> tuple[int, int]:
    """The right separator leaves the most cells that are whole numbers or dates."""
    rows = last_rows(sample)
    return sum(is_value(cell) for row in rows for cell in row[:100]), sum(map(len, rows))


def _rejoined(header: Row, separator: str) -> list[str]:
    """Mend `cpu{host="a",core="0"}` where it was typed with no quotation marks around it."""
    cells: list[str] = []
    for cell in header:
        if cells and re.fullmatch(r'[^{}]*\{[^{}]*"\s*', cells[-1]) and re.match(r'[\w.]+="', cell):
            cells[-1] += separator + cell
        else:
            cells.append(cell)
    return cells


def _plain_types(sample: Sequence[Row], separator: str) -> dict[int, type[pl.DataType]]:
    """The columns to parse straight to numbers, which is twice as fast as by way of text and takes less memory."""
    points_may_group = separator != "," or any("," in cell and is_value(cell) for row in sample for cell in row[:20])
    types: dict[int, type[pl.DataType]] = {}
    for position, column in enumerate(zip_longest(*sample[:10], fillvalue="")):
        cells = list(filter(None, column))
        if all(map(_PLAIN_NUMBER.fullmatch, cells)):
            are_whole = bool(cells) and all(map(str.isdigit, cells))
            if are_whole and (points_may_group or len(cells[0]) > _EXACT_DIGITS):
                types[position] = pl.Int64
            elif not points_may_group or any(re.fullmatch(SURELY_DECIMAL, cell) for cell in cells):
                types[position] = pl.Float64
    return types
