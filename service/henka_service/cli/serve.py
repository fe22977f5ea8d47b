"""`henka serve`."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer

from henka.errors import InputError
from henka.units import DAY, SECOND, parse_duration
from henka_service.access import read_tokens
from henka_service.options import Options


def serve(
    host: Annotated[str, typer.Option(envvar="HENKA_HOST", help="The address to listen on.")] = Options.host,
    port: Annotated[int, typer.Option(envvar="HENKA_PORT", min=1, max=65535)] = Options.port,
    store: Annotated[
        str | None,
        typer.Option(
            envvar="HENKA_STORE",
            metavar="URL",
            help="sqlite:///PATH, redis://, rediss:// or redis+cluster://. By default, SQLite in your data folder.",
        ),
    ] = None,
    config: Annotated[
        Path | None, typer.Option(envvar="HENKA_CONFIG", metavar="FILE", help="Rules and routes; SIGHUP rereads it.")
    ] = None,
    webhook: Annotated[
        str | None, typer.Option(envvar="HENKA_WEBHOOK", metavar="URL", help="Send every incident here.")
    ] = None,
    push_scores: Annotated[
        str | None, typer.Option(envvar="HENKA_PUSH_SCORES", metavar="URL", help="Push scores here by remote write.")
    ] = None,
    no_token: Annotated[
        bool, typer.Option("--no-token", envvar="HENKA_NO_TOKEN", help="Listen beyond loopback without HENKA_TOKEN.")
    ] = False,
    max_streams: Annotated[
        int, typer.Option(envvar="HENKA_MAX_STREAMS", min=1, help="The most streams in the store, over all servers.")
    ] = Options.max_streams,
    expire_after: Annotated[
        str, typer.Option(envvar="HENKA_EXPIRE_AFTER", metavar="DURATION", help="Delete streams idle for this long.")
    ] = f"{Options.expire_after // DAY}d",
    cache_memory: Annotated[
        str | None,
        typer.Option(
            envvar="HENKA_CACHE_MEMORY",
            metavar="SIZE",
            help="For streams in this server, such as 2GiB. By default, half the machine's or the container's.",
        ),
    ] = None,
    keep_alerts: Annotated[
        int, typer.Option(envvar="HENKA_KEEP_ALERTS", min=1, help="How many resolved alerts to keep.")
    ] = Options.keep_alerts,
    log_format: Annotated[Literal["text", "json"], typer.Option(envvar="HENKA_LOG_FORMAT")] = "text",
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], typer.Option(envvar="HENKA_LOG_LEVEL", case_sensitive=False)
    ] = "info",
) -> None:
    """Take metrics over HTTP, score them and send alerts.

    HENKA_TOKEN sets a token that can do everything, and HENKA_WRITE_TOKEN and HENKA_READ_TOKEN ones that can do less.
    """
    from henka_service.api.server import run
    from henka_service.logs import configure_logs

    configure_logs(log_level, as_json=log_format == "json")
    run(
        Options(
            host=host,
            port=port,
            store=store,
            config=config,
            webhook=webhook,
            push_scores=push_scores,
            tokens=read_tokens(os.environ),
            no_token=no_token,
            max_streams=max_streams,
            expire_after=_idle_time(expire_after),
            cache_memory=_size(cache_memory) if cache_memory else None,
            keep_alerts=keep_alerts,
        )
    )


def _idle_time(text: str) -> int:
    """A bare number would be seconds, and a 15 meant as days would delete every stream that pauses."""
    try:
        if text.strip()[-1:].isalpha() and (duration := parse_duration(text)) >= SECOND:
            return duration
    except InputError:
        pass
    raise InputError(f"--expire-after needs a duration from 1s to 100y with its unit, such as 15d; got {text!r}")


def _size(text: str) -> int:
    from pydantic import ByteSize, TypeAdapter, ValidationError

    try:
        if (size := TypeAdapter(ByteSize).validate_python(text.strip().lower().removesuffix("b") + "b")) >= 10**6:
            return size
    except ValidationError:
        pass
    raise InputError(f"--cache-memory needs a size of 1MB or more, such as 512MB or 2GiB; got {text!r}")
