"""The `henka` command: its subcommands, and the one place where bad input becomes a message."""

import atexit
import gc
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from henka.errors import InputError
from henka_service.cli.backfill import backfill
from henka_service.cli.backtest import backtest
from henka_service.cli.check_config import check_config
from henka_service.cli.compare import compare
from henka_service.cli.demo import demo
from henka_service.cli.evaluate import evaluate
from henka_service.cli.export import export, import_
from henka_service.cli.fit import fit
from henka_service.cli.notify_test import notify_test
from henka_service.cli.score import score
from henka_service.cli.serve import serve

BAD_INPUT = 2


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            typer.echo(f"error: {error}", err=True)
            raise typer.Exit(BAD_INPUT) from error


# Plain tracebacks and help: the pretty ones show local variables, which may hold secrets, and are slow to import.
app = typer.Typer(
    cls=_Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"henka {version('henka')}")
        raise typer.Exit


@app.callback()
def henka(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    """Streaming change detection for metrics: few false alerts, each one explained."""
    # Imports make a million objects that never die. Searching them for cycles took a third of a short command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


_COMMANDS = demo, serve, backtest, backfill, fit, score, evaluate, compare, check_config, notify_test, export, import_

for command in _COMMANDS:
    # The list of commands would cut each description off at the end of the line.
    first_sentence = (command.__doc__ or "").partition(". ")[0].partition("\n")[0].removesuffix(".") + "."
    app.command(command.__name__.strip("_").replace("_", "-"), short_help=first_sentence)(command)
