"""Prometheus remote write, 1.0 and 2.0."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from google.protobuf.message import DecodeError

from henka.errors import InputError
from henka_service import limits
from henka_service.ingest.batch import STALE_BITS, Batch
from henka_service.ingest.protobuf import Messages
from henka_service.ingest.sizes import checked
from henka_service.prometheus.families import FAMILY_TYPES, series_for
from henka_service.prometheus.messages import TimeSeries
from henka_service.series import Series, check_spelled

V1, V2 = "prometheus.WriteRequest", "io.prometheus.write.v2.Request"

_MOST_FAMILIES = 100_000
_MOST_LABEL_BYTES = 2**16
_GAUGE_HISTOGRAM = 3  # A native histogram's reset hint.
_TYPE_NAMES = dict(enumerate(FAMILY_TYPES))

Describe = Callable[[Any], tuple[dict[str, str], str | None]]
"""From a series' key to its labels and its family's type."""


class Write(NamedTuple):
    """A request's batches, and how much it held of each kind that 2.0 wants acknowledged."""

    batches: list[Batch]
    samples: int
    histograms: int
    exemplars: int = 0
    retyped: bool = False
    """Whether it told a type not known before, which changes what the keys of 1.0 mean."""


def decode_v1(body: bytes, types: dict[str, str]) -> Write:
    """`types` lasts from request to request, since 1.0 tells families' types apart from their samples."""
    request = Messages.root(body)
    series = request.children(1)
    if not series and request.count(5):
        raise InputError(f"this is a remote write 2.0 body: its Content-Type needs ;proto={V2}")

    def describe(key: bytes) -> tuple[dict[str, str], str | None]:
        check_spelled(key)
        labels = _labels((label.name, label.value) for label in TimeSeries.FromString(key).labels)
        return labels, types.get(labels.get("__name__", ""))

    write = _write(series, series.excerpts(1), describe, V1, series.children(4))
    return write._replace(retyped=_learn_types(request.children(3), types))


def decode_v2(body: bytes) -> Write:
    request = Messages.root(body)
    symbols, series = request.children(4).raw(), request.children(5)
    if not series and request.count(1):
        raise InputError(f"this is a remote write 1.0 body, but its Content-Type says {V2}")
    references, bounds = series.packed(1)
    if (bounds % 2).any() or ((references < 0) | (references >= len(symbols))).any():
        raise InputError("labels_refs must hold pairs of indexes into symbols")
    metadata, types = series.children(5), np.zeros(len(series), np.int64)
    types[metadata.owners] = metadata.varints(1)

    # Indexes hold for one request only, so a key spells each symbol by its 64-bit SipHash.
    spelled = np.fromiter(map(hash, symbols), np.int64, len(symbols))[references]
    marked = np.insert(spelled, bounds[:-1], types).tobytes()
    keys = [marked[start:end] for start, end in pairwise((8 * (bounds + np.arange(len(bounds)))).tolist())]
    places = cache(lambda: {key: place for place, key in enumerate(keys)})

    def describe(key: bytes) -> tuple[dict[str, str], str | None]:
        place = places()[key]
        if (count := len(key) // 16) > 2 * limits.LABELS:  # Its name and empty labels do not count.
            raise InputError(f"a stream can have at most {limits.LABELS} labels, got {count - 1}")
        raw = [symbols[reference] for reference in references[bounds[place] : bounds[place + 1]].tolist()]
        if sum(map(len, raw)) > _MOST_LABEL_BYTES:  # Symbols can be repeated, so the body's size does not bound this.
            raise InputError(f"a series' labels can have at most {_MOST_LABEL_BYTES} bytes")
        words = [symbol.decode() for symbol in raw]
        return _labels(zip(words[::2], words[1::2], strict=True)), _TYPE_NAMES.get(int(types[place]))

    return _write(series, keys, describe, V2, series.children(3))._replace(exemplars=series.count(4))


def _write(series: Messages, keys: list[bytes], describe: Describe, dialect: str, histograms: Messages) -> Write:
    def identify(key: bytes | tuple[bytes, str]) -> Series | str:
        raw, part = key if isinstance(key, tuple) else (key, None)
        try:
            labels, family_type = describe(raw)
        except (DecodeError, UnicodeDecodeError):
            raise InputError("a series' labels are damaged, or are not UTF-8") from None
        if part is None or not (name := labels.pop("__name__", "")):
            return series_for(labels, family_type)
        return "gauge_histogram" if part == "gauge" else series_for(labels | {"__name__": f"{name}_{part}"})

    def batch(keys: Sequence[Hashable], **columns: Any) -> Batch:
        return Batch(keys=keys, identify=identify, dialect=dialect, **columns)

    samples = series.children(2)
    counts = np.bincount(samples.owners, minlength=len(series))
    batches = [batch(keys, times=samples.varints(2), values=samples.doubles(1), counts=counts)]
    if histograms:
        owners = [keys[owner] for owner in histograms.owners.tolist()]
        gauges = (histograms.varints(14) == _GAUGE_HISTOGRAM).tolist()
        sums, totals = histograms.doubles(3), histograms.varints(1) + histograms.doubles(2)
        totals.view(np.uint64)[sums.view(np.uint64) == STALE_BITS] = STALE_BITS
        times, index = histograms.varints(15), len(samples) + np.arange(len(histograms))
        for part, values in (("count", totals), ("sum", sums)):
            parts = [(key, "gauge" if gauge else part) for key, gauge in zip(owners, gauges, strict=True)]
            batches.append(batch(parts, times=times, values=values, index=index))
    return Write(checked(batches), len(samples), len(histograms))


def _labels(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    labels: dict[str, str] = {}
    for name, value in pairs:
        if labels.setdefault(name, value) != value:
            raise InputError(f"the label {name[:100]!r} appears twice in one series")
    return labels


def _learn_types(metadata: Messages, types: dict[str, str]) -> bool:
    """The first type told for a family stays: two jobs that disagree would otherwise restart its streams in turn."""
    known = len(types)
    for family, number in zip(metadata.strings(2), metadata.varints(1).tolist(), strict=True):
        if 0 < number < len(FAMILY_TYPES) and len(family) <= limits.NAME_LENGTH and len(types) < _MOST_FAMILIES:
            types.setdefault(family.decode(errors="replace"), FAMILY_TYPES[number])
    return len(types) > known
