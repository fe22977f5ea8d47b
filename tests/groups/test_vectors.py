"""Vector streams posted as such."""

import asyncio
import json

import numpy as np
import pytest

from henka_service.ingest import json_points
from tests.groups.hosts import START
from tests.service.helpers import reasons

VALUES = [{"a": 1, "b": 2, "c": None}, {"b": 3}, {"a": 4, "b": 5, "c": 6}, {"a": 7, "c": 8}, {"b": 9}]
FILLED = [dict.fromkeys("abc") | value for value in VALUES]


def points(*, timed=True):
    return [
        {"name": "pump", "value": value} | ({"time": START + at} if timed else {}) for at, value in enumerate(VALUES)
    ]


def batches(*entries):
    return json_points.decode(json.dumps(entries).encode())


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize("way", ["one request", "one by one", "at once"])
def test_a_variable_that_is_left_out_is_missing_and_the_order_is_kept(start, run, way, timed):
    node, sent = start(), points(timed=timed)

    async def at_once():
        await asyncio.gather(*(node.engine.ingest(*batches(point)) for point in sent))

    if way == "at once":
        run(at_once())
    else:
        for request in [sent] if way == "one request" else [[point] for point in sent]:
            assert len(node.post(*request).scores) == len(request)
    assert [point.raw for point in start().detail("pump").recent] == FILLED
    if timed:
        assert start().post(*sent).duplicate == len(sent)


def test_history_may_leave_variables_out(start, run):
    node, sent = start(), points()
    node.post(sent[2])
    assert run(node.engine.backfill(*batches(sent[1]))).accepted == 1
    assert [point.raw for point in node.detail("pump").recent] == FILLED[1:3]


def test_an_unknown_variable_is_rejected_by_name_and_costs_no_other_point(start, run):
    node, sent = start(), points()
    sent[1]["value"] = {"b": 3, "typo": 1}
    receipt = node.post(*sent)
    assert (receipt.accepted, reasons(receipt)) == (4, [(1, "variables")])
    assert "has no typo" in receipt.rejected[0].detail
    assert reasons(run(node.engine.backfill(*batches(sent[1])))) == [(0, "variables")]


@pytest.mark.parametrize(
    ("rule", "declared", "counters"),
    [
        ({}, None, ["sent_total"]),
        ({}, "gauge", []),
        ({"type": "gauge"}, None, []),
        ({"counters": ["load"]}, None, ["load"]),
    ],
)
def test_a_variables_suffix_makes_it_a_counter_unless_told_otherwise(start, rule, declared, counters):
    node = start(rules=[{"match": "x"} | rule])
    values = [{"load": 20.0 * at, "sent_total": 30.0 * at} for at in range(3)]
    scores = node.post(
        {"name": "x", "type": declared, "times": [START + 10 * at for at in range(3)], "values": values}
    ).scores
    assert scores[-1].value == {name: value / 20 if name in counters else value for name, value in values[-1].items()}


def test_a_detector_that_a_rule_turns_on_is_reported_and_the_others_carry_on(start):
    values, times = np.random.default_rng(0).normal(size=500).tolist(), (START + 60 * np.arange(500)).tolist()
    start().post({"name": "x", "times": times[:300], "values": values[:300]})
    before = start().detail("x").recent[-1].detectors
    node = start(rules=[{"match": "x", "detectors": {"hotelling": True}}])
    node.post({"name": "x", "time": times[300], "value": values[300]})
    assert node.detail("x").recent[-2].detectors == before | {"hotelling": None}
    last = node.post({"name": "x", "times": times[301:], "values": values[301:]}).scores[-1]
    for by_detector in last.detectors, node.streams()["x"].detectors, node.detail("x").recent[-1].detectors:
        assert list(by_detector) == [*before, "hotelling"]
        assert None not in by_detector.values()
