"""Tokens: what each may do, and each real sender's way of presenting one."""

import base64
import re

import httpx
import influxdb
import influxdb_client
import pytest
from influxdb_client.client.write_api import SYNCHRONOUS
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader

from henka.errors import InputError
from henka_service.access import read_tokens
from henka_service.api.access import is_open, needed
from henka_service.api.routers import ROUTERS
from tests.components import free_port, wait_for
from tests.servers import henka_server
from tests.stack import exported
from tests.stack.programs import prometheus

ADMIN, READ, WRITE, NEXT = "secret-admin", "secret-read", "secret:write+/=", "secret-next"
TOKENS = {"HENKA_TOKEN": ADMIN, "HENKA_READ_TOKEN": READ, "HENKA_WRITE_TOKEN": WRITE, "HENKA_WRITE_TOKEN_2": NEXT}
OPEN = {"/", "/docs", "/healthz", "/readyz", "/ping", "/static/x"}
WRITING = {"/v1/points", "/api/v1/write", "/v1/metrics", "/write", "/api/v2/write", "/v1/backfill", "/query"}
COMPUTING = {"/v1/compare", "/v1/models/x/score"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with henka_server(tmp_path_factory.mktemp("access"), "--log-level", "debug", env=TOKENS) as server:
        yield server
        assert "secret" not in server.log.read_text()


@pytest.fixture
def ask(server):
    with httpx.Client(base_url=server.url, trust_env=False, timeout=60) as client:
        yield lambda method, path, header=None, **more: client.request(
            method, path, headers={"Authorization": header} if header else {}, **more
        )


def test_every_route_takes_only_the_tokens_that_it_should(ask):
    routes = [route for router in ROUTERS for route in router.routes]
    asked = {(method, re.sub("{.*?}", "x", route.path)) for route in routes for method in route.methods}
    assert len(asked) > 30
    for method, path in asked | {("GET", "/v1/to-come"), ("PATCH", "/v1/to-come"), ("POST", "/static/x")}:
        is_reading = method in ("GET", "HEAD")
        if is_reading and path in OPEN:
            expected = [None] * 5
        elif path in ("/v1/access", "/v1/groups"):
            expected = [401, 401, None, None, None]
        elif path in WRITING:
            expected = [401, 401, 403, None, None]
        else:
            expected = [401, 401, None if is_reading or path in COMPUTING else 403, 403, None]
        headers = [None, *(f"Bearer {token}" for token in (ADMIN[:-1], READ, WRITE, ADMIN))]
        statuses = [ask(method, path, header).status_code for header in headers]
        assert [status if status in (401, 403) else None for status in statuses] == expected, (method, path)


def test_a_refusal_says_what_is_needed_and_a_token_learns_its_scopes(ask):
    assert ask("GET", "/metrics").headers["www-authenticate"].startswith("Bearer")
    assert "can only write; use the server's HENKA_READ_TOKEN" in ask("GET", "/metrics", f"Bearer {WRITE}").text
    assert ask("GET", "/v1/access", f"bearer {NEXT}").json() == {"scopes": ["write"], "token_required": True}


@pytest.mark.parametrize("header", ["Bearer", "Token :", "Basic !", "Basic Og==", "Basic YQ", ADMIN, b"Bearer \xff"])
def test_what_is_no_token_is_refused(ask, header):
    assert ask("POST", "/write?p=&u=%ff", header).status_code == 401


def test_only_influxdb_routes_take_a_token_in_the_address(ask):
    assert ask("POST", "/write", params={"u": "me", "p": WRITE}, content="query x=1").status_code == 204
    assert ask("POST", "/api/v2/write", f"Token me:{WRITE}", content="pair x=1").status_code == 204
    assert ask("GET", "/v1/streams", params={"p": ADMIN}).status_code == 401
    assert ask("GET", "/v1/streams", "Basic " + base64.b64encode(f":{READ}".encode()).decode()).status_code == 200


def test_influxdb_clients(server):
    port, line = server.client.base_url.port, {"measurement": "one", "fields": {"x": 1}}
    client = influxdb.InfluxDBClient("127.0.0.1", port, "me", WRITE, "db")
    client.create_database("db")
    client.write_points([line])
    with pytest.raises(influxdb.exceptions.InfluxDBClientError, match="403"):
        influxdb.InfluxDBClient("127.0.0.1", port, "me", READ, "db").write_points([line])
    with influxdb_client.InfluxDBClient(server.url, WRITE, org="any") as client:
        client.write_api(SYNCHRONOUS).write("any", record="two x=1")
    assert [len(exported.held(server, name)) for name in ("one_x", "two_x")] == [1, 1]


def test_opentelemetry_with_its_usual_variable(server, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", f"Authorization=Bearer%20{NEXT}")
    exporter = OTLPMetricExporter(f"{server.url}/v1/metrics", timeout=60)
    provider = MeterProvider([PeriodicExportingMetricReader(exporter, float("inf"))], shutdown_on_exit=False)
    provider.get_meter("shop").create_counter("orders").add(1)
    provider.force_flush(60_000)
    assert len(exported.held(server, "orders_total")) == 1


def test_prometheus_writes_with_either_scheme_and_scrapes_with_a_read_token(server, tmp_path):
    def writing(name, **credentials):
        keep = [{"source_labels": ["__name__"], "regex": "up", "action": "keep"}]
        relabel = [*keep, {"target_label": "by", "replacement": name}]
        queue = {"batch_send_deadline": "100ms"}
        return {
            "url": f"{server.url}/api/v1/write",
            "write_relabel_configs": relabel,
            "queue_config": queue,
        } | credentials

    target = {"static_configs": [{"targets": [server.url.removeprefix("http://")]}], "scrape_interval": "500ms"}
    config = {
        "scrape_configs": [{"job_name": "henka", "authorization": {"credentials": READ}, **target}],
        "remote_write": [
            writing("bearer", authorization={"credentials": WRITE}),
            writing("basic", basic_auth={"username": "me", "password": WRITE}),
        ],
    }
    with prometheus(tmp_path, config, port=free_port()):
        wait_for(lambda: [each["value"] for each in exported.streams(server, "up")] == [1, 1], 90)


def test_a_new_route_is_protected():
    assert (needed("GET", "/v2/new"), needed("POST", "/v2/new")) == ("read", "admin")
    assert not any(is_open("GET", path) for path in ("/v2/new", "/static", "/docs/x", "/healthz\n", "//"))


def test_tokens_come_from_the_environment():
    environment = {"HENKA_READ_TOKEN": "a\n", "HENKA_WRITE_TOKEN": "a", "HENKA_TOKEN": " ", "HENKA_TOKEN_FILE": "/b"}
    assert read_tokens(environment) == {b"a": {"read", "write"}}
    with pytest.raises(InputError, match="HENKA_TOKEN holds a line break"):
        read_tokens({"HENKA_TOKEN": "a\nb"})
