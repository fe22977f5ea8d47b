"""Several requests' batches as one set of points, and each request's receipt afterwards."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from henka.inputs import LARGEST_VALUE
from henka.kernel import Ints
from henka_service import limits
from henka_service.engine.directory import INVALID, Directory
from henka_service.engine.points import Points, Verdict, numbered
from henka_service.engine.scored import Scored
from henka_service.engine.window import readings
from henka_service.ingest.batch import NO_TIME, STALE_BITS, Batch, PointScore, Reason, Receipt, Rejection
from henka_service.times import format_time

Explain = Callable[[int, Verdict, tuple[str, ...]], str]
"""Why a point of this slot, with these variables, got this verdict."""


class Merged:
    """Batches, each with the receipt of its request."""

    def __init__(self, parts: Sequence[tuple[Batch, Receipt]], directory: Directory) -> None:
        self._parts, self._directory = parts, directory
        self._problems: list[dict[Any, str]] = [{} for _ in parts]
        slots: list[int] = []
        counts: list[int] = []
        self._bounds = [0]
        for (batch, _), problems in zip(parts, self._problems, strict=True):
            slots += directory.look_up(batch, problems)
            counts += [1] * len(batch.keys) if batch.counts is None else batch.counts.tolist()
            self._bounds.append(self._bounds[-1] + len(batch.times))
        each = np.array(slots, np.int64)
        if any(batch.counts is not None for batch, _ in parts):
            each = each.repeat(counts)
        self._slots, self._times = each, np.concatenate([each[:0], *(batch.times for batch, _ in parts)])
        self.verdicts = np.zeros(len(each), np.uint8)

    def usable(self, now: int) -> list[Points]:
        """For each set of variables its points in order, without those that can be judged with no look at a stream."""
        alike = defaultdict[tuple[str, ...], list[int]](list)
        for part, (batch, _) in enumerate(self._parts):
            if len(batch.times):
                alike[batch.variables].append(part)
        sets = []
        for variables, parts in alike.items():
            values = np.concatenate([self._parts[part][0].values for part in parts], axis=None)
            if len(alike) == 1:
                points = numbered(self._slots, self._times, values, variables)
            else:
                origin = np.concatenate([np.arange(*self._bounds[part : part + 2]) for part in parts])
                points = numbered(self._slots[origin], self._times[origin], values, variables)._replace(origin=origin)
            sets.append(self._sift(points, now).in_order())
        return [points for points in sets if len(points.times)]

    def _sift(self, points: Points, now: int) -> Points:
        sizes, latest = np.abs(points.values), now + limits.FUTURE
        times = np.where(points.times == NO_TIME, now, points.times)
        if sizes.max() < LARGEST_VALUE and times.min() >= 0 and times.max() <= latest and points.slots.min() >= 0:
            return points
        verdicts = np.zeros(len(times), np.uint8)
        verdicts[(sizes >= LARGEST_VALUE).any(axis=1)] = Verdict.NOT_FINITE
        verdicts[times > latest], verdicts[times < 0] = Verdict.FUTURE, Verdict.BAD_TIME
        verdicts[np.isnan(sizes).all(axis=1) & (points.values[:, 0].view(np.uint64) != STALE_BITS)] = Verdict.NAN
        verdicts[points.slots < INVALID] = Verdict.UNWANTED
        verdicts[points.slots == INVALID] = Verdict.INVALID
        self.verdicts[points.origin] = verdicts
        return points.take(verdicts == Verdict.ACCEPTED)

    def arrival(self) -> Ints:
        """Numbers that sort the points as their requests came, and as each request lists them."""
        requests: dict[int, int] = {}
        return np.concatenate(
            [
                requests.setdefault(id(receipt), len(requests) << 32) + _places(batch, np.arange(len(batch.times)))
                for batch, receipt in self._parts
            ]
        )

    def account(self, explain: Explain) -> None:
        """Enter every point's verdict on its receipt."""
        is_plain = not self.verdicts.any()
        for part, (batch, receipt) in enumerate(self._parts):
            receipt.rejected += batch.rejected
            for reason, count in (batch.skipped or {}).items():
                _skip(receipt, reason, count)
            if is_plain:
                receipt.accepted += len(batch.times)
            else:
                self._account_for(part, explain)

    def _account_for(self, part: int, explain: Explain) -> None:
        (batch, receipt), span = self._parts[part], slice(*self._bounds[part : part + 2])
        verdicts, slots = self.verdicts[span], self._slots[span]
        counts = np.bincount(verdicts, minlength=len(Verdict)).tolist()
        receipt.accepted += counts[Verdict.ACCEPTED]
        receipt.duplicate += counts[Verdict.DUPLICATE]
        for verdict in Verdict.NAN, Verdict.STALE, Verdict.ALREADY_WARM:
            _skip(receipt, verdict.name.lower(), counts[verdict])
        if counts[Verdict.UNWANTED]:
            by_reason = np.bincount(INVALID - 1 - slots[verdicts == Verdict.UNWANTED]).tolist()
            for reason, count in zip(self._directory.skip_reasons, by_reason, strict=False):
                _skip(receipt, reason, count)

        refused = np.flatnonzero(verdicts >= Verdict.INVALID)
        entries = refused if batch.counts is None else batch.counts.cumsum().searchsorted(refused, side="right")
        said: dict[tuple[int, int], tuple[Reason, str]] = {}
        columns = _places(batch, refused), entries, slots[refused], verdicts[refused]
        for index, entry, slot, code in zip(*(column.tolist() for column in columns), strict=True):
            if slot == INVALID:
                receipt.rejected.append(Rejection(index, "invalid", self._problems[part][batch.keys[entry]]))
                continue
            if (slot, code) not in said:
                verdict = Verdict(code)
                said[slot, code] = cast(Reason, verdict.name.lower()), explain(slot, verdict, batch.variables)
            receipt.rejected.append(Rejection(index, *said[slot, code]))

    def report(self, scored: Scored, wanted: set[int]) -> None:
        """Enter these scores on the receipts whose `id` is wanted."""
        parts = np.searchsorted(self._bounds, scored.origin, side="right") - 1
        runs = np.repeat(np.arange(len(scored.ids)), np.diff(scored.bounds))
        scores, variables = scored.scores, scored.variables
        for part in set(parts.tolist()):
            batch, receipt = self._parts[part]
            if id(receipt) in wanted:
                own = parts == part
                series = [scored.series[run] for run in runs[own].tolist()]
                receipt.scores += map(
                    PointScore,
                    _places(batch, scored.origin[own] - self._bounds[part]).tolist(),
                    [each.name for each in series],
                    [each.labels for each in series],
                    map(format_time, scored.times[own].tolist()),
                    readings(scores.score[own, None], ()),
                    readings(scores.value[own], variables),
                    readings(scores.expected[own], variables),
                    readings(scores.lower[own], variables),
                    readings(scores.upper[own], variables),
                    readings(scores.detectors[own], scored.detectors),
                )


def _places(batch: Batch, points: Ints) -> Ints:
    return points if batch.index is None else batch.index[points]


def _skip(receipt: Receipt, reason: str, count: int) -> None:
    if count:
        receipt.skipped[reason] = receipt.skipped.get(reason, 0) + count
