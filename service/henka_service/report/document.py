"""Data, styles and scripts, joined into one file."""

import base64
import hashlib
import html
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from henka.errors import InputError
from henka_service import assets
from henka_service.times import format_time, now


def write_report(path: Path, kind: str, title: str, data: dict[str, Any], parts: list[Any] | None = None) -> None:
    """`web/reports/{kind}.js` draws `data`. Each of `parts` is parsed only when the reader asks for it."""
    style, library, script = assets.style(), assets.library(), assets.script(f"reports/{kind}.js")
    policy = f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(library)} {_hash(script)}"
    blocks = {"data": data | {"written": format_time(now())}} | {f"part-{at}": it for at, it in enumerate(parts or ())}
    lines = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{policy}; base-uri \'none\'">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{html.escape(title)} · henka</title>\n<style>{style}</style>",
        "<body>\n<noscript>This report needs JavaScript.</noscript>",
        *(f'<script type="application/json" id="{name}">{_as_json(block)}</script>' for name, block in blocks.items()),
        f'<script>{library}</script>\n<script type="module">{script}</script>\n',
    ]
    try:
        path.write_text("\n".join(lines), encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot write --report to {path}: {error.strerror or error}") from None


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _as_json(content: Any) -> str:
    """With no `<`, no text in it can end its element."""
    return msgspec.json.encode(content, enc_hook=_plain).decode().replace("<", "\\u003c")


def _plain(value: np.typing.NDArray[Any] | np.generic) -> Any:
    return value.tolist()
