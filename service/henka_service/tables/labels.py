"""A column that says which rows are anomalous."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from henka.kernel import Flags
from henka_service.files.columns import find_column
from henka_service.files.rows import Rows
from henka_service.files.table import counted, listing, shorten

_NO, _YES = ("0", "false", "no", "n"), ("1", "true", "yes", "y", "x")
_NORMAL = ("normal", "ok", "good", "pass", "passed", "healthy", "valid", "genuine", "inlier", "benign")
_ANOMALOUS = (
    *("anomaly", "anomalous", "abnormal", "outlier"),
    *("fault", "faulty", "bad", "fail", "failed", "failure", "impostor", "attack", "fraud"),
)
_USUAL_NAMES = ("label", "labels", "anomaly", "is_anomaly", "outlier", "fault", "class", "target", *_NORMAL)


def labelled(rows: Rows, label: str, normal: Sequence[str]) -> tuple[Rows, Flags]:
    """The rows that have a label, and which are anomalous. `normal` holds the values that mean normal, if not usual."""
    table = rows.table
    column = table.cells[find_column(table, label)]
    if column.dtype.is_nested():
        raise table.error(f"column {shorten(column.name)} must hold one label a row, got {shorten(column[0])}")
    marks, name = _plain(column), shorten(column.name)
    seen, empty = marks.drop_nulls().unique(maintain_order=True).to_list(), marks.is_null().to_numpy()
    if not normal and not set(seen) <= {*_NO, *_YES, *_NORMAL, *_ANOMALOUS}:
        raise table.error(
            f"column {name} holds {listing(seen)}; expected 0 for normal and 1 for anomalous,"
            " or say which value is normal with --normal VALUE"
        )
    if not normal and set(seen) <= {*_NO, *_YES} and re.sub(r"^is[\W_]?|\W+$", "", column.name.lower()) in _NORMAL:
        normal = [mark for mark in seen if mark in _YES] or _YES[:1]
        table.note(f"took {listing(normal)} in column {name} to mean normal, going by its name; --normal overrides")
    is_normal = marks.is_in(_plain(pl.Series(normal or (*_NO, *_NORMAL))).to_list()).fill_null(False).to_numpy()
    if normal and not is_normal.any():
        raise table.error(f"no row of column {name} holds {listing(normal)}; it has {listing(seen)}")
    if not normal and 0 < 2 * is_normal.sum() < (~empty).sum():
        table.note(f"column {name} marks most rows as anomalous; if it means the opposite, pass --normal VALUE")
    if not empty.any():
        return rows, ~is_normal
    if not is_normal.any():
        table.note(f"column {name} marks no row as normal, so took its {counted(empty.sum(), 'empty cell')} to be")
        return rows, ~empty
    table.note(f"skipped {counted(empty.sum(), 'row')} with no label, such as row {table.rows[empty][0]}")
    return rows.taking(~empty), ~is_normal[~empty]


def warn_of_labels(rows: Rows) -> None:
    for name, values in zip(rows.names, rows.values.T, strict=True):
        if name.lower() in _USUAL_NAMES and np.isin(np.nan_to_num(values), (0, 1)).all():
            rows.table.note(f"column {shorten(name)} is used as a variable; if it holds labels, pass --label")


def _plain(column: pl.Series) -> pl.Series:
    """1.0 and 1,0 are 1, and letter case does not matter."""
    text = column.fill_nan(None) if column.dtype.is_float() else column
    return text.cast(pl.String).str.strip_chars().str.to_lowercase().str.replace(r"^(-?\d+)[.,]0+$", "${1}")
