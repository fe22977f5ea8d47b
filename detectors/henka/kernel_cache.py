"""Where compiled kernels are kept.

numba checks only a kernel's own file, though the compiled code includes every function and constant that it uses from
others. So each installed build has a folder of its own, and an upgrade cannot run what an earlier one compiled.
"""

import functools
import hashlib
import os
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).parent


@functools.cache
def cache_folder() -> str | None:
    """Empty in a checkout, where numba chooses, so that an edit does not compile everything. None if there is none."""
    if _PACKAGE.parent.name == "detectors":
        return ""
    build = f"kernels-{_digest()}"
    # Not the temporary folder: another user could put code there.
    places = os.environ.get("NUMBA_CACHE_DIR"), platformdirs.user_cache_dir("henka"), str(_PACKAGE / "__pycache__")
    for place in filter(None, places):
        with suppress(OSError):
            folder = Path(place, build)
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return str(folder)
    advice = "henka can write to no cache, so each start compiles its kernels; set NUMBA_CACHE_DIR to a writable folder"
    warnings.warn(advice, stacklevel=1)
    return None


def _digest() -> str:
    sources = sorted(_PACKAGE.parent.glob("henka*/**/*.py"))
    return hashlib.sha256(b"\0".join(source.read_bytes() for source in sources)).hexdigest()[:16]
