"""Two tables that come in a request, read as files are."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from henka.comparison import Comparison
from henka.comparison.columns import MOST_COLUMNS
from henka.errors import InputError
from henka_service import limits
from henka_service.files.rows import read_rows
from henka_service.files.table import Spelling, Table, Warn, column_names, tidy
from henka_service.ingest.sizes import check_count
from henka_service.tables.comparing import compare_rows
from henka_service.tables.posted import Cell, Posted


def compare_posted(before: Posted, after: Posted, columns: list[str], level: float, paired: bool | None) -> Comparison:
    notes: list[str] = []
    sides = {"before": before, "after": after}
    first, second = (read_rows(_table(side, it, columns, notes.append), only=columns) for side, it in sides.items())
    found, *_ = compare_rows(first, second, level, paired)
    return replace(found, notes=[*notes, *found.notes])


def _table(side: str, posted: Posted, names: list[str], warn: Warn) -> Table:
    columns = posted if isinstance(posted, dict) else _columns(side, posted, names)
    check_count(len(columns), MOST_COLUMNS + 1, "columns in a table")
    if len(lengths := set(map(len, columns.values()))) > 1:
        raise InputError(f"{side}: the columns must have one length, got {min(lengths)} and {max(lengths)}")
    if not any(lengths):
        raise InputError(f"{side} has no rows")
    cells = pl.DataFrame(list(map(_series, column_names(columns), columns.values())))
    return tidy(Table(Path(side), cells, np.arange(len(cells)), Spelling(), warn))


def _columns(side: str, rows: list[Any], names: list[str]) -> dict[str, Any]:
    kinds = set(map(type, rows))
    if kinds == {dict}:
        keys = dict.fromkeys(key for row in rows for key in row)
        check_count(len(keys) * len(rows), limits.JSON_VALUES, "cells in a table")
        return {key: [row.get(key) for row in rows] for key in keys}
    if not kinds & {dict, list}:
        return {names[0] if names else "value": rows}
    if kinds != {list} or len(set(map(len, rows))) > 1 or len(names) not in (0, len(rows[0])):
        raise InputError(f"{side}: rows must all be objects, or all lists with a cell for each of `columns`")
    check_count(len(rows[0]), MOST_COLUMNS + 1, "columns in a table")
    return dict(zip(names or (f"x{j}" for j in range(len(rows[0]))), zip(*rows, strict=True), strict=False))


def _series(name: str, cells: list[Cell]) -> pl.Series:
    if str not in set(map(type, cells)):
        return pl.Series(name, np.array(cells, np.float64), nan_to_null=True)
    return pl.Series(name, [None if cell is None else str(cell) for cell in cells], pl.String)
