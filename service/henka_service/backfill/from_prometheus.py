"""History from Prometheus, sent as remote write would have sent it, so that it reaches the same streams."""

from collections import defaultdict
from collections.abc import Collection, Iterator

import numpy as np
from msgspec.structs import replace

from henka.errors import InputError
from henka_service import console, limits, times
from henka_service.backfill.bundles import bundles
from henka_service.backfill.upload import Upload, pack
from henka_service.config import Config
from henka_service.engine.means import mean_of
from henka_service.prometheus import groups, streams
from henka_service.prometheus.families import series_for
from henka_service.prometheus.messages import HEADERS, encode_labels, encode_request, encode_samples
from henka_service.prometheus.query import History, Labels, Prometheus, is_selector
from henka_service.series import Series


class FromPrometheus:
    def __init__(
        self, source: Prometheus, selector: str, span: int, seen_within: int, labels: Labels, joined: Config
    ) -> None:
        if not is_selector(selector):
            raise InputError(f'--query must be a selector, such as {{job="node"}}, with no function; got {selector!r}')
        self._source, self._start, self._labels = source, times.now() - span, labels
        self._external, self._types = source.external_labels(), source.types()
        found = streams.scorable(source, selector, times.now() - seen_within, times.now(), self._types)
        if not found:
            raise streams.nothing_found(source, selector)
        self._series = {_id(each): each for each in found}
        self.ids: Collection[str] = self._series.keys()
        self._bundles = bundles({key: self._feeds(each) for key, each in self._series.items()}, joined)
        if added := self._labelled({}):
            console.say("adding the labels " + ", ".join(f"{name}={value}" for name, value in sorted(added.items())))

    def uploads(self, wanted: Collection[str]) -> Iterator[Upload]:
        bundled, left = {each for bundle in self._bundles for each in bundle}, set(wanted)
        for bundle in self._bundles:
            if finishes := [each for each in bundle if each in left]:
                yield from self._bundle_uploads([self._series[each] for each in bundle], finishes)
        series = [self._series[each] for each in wanted if each not in bundled]
        for selector, members in streams.in_groups(series, times.now() - self._start):
            # Read up to this moment, not up to the start of the run: the server holds only its last few live points.
            found = streams.read_group(self._source, selector, members, self._start, times.now())
            packs = list(pack(_together(found), _points)) or [[]]
            for packed in packs:
                histories = [history for together in packed for history in together]
                yield self._upload(histories, [_id(each) for each in members] if packed is packs[-1] else [])

    def _bundle_uploads(self, series: list[Labels], finishes: list[str]) -> Iterator[Upload]:
        """Members too long for one request go whole first, and then together, cut to what fits."""
        end = times.now()
        parts = streams.in_groups(series, end - self._start)
        found = [each for part in parts for each in streams.read_group(self._source, *part, self._start, end)]
        if _points(found) > limits.POINTS:
            yield from (self._upload(together, []) for together in _together(found))
        yield self._upload(_newest(found, "a group's members"), finishes)

    def _feeds(self, labels: Labels) -> list[Series]:
        """The streams that a series reaches. A histogram's halves go wherever either does, for their mean."""
        series = series_for(self._labelled(labels), self._types.get(labels["__name__"]))
        if isinstance(series, str):
            return []
        if not series.histogram:
            return [series]
        return [mean_of(series), *(replace(series, name=f"{series.histogram}_{half}") for half in ("sum", "count"))]

    def _upload(self, histories: list[History], finishes: list[str]) -> Upload:
        series = [encode_labels(self._labelled(each.labels)) + encode_samples(*each[1:]) for each in histories]
        names = {each.labels["__name__"] for each in histories}
        body = encode_request(series, {name: self._types[name] for name in names if name in self._types})
        return Upload(body, HEADERS, _points(histories), finishes)

    def _labelled(self, labels: Labels) -> Labels:
        """As in Prometheus, a series' own label beats an external one. The user's beats both, and may be empty."""
        return {name: value for name, value in (self._external | labels | self._labels).items() if value}


def _together(found: list[History]) -> Iterator[list[History]]:
    """A histogram's `_sum` with its `_count`, and any other series alone, cut to what a request can hold."""
    families = defaultdict(list)
    for history in found:
        families[_id(history.labels | {"__name__": groups.family(history.labels)})].append(history)
    return (_newest(histories, histories[0].labels["__name__"]) for histories in families.values())


def _newest(histories: list[History], what: str) -> list[History]:
    if _points(histories) <= limits.POINTS:
        return histories
    console.warn(f"{what}: only the newest {limits.POINTS:,} points are sent")
    cut = np.sort(np.concatenate([each.times for each in histories]))[-limits.POINTS - 1]
    return [History(labels, at[at > cut], values[at > cut]) for labels, at, values in histories]


def _points(histories: list[History]) -> int:
    return sum(len(history.times) for history in histories)


def _id(labels: Labels) -> str:
    return Series("", labels).id
