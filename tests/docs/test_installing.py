"""What docs/install.md says of compiled kernels, on a small package laid out as a wheel leaves it."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.docs.pages import ROOT

CALLER = "from henka.kernel import kernel\nfrom henka.inner import answer\n@kernel\ndef ask(): return answer()\n"
INNER = "from henka.kernel import kernel\n@kernel\ndef answer(): return {}\n"


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "site-packages/henka"
    folder.mkdir(parents=True)
    for name in "kernel.py", "kernel_cache.py":
        shutil.copy(ROOT / "detectors/henka" / name, folder)
    for name, code in {"__init__.py": "", "caller.py": CALLER, "inner.py": INNER.format(1)}.items():
        (folder / name).write_text(code)
    return folder


def ask(package, home):
    """The answer, how many times it came from the cache, and any warning."""
    script = "from henka.caller import ask; print(ask(), len(ask.stats.cache_hits))"
    environment = os.environ | {"HOME": str(home), "XDG_CACHE_HOME": "", "NUMBA_CACHE_DIR": ""}
    done = subprocess.run(
        [sys.executable, "-B", "-c", script], cwd=package.parent, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return *map(int, done.stdout.split()), done.stderr


def test_an_upgrade_never_runs_the_kernels_of_the_build_before(package, tmp_path):
    assert [ask(package, tmp_path), ask(package, tmp_path)] == [(1, 0, ""), (1, 1, "")]
    (package / "inner.py").write_text(INNER.format(2))
    assert ask(package, tmp_path) == (2, 0, "")


def test_with_nowhere_to_write_it_runs_and_says_what_to_set(package, tmp_path):
    for blocked in package / "__pycache__", tmp_path / "home":
        blocked.touch()  # A file in the folder's place stops root too.
    answer, _, warning = ask(package, tmp_path / "home")
    assert answer == 1
    assert warning.count("set NUMBA_CACHE_DIR") == 1
