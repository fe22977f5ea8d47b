"""henka's own JSON. The usual shapes go straight into columns; `json_entries` reads the rest, entry by entry."""

from itertools import chain
from operator import itemgetter
from typing import Any

import msgspec
import numpy as np

from henka.errors import InputError
from henka.kernel import Floats, Ints
from henka_service import limits
from henka_service.ingest import json_entries
from henka_service.ingest.batch import NO_TIME, Batch
from henka_service.ingest.json_entries import DIALECT, identify, to_milliseconds, variables_of
from henka_service.ingest.sizes import check_count, check_json, checked

_NO_LABELS = msgspec.Raw(b"{}")

_Value = float | dict[str, float | None]


class _Entry(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    name: str
    labels: msgspec.Raw = _NO_LABELS
    type: str | None = None
    time: float | str = np.nan
    value: _Value | None = None
    times: list[float] | None = None
    values: list[_Value] | None = None


class _Request(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    points: list[_Entry]


_REQUEST = msgspec.json.Decoder(_Request)
_LIST = msgspec.json.Decoder(list[_Entry])
_ONE = msgspec.json.Decoder(_Entry)


def decode(body: bytes) -> list[Batch]:
    """A batch for each set of variables. Raises `InputError` only if the body as a whole cannot be read."""
    check_json(body)
    if len(body) > limits.POINTS:
        check_count(body.count(b'"name"'), limits.POINTS, "points")
    return checked(_batches(body))


def _batches(body: bytes) -> list[Batch]:
    try:
        if b'"points"' in body[:32]:
            return [_columns(_REQUEST.decode(body).points)]
        return [_columns(_LIST.decode(body) if body[:1] == b"[" else [_ONE.decode(body)])]
    except (ValueError, TypeError, KeyError, RecursionError):
        pass  # Leaving the handler frees what was decoded so far.
    return json_entries.decode(body)


def _columns(entries: list[_Entry]) -> Batch:
    """Raises at anything unusual."""
    keys = [(entry.name, bytes(entry.labels), entry.type) for entry in entries]
    values, counts = [entry.value for entry in entries if entry.values is None and entry.times is None], None
    if len(values) == len(entries) and None not in values:
        times = [entry.time for entry in entries]
    else:
        runs = [_run(entry) for entry in entries]
        counts = np.array([len(run) for run, _ in runs], np.int64)
        times, values = (list(chain.from_iterable(column)) for column in zip(*runs, strict=True))
    variables, numbers = _numbers(values)
    return Batch(
        keys=keys,
        identify=identify,
        dialect=DIALECT,
        times=_times(times),
        values=numbers,
        counts=counts,
        variables=variables,
    )


def _numbers(values: list[Any]) -> tuple[tuple[str, ...], Floats]:
    """Of numbers, or of vectors that all have the same variables. A null variable becomes NaN."""
    if not (values and isinstance(values[0], dict)):
        return (), np.array(values, float)
    variables = variables_of(values[0])
    if set(map(len, values)) != {len(variables)}:
        raise InputError("several sets of variables")
    return variables, np.array(list(map(itemgetter(*variables), values)), float).reshape(len(values), -1)


def _run(entry: _Entry) -> tuple[list[float | str] | list[float], list[_Value]]:
    match entry:
        case _Entry(value=float() | dict() as value, times=None, values=None):
            return [entry.time], [value]
        case _Entry(value=None, times=list(times), values=list(values)) if len(times) == len(values):
            if entry.time is np.nan:
                return times, values
    raise InputError("neither one point nor two columns")


def _times(times: list[float | str]) -> Ints:
    """NaN stands for no time."""
    if len(times) < 16 or str in set(map(type, times)):
        converted = {time: NO_TIME if time is np.nan else to_milliseconds(time) for time in set(times)}
        return np.array([converted[time] for time in times], np.int64)
    numbers = np.array(times, float)
    is_absent = np.isnan(numbers)
    numbers[is_absent] = 0
    if numbers.min() < 0 or numbers.max() >= json_entries.LAST_TIME:
        raise InputError("a time is out of range")
    numbers[numbers < json_entries.FIRST_IN_MILLISECONDS] *= 1000
    return np.where(is_absent, NO_TIME, numbers.round().astype(np.int64))
