"""Ways to make a compiled call cheaper, for code that runs once a point."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numba

from henka.kernel import Function

_OPTIONS = {"cache": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def subroutine(function: Function) -> Function:
    """A kernel that neither makes nor returns an array, and so need not count references to those it is handed.

    The counts are atomic, and cost more than the arithmetic of a small row. Leaving them out also compiles sooner.
    """
    return cast(Function, numba.njit(nogil=True, **_OPTIONS)(function))


def shortcut(function: Function) -> Function:
    """A subroutine that keeps the GIL, since it ends sooner than letting go of it would. Call it through `bound`."""
    return cast(Function, numba.njit(**_OPTIONS)(function))


def bound(step: Any, *arguments: Any) -> Callable[[float], float]:
    """A kernel with all but a last, float argument filled in. It skips the look-up of types that each call makes."""
    return partial(step.compile(tuple(numba.typeof(argument) for argument in (*arguments, 0.0))), *arguments)
