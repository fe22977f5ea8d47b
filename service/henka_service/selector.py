"""Prometheus selectors, such as `latency{env="prod", host=~"db.*"}`."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, reduce
from operator import or_
from typing import NamedTuple

import promql_parser
import re2  # type: ignore[import-untyped]
from promql_parser import MatchOp

from henka.errors import InputError

LONGEST = 16_384
_REMEMBERED_VALUES = 65_536
_QUOTED = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`"""
_SHAPE = re.compile(rf"(?P<name>[\w:]*)\s*(?:\{{(?P<matchers>(?:[\w\s,=!~]|{_QUOTED})*)\}})?")
_EXAMPLE = 'expected a selector such as latency{env="prod"} or {__name__="disk.free"}'


class Matcher(NamedTuple):
    label: str
    accepts: Callable[[str], bool]
    op: MatchOp
    value: str

    @property
    def equals(self) -> str | None:
        """The one value that it accepts, if it is a plain `=`."""
        return self.value if self.op == MatchOp.Equal else None


class Selector:
    """Matches as Prometheus does: a missing label is an empty one, and a regular expression is RE2, anchored.

    Unlike a query, a selector may match the empty set of labels: `{env!="dev"}` and `{}` are allowed.
    """

    def __init__(self, text: str) -> None:
        self.text = text.strip()
        self.matchers = _parse(self.text)

    def matches(self, labels: Mapping[str, str]) -> bool:
        """`labels` holds the stream's name as `__name__`."""
        return all(accepts(labels.get(label, "")) for label, accepts, _, _ in self.matchers)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Selector) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __repr__(self) -> str:
        return f"Selector({self.text!r})"


class SelectorSet:
    """Many selectors at once, at one look-up for each label that any of them names."""

    def __init__(self, selectors: Sequence[Selector]) -> None:
        self._all = (1 << len(selectors)) - 1
        by_label: dict[str, list[tuple[int, Matcher]]] = defaultdict(list)
        for position, selector in enumerate(selectors):
            for matcher in selector.matchers:
                by_label[matcher.label].append((1 << position, matcher))
        self._vetoes = [(label, _vetoes(matchers)) for label, matchers in by_label.items()]

    def matching(self, labels: Mapping[str, str]) -> int:
        """A bit mask: bit `i` is set if selector `i` matches."""
        vetoed = 0
        for label, vetoes in self._vetoes:
            vetoed |= vetoes(labels.get(label, ""))
        return self._all & ~vetoed


def _vetoes(matchers: list[tuple[int, Matcher]]) -> Callable[[str], int]:
    """From a value of one label to the mask of the selectors that it rules out."""
    by_equality, allowed, others = 0, defaultdict[str, int](int), []
    by_pattern, wanted, unwanted = 0, [], []
    for bit, matcher in matchers:
        if matcher.op == MatchOp.Equal and not by_equality & bit:
            by_equality |= bit
            allowed[matcher.value] |= bit
        elif matcher.op == MatchOp.Re and not by_pattern & bit:
            by_pattern |= bit
            wanted.append((bit, matcher.value))
        elif matcher.op == MatchOp.NotRe:
            unwanted.append((bit, matcher.value))
        else:
            others.append((bit, matcher.accepts))
    satisfied, offended = _matched_by(wanted), _matched_by(unwanted)

    @lru_cache(_REMEMBERED_VALUES)
    def vetoes(value: str) -> int:
        vetoed = by_equality & ~allowed.get(value, 0) | by_pattern & ~satisfied(value) | offended(value)
        for bit, accepts in others:
            if not accepts(value):
                vetoed |= bit
        return vetoed

    return vetoes


def _matched_by(patterns: list[tuple[int, str]]) -> Callable[[str], int]:
    """From a value to the bits of the regular expressions that it matches, in one pass."""
    if len(patterns) < 2:
        alone = [(bit, _compile(pattern)) for bit, pattern in patterns]
        return lambda value: sum(bit for bit, matches in alone if matches(value))
    together = re2.Set.FullMatchSet(_options())
    for _, pattern in patterns:
        together.Add(pattern)
    try:
        together.Compile()
    except re2.error:  # Too large for one automaton.
        first, second = _matched_by(patterns[::2]), _matched_by(patterns[1::2])
        return lambda value: first(value) | second(value)
    return lambda value: reduce(or_, (patterns[at][0] for at in together.Match(value) or ()), 0)


def _compile(pattern: str) -> Callable[[str], bool]:
    try:
        fullmatch = re2.compile(pattern, _options()).fullmatch
    except re2.error:
        raise InputError(f"{pattern!r} is not a regular expression in RE2's syntax") from None
    return lambda value: fullmatch(value.encode()) is not None


def _options() -> re2.Options:
    options = re2.Options()
    options.dot_nl, options.log_errors = True, False
    return options


def _parse(text: str) -> list[Matcher]:
    if len(text) > LONGEST:
        raise InputError(f"a selector can be at most {LONGEST} characters long, got {len(text)}")
    refusal = f"{_EXAMPLE}, got {text[:200]!r}"
    # Only a name and braces reach the parser, which would take any expression, however deep.
    if not (text and (shape := _SHAPE.fullmatch(text))):
        raise InputError(refusal)
    try:
        # It wants a matcher that rejects the empty string, so it is given one, which is dropped again.
        parsed = promql_parser.parse(f'{shape["name"]}{{_="_",{shape["matchers"] or ""}}}')
    except ValueError as error:
        raise InputError(f"{refusal}: {str(error)[:200]}") from None
    if not isinstance(parsed, promql_parser.VectorSelector) or parsed.matchers.or_matchers:
        raise InputError(refusal)
    matchers = [_matcher(each.name, each.op, each.value) for each in parsed.matchers.matchers[1:]]
    return [_matcher("__name__", MatchOp.Equal, parsed.name), *matchers] if parsed.name else matchers


def _matcher(label: str, op: MatchOp, value: str) -> Matcher:
    if op == MatchOp.Equal:
        return Matcher(label, value.__eq__, op, value)
    if op == MatchOp.NotEqual:
        return Matcher(label, value.__ne__, op, value)
    matches, wanted = _compile(value), op == MatchOp.Re
    return Matcher(label, lru_cache(4096)(lambda found: matches(found) == wanted), op, value)
