"""Read henka's JSON entry by entry, so that a bad point costs only itself and gets its own reason."""

import json
import math
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, get_args

import msgspec
import numpy as np

from henka.errors import InputError
from henka_service import limits
from henka_service.ingest.batch import NO_TIME, Batch, Reason, Rejection
from henka_service.ingest.sizes import check_count
from henka_service.series import Series, Type, check_name, check_spelled
from henka_service.times import parse_time

DIALECT = "json"
FIRST_IN_MILLISECONDS = 1e11
"""As seconds this is the year 5138, and as milliseconds 1973."""
LAST_TIME = 2e14

Key = tuple[str, bytes, str | None]
"""A name, labels as JSON, and a declared type."""

_FIELDS = ("name", "labels", "type", "time", "value", "times", "values")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_NOT_FINITE = ("nan", "inf", "infinity")
_SHAPES = 'expected {"points": [...]}, a list of points, or one point such as {"name": "cpu", "value": 0.42}'


class _RefusedError(InputError):
    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


@dataclass
class _Columns:
    keys: list[Key] = field(default_factory=list)
    times: list[int] = field(default_factory=list)
    values: list[float] = field(default_factory=list)
    index: list[int] = field(default_factory=list)


def identify(key: Key) -> Series:
    name, spelled, declared = key
    if declared not in (None, *get_args(Type)):
        raise InputError(f"type must be one of {', '.join(get_args(Type))}, got {_show(declared)}")
    check_spelled(spelled)
    try:
        labels = msgspec.json.decode(spelled, type=dict[str, str | int | bool] | None) or {}
    except (ValueError, RecursionError):
        raise InputError('labels must be an object of strings, such as {"host": "a"}') from None
    texts = {label: value if isinstance(value, str) else json.dumps(value) for label, value in labels.items()}
    return Series(name, texts, declared)  # type: ignore[arg-type]


def to_milliseconds(time: object) -> int:
    if isinstance(time, str):
        try:
            time = float(time) if time.replace(".", "", 1).isdigit() else time
            if isinstance(time, str) and (parsed := parse_time(time)) >= 0:
                return parsed
        except (ValueError, OverflowError):
            pass
    if isinstance(time, int | float) and not isinstance(time, bool) and time >= 0:
        if time >= LAST_TIME:
            raise _RefusedError("future", f"the time {_show(time)} is too large for Unix seconds or milliseconds")
        return round(time * 1000 if time < FIRST_IN_MILLISECONDS else time)
    raise InputError(f"a time must be RFC 3339, or Unix seconds or milliseconds, from 1970 on; got {_show(time)}")


def decode(body: bytes) -> list[Batch]:
    """A series' other sets of variables go in later batches than its first, which is the one that makes a stream."""
    columns = defaultdict[tuple[int, tuple[str, ...]], _Columns](_Columns)
    turns, rejected, index = defaultdict[Key, dict[tuple[str, ...], int]](dict), list[Rejection](), 0
    for entry in _entries(body):
        listed = entry.get("values") if isinstance(entry, dict) else None
        first, index = index, index + (len(listed) if isinstance(listed, list) else 1)
        check_count(index, limits.POINTS, "points")
        try:
            key, times, values = _read_entry(entry)
        except InputError as error:
            detail = str(error)
            rejected += (Rejection(place, "invalid", detail) for place in range(first, index))
            continue
        for place, time, value in zip(range(first, index), times, values, strict=True):
            try:
                moment, (variables, numbers) = NO_TIME if time is None else to_milliseconds(time), _read_value(value)
            except InputError as error:
                rejected.append(Rejection(place, getattr(error, "reason", "invalid"), str(error)))
                continue
            found = columns[turns[key].setdefault(variables, len(turns[key])), variables]
            found.keys.append(key)
            found.times.append(moment)
            found.values += numbers
            found.index.append(place)
    check_count(len(columns), limits.VARIABLE_SETS, "sets of variables")
    batches = [_batch(variables, found) for (_, variables), found in sorted(columns.items())] or [
        _batch((), _Columns())
    ]
    batches[0].rejected = rejected
    return batches


