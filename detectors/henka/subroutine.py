"""Ways to make a compiled call cheaper, for code that runs once a point."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numba

from henka.kernel import Function, compiled

Value = TypeVar("Value")

_OPTIONS = {"_nrt": False}


def subroutine(function: Function) -> Function:
    """A kernel that neither makes nor returns an array, and so need not count references to those it is handed.

    The counts are atomic, and cost more than the arithmetic of a small row. Leaving them out also compiles sooner.
    """
    return compiled(function, nogil=True, **_OPTIONS)


def shortcut(function: Function) -> Function:
    """A subroutine that keeps the GIL, since it ends sooner than letting go of it would. Call it through `bound`."""
    return compiled(function, **_OPTIONS)


def bound(step: Any, *arguments: Any, last: Value) -> Callable[[Value], Value]:
    """A kernel with all but its last argument filled in. That must have the type of `last`: no call looks it up."""
    return partial(step.compile(tuple(numba.typeof(argument) for argument in (*arguments, last))), *arguments)
