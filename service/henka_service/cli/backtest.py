"""`henka backtest`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from henka_service.cli import file_options


@file_options.reads_streams
def backtest(
    spelled: dict[str, Any],
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="FILE...", help="CSV, TSV, Parquet, JSON Lines or xlsx; gzip too.")
    ] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="The configuration to try.")] = None,
    joint: file_options.Joint = False,
    output: Annotated[Literal["table", "jsonl"], typer.Option("--format", help="jsonl is one alert a line.")] = "table",
    scores: Annotated[Path | None, typer.Option(metavar="OUT.csv", help="Write every point's scores here.")] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="OUT.html", help="Write the alerts with their charts here.")
    ] = None,
    labels: Annotated[
        str | None,
        typer.Option(
            metavar="FILE|COLUMN",
            help="Known events: a file of name, start and end, or a column of 0 and 1."
            " Prints precision, recall and delay, and recommends a false_alerts.",
        ),
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=FILE", help="The file of a model that a rule attaches. Repeatable."),
    ] = None,
    prometheus: Annotated[str | None, typer.Option(metavar="URL", help="Read history from this server.")] = None,
    query: Annotated[str | None, typer.Option(metavar="EXPR", help="With --prometheus: what to read.")] = None,
    since: Annotated[str, typer.Option(metavar="DURATION", help="With --prometheus: how far back.")] = "14d",
    step: Annotated[
        str | None,
        typer.Option(metavar="DURATION", help="With --prometheus: by default raw samples, or 1m for an expression."),
    ] = None,
    columns: file_options.Columns = None,
) -> None:
    """Run history through the service's own pipeline, and print the alerts that it would have raised."""
    file_options.check_source(files, prometheus, query, "EXPR", uses_columns=bool(joint or columns))
    inputs = [*(files or ()), *(Path(it) for it in (config, labels) if it)]
    file_options.check_outputs({"--scores": scores, "--report": report}, inputs)

    from henka_service import console
    from henka_service.backtest import sources
    from henka_service.backtest.models import read_models
    from henka_service.backtest.replay import plan
    from henka_service.backtest.run import run
    from henka_service.config import load_config
    from henka_service.files.table import Spelling

    settings = load_config(config, unset=[])
    for warning in settings.warnings:
        console.warn(warning)
    models = read_models(model or (), settings)
    spelling = Spelling(**{"timezone": settings.timezone} | spelled)
    if prometheus and query:
        streams = sources.from_prometheus(prometheus, query, since, step)
    else:
        streams = sources.from_files(files or [], spelling, joint, columns or [], labels)
    jobs = plan(streams, settings, console.warn, models)
    events = None if labels is None else sources.events(labels, files or [], jobs, spelling)
    run(jobs, settings, events, scores, report, as_jsonl=output == "jsonl")
