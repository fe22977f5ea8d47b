"""Run the decoders' kernels as Python too. Compiled code checks no index, and a fuzzer cannot see inside it."""

import contextlib
import types
from unittest import mock

import numpy as np
from numba.core.dispatcher import Dispatcher

from henka_service.ingest import line_scanner, protobuf

# The kernels that Python calls. Each takes the body first.
ENTRIES = {protobuf: ("_scan", "_unpack"), line_scanner: ("_scan",)}


class Body:
    """Gives Python's integers, as numba widens a byte. Index -1 is the line scanner's closing newline."""

    def __init__(self, data):
        self._data = data.tobytes()

    def __len__(self):
        return len(self._data)

    def __getitem__(self, at):
        if at < -1:
            raise IndexError(at)
        return self._data[at]


def python_kernels(module, instrument):
    names = dict(vars(module))
    for name, value in vars(module).items():
        if isinstance(value, Dispatcher):
            names[name] = instrument(types.FunctionType(value.py_func.__code__, names))
        elif isinstance(value, np.ndarray):
            names[name] = value.tolist()
    return names


def both(python, compiled):
    def call(data, *arguments):
        copies = [each.copy() if isinstance(each, np.ndarray) else each for each in arguments]
        with np.errstate(over="ignore"):
            expected = python(Body(data), *copies)
        assert compiled(data, *arguments) == expected
        assert all(map(np.array_equal, arguments, copies))
        return expected

    return call


@contextlib.contextmanager
def checked_kernels(instrument=lambda function: function):
    """Each kernel runs as Python first, then compiled, and the two must agree."""
    with contextlib.ExitStack() as stack:
        for module, entries in ENTRIES.items():
            python = python_kernels(module, instrument)
            for name in entries:
                stack.enter_context(mock.patch.object(module, name, both(python[name], getattr(module, name))))
        yield
