"""The simulated fleet as points, one stretch of time after another."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from henka_service.demo.faults import Fault, values
from henka_service.demo.fleet import METRICS, STEP


class Feed:
    def __init__(self, start: int, schedule: Iterator[Fault]) -> None:
        self.next_time = start
        self._schedule, self._coming = schedule, next(schedule)
        self._active: list[Fault] = []
        self._totals = dict.fromkeys(METRICS, 0.0)

    def until(self, end: int) -> tuple[list[dict[str, Any]], list[Fault]]:
        """The points up to and at `end`, as `POST /v1/points` takes them, and the faults that begin among them."""
        times, begun = np.arange(self.next_time, end + 1, STEP), []
        while self._coming.start <= end:
            begun.append(self._coming)
            self._coming = next(self._schedule)
        self._active = [fault for fault in self._active + begun if fault.start + fault.lasts > self.next_time]
        self.next_time = int(times[-1]) + STEP
        streams, seconds = dict[tuple[str, str], dict[str, Any]](), (times // 1000).tolist()
        for metric in METRICS:
            own = values(metric, times, self._active)
            if metric.is_counter:
                own = self._totals[metric] + np.cumsum(own)
                self._totals[metric] = own[-1]
            name, sent = metric.vector or metric.name, own.tolist()
            stream = streams.setdefault(
                (name, metric.instance), {"name": name, "labels": metric.labels, "times": seconds}
            )
            if metric.vector:
                rows = stream.get("values", [{}] * len(sent))
                sent = [row | {metric.name: value} for row, value in zip(rows, sent, strict=True)]
            stream["values"] = sent
        return list(streams.values()), begun
