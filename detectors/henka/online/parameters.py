"""The values that a detector's parameters may take."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

from henka.errors import InputError


class Range(NamedTuple):
    """A number from `low` to `high`. It must be whole if the default is an `int`."""

    default: float
    low: float
    high: float

    def check(self, name: str, value: Any) -> float:
        whole = isinstance(self.default, int)
        is_number = isinstance(value, (int, Integral) if whole else (float, Real)) and not isinstance(value, bool)
        if not (is_number and self.low <= value <= self.high):
            kind = "a whole number" if whole else "a number"
            raise InputError(f"{name} must be {kind} from {self.low:g} to {self.high:g}, got {value!r}")
        return int(value) if whole else float(value)


class Choice(NamedTuple):
    """One of a few words."""

    default: str
    words: tuple[str, ...]

    def check(self, name: str, value: Any) -> str:
        if not (isinstance(value, str) and value in self.words):
            raise InputError(f"{name} must be one of {', '.join(self.words)}, got {value!r}")
        return value


Accepted = Mapping[str, Range | Choice]


def checked(detector: str, accepted: Accepted, given: Mapping[str, Any]) -> dict[str, Any]:
    """Every parameter, as plain Python values, with defaults for those not given."""
    for name in given:
        if name not in accepted:
            raise InputError(f"{detector} has no parameter {name!r}; it has {', '.join(accepted)}")
    return {name: rule.check(f"{detector}: {name}", given.get(name, rule.default)) for name, rule in accepted.items()}
