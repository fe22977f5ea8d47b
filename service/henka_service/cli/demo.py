"""`henka demo`."""

import contextlib
import os
import signal
from typing import Annotated

import typer


def demo(
    port: Annotated[int, typer.Option(min=1, max=65535, help="Where the demo's own server listens.")] = 8470,
    server: Annotated[
        str | None, typer.Option(metavar="URL", help="Feed this running server instead, with HENKA_TOKEN if set.")
    ] = None,
) -> None:
    """Serve, feed a simulated fleet in which things go wrong, and show the incidents here and on the web page."""
    for ending in "SIGINT", "SIGTERM", "SIGHUP":
        if hasattr(signal, ending):
            signal.signal(getattr(signal, ending), signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        from henka_service.demo.server import HOST, throwaway_server

        with contextlib.nullcontext(lambda: None) if server else throwaway_server(port) as check:
            starting = "Starting a server. The first time, it compiles the detectors, which can take a minute."
            typer.echo("Waiting for the server." if server else starting, err=True)
            from henka_service.demo.show import show  # While the server starts.

            show(server or f"http://{HOST}:{port}", os.environ.get("HENKA_TOKEN") if server else None, check)
    typer.echo("\nStopped." if server else "\nStopped, and deleted the demo's store.", err=True)
