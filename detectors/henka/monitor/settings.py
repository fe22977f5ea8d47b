"""What a user can say about a stream."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, get_args, get_type_hints
from zoneinfo import ZoneInfo

import numpy as np

from henka.errors import InputError
from henka.monitor.calendar import Windows
from henka.monitor.features import RELATIONAL_DETECTORS
from henka.units import HOUR, SECOND, parse_duration, parse_rate

if TYPE_CHECKING:
    from henka.online import Detector

_RELATIONS_MEMORY = 4096  # Or a broken relation would be learned before its evidence had gathered.


@dataclass(frozen=True, kw_only=True, eq=False)
class Settings:
    """Values are spelled as in the configuration file. One that cannot be used raises `InputError`, naming it."""

    false_alerts: str = "1/30d"
    direction: Literal["both", "up", "down"] = "both"
    min_change: str | float = 0
    for_: str | float = 0
    on_shift: Literal["adapt", "hold"] = "adapt"
    timezone: str = "UTC"
    type: Literal["gauge", "counter", "delta"] = "gauge"
    step: str | float | None = None
    aggregate: Literal["mean", "sum", "count", "max"] = "mean"
    detectors: Mapping[str, Mapping[str, Any] | bool] = field(default_factory=dict)
    ignore: Sequence[str] = ()
    counters: Sequence[str] = ()
    """The variables of a vector stream that are counters, whatever `type` says."""
    model: str | None = None
    """Names the exact fitted model that also scores the stream, so that another model means other settings."""

    def __post_init__(self) -> None:
        for name, words in _CHOICES.items():
            if getattr(self, name) not in words:
                raise InputError(f"{name} must be one of {', '.join(words)}, got {getattr(self, name)!r}")
        readers: dict[str, Callable[[], object]] = {
            "false_alerts": lambda: self.false_alert_period,
            "min_change": lambda: self.smallest_change,
            "for": lambda: self.shortest_alert,
            "timezone": self._check_timezone,
            "step": lambda: self.bucket,
            "detectors": lambda: self.detectors == {} or self.build_detectors(),  # Spares the import of numba.
            "ignore": lambda: self.windows,
            "counters": self._check_counters,
        }
        for name, read in readers.items():
            try:
                read()
            except InputError as error:
                raise InputError(f"{name}: {error}") from error

    @cached_property
    def false_alert_period(self) -> float:
        """The milliseconds in which one false alert is tolerated."""
        count, period = parse_rate(self.false_alerts)
        if period / count < HOUR:
            raise InputError(f"at most 1/1h can be honoured, got {self.false_alerts!r}")
        return period / count

    @cached_property
    def smallest_change(self) -> tuple[float, float]:
        """As an amount, and as a share of the level before. One of the two is 0."""
        spelled = str(self.min_change).strip()
        try:
            amount = float(spelled.removesuffix("%"))
        except ValueError:
            amount = math.nan
        if not 0 <= amount < math.inf:
            raise InputError(f"expected an amount such as 0.5 or a share such as 10%, got {self.min_change!r}")
        return (0.0, amount / 100) if spelled.endswith("%") else (amount, 0.0)

    @cached_property
    def shortest_alert(self) -> int:
        return parse_duration(self.for_)

    @cached_property
    def bucket(self) -> int:
        """`step` in milliseconds; 0 if there is none."""
        if self.step is None:
            return 0
        if (step := parse_duration(self.step)) < SECOND:
            raise InputError(f"must be at least 1s, got {self.step!r}")
        return step

    @cached_property
    def windows(self) -> Windows | None:
        if not isinstance(self.ignore, list | tuple) or not all(isinstance(text, str) for text in self.ignore):
            raise InputError(f"expected a list of dates and windows, got {self.ignore!r}")
        return Windows(self.ignore, self.timezone) if self.ignore else None

    def ignores(self, time: int) -> bool:
        """Whether this Unix millisecond is in a declared date or window."""
        return self.windows is not None and bool(self.windows.contain(np.array([time]))[0])

    def build_detectors(self, variables: int = 1) -> dict[str, "Detector"]:
        """The usual ones for so many variables that are not turned off, and the others that are turned on."""
        from henka.online import DETECTORS

        if not isinstance(self.detectors, Mapping):
            raise InputError(f"expected parameters by detector, such as {{sst: {{rank: 3}}}}, got {self.detectors!r}")
        for name, given in self.detectors.items():
            if name not in DETECTORS:
                raise InputError(f"there is no detector {name!r}; there are {', '.join(DETECTORS)}")
            if not (isinstance(given, bool) or (isinstance(given, Mapping) and all(type(key) is str for key in given))):
                raise InputError(f"{name} takes its parameters by name, or false, got {given!r}")
            if isinstance(given, Mapping) and "variables" in given:
                raise InputError(f"{name} has no parameter 'variables'; it takes those of the stream")
        built = {}
        for name, kind in DETECTORS.items():
            is_relational = variables > 1 and name in RELATIONAL_DETECTORS
            given = self.detectors.get(name, kind.by_default or is_relational)
            if given is not False:
                defaults = {"memory": _RELATIONS_MEMORY} if is_relational else {}
                built[name] = kind(variables=variables, **{**defaults, **({} if given is True else given)})
        return built

    def _check_counters(self) -> None:
        if not isinstance(self.counters, list | tuple) or not all(isinstance(name, str) for name in self.counters):
            raise InputError(f"expected a list of variables' names, got {self.counters!r}")

    def _check_timezone(self) -> None:
        try:
            ZoneInfo(self.timezone)
        except (KeyError, ValueError, TypeError, OSError) as error:
            raise InputError(f"expected a zone such as UTC or Europe/Berlin, got {self.timezone!r}") from error

    @cached_property
    def json(self) -> str:
        """The same text for the same settings. `Settings(**json.loads(text))` reads it."""
        return json.dumps(asdict(self), sort_keys=True, separators=(",", ":"))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Settings) and self.json == other.json

    def __hash__(self) -> int:
        return hash(self.json)


_CHOICES = {name: get_args(get_type_hints(Settings)[name]) for name in ("direction", "on_shift", "type", "aggregate")}
