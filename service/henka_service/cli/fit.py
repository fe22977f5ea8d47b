"""`henka fit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from henka.errors import InputError
from henka_service.cli import model_options
from henka_service.cli.file_options import check_outputs
from henka_service.cli.table_options import reads_tables

if TYPE_CHECKING:
    from henka_service.tables.reading import Reading


@reads_tables
def fit(
    reading: "Reading",
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="Normal rows: CSV, TSV, Parquet, JSON Lines or xlsx.")],
    method: Annotated[str, typer.Option(metavar="NAME", help=f"One of {model_options.METHODS}.")],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The file to write.")],
    validation: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Labelled rows. The threshold is the one with their best F1.")
    ] = None,
    label: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column that marks anomalous rows, in either table.")
    ] = None,
    normal: model_options.Normal = None,
    false_alarms: Annotated[
        str | None,
        typer.Option(metavar="SHARE", help="With no --validation: the share of normal rows to flag. 1% by default."),
    ] = None,
    options: model_options.Options = None,
    derived: model_options.Derived = None,
    power: model_options.Power = None,
    unlabelled: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="For kliep and ulsif: the rows to find outliers among.")
    ] = None,
) -> None:
    """Fit a model to a table of normal rows."""
    if (validation or normal) and not label:
        raise InputError("--validation and --normal need --label COLUMN, the column that marks the anomalous rows")
    if validation and false_alarms:
        raise InputError("--validation and --false-alarms both set the threshold; give one")
    check_outputs({"--out": out}, [table, validation, unlabelled])

    from henka_service import console
    from henka_service.tables.choices import chosen_models, share
    from henka_service.tables.fitting import fit_model
    from henka_service.tables.model_file import write_model

    common = model_options.common_options(derived, power) | {"false_alarms": share(false_alarms, "--false-alarms")}
    (model,) = chosen_models([method], options or (), common)
    lines = fit_model(
        model, table, reading, validation=validation, label=label, normal=normal or (), unlabelled=unlabelled
    )
    write_model(out, model)
    print("\n".join(map(console.printable, lines)))
