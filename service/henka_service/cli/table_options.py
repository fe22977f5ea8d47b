"""The options of every command that reads tables of rows, declared once."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from henka_service.cli import file_options

Format = Annotated[Literal["table", "json"], typer.Option("--format")]
Report = Annotated[Path | None, typer.Option(metavar="OUT.html", help="Also write a report with charts.")]
_Ignored = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Leave this column out. Repeatable.")]

_COLUMNS = {"columns": file_options.Columns, "ignore": _Ignored}
_SPELLING = {
    "time_column": file_options.TimeColumn,
    "time_format": file_options.TimeFormat,
    "date_order": file_options.DateOrder,
    "file_timezone": file_options.FileTimezone,
    "decimal": file_options.Decimal,
    "encoding": file_options.Encoding,
    "sheet": file_options.Sheet,
}

Command = Callable[..., None]


def reads_tables(*, chooses_columns: bool) -> Callable[[Command], Command]:
    """Give a command these options in place of its first parameter, which gets a `tables.reading.Reading` of them."""
    added = (_COLUMNS if chooses_columns else {}) | _SPELLING

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**given: Any) -> None:
            from henka_service.files.table import Spelling
            from henka_service.tables.reading import Reading

            spelled = {name: given.pop(name) for name in _SPELLING}
            spelling = Spelling(timezone=spelled.pop("file_timezone") or "UTC", **spelled)
            command(Reading(spelling, *(given.pop(name, None) or () for name in _COLUMNS)), **given)

        _, *own = inspect.signature(command).parameters.values()
        keyword = inspect.Parameter.KEYWORD_ONLY
        own += [inspect.Parameter(name, keyword, default=None, annotation=kind) for name, kind in added.items()]
        run.__signature__ = inspect.Signature(own)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in own}
        return run

    return decorate


def print_json(content: Any) -> None:
    """NaN becomes null."""
    import msgspec

    print(msgspec.json.format(msgspec.json.encode(content)).decode())
