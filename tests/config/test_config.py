import re

import pytest
from typer.testing import CliRunner

from henka.errors import InputError
from henka.monitor.settings import Settings
from henka_service.cli.main import app
from henka_service.config import Config, StreamOptions, load_config
from henka_service.series import Series

RULES = """
timezone: Europe/Berlin
ignore: [2027-12-25]
rules:
  - match: '{env="prod"}'
    direction: up
    for: 5m
    drop_labels: [replica]
    detectors: {sst: {window: 64, rank: 3}}
  - match: latency
    direction: down
    ignore: [2027-12-31]
    drop_labels: [pod]
    missing: alert
    detectors: {sst: {rank: 2}, cusum: false}
  - {match: '{__name__=~"go_.*"}', ignore: true}
  - {match: go_goroutines, ignore: false}
  - {match: queue_count, type: gauge}
"""


@pytest.fixture
def write(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "henka.yaml").write_text(text, encoding)
        return tmp_path / "henka.yaml"

    return write


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "rules:\n#  - match: a\nroutes:\n"])
def test_everything_is_optional(write, text):
    assert load_config(write(text)).settings_for({"__name__": "a"}) == Settings()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_later_rules_win_and_lists_add_up(write, encoding):
    config, labels = load_config(write(RULES, encoding)), {"__name__": "latency", "env": "prod"}
    assert config.settings_for(labels) == Settings(
        timezone="Europe/Berlin",
        direction="down",
        for_="5m",
        ignore=["2027-12-25", "2027-12-31"],
        detectors={"sst": {"window": 64, "rank": 2}, "cusum": False},
    )
    assert config.options_for(labels) == StreamOptions(False, {"replica", "pod"}, "alert")
    assert [config.options_for({"__name__": name}).ignored for name in ("go_gc", "go_goroutines")] == [True, False]


