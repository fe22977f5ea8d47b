"""The whole configuration, and what it says about one stream."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, ValidationError, ValidationInfo, field_validator, model_validator

from henka.errors import InputError
from henka.monitor.settings import Settings
from henka_service.alerting.receivers.base import Receiver
from henka_service.config.groups import Group
from henka_service.config.routes import Route
from henka_service.config.rules import Rule, StreamOptions, check_setting, combine_options, combine_settings
from henka_service.fields import Section, check_url
from henka_service.selector import SelectorSet
from henka_service.series import Series

COUNTER_SUFFIXES = ("_total", "_count", "_sum", "_bucket")
_REMEMBERED_COMBINATIONS = 16_384

Thing = TypeVar("Thing")


class Config(Section):
    timezone: str = Settings.timezone
    false_alerts: str = Settings.false_alerts
    ignore: tuple[str, ...] = ()
    external_url: Annotated[str, AfterValidator(check_url)] | None = None
    rules: tuple[Rule, ...] = ()
    groups: tuple[Group, ...] = ()
    routes: tuple[Route, ...] = ()

    @field_validator("timezone", "false_alerts", "ignore", mode="before")
    @classmethod
    def _usable(cls, value: Any, info: ValidationInfo) -> Any:
        return check_setting(str(info.field_name), value)

    @model_validator(mode="after")
    def _distinct_names(self) -> Self:
        for kind in "routes", "groups":
            for name, count in Counter(each.name for each in getattr(self, kind) if each.name).items():
                if count > 1:
                    raise InputError(f"{count} {kind} are named {name!r}")
        return self

    def settings_for(
        self, labels: Mapping[str, str], declared_type: str | None = None, variables: Sequence[str] = ()
    ) -> Settings:
        """`labels` holds the name as `__name__`. The type comes from a rule, else the sender, else the suffix.

        A vector stream's variables have their own suffixes.
        """
        guess = declared_type or ("counter" if labels.get("__name__", "").endswith(COUNTER_SUFFIXES) else "gauge")
        counters = () if declared_type else tuple(name for name in variables if name.endswith(COUNTER_SUFFIXES))
        return self._settings(self._selectors.matching(labels), guess, counters)

    def scoring_of(self, series: Series, variables: Sequence[str] = ()) -> Settings | None:
        """None for a histogram's `_sum`, which only feeds its mean, unless a rule says that it is a gauge."""
        settings = self.settings_for(series.selectable, series.type, variables)
        is_sum = series.histogram and series.name.endswith("_sum")
        return None if is_sum and settings.type != "gauge" else settings

    def options_for(self, labels: Mapping[str, str]) -> StreamOptions:
        return self._options(self._selectors.matching(labels))

    def rules_for(self, labels: Mapping[str, str]) -> list[tuple[int, Rule]]:
        """The matching rules, each with its position in the file."""
        return [(position, rule) for position, rule in enumerate(self.rules) if rule.match.matches(labels)]

    def variables_fed_by(self, labels: Mapping[str, str]) -> Iterator[tuple[int, int]]:
        """The position of each group that a scalar stream belongs to, and of its variable in `Group.members`."""
        selectors, places = self._members
        mask = selectors.matching(labels)
        while mask:
            yield places[(mask & -mask).bit_length() - 1]
            mask &= mask - 1

    def group_of(self, series: Series) -> Group | None:
        """The group that makes a stream of this name and these labels."""
        group = self._named_groups.get(series.name)
        return group if group and all(value and label in group.by for label, value in series.labels.items()) else None

    def check_not_a_group(self, series: Series) -> None:
        if self.groups and not series.derived and self.group_of(series):
            raise InputError(f"the group {series.name} makes the stream of this name and these labels; rename either")

    @cached_property
    def models(self) -> frozenset[str]:
        """The names that rules give."""
        return frozenset(filter(None, (rule.settings.get("model") for rule in self.rules)))

    def with_webhook(self, url: str | None) -> "Config":
        """This configuration and, given a URL, one more route that sends it everything."""
        if url is None:
            return self
        try:
            route = Route.model_validate({"name": "--webhook", "receivers": [{"webhook": {"url": url}}]})
        except ValidationError as error:
            raise InputError(f"--webhook: {error.errors()[0]['ctx']['error']}") from None
        return self.with_route(route)

    def with_route(self, route: Route) -> "Config":
        fields = {name: getattr(self, name) for name in Config.model_fields}
        fields["routes"] = (*self.routes, route)
        return Config.model_construct(**fields)

    @cached_property
    def named_routes(self) -> dict[str, Route]:
        """A route without a name goes by its selector, so that reordering the file keeps its incidents."""
        return _numbered(
            (route.name or (route.match.text if route.match.matchers else "default"), route) for route in self.routes
        )

    def receivers_of(self, route: str) -> dict[str, Receiver]:
        """By names such as `db/slack`, which hold no secret and outlast a change of URL."""
        receivers = self.named_routes[route].receivers if route in self.named_routes else ()
        return _numbered((f"{route}/{type(receiver).__name__.lower()}", receiver) for receiver in receivers)

    @cached_property
    def named_receivers(self) -> dict[str, Receiver]:
        return {name: each for route in self.named_routes for name, each in self.receivers_of(route).items()}

    @property
    def warnings(self) -> list[str]:
        """What is valid, and probably not what was meant."""
        return [
            f"route {name} has no receivers: its incidents are recorded and sent to nobody"
            for name, route in self.named_routes.items()
            if not route.receivers
        ]

    @cached_property
    def _named_groups(self) -> dict[str, Group]:
        return {group.name: group for group in self.groups}

    @cached_property
    def _members(self) -> tuple[SelectorSet, list[tuple[int, int]]]:
        selectors = [group.variables[name] for group in self.groups for name in group.members]
        places = [(at, variable) for at, group in enumerate(self.groups) for variable in range(len(group.members))]
        return SelectorSet(selectors), places

    @cached_property
    def _selectors(self) -> SelectorSet:
        return SelectorSet([rule.match for rule in self.rules])

    @cached_property
    def _settings(self) -> Callable[[int, str, tuple[str, ...]], Settings]:
        start = {"timezone": self.timezone, "false_alerts": self.false_alerts, "ignore": self.ignore}
        return lru_cache(_REMEMBERED_COMBINATIONS)(
            lambda mask, kind, counters: combine_settings(
                start | {"type": kind, "counters": counters}, self._rules_in(mask)
            )
        )

    @cached_property
    def _options(self) -> Callable[[int], StreamOptions]:
        return lru_cache(_REMEMBERED_COMBINATIONS)(lambda mask: combine_options(self._rules_in(mask)))

    def _rules_in(self, mask: int) -> list[Rule]:
        return [rule for position, rule in enumerate(self.rules) if mask >> position & 1]


def _numbered(things: Iterable[tuple[str, Thing]]) -> dict[str, Thing]:
    """The second thing with a name gets `#2` after it."""
    seen, named = Counter[str](), {}
    for name, thing in things:
        seen[name] += 1
        named[name if seen[name] == 1 else f"{name}#{seen[name]}"] = thing
    return named
