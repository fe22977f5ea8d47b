"""Senders that retry until each request is answered, and remember all that they were told."""

import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import httpx
import numpy as np

STEP = 15
MOST_STEPS = 60_000
CONFIG = {"false_alerts": "1/1d"}
_PAUSE_SECONDS = 0.05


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
    for number, start in enumerate(np.cumsum(random.integers(300, 700, 80))):
        values[start : start + random.choice([1, 40, MOST_STEPS])] += (20 + 5 * number) * (-1) ** number
    return values.round(3)


def streams_of(host, random):
    labels = {"instance": host}
    return [
        *(Stream(name, labels, eventful(random)) for name in ("load", "latency", "queue", "heat")),
        Stream("requests_total", labels, eventful(random).cumsum().round(3)),
        Stream("pump", labels, np.stack([eventful(random), eventful(random)], 1), ("flow", "pressure")),
    ]


class Sender(threading.Thread):
    """One host's streams, in order, each request to either server. `scores` is by name and step."""

    def __init__(self, host, urls, seed):
        super().__init__(daemon=True)
        self._random, self._urls = np.random.default_rng(seed), urls
        self.host, self.streams = host, streams_of(host, self._random)
        self.times = STEP * (int(time.time()) // STEP - MOST_STEPS + np.arange(MOST_STEPS))
        self.sent, self.until, self.scores, self.wrongs = 0, MOST_STEPS, {}, []
        self.answered = self.retried = 0
        self.answers_to_drop = self.requests_to_double = 0

    def run(self):
        with httpx.Client(trust_env=False) as self._client, ThreadPoolExecutor(2) as threads:
            while self.sent < self.until:
                span = slice(self.sent, min(self.sent + self._random.choice([1, 1, 2, 5, 20]), self.until))
                urls = self._random.permutation(self._urls).tolist()
                if self.requests_to_double:
                    self.requests_to_double -= 1
                    list(threads.map(self._deliver, [span] * 2, [urls, urls[::-1]]))
                else:
                    self._deliver(span, urls)
                self.sent, self.answered = span.stop, self.answered + 1
                time.sleep(_PAUSE_SECONDS * (self.until == MOST_STEPS))

    def _deliver(self, span, urls):
        entries = [stream.entry(self.times, span) for stream in self.streams]
        for attempt, url in enumerate(itertools.cycle(urls)):
            try:  # A request that is given up on may still be served, after its successors.
                response = self._client.post(f"{url}/v1/points?scores=true", json=entries, timeout=1 + attempt)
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
        count = span.stop - span.start
        answer = response.json() if response.status_code == 200 else {}
        if not answer or answer["accepted"] + answer["duplicate"] != count * len(self.streams):
            self.wrongs.append(f"{self.host} from step {span.start}: {response.status_code} {response.text[:300]}")
        for each in answer.get("scores", ()):
            stream, step = divmod(each["index"], count)
            place = self.streams[stream].name, span.start + step
            if self.scores.setdefault(place, each) is not each:
                self.wrongs.append(f"{self.host} {place} was accepted twice")
            self.scores[place] = each["score"]
