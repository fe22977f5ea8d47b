"""Run the benchmarks, one at a time, and write what they print into the docs.

    python -m benchmarks DATA [NAME...]

A page holds a benchmark's tables between `<!-- benchmarks.NAME ARGUMENTS -->` and `<!-- end -->`.
DATA is the folder of labelled series that docs/benchmarks.md describes. All of them take about an hour.
"""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"<!-- benchmarks\.(?P<name>\w+)(?P<arguments>[^>]*) -->\n(?P<tables>.*?)<!-- end -->", re.DOTALL)


def refresh(page: Path, place: int, data: str) -> bool:
    """Whether the page's block at this place could be measured. A script that missed a target still has its tables."""
    block = list(BLOCK.finditer(page.read_text()))[place]
    arguments = [argument.replace("DATA", data) for argument in block["arguments"].split()]
    command = [sys.executable, "-m", f"benchmarks.{block['name']}", *arguments]
    print(*command[1:], file=sys.stderr)
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    print(done.stdout + done.stderr, file=sys.stderr)
    if "Traceback" in done.stderr or "|" not in done.stdout:
        return False
    text = page.read_text()  # It may have been edited meanwhile.
    start, stop = list(BLOCK.finditer(text))[place].span("tables")
    page.write_text(f"{text[:start]}\n{done.stdout.strip()}\n\n{text[stop:]}")
    return True


if __name__ == "__main__":
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    data, names = str(Path(sys.argv[1]).resolve()), sys.argv[2:]
    failed = [
        block["name"]
        for page in sorted(ROOT.glob("docs/*.md"))
        for place, block in enumerate(BLOCK.finditer(page.read_text()))
        if (not names or block["name"] in names) and not refresh(page, place, data)
    ]
    raise SystemExit(f"These failed, and keep their earlier tables: {', '.join(failed)}" if failed else 0)
