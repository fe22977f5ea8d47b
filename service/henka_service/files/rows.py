"""A file as a table of rows: columns of numbers, with or without a column of times."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from henka.kernel import Flags, Floats, Ints
from henka_service.files.columns import find_column, has_column, holds_dates, take_time
from henka_service.files.header import is_time_name
from henka_service.files.numbers import read_answers, read_numbers, usable_values
from henka_service.files.table import UNNAMED, Table, counted, listing, shorten
from henka_service.files.times import UNREAD, usable_times

_ID = re.compile(r"(?:.*[\W_])?(?i:id|serial[\W_]?(?:no|number)?)|.*[a-z]I[dD]")
_NUMBERS_ROWS = re.compile(
    r"(?:.*[\W_])?(?:idx|index|no|nr|num|row|seq)\.?|.*(?:number|nummer)|#|i|n|run|sample|step|trial|unit", re.I
)
_SUMMARY = r"(?i)^(?:(?:grand |sub)?totals?|sum|summe|gesamt|average|mean):?$"
_TIME_ITSELF = re.compile(r"(?:time|t|zeit)(?:\W+\w{1,7}\W|_(?:s|ms|sec|seconds))?|.*(?:stamp|date|epoch).*|ts", re.I)


@dataclass(frozen=True)
class Rows:
    table: Table
    """Its cells, row for row with `values`."""
    names: list[str]
    values: Floats
    """NaN where a cell holds no number."""
    times: Ints | None = None

    def taking(self, rows: Ints | Flags) -> "Rows":
        at = np.arange(len(self.values))[rows]
        table = replace(self.table, cells=self.table.cells[at], rows=self.table.rows[at])
        return Rows(table, self.names, self.values[at], None if self.times is None else self.times[at])


def read_rows(table: Table, *, only: Collection[str] = (), without: Collection[str] = ()) -> Rows:
    """Every column of numbers, or `only` those named, in time order if the table has times."""
    table = _without_totals(table)
    asked = [find_column(table, name) for name in only]
    unwanted = {find_column(table, name) for name in without}
    others, times = row_times(table, {*asked, *unwanted})
    columns = {}
    for name in asked or others:
        if name not in unwanted and (found := _required(table, name) if asked else _numbers(table, name)) is not None:
            columns[name] = found
    if not asked:
        counters = [name for name, values in columns.items() if _is_row_number(name, values)]
        columns = {name: it for name, it in columns.items() if name not in counters and not np.isnan(it).all()}
        if named := [name for name in counters if not name.startswith(UNNAMED)]:
            table.note(f"left out {listing(named)}, which only numbers the rows; --column can name it")
        if unused := [name for name in others if not (name in columns or name in unwanted or name in counters)]:
            table.note(f"left out {listing(unused)}: not numbers")
        if rising := [name for name, values in columns.items() if len(values) > 9 and (np.diff(values) == 1).all()]:
            table.note(f"{listing(rising)} goes up by 1 a row; if it only numbers the rows, leave it out with --ignore")
    if not columns:
        raise table.error(f"found no column of numbers to use among {listing(table.cells.columns)}")
    rows = Rows(table, list(columns), np.column_stack(list(columns.values())), times)
    return rows if times is None or (np.diff(times, prepend=0) >= 0).all() else rows.taking(time_order(times))


def read_columns(table: Table, names: Sequence[str]) -> Rows:
    """Just these columns, wherever they stand, and every row in the file's order."""
    if missing := [name for name in names if not has_column(table, name)]:
        there = listing(table.cells.columns)
        raise table.error(f"the model needs the column{'s' * (len(missing) > 1)} {listing(missing)}; there are {there}")
    table = _without_totals(table)
    return Rows(table, list(names), np.column_stack([_required(table, find_column(table, name)) for name in names]))


def row_times(table: Table, taken: Collection[str]) -> tuple[list[str], Ints | None]:
    """The columns that are not the time, and the times. Those `taken` for something else are never the time."""
    spare = (it.name for it in table.cells if it.name not in taken and (_may_be_time(it) or it.dtype == pl.String))
    if table.spelling.time_column:
        candidates = table
    else:
        candidates = replace(table, cells=table.cells.select(list(spare)))
        found = [it.name for it in candidates.cells if _may_be_time(it)]
        if not found:
            return table.cells.columns, None
        first = next((name for name in found if is_time_name(name)), found[0])
        candidates = replace(candidates, spelling=replace(table.spelling, time_column=first))
    rest, column = take_time(candidates)
    gone = set(candidates.cells.columns) - set(rest.cells.columns)
    others = [name for name in table.cells.columns if name not in gone]
    if column.dtype.is_numeric() and not table.spelling.time_format and not _is_unix(column):
        table = replace(table, spelling=replace(table.spelling, time_format="s"))  # Only their order matters.
    return others, usable_times(table, column, pl.DataFrame())


def time_order(times: Ints) -> Ints:
    """Leaves out the rows that have no time."""
    return np.argsort(times, kind="stable")[np.count_nonzero(times == UNREAD) :]


def _may_be_time(column: pl.Series) -> bool:
    """Stricter than for a series, which must have one: here `t` may be a temperature, and `time` a duration."""
    if holds_dates(column):
        return True
    if not (_TIME_ITSELF.fullmatch(column.name[:80]) and is_time_name(column.name)):
        return False
    if column.dtype == pl.String:
        column = column.str.replace(",", ".", literal=True)
    numbers = column.cast(pl.Float64, strict=False).drop_nulls()
    if numbers.n_unique() < 3 or numbers.lt(0).any():
        return False
    return _is_unix(numbers) or (len(numbers) > 5 and (numbers.is_sorted() or numbers.is_sorted(descending=True)))


def _is_unix(numbers: pl.Series) -> bool:
    return bool(numbers.gt(6e8).all())


def _numbers(table: Table, name: str) -> Floats | None:
    values = read_numbers(table, table.cells[name])
    return read_answers(table.cells[name]) if values is None else usable_values(table, name, values)


def _required(table: Table, name: str) -> Floats:
    if (values := _numbers(table, name)) is None:
        column = table.cells[name]
        words = column.is_not_null() & (column.dtype != pl.String or column.cast(pl.Float64, strict=False).is_null())
        raise table.error(f"column {shorten(name)} must hold numbers, got {table.example(column, words.to_numpy())}")
    return values


def _is_row_number(name: str, values: Floats) -> bool:
    """A model would find every later row strange."""
    if name.startswith(UNNAMED) or re.fullmatch(r"Unnamed: \d+", name):
        return True
    present = values[~np.isnan(values)]
    is_id = _ID.fullmatch(name[:80]) is not None
    if not (is_id or _NUMBERS_ROWS.fullmatch(name[:80])) or len(present) < 5 or (present != np.rint(present)).any():
        return False
    # An id may cover a run of rows. But vmstat's `id` is the idle time, which wanders.
    return len(np.unique(present)) == len(present) or (is_id and bool((np.diff(present) >= 0).all()))


def _without_totals(table: Table) -> Table:
    first = table.cells.to_series(0)
    if first.dtype != pl.String:
        return table
    totals = first.str.contains(_SUMMARY).fill_null(False).to_numpy()
    if not totals.any() or totals[:-3].any() or totals.all():
        return table
    table.note(f"skipped {counted(totals.sum(), 'row')} of totals, such as {table.example(first, totals)}")
    return table.keeping(~totals)
