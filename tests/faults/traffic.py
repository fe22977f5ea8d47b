"""Senders that retry until each request is answered, and remember all that they were told."""

import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import httpx
import numpy as np

from tests.ingest import prompb
from tests.stack.programs import REMOTE_WRITE, snappy

STEP = 15
MOST_STEPS = 60_000
WARMING = 300
_MEMBERS = {"load": "load", "requests": "requests_total", "waits": "wait_seconds_count"}
_GROUP = {"name": "host", "by": ["instance"], "step": "30s", "wait": "6m", "variables": _MEMBERS}
CONFIG = {"false_alerts": "1/1d", "groups": [_GROUP]}
_PAUSE_SECONDS = 0.1
_LONGEST = 20  # Steps a request. Members that far apart are still within their group's wait.


class Stream(NamedTuple):
    name: str
    labels: dict[str, str]
    values: np.ndarray
    variables: tuple[str, ...] = ()

    def entry(self, times, span):
        values = self.values[span].tolist()
        if self.variables:
            values = [dict(zip(self.variables, row, strict=True)) for row in values]
        return {"name": self.name, "labels": self.labels, "times": times[span].tolist(), "values": values}


def eventful(random):
    """Noise whose level jumps now and then, ever further so that it stays news, and sometimes comes back."""
    values = random.normal(1000, 1, MOST_STEPS)
    for number, start in enumerate(WARMING + np.cumsum(random.integers(30, 500, 80))):
        values[start : start + random.choice([1, 40, MOST_STEPS])] += (20 + 5 * number) * (-1) ** number
    return values.round(3)


def streams_of(host, random):
    labels = {"instance": host}
    return [
        *(Stream(name, labels, eventful(random)) for name in ("load", "latency", "queue", "heat")),
        Stream("requests_total", labels, eventful(random).cumsum().round(3)),
        Stream("pump", labels, np.stack([eventful(random), eventful(random)], 1), ("flow", "pressure")),
    ]


def histogram_of(host, random):
    counts = eventful(random).round().astype(float)
    halves = {"wait_seconds_sum": (counts * eventful(random)).cumsum(), "wait_seconds_count": counts.cumsum()}
    return [Stream(name, {"instance": host}, values) for name, values in halves.items()]


class Sender(threading.Thread):
    """One host's points in order, each request to either server. `scores` is by name and step.

    Its `streams` go as JSON, and each half of its `histogram` by remote write. Its group has members from both.
    """

    def __init__(self, host, urls, seed):
        super().__init__(daemon=True)
        self._random, self._urls = np.random.default_rng(seed), urls
        self.host, self.streams, self.histogram = host, streams_of(host, self._random), histogram_of(host, self._random)
        self.times = STEP * (int(time.time()) // STEP - MOST_STEPS + np.arange(MOST_STEPS))
        self.sent, self.until, self.scores, self.wrongs = 0, MOST_STEPS, {}, []
        self.answered = self.retried = 0
        self.answers_to_drop = self.requests_to_double = 0

    def run(self):
        with httpx.Client(trust_env=False) as self._client, ThreadPoolExecutor(2) as threads:
            while self.sent < self.until:
                is_paced = self.sent >= WARMING and self.until == MOST_STEPS
                size = self._random.choice([1, 1, 2, 5, _LONGEST]) if is_paced else _LONGEST
                span = slice(self.sent, min(self.sent + size, self.until))
                is_doubled = self.requests_to_double > 0
                self.requests_to_double -= is_doubled
                for request in self._requests(span):
                    urls = self._random.permutation(self._urls).tolist()
                    list(threads.map(partial(self._deliver, span, *request), [urls, urls[::-1]][: 1 + is_doubled]))
                self.sent, self.answered = span.stop, self.answered + 1
                time.sleep(_PAUSE_SECONDS * is_paced)

    def entries(self):
        """All that it has sent, as a backtest reads it. A histogram is scored as its count and its mean."""
        sums, counts = self.histogram
        means = Stream("wait_seconds_mean", sums.labels, np.diff(sums.values) / np.diff(counts.values))
        yield from (stream.entry(self.times, slice(self.sent)) for stream in (*self.streams, counts))
        yield means.entry(self.times[1:], slice(self.sent - 1)) | {"type": "gauge"}

    def _requests(self, span):
        yield "/v1/points?scores=true", {"json": [stream.entry(self.times, span) for stream in self.streams]}
        for half in self.histogram:
            samples = zip((1000 * self.times[span]).tolist(), half.values[span].tolist(), strict=True)
            body = snappy(prompb.v1(prompb.series(half.name, *samples, **half.labels)))
            yield "/api/v1/write", {"content": body, "headers": REMOTE_WRITE}

    def _deliver(self, span, path, request, urls):
        for attempt, url in enumerate(itertools.cycle(urls)):
            try:  # A request that is given up on may still be served, after its successors.
                response = self._client.post(url + path, timeout=1 + attempt, **request)
            except httpx.TransportError:
                response = None
            if response is not None and response.status_code != 503:
                self._note(response, span)
                if not self.answers_to_drop:
                    return
                self.answers_to_drop -= 1
            if not self.until:
                return
            self.retried += 1
            time.sleep(min(0.02 * attempt, 0.2))

    def _note(self, response, span):
        if response.status_code == 204:
            return
        count = span.stop - span.start
        answer = response.json() if response.status_code == 200 else {}
        if not answer or answer["accepted"] + answer["duplicate"] != count * len(self.streams):
            self.wrongs.append(f"{self.host} from step {span.start}: {response.status_code} {response.text[:300]}")
        for each in answer.get("scores", ()):
            stream, step = divmod(each["index"], count)
            place = self.streams[stream].name, span.start + step
            if place in self.scores:
                self.wrongs.append(f"{self.host} {place} was accepted twice")
            self.scores[place] = each["score"]
