"""OTLP/HTTP metrics, as protobuf or JSON."""

from collections.abc import Callable, Hashable, Iterable
from functools import cache
from itertools import repeat

import numpy as np

from henka.errors import InputError
from henka_service import limits
from henka_service.ingest.batch import STALE_BITS, Batch
from henka_service.ingest.otlp import from_json, from_protobuf
from henka_service.ingest.otlp.naming import attribute_labels, resource_labels, series_for
from henka_service.ingest.otlp.points import Attributes, Metric, Points
from henka_service.ingest.sizes import check_count, check_json, checked
from henka_service.series import Series, check_spelled

_NO_RECORDED_VALUE = 1


def decode_protobuf(body: bytes) -> list[Batch]:
    return _batches(from_protobuf.read(body), from_protobuf.attributes, "otlp-protobuf")


def decode_json(body: bytes) -> list[Batch]:
    check_json(body)
    return _batches(from_json.read(body), from_json.attributes, "otlp-json")


def _batches(kinds: Iterable[Points], attributes: Callable[[bytes, str], Attributes], dialect: str) -> list[Batch]:
    @cache  # Faults too: a large resource may be shared by every point.
    def read_resource(raw: bytes) -> dict[str, str] | str:
        try:
            check_spelled(raw)
            labels = resource_labels(attributes(raw, "resource"))
            Series("resource", labels).check()
        except InputError as error:
            return str(error)
        return labels

    def identify(key: tuple[Metric, bytes, str] | None) -> Series | str:
        if key is None:
            raise InputError("a data point needs a time_unix_nano")
        metric, raw, part = key
        if isinstance(resource := read_resource(metric.resource), str):
            raise InputError(resource)
        check_spelled(raw)
        return series_for(metric, part, resource | attribute_labels(attributes(raw, metric.kind)))

    batches, seen = [], 0
    for points in kinds:
        check_count(seen + len(points.metrics), limits.POINTS, "points")
        times, index = points.nanoseconds // 1_000_000, seen + np.arange(len(points.metrics))
        for part, values in points.columns.items():
            values.view(np.uint64)[points.flags & _NO_RECORDED_VALUE != 0] = STALE_BITS
            keys: list[Hashable] = list(zip(points.metrics, points.attributes, repeat(part)))
            for untimed in np.flatnonzero(times <= 0).tolist():
                keys[untimed] = None
            batches.append(
                Batch(keys=keys, identify=identify, dialect=dialect, times=times, values=values, index=index)
            )
        seen += len(index)
    return checked(batches)
