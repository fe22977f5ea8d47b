import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from henka.errors import InputError
from henka_service.selector import Selector, SelectorSet

LABELS = {"__name__": "http.latency", "env": "prod", "path": "/a\nb", "städte": "Köln"}


@pytest.mark.parametrize(
    ("text", "matches"),
    [
        ('{"http.latency"}', True),
        ("http_latency", False),
        ('{__name__=~".*latency", env="prod",}', True),
        ('{env=~"pro"}', False),
        ('{env=~"dev|prod"}', True),
        ('{env=~"p|xprod"}', False),
        ('{env!~"[[:alpha:]]+"}', False),
        ("{env!='dev'}", True),
        ('{team=""}', True),
        ('{team=~".+"}', False),
        ('{path=~"/a.b"}', True),
        ('{"städte"=~"K.ln"}', True),
        ('{env="prod", env="dev"}', False),
        (" {} ", True),
    ],
)
def test_matches_as_prometheus_does(text, matches):
    assert Selector(text).matches(LABELS) is matches


@pytest.mark.parametrize(
    "text",
    [
        "",
        "a.b",
        "rate(a[5m])",
        "a[5m]",
        "a{} offset 5m",
        "a{} + b",
        "a{b=1}",
        'a{b=~"("}',
        'a{b="1" or c="2"}',
        "a{",
        "1",
    ],
)
def test_refuses_what_is_not_a_selector(text):
    with pytest.raises(InputError, match="expected a selector"):
        Selector(text)


@pytest.mark.parametrize("text", ["a{} + " + "(" * 5000, "a{}" + "+a" * 8000, "a" * 20_000])
def test_refuses_deep_and_long_text_briefly(text):
    with pytest.raises(InputError) as refusal:
        Selector(text)
    assert len(str(refusal.value)) < 500


def test_a_pattern_that_would_backtrack_for_ever_returns():
    assert not Selector('{a=~"(x+x+)+y"}').matches({"a": "x" * 4000})


values = st.sampled_from(["", "x", "y", "x|y", ".+"])
matchers = st.tuples(st.sampled_from("abc"), st.sampled_from(["=", "!=", "=~", "!~"]), values)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(matchers, max_size=3), max_size=8), st.dictionaries(st.sampled_from("abc"), values))
def test_a_set_agrees_with_its_selectors_one_by_one(drawn, labels):
    selectors = [Selector("{" + ",".join(f'{a}{op}"{b}"' for a, op, b in each) + "}") for each in drawn]
    assert SelectorSet(selectors).matching(labels) == sum(each.matches(labels) << i for i, each in enumerate(selectors))


def test_a_set_takes_more_patterns_than_one_automaton_can_hold():
    selectors = [Selector(f'{{a=~"{at}:\\\\pL{{40}}"}}') for at in range(6)]
    assert SelectorSet(selectors).matching({"a": "3:" + "é" * 40}) == 1 << 3
