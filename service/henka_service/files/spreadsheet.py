"""Users' text in a CSV file. A spreadsheet would run a cell that starts like a formula."""

import re

import polars as pl

_FORMULA = r"^(?:\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[-+]?\d[\d.,]*(?:[eE][-+]?\d+)?$"


def as_text(cell: str) -> str:
    return f"'{cell}" if re.match(_FORMULA, cell) else cell


def cells_as_text(column: pl.Series) -> pl.Series:
    """A signed number stays a number."""
    if column.dtype != pl.String:
        return column
    is_risky = column.str.contains(_FORMULA) & ~column.str.contains(_NUMBER)
    return ("'" + column).zip_with(is_risky.fill_null(False), column)
