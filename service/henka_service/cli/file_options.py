"""The options of every command that reads users' files. They fill in a `files.table.Spelling`."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

import typer

from henka.errors import InputError


def _time_format(given: str | None) -> str | None:
    if given not in (None, "s", "ms", "us", "ns", "excel") and "%" not in str(given):
        raise typer.BadParameter(f"expected s, ms, us, ns, excel or a format such as '%d.%m.%Y %H:%M', got {given!r}")
    return given


def _timezone(given: str | None) -> str | None:
    try:
        return given and ZoneInfo(given).key
    except (ValueError, LookupError, OSError):
        raise typer.BadParameter(f"expected a zone such as UTC or Europe/Berlin, got {given!r}") from None


Joint = Annotated[bool, typer.Option("--joint", help="Make each file one vector stream, named by the file's stem.")]
Columns = Annotated[
    list[str] | None, typer.Option("--column", metavar="NAME", help="Use only this column. Repeatable.")
]
By = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Split a long table's rows by this column, as a label. Repeatable."),
]
TimeColumn = Annotated[str | None, typer.Option(metavar="NAME", help="The column of times.")]
TimeFormat = Annotated[
    str | None,
    typer.Option(metavar="FORMAT", callback=_time_format, help="s, ms, us, ns, excel, or such as '%d.%m.%Y %H:%M'."),
]
DateOrder = Annotated[Literal["dmy", "mdy", "ymd"] | None, typer.Option(help="How to read a date such as 01/02/2026.")]
FileTimezone = Annotated[
    str | None,
    typer.Option(
        "--file-timezone",
        metavar="ZONE",
        callback=_timezone,
        help="The zone of times that name none: by default the configured, or UTC.",
    ),
]
Decimal = Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark, for a number such as 1,234.")]
Encoding = Annotated[str | None, typer.Option(metavar="NAME", help="Of a text file that is not Unicode: cp1252, say.")]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook.")]

SPELLING = {
    "time_column": TimeColumn,
    "time_format": TimeFormat,
    "date_order": DateOrder,
    "timezone": FileTimezone,
    "decimal": Decimal,
    "encoding": Encoding,
    "sheet": Sheet,
}

Command = Callable[..., None]


def with_options(options: Mapping[str, Any], build: Callable[..., Any] = dict) -> Callable[[Command], Command]:
    """Give a command these options in place of its first parameter, which gets what `build` makes of those given."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**given: Any) -> None:
            command(build(**{name: it for name in options if (it := given.pop(name))}), **given)

        _, *own = inspect.signature(command).parameters.values()
        keyword = inspect.Parameter.KEYWORD_ONLY
        own += [inspect.Parameter(name, keyword, default=None, annotation=kind) for name, kind in options.items()]
        run.__signature__ = inspect.Signature(own)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in own}
        return run

    return decorate


reads_streams = with_options({"by": By} | SPELLING)


def check_source(
    files: list[Path] | None, prometheus: str | None, query: str | None, query_kind: str, *, uses_columns: bool
) -> None:
    """History comes from files or from Prometheus, and only files have columns."""
    if bool(files) == bool(prometheus) or bool(prometheus) != bool(query):
        raise InputError(f"give either files, or both --prometheus URL and --query {query_kind}")
    if prometheus and uses_columns:
        raise InputError("--joint and --column apply to files, not to --prometheus")


def check_outputs(outputs: Mapping[str, Path | None], inputs: Iterable[Path | None]) -> None:
    """Before any work is done: each option's file must be one that can be written, and no input or other output."""
    taken = [path for path in inputs if path]
    for option, output in outputs.items():
        if output is None:
            continue
        if output.is_dir() or not output.parent.is_dir():
            raise InputError(f"{option} must name a file in a folder that exists, got {output}")
        for path in taken:
            if output.samefile(path) if output.exists() and path.exists() else output.resolve() == path.resolve():
                raise InputError(f"{option} would overwrite {output}, which this command also uses")
        taken.append(output)
