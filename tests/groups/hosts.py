"""A group, its members' points, and the rows that they should come to, worked out the slow way."""

from collections import defaultdict

import numpy as np

from henka_service.series import Series

START = 1_700_000_040  # A whole minute.
GROUP = {
    "name": "host",
    "by": ["instance"],
    "step": "1m",
    "variables": {"cpu": "load", "traffic": 'bytes_total{device="eth0"}'},
    "derived": {"cost": "cpu / traffic"},
}
LOAD = Series("load", {"instance": "a", "job": "node"})
BYTES = Series("bytes_total", {"instance": "a", "device": "eth0"})


def members(minutes, seed=0):
    """A gauge and a counter, scraped off each other's beat. The gauge has a gap, and the counter a reset."""
    random = np.random.default_rng(seed)
    often, seldom = START + 7 + 15 * np.arange(4 * minutes), START + 31 + 40 * np.arange(minutes * 3 // 2)
    often = np.delete(often, np.s_[40:60])
    totals = np.concatenate([part.cumsum() for part in np.split(random.normal(4000, 40, len(seldom)), [33])])
    return [(LOAD, often, random.normal(50, 1, len(often))), (BYTES, seldom, totals)]


def during(entries, first, stop):
    """Their points from `first` seconds after the start, up to `stop`."""
    kept = [
        (series, times, values, (times >= START + first) & (times < START + stop)) for series, times, values in entries
    ]
    return [(series, times[own], values[own]) for series, times, values, own in kept if own.any()]


def naive_rows(entries):
    """Rows of time, cost, cpu and traffic, for the minutes whose end both members have reached."""
    (_, load_times, loads), (_, byte_times, totals) = entries
    rates = np.diff(totals) / np.diff(byte_times)
    steps = defaultdict(lambda: ([], []))
    for column, points in enumerate([zip(load_times, loads, strict=True), zip(byte_times[1:], rates, strict=True)]):
        for time, value in points:
            if value >= 0:
                steps[-(-time // 60) * 60][column].append(value)
    means = {end: [np.mean(own) if own else np.nan for own in step] for end, step in sorted(steps.items())}
    reached = min(load_times[-1], byte_times[-1])
    return np.array([(end * 1000, cpu / rate, cpu, rate) for end, (cpu, rate) in means.items() if end <= reached])


def held(node, name="host", **labels):
    """The joined stream's rows, as the store has them."""
    labels = labels or {"instance": "a"}
    node.detail(name, **labels)
    cache = node.engine.cache
    cohort, row = cache.locate(cache.directory.slot_of(Series(name, labels).id))
    return cohort.window(row).points
