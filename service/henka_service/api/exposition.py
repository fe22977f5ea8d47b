"""Streams' scores in Prometheus's text format, whatever their names and labels hold."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import compress

import msgspec
import numpy as np

from henka.kernel import Floats, Ints
from henka_service.catalog import Group, peaks
from henka_service.engine.records import BAND, About
from henka_service.series import Series

FAMILIES = {
    "score": "How unusual the stream has been in its last minute or two; 1 is the alert line.",
    "detector_score": "Each detector's recent peak, on the scale of henka_score.",
    "value": "The newest value; on a counter, its rate.",
    "expected": "The value that was expected.",
    "lower": "The lower edge of the expected band.",
    "upper": "The upper edge of the expected band.",
    "alerting": "Whether the stream has an open alert.",
}

_RESERVED = frozenset({"metric", "detector", "variable", "henka_stream", "le", "quantile"})
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


def exported_labels(series: Series) -> dict[str, str]:
    """The stream's labels, and its name as `metric`.

    If a label has to be renamed, or is empty and so unseen by Prometheus, `henka_stream` keeps the stream apart.
    """
    labels = {label: value for label, value in series.labels.items() if value and _legal(label) == label}
    if len(labels) < len(series.labels):
        for label, value in sorted(series.labels.items()):
            if value and (name := _legal(label)) != label:
                while name in labels:
                    name += "_"
                labels[name] = value
        labels["henka_stream"] = series.id
    return labels | {"metric": series.name}


@lru_cache(4096)
def _legal(label: str) -> str:
    """A name that every Prometheus takes and promtool does not frown on."""
    name = re.sub("[^A-Za-z0-9_]", "_", label)
    name = re.sub("(?<=[a-z])[A-Z]", lambda capital: "_" + capital[0].lower(), name)
    return f"exported_{name}" if name in _RESERVED or re.match("[0-9]|__|_$", name) else name


def _spell(about: About) -> bytes:
    labels = exported_labels(about.series).items()
    return ("{" + ",".join([f'{label}="{value.translate(_ESCAPES)}"' for label, value in labels])).encode()


class Scrape:
    """Gathers each family's lines, a group of streams at a time. `spelled` may come from the scrape before."""

    def __init__(self, families: Collection[str], spelled: dict[str, bytes]) -> None:
        self.spelled: dict[str, bytes] = {}
        """Each stream's labels as text, without the closing brace."""
        self._known = spelled
        self._lines: dict[str, list[bytes]] = {family: [] for family in FAMILIES if family in families}
        self._counts = Counter[str]()

    def add(self, group: Group) -> None:
        is_live, is_warming = ~group.heads["stale"], group.heads["needed"] > 0
        is_alerting = group.heads["fired_at"] != 0
        self._counts.update(
            stale=int((~is_live).sum()),
            warming=int((is_live & is_warming).sum()),
            scoring=int((is_live & ~is_warming).sum()),
            alerting=int(is_alerting.sum()),
        )
        if not self._lines or not is_live.any():
            return
        ids, abouts, heads = [*compress(group.ids, is_live)], [*compress(group.abouts, is_live)], group.heads[is_live]
        labels = [self._known.get(stream) or _spell(about) for stream, about in zip(ids, abouts, strict=True)]
        self.spelled.update(zip(ids, labels, strict=True))

        scores = peaks(heads)
        self._write("score", labels, scores[:, 0])
        self._write("alerting", labels, is_alerting[is_live].astype(np.int64))
        for column, detector in enumerate(abouts[0].detectors, 1):
            self._write("detector_score", labels, scores[:, column], f',detector="{detector}"}} '.encode())
        if any(about.variables for about in abouts):
            labels = [each for own, about in zip(labels, abouts, strict=True) for each in _by_variable(own, about)]
        for part, family in enumerate(BAND):
            self._write(family, labels, heads["band"][:, part].ravel())

    def _write(self, family: str, labels: list[bytes], values: Floats | Ints, closing: bytes = b"} ") -> None:
        is_known = np.isfinite(values)
        if family in self._lines and (count := int(is_known.sum())):
            pieces = [f"\nhenka_{family}".encode(), b"", closing, b""] * count
            pieces[1::4] = labels if count == len(labels) else compress(labels, is_known.tolist())
            pieces[3::4] = msgspec.json.encode(values[is_known].tolist())[1:-1].split(b",")
            self._lines[family].append(b"".join(pieces))

    def scores(self) -> Iterator[bytes]:
        for family, lines in self._lines.items():
            if lines:
                yield _heading(family, FAMILIES[family]).encode()
                yield from lines
                yield b"\n"

    def totals(self) -> bytes:
        lines = [_heading("streams", "Streams in the store.")]
        lines += (
            f'henka_streams{{state="{state}"}} {self._counts[state]}' for state in ("warming", "scoring", "stale")
        )
        lines += (
            _heading("open_alerts", "Streams with an open alert."),
            f"henka_open_alerts {self._counts['alerting']}\n",
        )
        return "\n".join(lines).encode()


def _by_variable(labels: bytes, about: About) -> list[bytes]:
    return [labels + f',variable="{name.translate(_ESCAPES)}"'.encode() for name in about.variables] or [labels]


def _heading(family: str, meaning: str) -> str:
    return f"# HELP henka_{family} {meaning}\n# TYPE henka_{family} gauge"
