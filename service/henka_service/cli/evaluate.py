"""`henka evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from henka.errors import InputError
from henka_service.cli import model_options, table_options
from henka_service.cli.file_options import check_outputs

if TYPE_CHECKING:
    from henka_service.tables.reading import Reading


@table_options.reads_tables
def evaluate(
    reading: "Reading",
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="Normal rows, and some that are known faults.")],
    label: Annotated[str, typer.Option(metavar="COLUMN", help="The column that marks the anomalous rows.")],
    normal: model_options.Normal = None,
    methods: Annotated[
        list[str] | None, typer.Option("--method", metavar="NAME", help="Try only this method. Repeatable.")
    ] = None,
    options: model_options.Options = None,
    derived: model_options.Derived = None,
    power: model_options.Power = None,
    split: Annotated[
        Literal["time", "random"] | None,
        typer.Option(
            help="By default, time for a table with times or a model with a window. It keeps the rows' order."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Of a random split.")] = 0,
    worst: Annotated[int, typer.Option(min=0, help="How many misses and false alarms to list.")] = 5,
    output: table_options.Format = "table",
    out: Annotated[Path | None, typer.Option(metavar="MODEL", help="Write the best model here.")] = None,
    report: table_options.Report = None,
) -> None:
    """Rank the methods on a labelled table. Each is judged on rows that neither it nor its threshold has seen."""
    check_outputs({"--out": out, "--report": report}, [table])

    from henka.evaluation import trial
    from henka_service import console
    from henka_service.tables import evaluating
    from henka_service.tables.choices import chosen_models
    from henka_service.tables.labels import labelled
    from henka_service.tables.model_file import write_model
    from henka_service.tables.reading import note_gaps

    models = chosen_models(methods or (), options or (), model_options.common_options(derived, power))
    rows, labels = labelled(reading.rows(reading.table(table), label), label, normal or ())
    note_gaps(rows, "left out")
    by_time = split == "time" if split else rows.times is not None or any(model.window > 1 for model in models)
    try:
        with console.progress("fitting") as progress:
            found = trial.evaluate(
                rows.values,
                labels,
                models,
                columns=rows.names,
                seed=None if by_time else seed,
                worst=worst,
                progress=progress,
            )
    except InputError as error:
        raise rows.table.error(str(error)) from None
    found = evaluating.with_file_rows(found, rows.table.rows)
    if output == "json":
        table_options.print_json(evaluating.evaluation_object(found))
    else:
        print(evaluating.evaluation_text(found, by_time=by_time))
    if out:
        write_model(out, found.trials[0].model)
    if report:
        from henka_service.report.evaluate import write_evaluation

        write_evaluation(report, table.name, found)
