"""The node exporter, Prometheus, henka and Redis in a loop, set up by the files that Compose ships."""

import contextlib
import json
import re
import shutil
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import yaml

from henka.units import MINUTE
from henka_service.times import now
from tests import components
from tests.components import wait_for
from tests.servers import henka_server
from tests.stack import exported, programs

ROOT = Path(__file__).parent.parent.parent
COLLECTORS = ("loadavg", "stat", "time", "textfile")
SCRAPES = {"scrape_interval": "1s", "evaluation_interval": "1s"}
VARIABLES = {"$metric": "checkout_seconds", "$job": ".*", "$instance": ".*", "$__range": "1h", "$__rate_interval": "1m"}


def shipped(name, addresses):
    """One of Compose's files, with its host names replaced by addresses on loopback."""
    text = (ROOT / "docker" / name).read_text()
    return yaml.safe_load(re.sub(r"[a-z-]+:\d{4}\b", lambda found: addresses[found[0]], text))


@pytest.fixture(scope="module")
def loop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loop")
    henka_port, redis_port, manager_port = (components.free_port() for _ in range(3))
    with contextlib.ExitStack() as stack:
        addresses = {
            "node-exporter:9100": stack.enter_context(programs.node_exporter(folder, *COLLECTORS)),
            "henka:8470": f"127.0.0.1:{henka_port}",
            "localhost:8470": f"127.0.0.1:{henka_port}",
            "alertmanager:9093": f"127.0.0.1:{manager_port}",  # Down, which must hold nothing up.
        }
        redis_options = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]["redis"]["command"][1:]
        stack.enter_context(components.redis_server(redis_port, folder, *redis_options))

        (folder / "henka.yaml").write_text(yaml.safe_dump(shipped("henka.yaml", addresses)))
        loop = SimpleNamespace(folder=folder, addresses=addresses)

        def start_henka():
            store = f"redis://127.0.0.1:{redis_port}"
            loop.henka = stack.enter_context(henka_server(folder, "--config=henka.yaml", store=store, port=henka_port))

        start_henka()
        loop.start_henka = start_henka
        config = shipped("prometheus/prometheus.yml", addresses)
        config["global"] |= SCRAPES
        config["remote_write"][0] |= {
            "queue_config": {"batch_send_deadline": "200ms", "max_backoff": "1s"},
            "metadata_config": {"send_interval": "2s"},
        }
        shutil.copy(ROOT / "docker/prometheus/henka.rules.yml", folder)
        loop.prometheus = stack.enter_context(programs.prometheus(folder, config))

        values = np.random.default_rng(0).normal(np.repeat([100, 130], [800, 5]))
        fault = {"times": (now() - MINUTE * np.arange(805)[::-1]).tolist(), "values": values.tolist()}
        labels = {"job": "shop", "instance": "a"}
        loop.henka.client.post("/v1/points", json={"name": "checkout_seconds", "labels": labels} | fault)
        wait_for(lambda: loop.prometheus.query('count_over_time(henka_value{metric="node_load1"}[1m]) > 2'), 90)
        yield loop


def test_raw_prometheus_data_just_works(loop):
    (load,) = exported.streams(loop.henka, "node_load1")
    assert load["labels"] == {"cluster": "compose", "job": "node", "instance": loop.addresses["node-exporter:9100"]}
    assert loop.prometheus.query('henka_value{metric="node_load1", job="node"}')
    wait_for(lambda: exported.detail(loop.henka, "go_memstats_mallocs_total")["type"] == "counter")
    wait_for(lambda: exported.detail(loop.henka, "go_threads")["type"] == "gauge")
    names = {stream["name"] for stream in exported.streams(loop.henka, '{__name__=~"henka_.*|go_gc_duration.*"}')}
    assert names - {"go_gc_duration_seconds_mean"} == {"go_gc_duration_seconds_count"}


def test_a_series_that_vanishes_stops_being_exported(loop):
    (loop.folder / "brief.prom").write_text("# TYPE brief counter\nbrief 7\n")
    wait_for(lambda: exported.values(loop.henka).get("brief") == 0)  # By its metadata, a rate.
    (loop.folder / "brief.prom").unlink()
    wait_for(lambda: "brief" not in exported.values(loop.henka))
    assert exported.detail(loop.henka, "brief")["state"] == "stale"


@pytest.mark.parametrize("name", ["fleet", "stream"])
def test_every_dashboard_query_returns_data(loop, name):
    text = (ROOT / f"docker/grafana/dashboards/{name}.json").read_text()
    board = json.loads(re.sub(r"\$\w+", lambda found: VARIABLES.get(found[0], found[0]), text))
    queries = [target for panel in board["panels"] for target in panel.get("targets", [])]
    queries += board["annotations"].get("list", [])
    assert len(queries) >= 8
    for query in queries:
        span = {} if query.get("instant") else {"start": int(time.time()) - 60, "end": int(time.time()), "step": 1}
        assert loop.prometheus.query(query["expr"], **span), query["expr"]
    for variable in board["templating"]["list"]:
        if variable["type"] == "query":
            selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            assert loop.prometheus.get(f"/api/v1/label/{label}/values", params={"match[]": selector}).json()["data"]


def test_the_health_rules_run_on_metrics_that_exist(loop):
    (group,) = loop.prometheus.get("/api/v1/rules").json()["data"]["groups"]
    assert {rule["health"] for rule in group["rules"]} == {"ok"}
    assert "firing" not in {rule["state"] for rule in group["rules"]}
    for name in set(re.findall(r"henka_(?!push|exploded)\w+", " ".join(rule["query"] for rule in group["rules"]))):
        assert loop.prometheus.query(name), name


def test_prometheus_catches_up_without_loss_and_no_sample_ever_failed(loop):
    assert exported.total(loop.henka, "henka_points_rejected_total") == 0
    loop.henka.process.kill()
    time.sleep(5)
    loop.start_henka()
    back = now()
    wait_for(lambda: exported.held(loop.henka, "node_time_seconds")[-1][0] > back, 60)

    held = exported.held(loop.henka, "node_time_seconds")
    (scraped,) = loop.prometheus.query("node_time_seconds[1h]")
    scraped = [(round(at * 1000), float(value)) for at, value in scraped["values"]]
    assert held == [point for point in scraped if held[0][0] <= point[0] <= held[-1][0]]
    assert held[0][0] < back - 5000
    assert loop.prometheus.own_metric("prometheus_remote_storage_samples_retried_total") > 0
    assert loop.prometheus.own_metric("prometheus_remote_storage_samples_failed_total") == 0
    assert exported.total(loop.henka, "henka_points_rejected_total") == 0


def test_vmagent(loop):
    scrape = {"job_name": "vmagent", "static_configs": [{"targets": [loop.addresses["node-exporter:9100"]]}]}
    config = {"global": {"scrape_interval": "1s"}, "scrape_configs": [scrape]}
    with programs.vmagent(loop.folder, config, f"{loop.henka.url}/api/v1/write") as agent:
        wait_for(lambda: "go_gc_duration_seconds_count" in exported.values(loop.henka, job="vmagent"), 60)
        assert agent.own_metric("vmagent_remotewrite_packets_dropped_total") == 0
    assert exported.values(loop.henka, job="vmagent")["node_time_seconds"] == pytest.approx(time.time(), abs=300)
