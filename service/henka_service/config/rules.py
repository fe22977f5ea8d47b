"""Rules: what the file says about matching streams, and how several rules combine."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from henka.errors import InputError
from henka.monitor.settings import Settings
from henka_service.fields import Duration, Match, Section

SETTINGS = {field.name.rstrip("_"): field.name for field in dataclasses.fields(Settings)}
"""From a key of the file to the field of `Settings`."""

Missing = Literal["record", "alert", "zero"]


class StreamOptions(NamedTuple):
    """What the rules ask of the service, as opposed to the detector."""

    ignored: bool = False
    drop_labels: frozenset[str] = frozenset()
    missing: Missing = "record"
    missing_after: int | None = None

    def shuts_out(self, labels: Iterable[str]) -> bool:
        """Whether a stream with these labels, made under earlier rules, can get no more points."""
        return self.ignored or not self.drop_labels.isdisjoint(labels)


class Rule(Section):
    """Every field of `Settings` is a key too. `Settings` checks those values."""

    model_config = ConfigDict(extra="allow")

    match: Match
    ignore: bool | tuple[str, ...] = ()
    drop_labels: tuple[str, ...] = ()
    missing: Missing | None = None
    missing_after: Annotated[Duration, Field(gt=0)] | None = None

    @field_validator("ignore", mode="plain")
    @classmethod
    def _flag_or_windows(cls, value: Any) -> bool | tuple[str, ...]:
        if isinstance(value, bool):
            return value
        if not isinstance(value, list):
            raise InputError("expected true, false or a list of dates and windows")
        return tuple(check_setting("ignore", value))

    @model_validator(mode="after")
    def _keeps_the_name(self) -> Self:
        if "__name__" in self.drop_labels:
            raise InputError("drop_labels cannot drop __name__")
        return self

    @property
    def settings(self) -> Mapping[str, Any]:
        return self.model_extra or {}


def check_setting(key: str, value: Any) -> Any:
    """Raise `InputError` unless `Settings` takes this value."""
    if key == "model" and not (value is None or (isinstance(value, str) and value)):
        raise InputError(f"expected the name of an uploaded model, got {value!r}")
    try:
        Settings(**{SETTINGS[key]: value})
    except InputError as error:  # The caller names the key, with its place.
        raise InputError(str(error).removeprefix(key).lstrip(": ")) from None
    return value


def combine_settings(start: Mapping[str, Any], rules: Iterable[Rule]) -> Settings:
    """Later rules win. Ignored windows add up, and `detectors` is merged parameter by parameter.

    A rule's `type` is that of every variable, but for those that a rule lists as `counters`.
    """
    rules = list(rules)
    if any("type" in rule.settings for rule in rules):
        start = {**start, "counters": ()}
    values, windows, detectors = dict(start), list(start.get("ignore", ())), dict[str, Any]()
    for rule in rules:
        values |= {SETTINGS[key]: value for key, value in rule.settings.items()}
        windows += () if isinstance(rule.ignore, bool) else rule.ignore
        for name, given in rule.settings.get("detectors", {}).items():
            earlier = detectors.get(name)
            if isinstance(earlier, dict) and given is not False:
                given = earlier | ({} if given is True else given)
            detectors[name] = given
    values.update(ignore=tuple(dict.fromkeys(windows)), detectors=detectors)
    return Settings(**values)


def combine_options(rules: Iterable[Rule]) -> StreamOptions:
    """Later rules win. Dropped labels add up."""
    options = StreamOptions()
    for rule in rules:
        options = StreamOptions(
            rule.ignore if isinstance(rule.ignore, bool) else options.ignored,
            options.drop_labels.union(rule.drop_labels),
            rule.missing or options.missing,
            rule.missing_after or options.missing_after,
        )
    return options
