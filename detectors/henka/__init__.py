"""Streaming change detection.

`Monitor` is the whole pipeline, and `henka.online` has its detectors on their own. `Model` fits a detector to a table,
and `compare` says what changed between two.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from henka.errors import InputError, SnapshotError

if TYPE_CHECKING:
    from henka.comparison import Comparison, compare
    from henka.fitted import Model
    from henka.monitor.alert import Alert
    from henka.monitor.monitor import Monitor, Result

__all__ = ["Alert", "Comparison", "InputError", "Model", "Monitor", "Result", "SnapshotError", "compare"]

_HOMES = {"Comparison": "henka.comparison", "compare": "henka.comparison", "Model": "henka.fitted"}


def __getattr__(name: str) -> Any:
    """Importing numba takes longer than most of the commands that import this package."""
    if name in __all__:
        return getattr(import_module(_HOMES.get(name, "henka.monitor.monitor")), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
