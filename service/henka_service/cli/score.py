"""`henka score`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from henka_service.cli.table_options import reads_known_columns

if TYPE_CHECKING:
    from henka_service.tables.reading import Reading


@reads_known_columns
def score(
    reading: "Reading",
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file that `henka fit` wrote.")],
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="Rows with the model's columns, in any order.")],
    output: Annotated[Literal["table", "csv"], typer.Option("--format")] = "table",
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Copy this column to the output. Repeatable.")
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Add the method's raw score, and the variables behind each anomaly.")
    ] = False,
) -> None:
    """Score each row of a table with a model. A score above 1 is an anomaly."""
    from henka_service.tables.model_file import read_model
    from henka_service.tables.scoring import score_table

    score_table(read_model(model), reading.table(table), keep or (), as_csv=output == "csv", explain=explain)
