"""A small shop's metrics in good health: four web hosts, a database and the room that they stand in."""

import zlib
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from henka.kernel import Floats, Ints
from henka.units import DAY, HOUR, MINUTE, SECOND

STEP = 10 * SECOND
BACKUP_TIME = 2 * HOUR
JOB = "henka-demo"
WEB_HOSTS = ("web-1", "web-2", "web-3", "web-4")


class Metric(NamedTuple):
    """A value is its usual level plus noise. A counter's values are what it grows by in each step."""

    name: str
    instance: str
    usual: Callable[[Ints], Floats]
    noise: float
    """As a share of the usual level."""
    decimals: int = 4
    vector: str | None = None
    """The vector stream that it is a variable of. A vector's variables share most of their noise."""

    @property
    def labels(self) -> Mapping[str, str]:
        return {"job": JOB, "instance": self.instance}

    @property
    def is_counter(self) -> bool:
        return self.name.endswith("_total")

    def wobble(self, times: Ints) -> Floats:
        """Standard normal, and the same at a given time in every run."""
        own = _draws(f"{self.name} {self.instance}", times)
        return 0.96 * _draws(self.vector, times) + 0.28 * own if self.vector else own


def _draws(source: str, times: Ints) -> Floats:
    hours, seed = times // HOUR, zlib.crc32(source.encode())
    draws = [np.random.default_rng([seed, hour]).normal(size=HOUR // STEP) for hour in range(hours[0], hours[-1] + 1)]
    return np.asarray(np.concatenate(draws)[(times - hours[0] * HOUR) // STEP])


def _daily(night: float, afternoon: float) -> Callable[[Ints], Floats]:
    return lambda times: night + (afternoon - night) * np.sin(np.pi * (times % DAY - 3 * HOUR) / DAY) ** 2


def _backups(times: Ints) -> Floats:
    """A job every night at two, which is no reason to wake anybody."""
    return np.where((times - BACKUP_TIME) % DAY < 20 * MINUTE, 90.0, 12.0)


def _cycling(times: Ints) -> Floats:
    return 4 + np.sin(2 * np.pi * (times % 203_000) / 203_000)


METRICS = (
    *(
        metric
        for host in WEB_HOSTS
        for metric in (
            Metric("http_requests_total", host, _daily(800, 2400), 0.03, decimals=0),
            Metric("latency_seconds", host, _daily(0.11, 0.13), 0.04),
            Metric("cpu_percent", host, _daily(20, 45), 0.04, decimals=1),
            Metric("memory_megabytes", host, _daily(1800, 1850), 0.004, decimals=0),
        )
    ),
    Metric("checkout_seconds", "api-1", _daily(0.30, 0.36), 0.04),
    Metric("memory_megabytes", "worker-1", _daily(900, 920), 0.004, decimals=0),
    Metric("query_seconds", "db-1", _daily(0.018, 0.022), 0.05, decimals=5),
    Metric("open_connections", "db-1", _daily(60, 110), 0.03, decimals=0),
    Metric("disk_write_megabytes", "db-1", _backups, 0.05, decimals=2),
    Metric("queue_length", "broker-1", _daily(40, 50), 0.06, decimals=0),
    Metric("temperature_celsius", "rack-1", _daily(21, 22), 0.012, decimals=2),
    Metric("compressor_amperes", "cooler-1", _cycling, 0.03, decimals=2),
    Metric("flow", "pump-1", _daily(30, 33), 0.04, decimals=2, vector="coolant_pump"),
    Metric("pressure", "pump-1", _daily(2.4, 2.6), 0.04, decimals=3, vector="coolant_pump"),
    Metric("speed", "pump-1", _daily(1400, 1500), 0.03, decimals=0, vector="coolant_pump"),
)
STREAMS = len({(metric.vector or metric.name, metric.instance) for metric in METRICS})
