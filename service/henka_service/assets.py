"""The files of `web/`, joined: for a report, which is one file, and for the page, which then takes few requests."""

import re
from pathlib import Path

_WEB = Path(__file__).parent / "web"
_IMPORT = re.compile(r'^import \{[^}]*\} from "(.+)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)


def read(name: str | Path) -> str:
    return (_WEB / name).read_text(encoding="utf-8")


def style(*extra: str) -> str:
    """What the page and the reports share, and then these sheets."""
    own = (f"style/{name}.css" for name in ("base", "parts", "charts", *extra))
    return "\n".join(map(read, ["vendor/uplot/uPlot.min.css", *own]))


def library() -> str:
    return f"/*\n{read('vendor/uplot/LICENSE')}*/\n{read('vendor/uplot/uPlot.iife.min.js')}"


def script(entry: str) -> str:
    """A module after those that it imports. They end up in one scope, so their top-level names must differ."""
    return "\n".join(_modules((_WEB / entry).resolve(), {}).values())


def _modules(path: Path, found: dict[Path, str]) -> dict[Path, str]:
    if path not in found:
        text = read(path)
        for imported in _IMPORT.findall(text):
            _modules((path.parent / imported).resolve(), found)
        found[path] = _EXPORT.sub("", _IMPORT.sub("", text))
    return found
