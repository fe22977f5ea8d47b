"""What is still to be delivered. A lane carries one incident's messages to one receiver, in order."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

import msgspec

from henka.units import DAY, MINUTE, SECOND
from henka_service.alerting.receivers.base import Message, Receiver
from henka_service.alerting.views import Notification
from henka_service.config import Config

GIVE_UP_AFTER = DAY
MOST_WAITING = 10_000
"""Lanes with messages waiting for one receiver. Past this, the oldest fail."""

_LONGEST_BACKOFF = MINUTE

Result = Literal["delivered", "retried", "failed"]


class Attempt(NamedTuple):
    lane: str
    message: str
    result: Result
    error: str | None = None


class Lane(msgspec.Struct):
    incident: str
    receiver: str
    labels: dict[str, str]
    queue: list[Message] = []
    latest: Message | None = None
    """Kept for a receiver that needs it repeated."""
    closed: bool = False
    """No more messages will be added."""
    next_at: int = 0
    attempts: int = 0
    """That failed in a row."""
    error: str | None = None
    first_delivered_at: int | None = None
    delivered_at: int | None = None
    failed: int = 0
    """Messages given up on."""

    @property
    def key(self) -> str:
        return f"{self.incident} {self.receiver}"

    @property
    def is_behind(self) -> bool:
        """An end that is only waiting out the receiver's hold does not count."""
        is_holding = self.latest and not self.attempts and len(self.queue) == self.closed
        return bool(self.queue) and not is_holding


class Lanes:
    def __init__(self, config: Config, lanes: Iterable[Lane] = ()) -> None:
        self.config, self.receivers = config, config.named_receivers
        self.open = {lane.key: lane for lane in sorted(lanes, key=lambda lane: lane.key)}
        self.changed: dict[str, Lane] = {}
        """Since the last commit. Those no longer in `open` are finished."""
        self.results = Counter[tuple[str, Result]]()

    def add(self, notification: Notification) -> None:
        incident = notification.report.incident
        for receiver in self.config.receivers_of(incident.route):
            key = f"{incident.id} {receiver}"
            if key not in self.open and notification.event == "resolved":
                continue  # A receiver added since has not heard of it.
            labels = incident.labels | ({"metric": incident.name} if incident.name else {})
            lane = self.changed[key] = self.open.setdefault(key, Lane(incident.id, receiver, labels))
            # With the time, so that a receiver does not take an incident that reopens for a repeat.
            identity = f"{key} {incident.notified_at} {notification.event}"
            digest = hashlib.blake2b(identity.encode(), digest_size=12).hexdigest()
            lane.queue.append(Message(f"msg_{digest}", notification, lane.labels))
            lane.closed = notification.event == "resolved"

    def due(self, now: int) -> Iterator[tuple[Lane, Receiver, Message]]:
        """New messages first: a repeat can wait."""
        ready = [lane for lane in self.open.values() if lane.next_at <= now]
        for lane in sorted(ready, key=lambda lane: (not lane.queue, lane.attempts)):
            receiver = self.receivers[lane.receiver]
            too_young = lane.first_delivered_at is not None and now < lane.first_delivered_at + receiver.shortest_life
            if lane.queue and not (too_young and lane.queue[0].notification.event == "resolved"):
                yield lane, receiver, lane.queue[0]
            elif lane.latest and receiver.repeat and now >= (lane.delivered_at or 0) + receiver.repeat:
                yield lane, receiver, lane.latest

    def settle(self, attempt: Attempt, now: int) -> None:
        if not (lane := self.open.get(attempt.lane)):
            return
        self.changed[lane.key] = lane
        self.results[lane.receiver, attempt.result] += 1
        queued = bool(lane.queue) and lane.queue[0].id == attempt.message
        if attempt.result == "retried" or (attempt.result == "failed" and not queued):
            lane.attempts, lane.error = lane.attempts + 1, attempt.error
            lane.next_at = now + min(SECOND << min(lane.attempts - 1, 20), _LONGEST_BACKOFF)
            return
        message = lane.queue.pop(0) if queued else lane.latest
        lane.attempts = 0
        if attempt.result == "failed":
            lane.failed, lane.error = lane.failed + 1, attempt.error
        else:
            lane.first_delivered_at, lane.delivered_at = lane.first_delivered_at or now, now
            lane.error = lane.error if lane.failed else None
            receiver = self.receivers.get(lane.receiver)
            lane.latest = message if receiver and receiver.repeat else None
        if lane.closed and not lane.queue:
            self._finish(lane)

    def expire(self, now: int) -> None:
        """Give up on what can no longer be delivered, so that a dead receiver's queue stays bounded."""
        waiting = Counter[str]()
        for lane in reversed(list(self.open.values())):
            waiting[lane.receiver] += bool(lane.queue)
            if lane.receiver not in self.receivers:
                self._abandon(lane, "the receiver left the configuration")
            elif lane.queue and waiting[lane.receiver] > MOST_WAITING:
                self._abandon(lane, f"over {MOST_WAITING:,} incidents were waiting")
            elif lane.attempts and lane.queue and now - lane.queue[0].notification.time > GIVE_UP_AFTER:
                self.settle(Attempt(lane.key, lane.queue[0].id, "failed", f"{lane.error}, for a day"), now)

    def _abandon(self, lane: Lane, why: str) -> None:
        if lane.queue:
            self.results[lane.receiver, "failed"] += len(lane.queue)
            lane.failed, lane.error = lane.failed + len(lane.queue), why
        self._finish(lane)

    def _finish(self, lane: Lane) -> None:
        lane.queue, lane.latest, lane.attempts = [], None, 0
        self.changed[lane.key] = self.open.pop(lane.key)
