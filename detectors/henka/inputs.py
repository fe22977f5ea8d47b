"""What callers of the library hand in: values, and the names of their streams."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from henka.errors import InputError
from henka.kernel import Floats, Ints
from henka.state import Runs

LARGEST_VALUE = 1e100

Stream = int | str


def checked_values(values: ArrayLike, columns: int | None = None) -> Floats:
    """A flat array, or with `columns` a table, in which NaN is a missing variable."""
    try:
        array = np.array(values, dtype=np.float64)  # A copy: a read-only or strided array would compile anew.
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"values must be numbers: {error}") from error
    if columns is None and array.ndim != 1:
        raise InputError(f"values must be a flat sequence, got shape {array.shape}; update_one takes a single number")
    if columns is not None and array.shape[1:] != (columns,):
        raise InputError(f"values must have a column for each of the {columns} variables, got shape {array.shape}")
    usable = np.abs(array) <= LARGEST_VALUE if columns is None else ~(np.abs(array) > LARGEST_VALUE)
    if not usable.all():
        index = tuple(np.argwhere(~usable)[0])
        raise InputError(f"values must be finite and within ±{LARGEST_VALUE:g}, got {array[index]} at index {index[0]}")
    return array


class StreamRows(dict[Stream, int]):
    """The state row of each stream. Points that name no stream are stream 0's."""

    def __init__(self, names: Iterable[Stream] = (0,)) -> None:
        super().__init__((name, row) for row, name in enumerate(names))

    def group(self, streams: ArrayLike, count: int) -> tuple[Ints, Runs]:
        """The order that puts each stream's points together, and the runs that result. New streams get new rows."""
        names = np.asarray(streams, dtype=object)  # Or numpy would turn the 1 of [1, "a"] into "1".
        if names.shape != (count,):
            raise InputError(f"streams must name a stream for each of the {count} values, got shape {names.shape}")
        listed = names.tolist()
        for kind in set(map(type, listed)):
            if kind is bool or not issubclass(kind, str | int | np.integer):
                raise InputError(f"streams must be strings or integers, got a {kind.__name__}")
        rows = np.array([self.setdefault(name, len(self)) for name in listed], np.int64)
        order = np.argsort(rows, kind="stable")
        starts = np.flatnonzero(np.diff(rows[order], prepend=-1))
        return order, Runs(rows[order[starts]], np.append(starts, count))
