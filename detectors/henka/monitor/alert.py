"""An alert: one episode on one stream, and the sentence that explains it."""

import math
from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from zoneinfo import ZoneInfo

from henka.units import DAY, HOUR, MINUTE, SECOND

Kind = Literal["spike", "shift", "drift", "variance", "pattern", "flatline", "correlation", "silence"]
Direction = Literal["up", "down"]

CHANGED_CORRELATION = 0.5
"""A correlation that has changed less is not the story: one variable has strayed from the other."""


@dataclass(frozen=True, slots=True)
class Alert:
    """Times are Unix milliseconds. `score` is the episode's highest so far.

    `before` is what was expected and `after` what came. In a `variance` or `pattern` alert, they are the size of
    the swings, and in a `correlation` alert the pair's correlation. `variables` ranks a vector stream's variables,
    each with its share of the evidence.

    >>> Alert("shift", "up", 2.4, 50_520_000, 50_700_000, None, 0.120, 0.181, ("cusum",)).summary("latency")
    'latency rose 51%, from 0.120 to 0.181, at 14:02 UTC and stayed there'
    """

    kind: Kind
    direction: Direction
    score: float
    onset: int
    fired_at: int
    resolved_at: int | None
    before: float
    after: float
    detectors: tuple[str, ...]
    variables: tuple[tuple[str, float], ...] = ()
    lasted: int | None = None
    """The milliseconds until a shift came back, if it did."""
    is_rate: bool = False
    """Whether `before` and `after` are amounts a second."""
    variable: str | None = None
    """On a vector stream, the variable that set the alert off. `before` and `after` are its."""
    partner: str | None = None
    """In a `correlation` alert, the other variable of the pair."""
    others: int = 0
    """How many more of the stream's variables left their forecasts with it."""
    is_misfit: bool = False
    """Whether only a rule's own detector or model saw this `pattern`. Then `before` and `after` are values."""

    def summary(self, name: str, timezone: str = "UTC") -> str:
        """One plain sentence about the stream of this name."""
        company = f"; {self.others} other variable{'s' * (self.others > 1)} moved too"
        return self._describe(name, timezone) + company * (self.others > 0)

    def _describe(self, name: str, timezone: str) -> str:
        subject = f"{self.variable} of {name}" if self.variable else name
        before, after = (text + "/s" * self.is_rate for text in _tell_apart(self.before, self.after))
        onset = datetime.fromtimestamp(self.onset / SECOND, ZoneInfo(timezone))
        clock = f"{onset:%H:%M %Z}" + (f" on {onset.day} {onset:%b}" if self.fired_at - self.onset > 12 * HOUR else "")
        up, amount = self.direction == "up", f"{self._relative_change()}from {before} to {after},"
        match self.kind:
            case "spike":
                return f"{subject} {'spiked' if up else 'dipped'} to {after} at {clock}, when {before} was expected"
            case "shift":
                ending = "and stayed there" if self.lasted is None else f"and came back after {_spell(self.lasted)}"
                return f"{subject} {'rose' if up else 'fell'} {amount} at {clock} {ending}"
            case "drift":
                return f"{subject} has drifted {self.direction} {amount} since {clock}"
            case "variance":
                swings = f"its swings went from ±{before} to ±{after}"
                return f"{subject} became {'noisier' if up else 'calmer'} at {clock}: {swings}"
            case "pattern" if self.is_misfit:
                judge = "its model" if "model" in self.detectors else f"the {self.detectors[-1]} detector"
                return f"{subject}, at {after}, looked unusual to {judge} at {clock}"
            case "pattern":
                return f"{subject} changed its rhythm at about {clock}"
            case "flatline":
                stuck = _tell_apart(self.after, self.after)[0] + "/s" * self.is_rate
                return f"{subject} got stuck at {stuck} at {clock}, though it usually varies"
            case "correlation":
                return self._describe_pair(name, clock)
            case "silence":
                return f"{name} sent nothing after {clock}"

    def _describe_pair(self, name: str, clock: str) -> str:
        if abs(self.after - self.before) < CHANGED_CORRELATION:
            side = "high" if self.direction == "up" else "low"
            news = f"{self.variable} of {name} became too {side} for {self.partner} at {clock}"
            return f"{news}, though the two are usually tied"
        verb = "started" if abs(self.before) < CHANGED_CORRELATION / 2 else "stopped"
        way = "together" if (self.after if verb == "started" else self.before) > 0 else "in opposite ways"
        change = f"their correlation went from {self.before:z.2f} to {self.after:z.2f}"
        return f"{self.variable} and {self.partner} of {name} {verb} moving {way} at {clock}: {change}"

    def _relative_change(self) -> str:
        ratio = self.after / self.before if self.before > 0 else math.inf
        if 3 <= ratio < 1000:
            return f"{ratio:.{int(ratio < 10)}f}-fold, "
        return f"{abs(ratio - 1):.0%}, " if 0 <= ratio < 3 and abs(ratio - 1) >= 0.01 else ""


def _tell_apart(first: float, second: float) -> tuple[str, str]:
    """Both numbers to three digits of the larger, or to as many more as show their difference."""
    size, gap = max(abs(first), abs(second)), abs(first - second)
    if size == 0:
        return "0", "0"
    if not 1e-6 <= size < 1e15:
        return f"{first:.6g}", f"{second:.6g}"
    decimals = max(2 - math.floor(math.log10(size)), -math.floor(math.log10(gap or size)), 0)
    return _with_decimals(first, decimals), _with_decimals(second, decimals)


def _with_decimals(number: float, decimals: int) -> str:
    is_small_beside_the_other = 0 < abs(number) < 10 ** (1 - decimals) and abs(number) >= 1e-4
    return f"{number:.2g}" if is_small_beside_the_other else f"{number:z,.{0 if number == int(number) else decimals}f}"


def _spell(duration: int) -> str:
    for unit, word in ((DAY, "days"), (HOUR, "hours"), (MINUTE, "minutes")):
        if duration >= 2 * unit:
            return f"{round(duration / unit)} {word}"
    return f"{round(duration / SECOND)} seconds"
