"""Each decoder that henka wrote itself, with bodies to start from. Any body gives sound batches or an `InputError`."""

import contextlib
from collections.abc import Callable
from typing import NamedTuple

import msgspec
import numpy as np
from google.protobuf import json_format
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest

from henka.errors import InputError
from henka_service.ingest import json_points, line_protocol, otlp, remote_write
from tests.ingest import prompb

_POINT = {"timeUnixNano": "1700000000000000000", "attributes": [{"key": "a.b", "value": {"stringValue": "c"}}]}
_NESTED = {"arrayValue": {"values": [{"doubleValue": 2}, {"kvlistValue": {"values": [{"key": "k"}]}}]}}
_SPREAD = {"dataPoints": [_POINT | {"count": "2", "sum": 3.5}]}
_METRICS = [
    {"name": "load", "unit": "1", "gauge": {"dataPoints": [_POINT | {"asDouble": 0.5, "flags": 1}]}},
    {"name": "sent", "unit": "By/s", "sum": {"isMonotonic": True, "dataPoints": [_POINT | {"asInt": "7"}]}},
    {"name": "wait", "unit": "{x}ms", "histogram": _SPREAD | {"aggregationTemporality": 1}},
    {"name": "size", "exponentialHistogram": _SPREAD},
    {"name": "pause", "summary": _SPREAD},
]
_RESOURCE = {"attributes": [{"key": "service.name", "value": {"bytesValue": "YQ=="}}, {"key": "1", "value": _NESTED}]}
_OTLP = [
    {"resourceMetrics": [{"resource": _RESOURCE, "scopeMetrics": [{"scope": {"name": "s"}, "metrics": [metric]}]}]}
    for metric in _METRICS
]
_SERIES = [
    prompb.series("up", (1_700_000_000_000, 1.0), job="a", exemplars=[{"value": 1}]),
    prompb.series("wait_bucket", (1, 2.0), (2, float("nan")), le="1"),
    prompb.series("wait", histograms=[{"count_int": 3, "sum": 1.5, "timestamp": 5, "reset_hint": 3}]),
]
_LINES = [
    b'cpu,host=a\\ b used=0.5,count=3i,up=t,note="x\\"y\nz" 1700000000000000000\n',
    b"# remark\r\nprometheus,le=1 x_bucket=-1.5e+3,y=FALSE,z=18446744073709551615u -1\nbad\n",
]
_JSON = [
    b'{"points": [{"name": "cpu", "labels": {"host": "a", "n": 1}, "type": "delta", "time": 1700000000, "value": 1}]}',
    b'[{"name": "a", "times": [1700000000000, "2026-01-01T00:00:00+01:00"], "values": [NaN, "inf"]}]',
    b'{"name": "pump", "time": "1700000000.5", "value": {"flow": 3.1, "\\u00e9": null}}',
    msgspec.json.encode({"name": "a", "times": list(range(16)), "values": [1] * 16}),
]


class Target(NamedTuple):
    decode: Callable
    seeds: list[bytes]


TARGETS = {
    "line_protocol": Target(lambda body: [line_protocol.decode(body, ("ns", "us", "s", "h")[len(body) % 4])], _LINES),
    "remote_write_1": Target(
        lambda body: remote_write.decode_v1(body, {}).batches, [prompb.v1(each, up=2, wait=3) for each in _SERIES]
    ),
    "remote_write_2": Target(
        lambda body: remote_write.decode_v2(body).batches, [prompb.v2(each, up=2, wait=3) for each in _SERIES]
    ),
    "otlp_protobuf": Target(
        otlp.decode_protobuf,
        [json_format.ParseDict(each, ExportMetricsServiceRequest()).SerializeToString() for each in _OTLP],
    ),
    "otlp_json": Target(otlp.decode_json, list(map(msgspec.json.encode, _OTLP))),
    "json_points": Target(json_points.decode, _JSON),
}


def check(decode, body):
    """What the engine takes for granted. Returns how many series were named."""
    named = 0
    with contextlib.suppress(InputError):
        for batch in decode(body):
            points = len(batch.keys) if batch.counts is None else batch.counts.sum()
            assert batch.counts is None or len(batch.counts) == len(batch.keys)
            assert (batch.times.dtype, batch.values.dtype) == (np.int64, np.float64)
            assert (len(batch.times), batch.values.size) == (points, points * (len(batch.variables) or 1))
            assert batch.index is None or len(batch.index) == points
            msgspec.json.encode((batch.rejected, batch.variables))
            named += sum(_is_named(batch, key) for key in set(batch.keys))
    return named


def _is_named(batch, key):
    try:
        if isinstance(series := batch.identify(key), str):
            return False
        series.check()
    except InputError as error:
        msgspec.json.encode(str(error))  # It goes into the answer.
        return False
    return len(series.id) == 24
