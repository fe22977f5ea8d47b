"""The manual's examples, as a reader would paste them."""

import itertools
import json
import os
import re
import shlex
import subprocess
import tomllib

import numpy as np
import pytest
import typer
import yaml

from henka import Model
from henka_service.cli.main import app
from henka_service.config import load_config
from tests.components import find
from tests.docs.pages import PAGES, blocks, prose, shell_lines
from tests.servers import henka_server

RUN_ELSEWHERE = "docs/library.md", "docs/methods.md"  # By tests/online and tests/fitted.
PROMETHEUS_KEYS = {"global", "remote_write", "scrape_configs"}
COMMANDS = typer.main.get_command(app).commands


def each(examples):
    examples = list(examples)
    assert examples
    return pytest.mark.parametrize("code", [pytest.param(code, id=page) for page, code in examples])


def henka_commands():
    for page, line in shell_lines():
        for arguments in re.findall(r"(?:^(?:\w+=\S+ )*|\| )(?:\S+/)?henka ([a-z](?:'[^']*'|[^|>&])*)", line):
            yield page, arguments


@each(block for block in blocks("python") if block[0] not in RUN_ELSEWHERE)
def test_python_runs(code):
    exec(code, {})


@each(blocks("yaml"))
def test_yaml_is_valid_for_henka_or_prometheus(code, tmp_path):
    path = tmp_path / "example.yaml"
    path.write_text(code)
    if yaml.safe_load(code).keys() & PROMETHEUS_KEYS:
        subprocess.run([find("promtool"), "check", "config", path], check=True)
    else:
        load_config(path, unset=[])


def test_json_and_toml_parse():
    assert [json.loads(code) for _, code in blocks("json")]
    assert [tomllib.loads(code) for _, code in blocks("toml")]


@each(henka_commands())
def test_command_lines_parse(code):
    name, *arguments = shlex.split(code, comments=True)
    COMMANDS[name].make_context(name, arguments)


@pytest.mark.parametrize("page", PAGES)
def test_commands_in_the_text_have_those_options(page):
    for name, rest in re.findall(r"`henka ([a-z][\w-]*)([^`]*)`", prose(page)):
        known = set(itertools.chain.from_iterable(option.opts for option in COMMANDS[name].params))
        assert set(re.findall(r"--[\w-]+", rest)) <= known | {"--help"}, name


def test_curl_examples_succeed_on_a_server(tmp_path):
    for file, columns in {"engine.model": ("speed", "heat", "noise"), "latency.model": ("load", "latency")}.items():
        table = dict(zip(columns, np.random.default_rng(0).normal(size=(len(columns), 200)), strict=True))
        (tmp_path / file).write_bytes(Model("hotelling").fit(table).to_bytes())
    (tmp_path / ".curlrc").write_text('fail-with-body\nnoproxy = "*"\n')
    examples = [(page, line) for page, line in shell_lines() if line.startswith("curl ")]
    assert examples
    with henka_server(tmp_path) as server:
        for page, line in examples:
            assert "localhost:8470" in line, page
            command = re.sub(r"(http://)?localhost:8470", server.url, line)
            environment = os.environ | {"CURL_HOME": str(tmp_path)}
            done = subprocess.run(command, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True)
            assert done.returncode == 0, (page, line, done.stdout)
            assert '"rejected":[{' not in done.stdout, (page, line, done.stdout)
