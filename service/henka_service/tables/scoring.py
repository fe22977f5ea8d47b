"""`henka score`: each row's score, as a table to read or as CSV."""

import sys
from collections.abc import Sequence

import numpy as np
import polars as pl

from henka.evaluation.blame import Blame, blame
from henka.fitted import Model
from henka.kernel import Floats, Ints
from henka_service import console
from henka_service.files.columns import find_column
from henka_service.files.rows import Rows, read_columns, row_times, time_order
from henka_service.files.spreadsheet import as_text, cells_as_text
from henka_service.files.table import Table, column_names, counted
from henka_service.tables.posted import why_unscored
from henka_service.tables.reading import note_gaps


def score_table(model: Model, table: Table, keep: Sequence[str], *, as_csv: bool, explain: bool) -> None:
    """A line for each row, in the file's order. A row with no score gets empty cells."""
    keep = list(dict.fromkeys(find_column(table, name) for name in keep))
    rows = read_columns(table, model.columns)
    note_gaps(rows, "gave no score to")
    if as_csv and not keep and (skips := np.diff(rows.table.rows) > 1).any():
        table.note(f"row {rows.table.rows[:-1][skips][0] + 1} is blank and gets no line; --keep copies a column of ids")
    times = row_times(rows.table, rows.names)[1] if model.window > 1 else None
    order = np.arange(len(rows.values)) if times is None else time_order(times)
    values, raw = rows.values if times is None else rows.values[order], np.full(len(rows.values), np.nan)
    raw[order] = model.score(values)
    flagged, unscored = raw > model.threshold, np.isnan(raw)
    if unscored.all():
        raise table.error(f"no row can be scored: {why_unscored(model, values)}")
    columns = [
        pl.Series("score", model.scaled(raw), nan_to_null=True),
        pl.Series("anomaly", np.where(unscored, np.nan, flagged), nan_to_null=True).cast(pl.Int8),
    ]
    if explain:
        columns.append(pl.Series("raw_score", raw, nan_to_null=True))
    if explain or not as_csv:
        columns.append(_blamed(model, values, order, np.flatnonzero(flagged[order]), len(raw)))
    kept = [_flat(rows.table.cells[name]) for name in keep]
    if as_csv:
        _write_csv([*columns, *kept])
    else:
        _write_table(rows, columns, kept)
    console.say(f"{flagged.sum():,} of {counted(len(raw) - unscored.sum(), 'scored row')} flagged.")


def spell_blame(variables: Sequence[Blame]) -> str:
    return ", ".join(f"{it.name} {it.share:.0%}" for it in variables)


def _blamed(model: Model, values: Floats, order: Ints, flagged: Ints, count: int) -> pl.Series:
    texts = pl.Series([spell_blame(it) for it in blame(model, values, flagged)], dtype=pl.String)
    return pl.repeat(None, count, dtype=pl.String, eager=True).scatter(order[flagged], texts).alias("variables")


def _flat(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
        return pl.Series(column.name, [None if it is None else str(it) for it in column.to_list()], pl.String)
    if column.dtype.is_float() and (column == column.round()).all() and (column.abs() < 2**53).all():
        return column.cast(pl.Int64)  # Plain numbers are all read as floats, ids too.
    return column


def _write_csv(columns: list[pl.Series]) -> None:
    names = column_names(as_text(it.name) for it in columns)
    frame = pl.DataFrame([cells_as_text(it).alias(name) for it, name in zip(columns, names, strict=True)])
    for start in range(0, len(frame), 100_000):
        sys.stdout.write(frame.slice(start, 100_000).write_csv(include_header=not start))


def _write_table(rows: Rows, columns: list[pl.Series], kept: list[pl.Series]) -> None:
    score, anomaly, *rest = columns
    anomaly = anomaly.replace_strict({0: "no", 1: "yes"}, return_dtype=pl.String)
    shown = [pl.Series("row", rows.table.rows), *kept, score.round(3), anomaly, *rest]
    print(_aligned(shown))


def _aligned(columns: list[pl.Series]) -> str:
    """As `console.aligned`, a column at a time, since there may be millions of rows."""
    padded = []
    for column in columns:
        cells = pl.concat([pl.Series([column.name]), column.cast(pl.String).fill_null("")])
        if cells.str.contains(r"[^ -~]").any():
            cells = cells.replace({cell: console.printable(cell) for cell in cells.unique()})
        padded.append(pl.lit(cells.str.pad_end(int(cells.str.len_chars().sort(descending=True)[0]))))
    return str(pl.select(pl.concat_str(padded, separator="  ").str.strip_chars_end().str.join("\n")).item())
