"""The options that every method takes, and the kinds of value that an option may have."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple, cast

from henka.errors import InputError
from henka.expression import Expression
from henka.online.parameters import Accepted, Choice, Range, checked

MOST_VARIABLES = 512


class Auto(NamedTuple):
    """A number from `low` to `high`, whole if they are. `auto`, or None, leaves it to the fit."""

    low: float
    high: float
    default: None = None

    def check(self, name: str, value: Any) -> float | None:
        return None if value is None or value == "auto" else Range(self.low, self.low, self.high).check(name, value)


class Column(NamedTuple):
    """The name of a variable."""

    default: str | None = None

    def check(self, name: str, value: Any) -> str | None:
        if not (value is None or isinstance(value, str)):
            raise InputError(f"{name} must be the name of a column, got {value!r}")
        return value


class Formulas(NamedTuple):
    """Names of new variables, and the arithmetic that makes each."""

    default: None = None

    def check(self, name: str, value: Any) -> dict[str, str]:
        value = {} if value is None else value
        if not (isinstance(value, Mapping) and all(isinstance(key, str) and key for key in value)):
            raise InputError(f"{name} must map names to formulas, such as {{'ratio': 'cpu / traffic'}}, got {value!r}")
        if len(value) > MOST_VARIABLES:
            raise InputError(f"{name} may have {MOST_VARIABLES} formulas, got {len(value)}")
        return {key: Expression(text).text for key, text in value.items()}


Options = Mapping[str, Range | Choice | Auto | Column | Formulas]

BANDWIDTH = Auto(1e-6, 1e6)  # In standard deviations.
CALIBRATION = Choice("auto", ("auto", "law", "rows", "blocks"))

COMMON: Options = {
    "false_alarms": Range(0.01, 1e-12, 0.5),
    "calibration": CALIBRATION,
    "power": Choice("none", ("none", "auto", "box-cox", "yeo-johnson")),
    "derived": Formulas(),
    "window": Range(1, 1, 1000),
}


def checked_options(method: str, accepted: Options, given: Mapping[str, Any]) -> dict[str, Any]:
    """Every option, with defaults for those not given. A number may come as text, as it does from a command line."""
    typed = dict(given)
    for name, value in given.items():
        if isinstance(value, str) and isinstance(rule := accepted.get(name), Range | Auto):
            with suppress(ValueError):
                typed[name] = type(rule.low if rule.default is None else rule.default)(value)
    return checked(method, cast(Accepted, accepted), typed)
