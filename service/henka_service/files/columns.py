"""Which of a table's columns tell the time, and which tell its streams apart."""

import re
from collections.abc import Callable
from dataclasses import replace

import polars as pl

from henka_service.files.dates import CLOCK, is_date
from henka_service.files.header import is_time_name
from henka_service.files.table import Table, listing, shorten

NAME_COLUMNS = ("__name__", "name", "metric", "series")
_USUAL_LABELS = (*NAME_COLUMNS, "host", "instance", "sensor", "device")
_CLOCK_ALONE = re.compile(rf"(?:(?:1899-12-3[01]|1904-01-01) )?({CLOCK})", re.IGNORECASE)  # Excel's day zero


def has_column(table: Table, name: str) -> bool:
    return name in table.cells or any(it.casefold() == name.casefold() for it in table.cells.columns)


def find_column(table: Table, name: str) -> str:
    """The column of this name, in any letter case."""
    names = table.cells.columns
    found = name if name in names else next((it for it in names if it.casefold() == name.casefold()), None)
    if found is None:
        raise table.error(f"no column is named {shorten(name)}; there are {listing(names)}")
    return found


def take_time(table: Table) -> tuple[Table, pl.Series]:
    """The table without its time column, and that column. A date and a clock in two columns become one."""
    cells = table.cells
    clocks = [it.name for it in cells if it.dtype in (pl.String, pl.Time, pl.Datetime) and _holds_clocks(it)]
    if table.spelling.time_column:
        column = cells[find_column(table, table.spelling.time_column)]
    else:
        others = [it for it in cells if it.name not in clocks]
        likely = [it for it in others if (is_time_name(it.name) or holds_dates(it)) and _time_likeness(it)]
        column = max(likely or others, key=_time_likeness, default=pl.Series([]))
        if not _time_likeness(column):
            raise table.error(f"found no column of times among {listing(cells.columns)}; name it with --time-column")
    taken = [column.name]
    if clocks and column.name not in clocks and holds_dates(column):
        days = column.cast(pl.String).str.replace(r" 00:00:00(?:\.0+)?$", "")
        if not days.str.contains(":", literal=True).any():
            clock = cells[clocks[0]].cast(pl.String).str.extract(f"(?i){_CLOCK_ALONE.pattern}")
            column, taken = (days + " " + clock.fill_null("")).str.strip_chars(), [*taken, clocks[0]]
    return replace(table, cells=cells.drop(taken)), column


def label_columns(words: pl.DataFrame, time: pl.Series) -> list[str]:
    """The columns of words that tell a long table's streams apart: known by repeated times, or else by name."""
    sizes = {it.name: it.n_unique() for it in words if not holds_dates(it)}
    names = [name for name, size in sizes.items() if 2 * size <= len(time)]
    if names and words.select(names).with_columns(time.alias("")).n_unique() >= 4 / 3 * time.n_unique():
        return names
    return [name for name in names if sizes[name] > 1 and name.lower() in _USUAL_LABELS]


def _time_likeness(column: pl.Series) -> int:
    named = is_time_name(column.name)
    if holds_dates(column):
        return 5 if named else 3
    if not (column.dtype.is_numeric() or column.dtype == pl.String):
        return 0
    numbers = column.head(20).cast(pl.Float64, strict=False).drop_nulls()
    in_order = len(numbers) > 1 and (numbers.is_sorted() or numbers.is_sorted(descending=True))
    unix = in_order and any(numbers.is_between(6e8 * scale, 4e9 * scale).all() for scale in (1, 1e3, 1e6, 1e9))
    if named:
        return 4 if unix else 2 if in_order or " " not in column.name.replace("_", " ") else 0
    return int(unix)


def holds_dates(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return column.dtype in (pl.Datetime, pl.Date)
    return _mostly(column, is_date)


def _holds_clocks(column: pl.Series) -> bool:
    return _mostly(column, lambda cell: _CLOCK_ALONE.fullmatch(cell) is not None)


def _mostly(column: pl.Series, test: Callable[[str], bool]) -> bool:
    cells = [str(cell) for cell in column.head(20).to_list() if cell is not None]
    return 2 * sum(map(test, cells)) > len(cells)
