"""henka's own metrics."""

from collections import Counter as Occurrences
from typing import get_args

import msgspec
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, disable_created_metrics

from henka_service.ingest.batch import Reason, Receipt
from henka_service.times import format_time, now

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Tally(msgspec.Struct):
    """How often something was refused for one reason, and the latest explanation."""

    reason: str
    count: int
    detail: str
    at: str


class Health:
    """Each is about this server alone."""

    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = registry = CollectorRegistry()
        self.started = now()
        self.rejections: dict[str, Tally] = {}
        self.turned_away: dict[str, Tally] = {}
        """Senders' requests, by status."""
        ProcessCollector(registry=registry)
        self._points = points = Counter("henka_points", "Points taken.", ["outcome"], registry=registry)
        self._accepted, self._duplicate = points.labels("accepted"), points.labels("duplicate")
        self._rejected = Counter("henka_points_rejected", "Points refused.", ["reason"], registry=registry)
        self._skipped = Counter("henka_points_skipped", "Samples left out on purpose.", ["reason"], registry=registry)
        for reason in get_args(Reason):
            self._rejected.labels(reason)
        for reason in "nan", "stale", "ignored", "own":
            self._skipped.labels(reason)
        self._refused = Counter("henka_requests_refused", "Requests refused whole.", ["status"], registry=registry)
        self.store_up = Gauge("henka_store_up", "Whether the store answered this scrape.", registry=registry)
        self.store_errors = Counter("henka_store_errors", "Requests failed by the store.", registry=registry)
        self.conflicts = Counter("henka_conflicts", "Streams that another server changed first.", registry=registry)
        self.overloads = Counter("henka_overloads", "Requests turned away by a full queue.", registry=registry)
        self.damaged = Gauge("henka_damaged_streams", "Streams whose state cannot be read.", registry=registry)
        self.queued = Gauge("henka_queued_points", "Points waiting to be scored.", registry=registry)
        self.config_current = Gauge("henka_config_current", "Whether the last reload succeeded.", registry=registry)
        self.config_current.set(1)
        self.batches = Histogram(
            "henka_batch_seconds", "Time to score and commit a batch.", buckets=_SECONDS, registry=registry
        )

    def count(self, receipts: list[Receipt]) -> None:
        self._accepted.inc(sum(receipt.accepted for receipt in receipts))
        for receipt in receipts:
            if receipt.duplicate:
                self._duplicate.inc(receipt.duplicate)
            for reason, count in receipt.skipped.items():
                self._skipped.labels(reason).inc(count)
            if receipt.rejected:
                latest = {rejection.reason: rejection.detail for rejection in receipt.rejected}
                for reason, count in Occurrences(rejection.reason for rejection in receipt.rejected).items():
                    self._rejected.labels(reason).inc(count)
                    _add(self.rejections, reason, count, latest[reason])

    def refuse(self, status: int, words: str, *, of_points: bool) -> None:
        self._refused.labels(status).inc()
        if of_points:
            _add(self.turned_away, str(status), 1, words)

    def taken(self) -> Receipt:
        """The totals of the points that were not rejected."""
        outcomes, skipped = _counts(self._points), _counts(self._skipped)
        return Receipt(outcomes.get("accepted", 0), outcomes.get("duplicate", 0), skipped=skipped)


def _add(tallies: dict[str, Tally], reason: str, count: int, words: str) -> None:
    earlier = tallies[reason].count if reason in tallies else 0
    tallies[reason] = Tally(reason, earlier + count, words[:1000], format_time(now()))


def _counts(counter: Counter) -> dict[str, int]:
    """Those above zero, by the value of the counter's one label."""
    samples = (sample for family in counter.collect() for sample in family.samples if sample.value)
    return {label: int(sample.value) for sample in samples for label in sample.labels.values()}
