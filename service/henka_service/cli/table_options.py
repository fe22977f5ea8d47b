"""The options of every command that reads tables of rows, declared once."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from henka_service.cli.file_options import SPELLING, Columns, with_options

if TYPE_CHECKING:
    from henka_service.tables.reading import Reading

Format = Annotated[Literal["table", "json"], typer.Option("--format")]
Report = Annotated[Path | None, typer.Option(metavar="OUT.html", help="Also write a report with charts.")]
_Ignored = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Leave this column out. Repeatable.")]


def _reading(column: Sequence[str] = (), ignore: Sequence[str] = (), **spelled: Any) -> "Reading":
    from henka_service.files.table import Spelling
    from henka_service.tables.reading import Reading

    return Reading(Spelling(**spelled), column, ignore)


reads_tables = with_options({"column": Columns, "ignore": _Ignored} | SPELLING, _reading)
reads_known_columns = with_options(SPELLING, _reading)


def print_json(content: Any) -> None:
    """NaN becomes null."""
    import msgspec

    print(msgspec.json.format(msgspec.json.encode(content)).decode())
