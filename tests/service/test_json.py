import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from henka.errors import InputError
from henka_service import limits
from henka_service.errors import TooLargeError
from henka_service.ingest import json_entries, json_points
from henka_service.ingest.batch import NO_TIME

POINT = {"name": "cpu", "labels": {"host": "a"}, "time": 1798891200, "value": 0.5}
NOON = 1798891200_000


def read(body, decode=json_points.decode):
    """The points by index, and the refused ones' reasons."""
    points, refused = {}, {}
    for batch in decode(body if isinstance(body, bytes) else json.dumps(body).encode()):
        counts = [1] * len(batch.keys) if batch.counts is None else batch.counts
        series = [batch.identify(key) for key, count in zip(batch.keys, counts, strict=True) for _ in range(count)]
        for at, index in enumerate(range(len(series)) if batch.index is None else batch.index):
            points[index] = series[at].id, batch.times[at], batch.values[at].ravel().tolist(), batch.variables
        refused |= {rejection.index: rejection.reason for rejection in batch.rejected}
    return points, refused


@pytest.mark.parametrize(
    "body",
    [
        [POINT],
        {"points": [POINT]},
        {"source": "a script", "points": [POINT]},
        b"\xef\xbb\xbf \r\n" + json.dumps({"points": [POINT]}, indent=2).encode(),
        {"name": "cpu", "labels": {"host": "a"}, "times": ["2027-01-02T12:00:00Z"], "values": [0.5]},
        POINT | {"time": NOON},
        POINT | {"time": "1798891200"},
        POINT | {"time": "2027-01-02t13:00:00.000000000+01:00"},
    ],
)
def test_every_spelling_is_the_same_point(body):
    assert read(body) == read(POINT)
    assert read(body)[0][0][1:] == (NOON, [0.5], ())


def test_times_and_labels_are_optional_and_variables_are_sorted():
    points, _ = read([{"name": "a", "value": {"y": 1, "x": 2}}, {"name": "b", "labels": None, "values": [1, 2]}])
    assert [points[at][1:] for at in range(3)] == [
        (NO_TIME, [2, 1], ("x", "y")),
        (NO_TIME, [1], ()),
        (NO_TIME, [2], ()),
    ]


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (7, "invalid"),
        ({"value": 1}, "invalid"),
        ({"name": "x"}, "invalid"),
        (POINT | {"name": "\ud800"}, "invalid"),
        (POINT | {"value": "high"}, "invalid"),
        (POINT | {"value": True}, "invalid"),
        (POINT | {"value": {"a": [1]}}, "invalid"),
        (POINT | {"value": {}}, "variables"),
        (POINT | {"time": "yesterday"}, "invalid"),
        (POINT | {"time": -1}, "invalid"),
        (POINT | {"time": float("nan")}, "invalid"),
        (POINT | {"time": NOON * 10**6}, "future"),
        (POINT | {"timestamp": 1}, "invalid"),
        ({"name": "x", "times": [1, 2], "values": [1]}, "invalid"),
    ],
)
@pytest.mark.parametrize("others", [1, 20])
def test_a_bad_point_costs_only_itself(bad, reason, others):
    points, refused = read([POINT] * others + [bad, POINT])
    assert (len(points), refused) == (others + 1, {others: reason})


@pytest.mark.parametrize("body", [b"", b"{", b"7", b'{"points": 7}', b"\xff\xfe", b"[" * 100_000 + b"]" * 100_000])
def test_a_body_that_cannot_be_read_is_refused_whole(body):
    with pytest.raises(InputError):
        json_points.decode(body)


def test_brackets_in_strings_are_not_nesting():
    assert len(read([POINT | {"labels": {"a": '\\"' + "[{" * 50, "b": "\\"}}, 7])[0]) == 1


def test_too_many_points_are_refused():
    with pytest.raises(TooLargeError):
        read({"name": "x", "values": [0] * (limits.POINTS + 1)})


_TIMES = st.floats(0, 3e14) | st.integers(-1, 10**15) | st.just("2027-01-02T12:00:00.5Z")
_NUMBERS = st.floats(-1e99, 1e99) | st.integers(-(2**70), 2**70)
_SERIES = {"name": st.text(min_size=1, max_size=3)}
_LABELS = {"labels": st.dictionaries(st.text(max_size=2), st.text(max_size=2), max_size=2)}
_ENTRIES = st.fixed_dictionaries(_SERIES | {"value": _NUMBERS}, optional=_LABELS | {"time": _TIMES}) | st.builds(
    lambda pairs: {"name": "c", "times": [time for time, _ in pairs], "values": [value for _, value in pairs]},
    st.lists(st.tuples(st.floats(0, 1e14), _NUMBERS), max_size=20),
)


@settings(derandomize=True, deadline=None)
@given(st.lists(_ENTRIES, max_size=6))
def test_the_fast_reader_agrees_with_the_careful_one(entries):
    assert read(entries) == read(entries, json_entries.decode)


_VARIABLES = {"b": _NUMBERS | st.none(), "a": _NUMBERS}
_VECTORS = st.fixed_dictionaries(_VARIABLES) | st.fixed_dictionaries({}, optional=_VARIABLES | {"": _NUMBERS})


@settings(derandomize=True, deadline=None)
@given(st.lists(_VECTORS | _NUMBERS, max_size=3), st.booleans())
def test_the_readers_agree_on_vectors(values, as_columns):
    columns = {"name": "v", "times": list(range(len(values))), "values": values}
    entries = [columns] if as_columns else [{"name": "v", "value": value} for value in values]
    np.testing.assert_equal(read(entries), read(entries, json_entries.decode))