def _batch(variables: tuple[str, ...], found: _Columns) -> Batch:
    return Batch(
        keys=found.keys,
        identify=identify,
        dialect=DIALECT,
        times=np.array(found.times, np.int64),
        values=np.array(found.values, float).reshape(-1, len(variables) or 1),
        variables=variables,
        index=np.array(found.index, np.int64),
    )


def _entries(body: bytes) -> list[Any]:
    """The standard library's reader takes NaN and Infinity, which many senders write."""
    if _depth(body) > limits.NESTING:
        raise InputError(f"the body is nested more than {limits.NESTING} deep; {_SHAPES}")
    try:
        document = json.loads(body.decode("utf-8-sig"))
    except ValueError as error:
        raise InputError(f"the body is not valid JSON: {error}") from None
    entries = document.get("points", [document]) if isinstance(document, dict) else document
    if not isinstance(entries, list):
        raise InputError(_SHAPES)
    return entries


def _depth(body: bytes) -> int:
    unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(unescaped.translate(None, _NOT_STRUCTURE), np.uint8)
    is_quote = marks == ord('"')
    brackets = marks[~is_quote & ~np.logical_xor.accumulate(is_quote)]
    return int(np.where(np.isin(brackets, list(b"[{")), np.int8(1), np.int8(-1)).cumsum(dtype=np.int32).max(initial=0))


def _read_entry(entry: object) -> tuple[Key, list[Any], list[Any]]:
    if not isinstance(entry, dict):
        raise InputError(f"a point must be an object, got {_show(entry)}")
    if unknown := entry.keys() - _FIELDS:
        raise InputError(f"unknown field {_show(min(unknown))}; a point has {', '.join(_FIELDS)}")
    name, declared, values, times = (entry.get(key) for key in ("name", "type", "values", "times"))
    if not isinstance(name, str) or not isinstance(declared, str | None):
        raise InputError("a point needs a name, which is a string, as is its type")
    try:
        key = name.encode().decode(), msgspec.json.encode(entry.get("labels")), declared
    except (UnicodeError, RecursionError, OverflowError):
        raise InputError("a name and labels must be strings of valid Unicode") from None
    if values is None and times is None and "value" in entry:
        return key, [entry.get("time")], [entry["value"]]
    if not isinstance(values, list) or entry.get("value") is not None or entry.get("time") is not None:
        raise InputError("a point needs either a value, or a list of values with their times")
    if times is not None and not (isinstance(times, list) and len(times) == len(values)):
        raise InputError(f"times must be a list as long as values, which has {len(values)}")
    return key, times or [None] * len(values), values


def _read_value(value: object) -> tuple[tuple[str, ...], list[float]]:
    if not isinstance(value, dict):
        return (), [_read_number(value)]
    variables = variables_of(value)
    return variables, [each if type(each) is float else _read_variable(each) for each in map(value.get, variables)]


def variables_of(value: dict[str, Any]) -> tuple[str, ...]:
    """Sorted."""
    if not 0 < len(value) <= limits.VARIABLES:
        raise _RefusedError("variables", f"a value can have 1 to {limits.VARIABLES} variables, got {len(value)}")
    return _variables(tuple(value))


@lru_cache(128)
def _variables(names: tuple[str, ...]) -> tuple[str, ...]:
    for variable in names:
        check_name(variable, "a variable's name")
        if not variable.isprintable():
            raise InputError(f"a variable's name must be printable, got {_show(variable)}")
    return tuple(sorted(names))


def _read_variable(value: object) -> float:
    """Null or NaN is a variable that this point lacks."""
    is_missing = value is None or (isinstance(value, str) and value.lower() == "nan")
    return math.nan if is_missing else _read_number(value)


def _read_number(value: object) -> float:
    """Infinity stands for whatever is not finite: the engine refuses it, where it would skip a NaN."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value) if abs(value) < 1e308 else math.inf
    if value is None or (isinstance(value, str) and value.lstrip("+-").lower() in _NOT_FINITE):
        return math.inf
    raise InputError(f"a value must be a number, or an object of numbers; got {_show(value)}")


def _show(value: object) -> str:
    return "a list" if isinstance(value, list) else "an object" if isinstance(value, dict) else json.dumps(value)[:60]
