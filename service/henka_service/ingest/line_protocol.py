"""InfluxDB line protocol. Each field that holds a number is the stream `measurement_field`, labelled by the tags."""

import codecs
import re
from functools import lru_cache

import numpy as np

from henka.errors import InputError
from henka.units import DAY, HOUR, MINUTE, SECOND
from henka_service.ingest import line_scanner as scanner
from henka_service.ingest.batch import NO_TIME, Batch, Rejection
from henka_service.ingest.sizes import checked
from henka_service.prometheus.families import series_for
from henka_service.series import Series, Type

_PER_MILLISECOND = {"ns": 10**6, "n": 10**6, "us": 1000, "u": 1000}
_MILLISECONDS = {"ms": 1, "s": SECOND, "m": MINUTE, "h": HOUR}
_FAR = 2**62
_LONGEST_HEAD = 2**16  # As in InfluxDB.
_IN_1970 = scanner.BAD_TIME + 1
_FAULTS = {
    scanner.BAD_FIELD: "expected a space and then field=value",
    scanner.BAD_VALUE: "a field's value must be a number, an integer such as 3i, a boolean or a quoted string",
    scanner.BAD_TIME: "the timestamp must be one whole number",
    _IN_1970: "read as nanoseconds, the timestamp falls in 1970; set precision to s, ms or us",
}

_COMMA, _EQUALS = re.compile(r"(?<!\\),"), re.compile(r"(?<!\\)=")
_ESCAPE_IN_MEASUREMENT, _ESCAPE = re.compile(r"\\([, ])"), re.compile(r"\\([, =])")


def decode(body: bytes, precision: str = "ns") -> Batch:
    if precision not in _PER_MILLISECOND and precision not in _MILLISECONDS:
        raise InputError(f"precision must be ns, us, ms, s, m or h, got {precision!r}")
    body = body.removeprefix(codecs.BOM_UTF8)
    rows = scanner.scan(body)
    kinds, stamps = rows[:, scanner.KIND], rows[:, scanner.TIME]
    divisor, factor = _PER_MILLISECOND.get(precision, 1), _MILLISECONDS.get(precision, 1)
    times = np.where(stamps == NO_TIME, NO_TIME, np.clip(stamps // divisor, -_FAR // factor, _FAR // factor) * factor)
    if divisor == 10**6:
        kinds[(kinds < scanner.TEXT) & (times >= 0) & (times < 365 * DAY)] = _IN_1970

    rejected = [
        Rejection(
            place, "invalid", f"unable to parse {_quote(body, rows[place, scanner.LINE_AT])}: {_FAULTS[kinds[place]]}"
        )
        for place in np.flatnonzero(kinds > scanner.TEXT).tolist()
    ]
    index = np.flatnonzero(kinds < scanner.TEXT)
    kept = rows[index]
    values, numbers = (kinds[index] == scanner.TRUE).astype(np.float64), kinds[index] == scanner.NUMBER
    spans = zip(*kept[numbers][:, [scanner.KEY_END, scanner.VALUE_END]].T.tolist(), strict=True)
    values[numbers] = [float(body[equals + 1 : end]) for equals, end in spans]

    # The fields of a line share one copy of its tags.
    opens_line = np.diff(kept[:, scanner.LINE_AT], prepend=-1) != 0
    heads = [body[start:end] for start, end in zip(*kept[opens_line, :2].T.tolist(), strict=True)]
    spans = zip(
        (np.cumsum(opens_line) - 1).tolist(), *kept[:, [scanner.KEY_AT, scanner.KEY_END]].T.tolist(), strict=True
    )
    texts = int(np.count_nonzero(kinds == scanner.TEXT))
    batch = Batch(
        keys=[(heads[line], body[start:end]) for line, start, end in spans],
        identify=_identify,
        dialect="line-protocol",
        times=times[index],
        values=values,
        index=index,
        rejected=rejected,
        skipped={"text": texts} if texts else None,
    )
    return checked([batch])[0]


def _quote(body: bytes, start: int) -> str:
    line = body[start : start + 200].partition(b"\n")[0]
    return f"'{line.decode(errors='replace').rstrip()}'"


@lru_cache(16)  # The fields of a line come one after another.
def _read_head(head: bytes) -> tuple[str, dict[str, str]] | str:
    """The measurement and the tags, or what is wrong with them."""
    if len(head) > _LONGEST_HEAD:
        return f"a measurement and its tags can have at most {_LONGEST_HEAD} bytes"
    measurement, *tags = _COMMA.split(head.decode())
    pairs = [[_ESCAPE.sub(r"\1", side) for side in _EQUALS.split(tag)] for tag in tags]
    if not measurement or any(len(pair) != 2 or "" in pair for pair in pairs):
        return "expected a measurement, then tags such as ,host=a"
    labels = {pair[0]: pair[1] for pair in pairs}
    return (
        (_ESCAPE_IN_MEASUREMENT.sub(r"\1", measurement), labels) if len(labels) == len(pairs) else "a tag appears twice"
    )


def _identify(key: tuple[bytes, bytes]) -> Series | str:
    try:
        head, field = _read_head(key[0]), _ESCAPE.sub(r"\1", key[1].decode())
    except UnicodeDecodeError:
        head, field = "names and tags must be UTF-8", ""
    if isinstance(head, str):
        raise InputError(f"unable to parse {_quote(key[0], 0)}: {head}")
    measurement, labels = head
    if measurement == "prometheus":  # Telegraf's name for what it scraped or was sent. The field is the metric.
        return series_for(labels | {"__name__": field})
    # A bare `total` or `count`, as in Telegraf's `processes` and `statsd`, is a level despite the suffix that it makes.
    declared: Type | None = "counter" if field == "counter" else "gauge" if field in ("total", "count", "sum") else None
    return Series(f"{measurement}_{field}", labels, declared)
