"""`henka check-config`."""

from pathlib import Path
from typing import Annotated

import typer


def check_config(file: Annotated[Path, typer.Argument(help="The configuration file.", metavar="FILE")]) -> None:
    """Check a configuration file, and name the place of each mistake."""
    from henka_service.config import load_config

    unset: list[str] = []
    config = load_config(file, unset=unset)
    absent = [f"the environment variable {name} is not set here; henka serve needs it" for name in dict.fromkeys(unset)]
    for warning in absent + config.warnings:
        typer.echo(f"warning: {warning}", err=True)
    counts = {"rule": len(config.rules), "route": len(config.routes)} | (
        {"group": len(config.groups)} if config.groups else {}
    )
    typer.echo(f"{file} is valid: " + ", ".join(f"{n} {word}{'s' * (n != 1)}" for word, n in counts.items()))