@pytest.mark.parametrize(
    ("name", "declared", "expected"),
    [
        ("a", None, "gauge"),
        ("a_total", None, "counter"),
        ("a_total", "delta", "delta"),
        ("a", "counter", "counter"),
        ("queue_count", "counter", "gauge"),
    ],
)
def test_the_type_comes_from_a_rule_then_the_sender_then_the_suffix(write, name, declared, expected):
    assert load_config(write(RULES)).settings_for({"__name__": name}, declared).type == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("timezon: UTC", "line 1: timezon: unknown key; did you mean timezone?"),
        ("timezone: Mars", "line 1: timezone: expected a zone"),
        ("false_alerts: 3", "line 1: false_alerts: expected a count above zero per period"),
        ("- a", "line 1: expected keys and values"),
        ("rules:\n- match: a\n  diretion: up", "line 3: rules[0].diretion: unknown key; did you mean direction?"),
        ("rules:\n- match: a\n- match: b\n  for: soon", "line 4: rules[1].for: expected a duration"),
        ("rules:\n- match: a\n  detectors: {sst: {windw: 3}}", "windw"),
        ("rules:\n- match: a\n  ignore: [someday]", "line 3: rules[0].ignore: "),
        ("rules:\n- match: a\n  missing_after: 0s", "line 3: rules[0].missing_after: "),
        ("rules:\n- match: a\n  drop_labels: pod", "rules[0].drop_labels: expected a list"),
        ("rules:\n- direction: up", "line 2: rules[0].match: this key is required"),
        ('rules:\n- match: {env="prod"}', "rules[0].match: expected a selector in quotes"),
        ("rules:\n- match: a\n  for: 1m\n  for: 2m", "line 4: not valid YAML: the key for is given twice"),
        ("rules:\n\t- match: a", "line 2: not valid YAML"),
        ("groups:\n- {name: a, variables: {x: y}, setp: 1m}", "groups[0].setp: unknown key; did you mean step?"),
        ("groups:\n- name: a\n  variables: {x: y}\n  derived: {z: x / w}", "groups[0]: derived z uses w, which"),
        ("groups:\n- name: a\n  variables: {x: y}\n  derived: {z: x.real}", "line 4: groups[0].derived.z: cannot"),
        ("groups: [{name: a, variables: {x: y}, derived: {x: x + 1}}]", "x is both a variable and derived"),
        ("groups: [{name: a, variables: {x: 'rate(y)'}}]", "groups[0].variables.x: expected a selector"),
        ("groups: [{name: a, variables: {x: y}, step: 0}]", "step must be at least 1s"),
        ("groups: [{name: a, variables: {x: y}, wait: 30s}]", "wait must be from 2 to 120 times the step"),
        ("groups: [{name: a, variables: {x: y}, by: [__name__]}]", "by cannot hold __name__"),
        ("groups: [{name: a, variables: {x: y}}, {name: a, variables: {x: z}}]", "2 groups are named 'a'"),
        (f"groups: [{{name: a, variables: {dict.fromkeys(map(str, range(65)), 'y')}}}]", "at most 64 variables"),
        ("rules: [{match: a, model: [b]}]", "rules[0].model: expected the name of an uploaded model"),
        ("routes:\n- budget: lots", "line 2: routes[0].budget: expected none, or a count"),
        ("routes: [{name: a}, {name: a}]", "2 routes are named 'a'"),
        ("routes:\n- receivers: [{email: {}}]", "routes[0].receivers[0]: expected one of webhook,"),
        ("routes:\n- receivers: [{slack: {url: '${NOT_SET}'}}]", "slack.url: the environment variable NOT_SET is not"),
        ("routes:\n- receivers: [{webhook: 'http://x'}]", "webhook: expected keys and values, as in {url: ...}"),
        ("rules: [cpu]", "rules[0]: expected keys and values, as in {match: ...}"),
        ("groups: [cpu]", "groups[0]: expected keys and values"),
        ("routes: [cpu]", "routes[0]: expected keys and values"),
        ("[" * 5000, "nested too deeply"),
    ],
)
def test_a_mistake_is_named_with_its_place(write, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load_config(write(text))


@pytest.mark.parametrize(
    "receiver",
    [
        "{slack: {url: 'htp://x/hunter2'}}",
        "{slack: 'https://x/hunter2'}",
        "{slack: {https://x/hunter2}}",
        "{slack: {url: 'https://x/hunter2}}",
        "{slack: {ulr: 'https://x/hunter2'}}",
        "{slack: {url: '${SECRET}'}}",
        "{webhook: {url: 'https://x', secret: 'whsec_hunter2!'}}",
        "{webhook: {url: 'https://x', secret: *hunter2}}",
        "{webhook: {url: 'https://x', secret: !hunter2 }}",
        "{pagerduty: {routing_key: hunter2}}",
    ],
)
def test_an_error_never_repeats_a_secret(write, monkeypatch, receiver):
    monkeypatch.setenv("SECRET", "hunter2")
    with pytest.raises(InputError) as refusal:
        load_config(write(f"routes: [{{receivers: [{receiver}]}}]"))
    assert "hunter2" not in str(refusal.value)


def test_a_variable_is_expanded_and_stays_hidden(write, monkeypatch):
    monkeypatch.setenv("SECRET", "hunter2")
    config = load_config(write("routes: [{receivers: [{slack: {url: 'https://x/${SECRET}'}}]}]"))
    config = config.with_webhook("https://y/hunter2")
    assert list(config.named_receivers) == ["default/slack", "--webhook/webhook"]
    assert config.routes[0].receivers[0].url.get_secret_value() == "https://x/hunter2"
    assert "hunter2" not in repr(config)


def test_check_config_passes_warns_and_fails(write):
    text = """
groups: [{name: host, by: [instance], step: 1m, variables: {a: x, b: y}, derived: {c: a / b}}]
routes: [{receivers: [{webhook: {url: "https://example.org/hook", secret: "${NOT_SET}"}}]}]
"""
    result = CliRunner().invoke(app, ["check-config", str(write(text))])
    assert result.exit_code == 0
    assert "1 group" in result.stdout
    assert "NOT_SET" in result.stderr
    result = CliRunner().invoke(app, ["check-config", str(write("rules: [{match: a, x: 1}]"))])
    assert (result.exit_code, "rules[0].x" in result.stderr) == (2, True)


def test_a_rule_can_say_that_a_name_ending_in_sum_is_a_gauge():
    half = Series("queue_sum", histogram="queue")
    assert Config().scoring_of(half) is None
    assert Config.model_validate({"rules": [{"match": "queue_sum", "type": "gauge"}]}).scoring_of(half).type == "gauge"
