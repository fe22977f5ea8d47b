"""A file's cells under their column names, and what a user can say about how they are spelled."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from henka.errors import InputError
from henka.kernel import Flags, Ints

Warn = Callable[[str], None]
UNNAMED = "unnamed column"


@dataclass(frozen=True, kw_only=True)
class Spelling:
    """What a file cannot say for itself. Each field is the command-line option of its name."""

    timezone: str = "UTC"
    """Of times that name no zone."""
    time_column: str | None = None
    by: Sequence[str] = ()
    """The columns that tell a long table's streams apart."""
    time_format: str | None = None
    date_order: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None


@dataclass(frozen=True)
class Table:
    """A column keeps its type where the file gives one; otherwise it is text, trimmed, and null where empty."""

    path: Path
    cells: pl.DataFrame
    rows: Ints
    """Each row's number in the file, from 1."""
    spelling: Spelling
    warn: Warn
    points_may_group: bool = False
    """Where 1.234 is over a thousand, spreadsheets separate cells with something other than commas."""

    def keeping(self, kept: Flags) -> "Table":
        return self if kept.all() else replace(self, cells=self.cells.filter(kept), rows=self.rows[kept])

    def example(self, column: pl.Series, among: Flags) -> str:
        """The first of these cells and its place, for a message."""
        first = int(np.argmax(among))
        return f"{shorten(column[first])} in row {self.rows[first]}"

    def note(self, message: str) -> None:
        self.warn(f"{self.path}: {message}")

    def error(self, message: str) -> InputError:
        return InputError(f"{self.path}: {message}")


def tidy(table: Table) -> Table:
    """Trim text, and drop the rows and the nameless columns that hold nothing."""
    cells = table.cells.clone()
    cells.columns = column_names(cells.columns)
    cells = cells.with_columns(pl.col(pl.Categorical, pl.Enum, pl.Null).cast(pl.String))
    trimmed = pl.col(pl.String).str.strip_chars()
    cells = cells.with_columns(pl.when(trimmed != "").then(trimmed))
    cells = cells.drop(it.name for it in cells if it.name.startswith(UNNAMED) and it.null_count() == len(it))
    table = replace(table, cells=cells)
    if all(column.has_nulls() for column in cells) and cells.width:
        table = table.keeping(cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series().to_numpy())
    if table.cells.is_empty():
        raise table.error("the file has no rows of data")
    return table


def column_names(header: Iterable[str]) -> list[str]:
    """A distinct name for each cell of a header."""
    seen, names = Counter[str](), dict[str, None]()
    for position, cell in enumerate(header, 1):
        name = given = " ".join(cell.strip().splitlines()) or f"{UNNAMED} {position}"
        if name == "*" or (name.startswith("^") and name.endswith("$")):
            name += " "  # polars would take the name for a pattern.
        while name in names:
            seen[given] += 1
            name = f"{given} ({seen[given] + 1})"
        names[name] = None
    return list(names)


def shorten(cell: object) -> str:
    text = "" if cell is None else str(cell)
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def listing(names: Sequence[str]) -> str:
    return ", ".join(map(shorten, names[:8])) + (f" and {len(names) - 8} more" if len(names) > 8 else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
