"""How henka compiles its numeric code, and the array types that kernels take."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from henka.kernel_cache import cache_folder

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Records = NDArray[np.void]
Record = Any  # One element of `Records`. numpy's stubs cannot type its fields.

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk. The call releases the GIL, and dividing by zero does not raise."""
    return compiled(function, nogil=True)


def compiled(function: Function, **options: bool) -> Function:
    folder, usual = cache_folder(), numba.config.CACHE_DIR
    numba.config.CACHE_DIR = folder or usual  # numba reads this as it decorates, and other packages share it.
    try:
        decorate = numba.njit(cache=folder is not None, error_model="numpy", no_cfunc_wrapper=True, **options)
        return cast(Function, decorate(function))
    finally:
        numba.config.CACHE_DIR = usual
