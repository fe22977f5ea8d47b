"""`henka backfill`."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from henka.errors import InputError
from henka_service.cli import file_options


@file_options.reads_streams
def backfill(
    spelled: dict[str, Any],
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="FILE...", help="History in files, as backtest reads them.")
    ] = None,
    prometheus: Annotated[
        str | None, typer.Option(metavar="URL", help="Read history from this Prometheus or VictoriaMetrics.")
    ] = None,
    query: Annotated[str | None, typer.Option(metavar="SELECTOR", help="With --prometheus: which series.")] = None,
    since: Annotated[str, typer.Option(metavar="DURATION", help="With --prometheus: how far back.")] = "14d",
    seen_within: Annotated[
        str | None,
        typer.Option(metavar="DURATION", help="With --prometheus: leave out series that ended longer ago than this."),
    ] = None,
    server: Annotated[
        str, typer.Option(metavar="URL", help="The henka to warm. HENKA_TOKEN holds its token.")
    ] = "http://127.0.0.1:8470",
    label: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Set a label on every stream, or remove it with NAME=. Repeatable."),
    ] = None,
    rate: Annotated[int, typer.Option(min=1, metavar="POINTS", help="The most points a second.")] = 500_000,
    joint: file_options.Joint = False,
    columns: file_options.Columns = None,
) -> None:
    """Warm a running server's streams from history, notifying nobody. Run it again to resume."""
    file_options.check_source(files, prometheus, query, "SELECTOR", uses_columns=bool(joint or columns))
    labels = dict(map(_label, label or ()))

    from henka.units import parse_duration
    from henka_service import console
    from henka_service.backfill.bundles import server_groups
    from henka_service.backfill.checkpoint import Checkpoint
    from henka_service.backfill.run import check_server, run
    from henka_service.prometheus.remote import Remote

    with Remote(server, os.environ.get("HENKA_TOKEN")) as henka:
        check_server(henka)
        groups = server_groups(henka)
        if prometheus and query:
            from henka_service.backfill.from_prometheus import FromPrometheus
            from henka_service.prometheus.query import Prometheus

            with Prometheus(prometheus) as source:
                spans = parse_duration(since), parse_duration(seen_within or since)
                history = FromPrometheus(source, query, *spans, labels, groups)
                run(history, henka, Checkpoint(henka.url, labels, source.url, query, spans), rate)
        elif files:
            from henka_service.backfill.from_files import FromFiles
            from henka_service.files.streams import read_streams
            from henka_service.files.table import Spelling

            spelling = Spelling(**spelled)
            streams = read_streams(files, spelling, console.warn, joint=joint, only=columns or ())
            versions = [(str(path.resolve()), path.stat().st_mtime_ns) for path in files]
            run(FromFiles(streams, labels, groups), henka, Checkpoint(henka.url, labels, versions, spelling), rate)


def _label(given: str) -> tuple[str, str]:
    name, equals, value = given.partition("=")
    if not (name and equals) or name == "__name__":
        raise InputError(f"--label must be NAME=VALUE, such as cluster=eu, got {given!r}")
    return name, value
