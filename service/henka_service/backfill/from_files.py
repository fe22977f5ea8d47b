"""History from users' files, sent in the JSON of `/v1/points`, so that it reaches the streams that JSON feeds."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import msgspec

from henka_service import console, limits
from henka_service.backfill.bundles import bundles
from henka_service.backfill.upload import Upload, pack
from henka_service.config import Config
from henka_service.files.stream import Stream, sort_and_join


class FromFiles:
    def __init__(self, streams: Sequence[Stream], labels: Mapping[str, str], groups: Config) -> None:
        labelled = sort_and_join((_labelled(stream, labels) for stream in streams), "--label", console.warn)
        self._streams = {f"{stream.series.id}-{place}": stream for place, stream in enumerate(labelled)}
        self.ids: Collection[str] = self._streams.keys()
        feeds = {key: [stream.series] for key, stream in self._streams.items() if not stream.variables}
        self._bundles = bundles(feeds, groups)

    def uploads(self, wanted: Collection[str]) -> Iterator[Upload]:
        bundled, left = {each for bundle in self._bundles for each in bundle}, set(wanted)
        units = [[each] for each in wanted if each not in bundled]
        units += [bundle for bundle in self._bundles if left.intersection(bundle)]
        for together in pack(units, lambda unit: sum(self._streams[each].values.size for each in unit)):
            packed = [each for unit in together for each in unit]
            streams = [self._streams[each] for each in packed]
            most = limits.POINTS // (len(streams) if sum(len(it.times) for it in streams) > limits.POINTS else 1)
            while len(body := msgspec.json.encode([_entry(stream, most) for stream in streams])) > limits.BODY_BYTES:
                most = min(most, max(len(stream.times) for stream in streams)) * 3 // 4
            for stream in streams:
                if len(stream.times) > most:
                    console.warn(f"{stream.series.name}: only the newest {most:,} points are sent")
            points = sum(min(len(stream.times), most) for stream in streams)
            yield Upload(body, {"Content-Type": "application/json"}, points, [each for each in packed if each in left])


def _labelled(stream: Stream, labels: Mapping[str, str]) -> Stream:
    kept = {name: value for name, value in {**stream.series.labels, **labels}.items() if labels.get(name) != ""}
    return replace(stream, series=msgspec.structs.replace(stream.series, labels=kept))


def _entry(stream: Stream, most: int) -> dict[str, object]:
    if stream.variables:
        values = [dict(zip(stream.variables, row, strict=True)) for row in stream.values[-most:].tolist()]
    else:
        values = stream.values[-most:, 0].tolist()
    series = stream.series
    entry = {"name": series.name, "labels": series.labels, "times": stream.times[-most:].tolist(), "values": values}
    return entry | {"type": series.type} if series.type else entry
