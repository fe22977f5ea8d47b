"""The two tables that a caller hands in, as arrays with the same columns."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from henka.errors import InputError
from henka.inputs import LARGEST_VALUE
from henka.kernel import Flags, Floats, Ints

MOST_COLUMNS = 2000
MOST_ROWS = 100_000
MOST_CELLS = 2_000_000
"""A table with more rows or cells is sampled."""


class Tables(NamedTuple):
    """NaN is an empty cell."""

    before: Floats
    after: Floats
    names: list[str]

    def keeping(self, kept: Flags) -> "Tables":
        names = [name for name, is_kept in zip(self.names, kept, strict=True) if is_kept]
        return self if kept.all() else Tables(self.before[:, kept], self.after[:, kept], names)


def shared_columns(before: Any, after: Any, names: Sequence[str] | None, notes: list[str]) -> Tables:
    first, second = _columns(before, names, "before"), _columns(after, names, "after")
    if not (_is_named(before) and _is_named(after)) and len(first) != len(second):
        raise InputError(f"tables with no column names need the same columns, got {len(first)} and {len(second)}")
    if not names and _is_named(before) != _is_named(after):
        given = list(first if _is_named(before) else second)
        first, second = (dict(zip(given, it.values(), strict=True)) for it in (first, second))
    filled = [[name for name, column in it.items() if not np.isnan(column).all()] for it in (first, second)]
    shared = list(filter(set(filled[1]).__contains__, filled[0]))
    if not shared:
        raise InputError(f"the tables share no column of numbers: before has {few(filled[0])}, after {few(filled[1])}")
    if len(shared) > MOST_COLUMNS:
        raise InputError(f"at most {MOST_COLUMNS:,} columns can be compared, got {len(shared):,}; choose some")
    for side, own in zip(("before", "after"), filled, strict=True):
        if alone := [name for name in own if name not in shared]:
            notes.append(f"Left out {few(alone)}: only {side} has numbers there.")
    return Tables(np.column_stack([first[it] for it in shared]), np.column_stack([second[it] for it in shared]), shared)


def sampled(tables: Tables, rng: np.random.Generator, notes: list[str]) -> Tables:
    """One row at random from each of many equal stretches: a fixed stride could fall in step with a cycle."""
    most = min(MOST_ROWS, MOST_CELLS // len(tables.names))
    sizes = len(tables.before), len(tables.after)
    if max(sizes) <= most:
        return tables
    notes.append(f"Tested at most {most:,} rows of each table, spread evenly over it.")
    places = (np.arange(most) + rng.random(most)) / most
    before, after = (it if len(it) <= most else it[np.unique((places * len(it)).astype(int))] for it in tables[:2])
    return Tables(before, after, tables.names)


def normal_scores(table: Floats) -> Floats:
    """Each column's ranks on a Gaussian's scale, so that neither units nor outliers matter."""
    scores = np.full(table.shape, np.nan, order="F")
    for column, scored in zip(table.T, scores.T, strict=True):
        present = ~np.isnan(column)
        _, which, counts = np.unique(column[present], return_inverse=True, return_counts=True)
        scored[present] = ndtri((np.cumsum(counts) - counts / 2) / len(which))[which]
    return scores


def equally_filled(before: Floats, after: Floats) -> tuple[Floats, Floats]:
    """Scores with 0, their middle, in each empty cell and at its place in the other table, so gaps are no change."""

    def facing(own: Floats, other: Floats) -> Ints:
        return np.arange(len(own)) * len(other) // len(own)

    empty_before, empty_after = np.isnan(before), np.isnan(after)
    if not (empty_before.any() or empty_after.any()):
        return before, after
    return (
        np.where(empty_before | empty_after[facing(before, after)], 0, before),
        np.where(empty_after | empty_before[facing(after, before)], 0, after),
    )


def _is_named(table: Any) -> bool:
    return isinstance(table, Mapping) or hasattr(table, "columns")


def _columns(table: Any, names: Sequence[str] | None, side: str) -> dict[str, Floats]:
    if _is_named(table):
        keys = list(table if isinstance(table, Mapping) else table.columns)
        columns = {str(key): _numbers(table[key], f"column {key!r} of {side}") for key in keys}
        if missing := [name for name in names or () if name not in columns]:
            raise InputError(f"{side} has no column named {few(missing)}")
        columns = {name: columns[name] for name in names or columns}
    else:
        array = _numbers(table, side)
        array = array[:, None] if array.ndim == 1 else array
        if array.ndim != 2:
            raise InputError(f"{side} must be a table of rows, got shape {array.shape}")
        if names and not len(names) == len(set(names)) == array.shape[1]:
            raise InputError(f"names must give each of the {array.shape[1]} columns of {side} a name of its own")
        columns = dict(zip(names or [f"x{j}" for j in range(array.shape[1])], array.T, strict=True))
    shapes = {column.shape for column in columns.values()}
    if len(shapes) > 1 or any(len(shape) != 1 for shape in shapes):
        raise InputError(f"the columns of {side} must be flat and of one length, got shapes {sorted(shapes)[:5]}")
    if shapes <= {(0,)}:
        raise InputError(f"{side} is empty")
    return columns


def _numbers(values: Any, place: str) -> Floats:
    try:
        array = np.asarray(values, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{place} must hold numbers: {str(error)[:200]}") from None
    if (huge := np.abs(array) > LARGEST_VALUE).any():
        raise InputError(f"{place} must be within ±{LARGEST_VALUE:g}, or NaN for an empty cell, got {array[huge][0]}")
    return array


def few(names: Sequence[str]) -> str:
    return (", ".join(repr(name[:60]) for name in names[:8]) or "none") + f" and {len(names) - 8} more" * (
        len(names) > 8
    )
