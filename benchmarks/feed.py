"""Noisy streams, and the rate at which a server takes their points."""

import time

import numpy as np

from benchmarks.load import drive, post

REQUEST = 2000
WARMING = 256
STEP = 15


class Feed:
    """Streams of one name, for one server. `hosts` numbers their instances, and `variables` makes them vectors."""

    def __init__(self, port, name, streams, labels=2, variables=1, hosts=None):
        self.port, self.name, self._time = port, name, int(time.time()) - 365 * 86400
        self.labels = [
            {"job": "node", "instance": f"host-{host}:9100"}
            | {f"label_{extra}": f"value-{extra}-{host % 7}" for extra in range(labels - 2)}
            for host in hosts or range(streams)
        ]
        self._variables = [f"variable_{number}" for number in range(variables)]
        self._random = np.random.default_rng(0)

    def _times(self, steps):
        times = range(self._time, self._time + steps * STEP, STEP)
        self._time = times.stop
        return list(times)

    def _values(self, count, level=100):
        table = self._random.normal(level, 5, (count, len(self._variables))).round(3)
        if len(self._variables) == 1:
            return table[:, 0].tolist()
        return [dict(zip(self._variables, row, strict=True)) for row in table.tolist()]

    def points(self, steps):
        for moment in self._times(steps):
            for labels, value in zip(self.labels, self._values(len(self.labels)), strict=True):
                yield {"name": self.name, "labels": labels, "time": moment, "value": value}

    def warm(self, steps=WARMING, level=100, every=1):
        """Send many points at once to each stream or, with `every`, to one in so many."""
        times = self._times(steps)
        entries = (
            {"name": self.name, "labels": own, "times": times, "values": self._values(steps, level)}
            for own in self.labels[::every]
        )
        drive(self.port, [requests(entries, 200 // len(self._variables))])

    def warm_baseline(self):
        by_stream = sorted(self.points(81), key=lambda point: point["labels"]["instance"])
        drive(self.port, [requests(by_stream, 81 * 200, "?warming=true")])

    def rate(self, steps, size=REQUEST, connections=1):
        sent = list(requests(self.points(steps), size))
        seconds, accepted = drive(self.port, [sent[lane::connections] for lane in range(connections)])
        assert accepted == steps * len(self.labels), f"only {accepted} points were accepted"
        return accepted / seconds


def requests(points, size, query=""):
    points = iter(points)
    while some := [point for _, point in zip(range(size), points, strict=False)]:
        yield post(f"/v1/points{query}", {"points": some})
