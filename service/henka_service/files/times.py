"""A column of times, however they are spelled, as Unix milliseconds."""

import re
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from henka.kernel import Flags, Floats, Ints
from henka.units import DAY
from henka_service.files import dates
from henka_service.files.numbers import read_numbers
from henka_service.files.table import Table, counted, shorten

UNREAD = -1
_YEAR_2200 = 7_258_118_400_000
_PER_MILLISECOND = {"ms": 1, "us": 1e3, "ns": 1e6}
_EXCEL_1970 = 25_569
_EXCEL_DATES = (32_874, 54_789)  # 1990 to 2050
_MOST_SPELLINGS = 20


class _Reading(NamedTuple):
    times: Ints
    local: Flags
    """Where the time is as a wall clock showed it."""


def usable_times(table: Table, column: pl.Series, labels: pl.DataFrame) -> Ints:
    times = read_times(table, column, labels.hash_rows() if labels.width else None)
    unread = times == UNREAD
    if unread.any():
        wrong = unread & column.is_not_null().to_numpy()
        example = table.example(column, wrong if wrong.any() else unread)
        # Rows of totals and repeated headers have words there. Digits mean a spelling that was not understood.
        dated = column.filter(wrong).cast(pl.String, strict=False).str.contains(r"\d").sum()
        if unread.all() or dated > max(2, len(times) // 100):
            raise table.error(
                f"cannot read {example} of column {shorten(column.name)} as a time from 1970 on; give its format,"
                " as in --time-format '%d.%m.%Y %H:%M', or name another column with --time-column"
            )
        table.note(f"skipped {counted(unread.sum(), 'row')} with no usable time, such as {example}")
    return times


def read_times(table: Table, column: pl.Series, streams: pl.Series | None = None) -> Ints:
    """`UNREAD` where a cell holds no time. `streams` tells apart the streams of a table that interleaves them."""
    times, local = _read(table, column)
    if local.any() and table.spelling.timezone != "UTC":
        times = np.where(local, _from_wall_clock(table, column, np.where(local, times, UNREAD), streams), times)
    return np.where((times < 0) | (times > _YEAR_2200), UNREAD, times)


def _read(table: Table, column: pl.Series) -> _Reading:
    given = table.spelling.time_format
    if column.dtype in (pl.Datetime, pl.Date):
        return _reading(column.dt.epoch("ms"), local=getattr(column.dtype, "time_zone", None) is None)
    if given and "%" in given:
        text = column.cast(pl.Int64, strict=False) if column.dtype.is_numeric() else column
        return _reading(_parse(table, text.cast(pl.String), given), local=not re.search(r"%([#:]*z|s|\+)|Z$", given))
    if column.dtype == pl.String and any(map(dates.is_date, column.drop_nulls().head(20))):
        dated = _from_text(table, column)
        if (dated.times != UNREAD).sum() == column.count():
            return dated
        unix = column.cast(pl.Float64, strict=False).to_numpy()
        unix = _from_numbers(table, column, np.where(unix > 1e8, unix, np.nan)).times
        return _Reading(np.maximum(dated.times, unix), dated.local & (unix == UNREAD))
    numbers = read_numbers(table, column, quietly=True)
    return _from_numbers(table, column, np.full(len(column), np.nan) if numbers is None else numbers)


def _from_numbers(table: Table, column: pl.Series, numbers: Floats) -> _Reading:
    unit, known = table.spelling.time_format, np.isfinite(numbers)
    if unit is None and known.any():
        first, last = np.quantile(numbers[known][:1000], [0.1, 0.9], method="nearest")
        for digits, compact in (8, "%Y%m%d"), (12, "%Y%m%d%H%M"), (14, "%Y%m%d%H%M%S"):
            if first / 10 ** (digits - 4) >= 1970 and last / 10 ** (digits - 4) < 2100:
                parsed = _parse(table, pl.Series(numbers).cast(pl.Int64, strict=False).cast(pl.String), compact)
                if parsed.count() >= 0.99 * known.sum():
                    return _reading(parsed, local=True)
        if _EXCEL_DATES[0] <= numbers[known].min() and last < _EXCEL_DATES[1]:
            unit = "excel"
            table.note(f"read {shorten(column.name)} as a spreadsheet's day numbers; for seconds, pass --time-format s")
        elif last < 1e8:
            table.note(f"read {shorten(column.name)} as seconds since 1970; if it is not, pass --time-format")
    if unit == "excel":
        milliseconds = (numbers - _EXCEL_1970) * DAY
    elif unit in _PER_MILLISECOND:
        milliseconds = numbers / _PER_MILLISECOND[unit]
    else:
        seconds = (numbers < 1e11) | (unit == "s")
        finer = np.select([numbers < 1e14, numbers < 1e17], [1, 1e3], 1e6)
        milliseconds = np.where(seconds, np.clip(numbers, -1, 1e15) * 1000, numbers / finer)
    times = np.where(known, np.rint(np.clip(milliseconds, UNREAD, 2 * _YEAR_2200)), UNREAD).astype(np.int64)
    return _Reading(times, np.full(len(times), unit == "excel"))


def _from_text(table: Table, column: pl.Series) -> _Reading:
    """Read the column in each order of day and month that it may have, and keep the one that fits every row."""
    text = column
    example = next(cell for cell in text.drop_nulls().head(20) if dates.is_date(cell))
    if re.search(r":\d\d,\d", example):
        text = text.str.replace(r"(:\d\d),(\d)", "${1}.${2}")
    options, _ = dates.formats(example)
    if table.spelling.date_order or len(set(options.values())) < 2:
        return _in_order(table, text, table.spelling.date_order or "dmy")
    readings = {order: _in_order(table, text, order) for order in dates.likely_orders(example) if order in options}
    read = np.logical_or.reduce([reading.times != UNREAD for reading in readings.values()])
    fitting = {order: it for order, it in readings.items() if (it.times != UNREAD)[read].all()}
    if not fitting:
        cells = " and ".join(table.example(column, read & (it.times == UNREAD)) for it in list(readings.values())[:2])
        raise table.error(f"the dates {cells} disagree on whether the day comes first; pass --date-order dmy or mdy")
    first, *others = fitting.values()
    for other in others:
        if (differs := other.times != first.times).any():
            raise table.error(
                f"day and month are ambiguous in column {shorten(column.name)}, as in {table.example(column, differs)};"
                f" pass --date-order {' or '.join(fitting)}"
            )
    return first


def _in_order(table: Table, text: pl.Series, order: str) -> _Reading:
    """Take a format from the first cell still unread, and read all that it fits: spellings may be mixed."""
    times, local = np.full(len(text), UNREAD), np.zeros(len(text), bool)
    pending, tried = np.flatnonzero(text.is_not_null().to_numpy()), set[str]()
    while len(pending) and len(tried) < _MOST_SPELLINGS:
        cells = text if len(pending) == len(text) else text.gather(pending)
        spellings = ((options.get(order), zoned) for options, zoned in map(dates.formats, cells.head(1000)))
        spelled, zoned = next(((it, zoned) for it, zoned in spellings if it and it not in tried), (None, False))
        if spelled is None:
            break
        tried.add(spelled)
        parsed = _parse(table, cells, spelled)
        # %Y takes "26" too, for the year 26. Leave those cells to a format of their own.
        times[pending] = np.maximum(parsed.fill_null(UNREAD).to_numpy(), UNREAD)
        local[pending] = not zoned
        pending = pending[times[pending] == UNREAD]
    return _Reading(times, local)


def _parse(table: Table, text: pl.Series, spelled: str) -> pl.Series:
    try:
        return text.str.to_datetime(spelled, time_unit="ms", strict=False, cache=False).dt.epoch("ms")
    except pl.exceptions.PolarsError as error:
        raise table.error(f"cannot read times with the format {spelled!r}: {error}") from None


def _reading(milliseconds: pl.Series, *, local: bool) -> _Reading:
    return _Reading(milliseconds.fill_null(UNREAD).to_numpy(), np.full(len(milliseconds), local))


def _from_wall_clock(table: Table, column: pl.Series, wall: Ints, streams: pl.Series | None) -> Ints:
    """When clocks go back an hour comes twice; the order of the rows tells which is which."""
    zone, known = table.spelling.timezone, wall != UNREAD

    def instants(which: Literal["earliest", "latest"]) -> Ints:
        zoned = pl.Series(wall).cast(pl.Datetime("ms")).dt.replace_time_zone(zone, ambiguous=which, non_existent="null")
        return np.where(known, zoned.dt.epoch("ms").fill_null(UNREAD).to_numpy(), UNREAD)

    earlier, later = instants("earliest"), instants("latest")
    if (skipped := (wall > DAY) & (earlier == UNREAD)).any():
        raise table.error(
            f"{table.example(column, skipped)} is not a time in {zone}, where clocks went forward then;"
            " name the zone of the file's times, as in --file-timezone UTC"
        )
    twice = np.flatnonzero(earlier != later)
    if len(twice):
        if np.sign(np.diff(wall[known])).sum() < 0:
            twice = twice[::-1]
        rows = pl.DataFrame({"wall": wall[twice], "stream": 0 if streams is None else streams.gather(twice)})
        went_back = (pl.col("wall").diff() <= 0).fill_null(False).cum_max().over("stream", pl.col("wall") // (30 * DAY))
        second = twice[rows.select(went_back).to_series().to_numpy()]
        earlier[second] = later[second]
    return earlier
