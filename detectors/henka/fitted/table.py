"""What callers hand to a model: a table of numbers in one of the usual forms, and labels."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from henka.errors import InputError
from henka.kernel import Flags, Floats

FLOAT = np.dtype(np.float64)

Table = Any  # Rows of numbers, a data frame, or a mapping of names to columns.


def names_of(table: Table) -> list[Any] | None:
    names = table if isinstance(table, Mapping) else getattr(table, "columns", None)
    return list(names) if names is not None and all(isinstance(name, str) for name in names) else None


def as_rows(table: Table, columns: Sequence[str] | None) -> Floats:
    """Named columns are found by name, in any order and among any others. Unnamed ones are taken as they come."""
    if type(table) is np.ndarray and table.dtype == FLOAT and table.flags.carray:
        if columns and table.ndim == 2 and table.shape[1] == len(columns):
            return table
    elif columns and (names := names_of(table)) is not None:
        if missing := set(columns).difference(names):
            raise InputError(f"the table lacks {', '.join(repr(name) for name in columns if name in missing)}")
        table = np.atleast_2d(_numbers([_column(table[name], name) for name in columns], "columns of one length").T)
    rows = _numbers(table, "rows")
    if rows.ndim != 2 or (columns is not None and rows.shape[1] != len(columns)):
        width = f" of {len(columns)} numbers" if columns else ""
        raise InputError(f"expected a table with rows{width}, got shape {rows.shape}")
    return rows if rows.flags.carray else rows.copy()  # A read-only array would compile every kernel anew.


def as_labels(labels: ArrayLike, count: int) -> Flags:
    marks = np.asarray(labels)
    if marks.shape != (count,):
        raise InputError(f"expected a label for each of the {count} rows, got shape {marks.shape}")
    if len(other := marks[(marks != 0) & (marks != 1)]):
        raise InputError(f"a label must be 0 for a normal row or 1 for an anomalous one, got {other.tolist()[0]!r}")
    return np.asarray(marks == 1)


def _column(values: Any, name: str) -> Floats:
    dtype = getattr(values, "dtype", None)
    if (getattr(dtype, "kind", None) or str(dtype)[:4]) in ("M", "Date"):  # As numpy and pandas, or polars, spell it.
        raise InputError(f"column {name!r} holds times, so every later row would be strange; leave it out")
    if (numbers := _numbers(values, f"column {name!r}")).ndim > 1:
        raise InputError(f"expected one column named {name!r}, got shape {numbers.shape}")
    return numbers


def _numbers(values: Any, what: str) -> Floats:
    try:
        return np.asarray(values, np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"expected numbers in {what}: {error}") from error
