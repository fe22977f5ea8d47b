"""`henka compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from henka.errors import InputError
from henka_service.cli import table_options
from henka_service.cli.file_options import check_outputs

if TYPE_CHECKING:
    from henka_service.tables.reading import Reading

_EXIT_CODES = {"unchanged": 0, "changed": 1, "too_few_rows": 3}


@table_options.reads_tables
def compare(
    reading: "Reading",
    before: Annotated[Path, typer.Argument(metavar="BEFORE", help="The earlier table, or the control.")],
    after: Annotated[Path, typer.Argument(metavar="AFTER", help="The later table, or the canary.")],
    level: Annotated[
        str, typer.Option(metavar="SHARE", help="How often unchanged tables may be called changed.")
    ] = "5%",
    paired: Annotated[
        bool | None,
        typer.Option(
            "--paired/--unpaired",
            help="Compare rows that share a time, or with no times a position. By default, if their times match.",
        ),
    ] = None,
    output: table_options.Format = "table",
    exit_code: Annotated[
        bool, typer.Option("--exit-code", help="Exit with 1 on a change, and with 3 on too few rows to tell.")
    ] = False,
    report: table_options.Report = None,
) -> None:
    """Test whether anything changed between two tables. It names the variables and the links that did."""
    check_outputs({"--report": report}, [before, after])

    from dataclasses import replace

    from henka_service.files.columns import has_column
    from henka_service.tables.choices import share
    from henka_service.tables.comparing import compare_rows, comparison_text

    tables = [reading.table(path) for path in (before, after)]
    if unknown := [name for name in reading.ignored if not any(has_column(it, name) for it in tables)]:
        raise InputError(f"--ignore {unknown[0]}: neither table has such a column")
    first, second = (
        replace(reading, ignored=[name for name in reading.ignored if has_column(it, name)]).rows(it) for it in tables
    )
    found, *used = compare_rows(first, second, share(level, "--level") or 0, paired)
    if output == "json":
        table_options.print_json(found)
    else:
        print(comparison_text(found))
    if report:
        from henka_service.report.compare import write_comparison

        earlier, later = (it.values[:, [it.names.index(each.name) for each in found.variables]] for it in used)
        write_comparison(report, before.name, after.name, found, (earlier, later))
    if exit_code:
        raise typer.Exit(_EXIT_CODES[found.verdict])
