"""Many streams' state as named arrays, and the shape of a batch over them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from henka.kernel import Bytes, Ints

Layout = Mapping[str, np.dtype[Any]]
"""What one stream keeps under each name: a record, or an array such as `np.dtype(("f4", (16, 32)))`."""

_STEP_BYTES = 2**23


def fields(kind: str, names: str) -> list[tuple[str, str]]:
    """Several fields of one type, for a record's dtype."""
    return [(name, kind) for name in names.split()]


class Runs(NamedTuple):
    """A batch cut by stream: points `bounds[i]:bounds[i + 1]`, oldest first, belong to state row `rows[i]`.

    No row appears twice. A run may be empty.
    """

    rows: Ints
    bounds: Ints


class State:
    """Contiguous arrays with one row per stream. A row of zeros is a stream that has seen nothing."""

    def __init__(self, layout: Layout, rows: int = 0) -> None:
        self._arrays = {name: np.zeros(rows, dtype) for name, dtype in layout.items()}
        self._sizes = [dtype.itemsize for dtype in layout.values()]
        self.row_size = sum(self._sizes)
        self.rows = rows

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._arrays[name]

    def grow(self, rows: int) -> None:
        """Make room for at least this many rows. Arrays grow in place and in steps, so that it never takes long."""
        if rows <= self.rows:
            return
        self.rows = max(rows, self.rows + min(self.rows, _STEP_BYTES // max(self.row_size, 1)))
        for name in self._arrays:
            shape = (self.rows, *self._arrays[name].shape[1:])
            try:
                self._arrays[name].resize(shape)
            except ValueError:  # Something still refers to it, if only a profiler.
                self._arrays[name] = self._arrays[name].copy()
                self._arrays[name].resize(shape, refcheck=False)

    def dump(self, rows: Ints) -> Bytes:
        """These rows' bytes, shaped (rows, `row_size`)."""
        return np.concatenate([part[rows] for part in self._as_bytes()], axis=1)

    def load(self, rows: Ints, dumped: Bytes) -> None:
        start = 0
        for part in self._as_bytes():
            part[rows] = dumped[:, start : start + part.shape[1]]
            start += part.shape[1]

    def clear(self, rows: Ints) -> None:
        for part in self._as_bytes():
            part[rows] = 0

    def _as_bytes(self) -> list[Bytes]:
        return [
            array.reshape(-1).view(np.uint8).reshape(self.rows, size)
            for array, size in zip(self._arrays.values(), self._sizes, strict=True)
        ]
