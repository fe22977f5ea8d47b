"""JSON that holds points: what `POST /v1/points` takes, the export of marked alerts, or a Prometheus range query."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl

from henka.errors import InputError
from henka.inputs import LARGEST_VALUE
from henka.kernel import Ints
from henka_service.files.read import unpacked
from henka_service.files.records import parse_records
from henka_service.files.stream import Stream
from henka_service.files.table import Spelling, Table, Warn, counted
from henka_service.files.times import UNREAD, read_times
from henka_service.series import Series, Type

Value = float | dict[str, float | None] | None

_WRAPPED = re.compile(rb'"points"\s*:\s*\[\s*\{|"data"\s*:\s*\{\s*"result(?:Type)?"')


class _Line(msgspec.Struct, gc=False):
    name: str
    labels: dict[str, str] = {}
    type: Type | None = None
    time: str | float | None = None
    value: Value = None
    times: list[str | float] | None = None
    values: list[Value] = []


class _Range(msgspec.Struct, gc=False):
    metric: dict[str, str]
    values: list[tuple[float, float]]


class _Key(NamedTuple):
    name: str
    labels: tuple[tuple[str, str], ...]
    type: Type | None
    variables: tuple[str, ...]


def holds_points(text: bytes) -> bool:
    """Whether the first object has a name, and a value or values; or is a request's body or Prometheus's answer."""
    if _WRAPPED.search(text[:200]):
        return True
    try:
        first, _ = json.JSONDecoder().raw_decode(text[: text.find(b"\n", 1 << 20) + 1 or None].decode().lstrip("[ \n"))
    except (ValueError, RecursionError):
        return False
    return isinstance(first, dict) and "name" in first and ({"time", "value"} <= first.keys() or "values" in first)


def read_points(path: Path, text: bytes, spelling: Spelling, warn: Warn) -> list[Stream]:
    stamps, rows, numbers = list[Any](), list[int](), list[Any]()
    members = defaultdict[_Key, list[int]](list)
    for row, line in _lines(path, text):
        times, values = ([line.time], [line.value]) if line.times is None else (line.times, line.values)
        if len(times) != len(values):
            raise InputError(f"{path}: row {row} has {counted(len(times), 'time')} and {counted(len(values), 'value')}")
        named = line.name, tuple(sorted(line.labels.items())), line.type
        for value in values:
            variables = tuple(sorted(value)) if isinstance(value, dict) else ()
            members[_Key(*named, variables)].append(len(numbers))
            numbers.append(([value[name] for name in variables] or None) if isinstance(value, dict) else value)
        stamps += times
        rows += [row] * len(times)
    moments = _times(Table(path, pl.DataFrame(), np.array(rows), spelling, warn), stamps)
    streams, skipped = [], list[int]()
    for key, own in members.items():
        table = np.array([numbers[it] for it in own], float).reshape(len(own), -1)
        is_usable = ~(np.abs(table) > LARGEST_VALUE).any(axis=1) & ~np.isnan(table).all(axis=1)
        kept = is_usable & (moments[own] != UNREAD)
        skipped += [rows[own[it]] for it in np.flatnonzero(~kept).tolist()]
        if kept.any():
            series = Series(key.name, dict(key.labels), key.type)
            streams.append(Stream(series, moments[own][kept], table[kept], key.variables, (str(path),)))
    if not streams:
        raise InputError(f"{path}: no point has both a time and a finite value")
    if skipped:
        warn(f"{path}: skipped {counted(len(skipped), 'point')} with no time or no number, from row {min(skipped)}")
    return streams


def _lines(path: Path, text: bytes) -> Iterator[tuple[int, _Line]]:
    for row, record in parse_records(path, text).items():
        try:
            yield from ((row, line) for line in _unwrap(path, record))
        except msgspec.ValidationError as error:
            raise InputError(f"{path}: row {row} is not a point: {error}") from None


def _unwrap(path: Path, record: dict[str, Any]) -> Iterator[_Line]:
    if "name" in record or not record.keys() & {"points", "data"}:
        yield msgspec.convert(record, _Line, strict=False)
    elif "points" in record:
        yield from msgspec.convert(record["points"], list[_Line], strict=False)
    elif isinstance(data := record["data"], dict) and data.get("resultType") == "matrix":
        for it in msgspec.convert(data.get("result"), list[_Range], strict=False):
            name = it.metric.pop("__name__", unpacked(path).stem)
            yield _Line(
                name, it.metric, times=[time for time, _ in it.values], values=[value for _, value in it.values]
            )
    else:
        raise InputError(f"{path}: this answer holds no history; save that of Prometheus's /api/v1/query_range")


def _times(table: Table, stamps: list[Any]) -> Ints:
    """Each is text or a number."""
    text = pl.Series("time", [it if isinstance(it, str) else None for it in stamps], pl.String)
    numbers = pl.Series("time", [None if isinstance(it, str) else it for it in stamps], pl.Float64)
    return np.maximum(read_times(table, text), read_times(table, numbers))
