"""Rows that come in a request, and their scores."""

import reprlib
from operator import itemgetter
from typing import Any

import msgspec
import numpy as np

from henka.errors import InputError
from henka.evaluation.blame import Blame, blame
from henka.fitted import Model
from henka.inputs import LARGEST_VALUE
from henka.kernel import Floats
from henka_service.ingest.sizes import check_count, check_json

MOST_ROWS = 100_000
"""To score in one request."""

Cell = float | str | bool | None
Posted = dict[str, list[Cell]] | list[dict[str, Cell] | list[Cell] | float | None]
_Numbers = list[list[float | bool | None]]


class RowScore(msgspec.Struct, gc=False):
    """Above 1 is an anomaly. All is null for a row with an empty cell, and for one that only fills a window."""

    score: float | None
    anomaly: bool | None
    variables: list[Blame] | None
    """Of an anomaly: those most to blame."""


def score_body(model: Model, body: bytes) -> list[RowScore]:
    values = _values(_rows(body), model.columns)
    raw = model.score(values)
    if np.isnan(raw).all():
        raise InputError(f"no row can be scored: {why_unscored(model, values)}")
    flagged = np.flatnonzero(raw > model.threshold)
    blamed = dict(zip(flagged.tolist(), blame(model, values, flagged), strict=True))
    return [
        RowScore(score, row in blamed, blamed.get(row, [])) if score == score else RowScore(None, None, None)
        for row, score in enumerate(model.scaled(raw).tolist())
    ]


def why_unscored(model: Model, values: Floats) -> str:
    if len(values) < model.window:
        return f"the model reads {model.window} consecutive rows, got {len(values)}"
    if (empty := (~(abs(values) <= LARGEST_VALUE)).sum(axis=0)).any():
        return f"{model.columns[empty.argmax()]!r} has no usable number"
    return "a derived or transformed variable is undefined, as after a division by zero"


def decode_json(body: bytes, kind: Any, example: str) -> Any:
    check_json(body)
    try:
        return msgspec.json.decode(body, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"the body cannot be used: {str(error)[:300]}; expected {example}") from None


def _rows(body: bytes) -> list[Any]:
    found = decode_json(body, dict[str, Any] | list[Any], 'a row such as {"flow": 3.1}, or {"rows": [...]}')
    if isinstance(found, dict):
        found = found["rows"] if isinstance(found.get("rows"), list) else [found]
    if not found:
        raise InputError("there are no rows to score")
    rows: list[Any] = found if isinstance(found[0], dict | list) else [found]
    check_count(len(rows), MOST_ROWS, "rows to score")
    return rows


def _values(rows: list[Any], columns: tuple[str, ...]) -> Floats:
    pick = itemgetter(*columns) if len(columns) > 1 else lambda row: [row[columns[0]]]
    try:
        cells = [pick(row) if type(row) is dict else row for row in rows]
        return np.array(msgspec.convert(cells, _Numbers), np.float64).reshape(len(rows), len(columns))
    except (KeyError, ValueError, OverflowError, msgspec.ValidationError):
        causes = (f"row {index} {cause}" for index, row in enumerate(rows) if (cause := _fault(row, columns)))
        raise InputError(next(causes, "a number is too large")) from None


def _fault(row: Any, columns: tuple[str, ...]) -> str | None:
    if isinstance(row, list) and len(row) == len(columns):
        row = dict(zip(columns, row, strict=True))
    if not isinstance(row, dict):
        return f"must be an object, or a list of {len(columns)} numbers in the order of the model's columns"
    if missing := [repr(name) for name in columns if name not in row]:
        return f"lacks {', '.join(missing[:8])}{f' and {len(missing) - 8} more' * (len(missing) > 8)}"
    wrong = next((name for name in columns if not isinstance(row[name], int | float | None)), None)
    return None if wrong is None else f"must have a number for {wrong!r}, got {reprlib.repr(row[wrong])}"
