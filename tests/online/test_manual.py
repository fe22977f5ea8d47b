"""The library's pages against the code."""

import re
from pathlib import Path

import pytest

from henka.online import DETECTORS

DOCS = Path(__file__).parents[2] / "docs"


def test_each_example_runs_on_its_own():
    examples = re.findall(r"```python\n(.*?)```", (DOCS / "library.md").read_text(), re.DOTALL)
    assert examples
    for example in examples:
        exec(example, {})


@pytest.mark.parametrize("kind", DETECTORS.values())
def test_the_stated_warm_ups_and_defaults_are_the_real_ones(kind):
    page = (DOCS / "detectors.md").read_text()
    assert f"| `{kind.__name__}` | {kind().warmup} |" in page
    section = page.split(f"\n## {kind.__name__}\n")[1].split("\n## ")[0]
    for name, rule in kind.accepted.items():
        default = f"`{rule.default}`" if isinstance(rule.default, str) else f"{rule.default:g}"
        assert f"| `{name}` | {default} |" in section
