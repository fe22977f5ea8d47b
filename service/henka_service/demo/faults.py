"""What goes wrong in the simulated fleet, and when."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from henka.kernel import Floats, Ints
from henka.units import DAY, MINUTE, SECOND
from henka_service.demo.fleet import BACKUP_TIME, STEP, WEB_HOSTS, Metric

Effect = Callable[[Metric, Floats, Floats, Ints], Floats]
"""From a metric, its usual level, its noise and the time since the fault began, to its values."""


class Fault(NamedTuple):
    story: str
    instance: str
    names: tuple[str, ...]
    effect: Effect
    lasts: int
    start: int = 0


def values(metric: Metric, times: Ints, faults: Sequence[Fault]) -> Floats:
    usual = metric.usual(times)
    noise = usual * metric.noise * metric.wobble(times)
    result = usual + noise
    for fault in faults:
        if fault.instance == metric.instance and metric.name in fault.names:
            during = (times >= fault.start) & (times < fault.start + fault.lasts)
            result[during] = fault.effect(metric, usual[during], noise[during], times[during] - fault.start)
    return result.clip(0).round(metric.decimals)


def _times(factor: float) -> Effect:
    return lambda metric, usual, noise, age: factor * usual + noise


def _noisy(metric: Metric, usual: Floats, noise: Floats, age: Ints) -> Floats:
    return usual + 4 * noise


def _contrary(metric: Metric, usual: Floats, noise: Floats, age: Ints) -> Floats:
    return usual - noise


def _leaking(metric: Metric, usual: Floats, noise: Floats, age: Ints) -> Floats:
    return np.asarray(usual * (1 + 0.0015 * age / MINUTE) + noise)


def _stuck(metric: Metric, usual: Floats, noise: Floats, age: Ints) -> Floats:
    return np.full(len(age), 21.5)


def _short_cycles(metric: Metric, usual: Floats, noise: Floats, age: Ints) -> Floats:
    return metric.usual(age * 8 // 5) + noise


# These began so many minutes ago, in the history: nobody watches a demo for half an hour.
_RECENT_FAULTS = (
    (44, Fault("a deploy makes checkout slower", "api-1", ("checkout_seconds",), _times(1.6), 120 * MINUTE)),
    (40, Fault("the worker starts to leak memory", "worker-1", ("memory_megabytes",), _leaking, 120 * MINUTE)),
    (34, Fault("a batch job floods the queue for a moment", "broker-1", ("queue_length",), _times(4), STEP)),
    (30, Fault("the rack's thermometer gets stuck", "rack-1", ("temperature_celsius",), _stuck, 60 * MINUTE)),
    (24, Fault("the cooling starts to cycle faster", "cooler-1", ("compressor_amperes",), _short_cycles, 60 * MINUTE)),
    (19, Fault("a valve sticks: pressure falls as flow rises", "pump-1", ("pressure",), _contrary, 60 * MINUTE)),
    (14, Fault("queries turn erratic, with the same mean", "db-1", ("query_seconds",), _noisy, 40 * MINUTE)),
)


def _live_faults() -> Iterator[Fault]:
    for turn in itertools.count():
        first, second, third = (WEB_HOSTS[(turn + offset) % len(WEB_HOSTS)] for offset in (0, 3, 2))
        yield Fault(f"{first} stalls for a moment", first, ("latency_seconds",), _times(5), STEP)
        busy = ("cpu_percent", "latency_seconds", "memory_megabytes")
        yield Fault(f"a runaway process takes over {second}", second, busy, _times(1.9), 10 * MINUTE)
        yield Fault(f"{third} drops out of the load balancer", third, ("http_requests_total",), _times(0.2), 6 * MINUTE)
        yield Fault("a client hoards database connections", "db-1", ("open_connections",), _times(2), 3 * MINUTE)


def first_backup(start: int) -> Fault:
    """No fault, but news to a detector that has never seen a night."""
    story = "the nightly backup: news at first, then part of the daily season"
    return Fault(story, "db-1", (), _times(1), 0, start + (BACKUP_TIME - start) % DAY)


def schedule(now: int) -> Iterator[Fault]:
    """In order, without end. Live faults come quickly at first, then rarely: what happens all the time is normal."""
    for minutes_ago, fault in _RECENT_FAULTS:
        yield fault._replace(start=now - minutes_ago * MINUTE)
    start, pause = now + STEP, 20.0 * SECOND
    for fault in _live_faults():
        yield fault._replace(start=start)
        start += int(pause) // STEP * STEP
        pause = min(1.5 * pause, 30 * MINUTE)
