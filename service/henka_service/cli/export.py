"""`henka export` and `henka import`."""

from pathlib import Path
from typing import Annotated

import typer

Store = Annotated[
    str | None,
    typer.Option(envvar="HENKA_STORE", metavar="URL", help="As for serve. By default, SQLite in your data folder."),
]


def export(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Where to write; - is standard output.")],
    store: Store = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace FILE if it exists.")] = False,
) -> None:
    """Back up a whole store to one file. It holds the streams, alerts, incidents, mutes, marks and models."""
    import asyncio

    from henka_service.backup.run import export_store

    asyncio.run(export_store(store, file, overwrite=overwrite))


def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="From henka export; - is standard input.")],
    store: Store = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Write to a store that is not empty, replacing what FILE also has.")
    ] = False,
) -> None:
    """Restore an export into an empty store of any kind. The whole file is checked before anything is written."""
    import asyncio

    from henka_service.backup.run import import_store

    asyncio.run(import_store(store, file, overwrite=overwrite))
