"""Groups: which scalar streams are joined into one vector stream, and how."""

from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, PlainValidator, model_validator

from henka.errors import InputError
from henka.expression import Expression
from henka.units import MINUTE, SECOND
from henka_service import limits
from henka_service.fields import Duration, Match, Section
from henka_service.series import Series, check_name

USUAL_OPEN_STEPS = 2
MOST_OPEN_STEPS = 120


def _name(text: str) -> str:
    check_name(text, "a name")
    if not text.isprintable():
        raise InputError(f"a name must be printable, got {text[:64]!r}")
    return text


def _formula(text: Any) -> Expression:
    return Expression(text)


Name = Annotated[str, AfterValidator(_name)]


class Group(Section):
    """Each set of values of the `by` labels gives one stream."""

    name: Name
    by: tuple[Name, ...] = ()
    step: Duration = MINUTE
    wait: Duration | None = None
    variables: Annotated[dict[Name, Match], Field(min_length=1)]
    derived: dict[Name, Annotated[Expression, PlainValidator(_formula)]] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if self.name.startswith("henka_"):
            raise InputError("a group's name cannot start with henka_, which marks henka's own series")
        if "__name__" in self.by:
            raise InputError("by cannot hold __name__: members of different names would never meet")
        if self.step < SECOND:
            raise InputError("step must be at least 1s")
        if not USUAL_OPEN_STEPS <= self.open_steps <= MOST_OPEN_STEPS:
            raise InputError(f"wait must be from {USUAL_OPEN_STEPS} to {MOST_OPEN_STEPS} times the step")
        if (count := len(self.variables) + len(self.derived)) > limits.VARIABLES:
            raise InputError(f"a group can have at most {limits.VARIABLES} variables, derived ones too; got {count}")
        known = list(self.variables)
        for name, formula in self.derived.items():
            if name in known:
                raise InputError(f"{name} is both a variable and derived")
            if unknown := [each for each in formula.names if each not in known]:
                raise InputError(f"derived {name} uses {unknown[0]}, which is not among {', '.join(known)}")
            known.append(name)
        return self

    @property
    def open_steps(self) -> int:
        return USUAL_OPEN_STEPS if self.wait is None else -(-self.wait // self.step)

    @cached_property
    def members(self) -> tuple[str, ...]:
        """The variables that streams feed, sorted."""
        return tuple(sorted(self.variables))

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The joined stream's variables, sorted."""
        return tuple(sorted([*self.variables, *self.derived]))

    @cached_property
    def meaning(self) -> bytes:
        """What the joined stream has learnt holds only while this stays the same."""
        selectors = [self.variables[name].text for name in self.members]
        formulas = ["".join(self.derived[name].text.split()) for name in sorted(self.derived)]
        return repr((self.step, self.columns, selectors, formulas)).encode()

    def stream_for(self, member: Series) -> Series:
        """Its values are levels, since counters have become rates on the way."""
        labels = {label: value for label in sorted(self.by) if (value := member.labels.get(label))}
        return Series(self.name, labels, "gauge", derived=True)
