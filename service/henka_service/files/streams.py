"""Files as streams: a time column, and a stream for each column of numbers."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from henka.errors import InputError
from henka.kernel import Floats, Ints
from henka_service import limits
from henka_service.files.columns import NAME_COLUMNS, find_column, label_columns, take_time
from henka_service.files.names import parse_name
from henka_service.files.numbers import read_answers, read_numbers, usable_values
from henka_service.files.points import holds_points, read_points
from henka_service.files.read import read_table, reader_for, unpacked
from henka_service.files.records import read_records, table_of_records
from henka_service.files.source import read_text
from henka_service.files.stream import Stream, across_files, sort_and_join
from henka_service.files.table import UNNAMED, Spelling, Table, Warn, listing, shorten, tidy
from henka_service.files.times import UNREAD, usable_times
from henka_service.series import Series


def read_streams(
    paths: Sequence[Path],
    spelling: Spelling,
    warn: Warn,
    *,
    joint: bool = False,
    only: Collection[str] = (),
    without: Collection[str] = (),
    progress: Callable[[float], object] | None = None,
) -> list[Stream]:
    """Each stream's times rise strictly. With `joint`, a file is one vector stream, where NaN is a missing variable.

    `only` and `without` choose columns by name. One file's cells are in memory at a time.
    """
    streams = []
    for done, path in enumerate(dict.fromkeys(paths), 1):
        found = _read(path, spelling, warn)
        if isinstance(found, Table):
            found = list(_table_streams(found, joint, only, without))
        elif joint or only or without:
            raise InputError(
                f"{path} holds points, not columns, so --joint and options that name a column do not apply"
            )
        for part in found:
            try:
                part.series.check()
            except InputError as error:
                raise InputError(f"{path}: {error}") from None
        streams += sort_and_join(found, str(path), warn)
        if progress:
            progress(done / len(paths))
    return across_files(streams, warn)


def _read(path: Path, spelling: Spelling, warn: Warn) -> Table | list[Stream]:
    if reader_for(path) is not read_records:
        return read_table(path, spelling, warn)
    text = read_text(path, spelling.encoding)
    if holds_points(text):
        return read_points(path, text, spelling, warn)
    return tidy(table_of_records(path, text, spelling, warn))


def _table_streams(table: Table, joint: bool, only: Collection[str], without: Collection[str]) -> Iterator[Stream]:
    table, time = take_time(table)
    wanted = {find_column(table, name) for name in only} or set(table.cells.columns)
    by = list(dict.fromkeys(find_column(table, name) for name in table.spelling.by))
    wanted -= {find_column(table, name) for name in (*without, *by)}
    read = {it.name: read_numbers(table, it, quietly=it.name not in wanted) for it in table.cells}
    for name in (find_column(table, it) for it in (*only, *without)):  # Unasked, true and false may be a label.
        read[name] = read_answers(table.cells[name]) if read[name] is None else read[name]
    words = table.cells.select(it for it in table.cells if read[it.name] is None and it.dtype == pl.String)
    labels = _as_labels(table.cells.select(by or label_columns(words, time)))
    times = usable_times(table, time, labels)
    columns = {name: usable_values(table, name, it) for name, it in read.items() if it is not None and name in wanted}
    columns = {name: it for name, it in columns.items() if not name.startswith(UNNAMED) and not np.isnan(it).all()}
    if not columns:
        raise table.error(f"found no column of numbers beside {shorten(time.name)}")
    if unused := [name for name in read if name in wanted and name not in columns and name not in labels]:
        table.note(f"left out {listing(unused)}: a stream needs a named column of numbers; --by makes one a label")
    if joint and len(columns) > limits.VARIABLES:
        raise table.error(f"--joint takes at most {limits.VARIABLES} columns, got {len(columns)}; choose with --column")
    streams = (_joined if joint else _separate)(table, times, columns, list(_groups(labels)))
    yield from (stream for stream in streams if len(stream.times))


def _as_labels(columns: pl.DataFrame) -> pl.DataFrame:
    whole = pl.col(pl.Float64).cast(pl.String).str.strip_suffix(".0")
    return columns.with_columns(whole).cast(pl.String, strict=False).fill_null("")


Group = tuple[dict[str, str], Ints | slice]


def _groups(labels: pl.DataFrame) -> Iterator[Group]:
    """Each set of labels, and its rows."""
    if not labels.width:
        yield {}, slice(None)
        return
    groups = labels.with_row_index("").group_by(labels.columns, maintain_order=True).all()
    for values, rows in zip(groups.drop("").iter_rows(named=True), groups[""], strict=True):
        yield {label: value for label, value in values.items() if value}, rows.to_numpy()


def _separate(table: Table, times: Ints, columns: Mapping[str, Floats], groups: Sequence[Group]) -> Iterator[Stream]:
    for header, values in columns.items():
        named = parse_name(header.strip(), unpacked(table.path).stem)
        for labels, rows in groups:
            key = next((it for it in labels if it.lower() in NAME_COLUMNS and header.lower() == "value"), None)
            own = parse_name(labels[key], named.name) if key else named
            series = Series(own.name, {**own.labels, **{label: it for label, it in labels.items() if label != key}})
            yield _stream(table, series, times[rows], values[rows, None])


def _joined(table: Table, times: Ints, columns: Mapping[str, Floats], groups: Sequence[Group]) -> Iterator[Stream]:
    variables = tuple(sorted(columns))
    values = np.column_stack([columns[name] for name in variables])
    for labels, rows in groups:
        yield _stream(table, Series(unpacked(table.path).stem, labels), times[rows], values[rows], variables)


def _stream(table: Table, series: Series, times: Ints, values: Floats, variables: tuple[str, ...] = ()) -> Stream:
    kept = (times != UNREAD) & ~np.isnan(values).all(axis=1)
    if not kept.all():  # Otherwise a file's streams share one array of times.
        times, values = times[kept], values[kept]
    return Stream(series, times, values, variables, (str(table.path),))
