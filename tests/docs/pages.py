"""The README and the manual, taken apart."""

import re
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = {
    str(path.relative_to(ROOT)): path.read_text() for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)


def blocks(*languages):
    """Each code block in these languages, with its page."""
    found = ((page, *block) for page, text in PAGES.items() for block in _BLOCK.findall(text))
    return [(page, textwrap.dedent(code)) for page, language, code in found if language in languages]


def prose(page):
    return _BLOCK.sub("", PAGES[page])


def shell_lines():
    """Each command with its page. A quoted text may span lines."""
    for page, code in blocks("sh", "console"):
        for line in re.findall(r"(?:'[^']*'|\\\n|#.*|[^\n])+", code):
            yield page, line.replace("\\\n", " ").removeprefix("$ ")
