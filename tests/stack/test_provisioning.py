"""The files that Compose ships, checked without a server."""

import runpy
import subprocess
from pathlib import Path

import pytest
import yaml

from henka_service.config import load_config
from tests import components

ROOT = Path(__file__).parent.parent.parent
DOCKER = ROOT / "docker"


def run(program, *arguments):
    done = subprocess.run([components.find(program), *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_dashboards_are_what_their_script_builds():
    built = runpy.run_path(DOCKER / "grafana/build_dashboards.py")["files"]()
    assert built == {path.name: path.read_text() for path in (DOCKER / "grafana/dashboards").iterdir()}


def test_each_program_accepts_its_file():
    run("promtool", "check", "config", DOCKER / "prometheus/prometheus.yml")
    run("amtool", "check-config", DOCKER / "alertmanager/alertmanager.yml")
    assert load_config(DOCKER / "henka.yaml").warnings == []


def test_compose_publishes_on_loopback_and_mounts_files_that_exist():
    for service in yaml.safe_load((ROOT / "compose.yaml").read_text())["services"].values():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
        assert all((ROOT / mount.split(":")[0]).exists() for mount in service.get("volumes", []) if mount[0] == ".")


HEALTHY = {
    'up{job="henka"}': "1x40",
    "henka_store_up": "1x40",
    "henka_store_errors_total": "3x40",
    "henka_overloads_total": "3x40",
    "henka_damaged_streams": "0x40",
    'henka_streams{state="scoring"}': "9x40",
    'henka_points_total{outcome="accepted"}': "0+100x40",
    'henka_points_rejected_total{reason="late"}': "0+1x40",
    'henka_notifications_pending{receiver="r"}': "1x40",
    'henka_notifications_total{receiver="r",outcome="delivered"}': "0+1x40",
    'henka_notifications_total{receiver="r",outcome="failed"}': "2x40",
    'henka_pushed_samples_total{outcome="refused"}': "0x40",
}
FAULTS = {
    None: {},
    "HenkaDown": {'up{job="henka"}': "0x40"},
    "HenkaStoreDown": {"henka_store_up": "0x40"},
    "HenkaStoreErrors": {"henka_store_errors_total": "0+1x40"},
    "HenkaNoPoints": {
        'henka_points_total{outcome="accepted"}': "5x40",
        'henka_points_rejected_total{reason="late"}': "0x40",
    },
    "HenkaOverloaded": {"henka_overloads_total": "0+1x40"},
    "HenkaRejectingPoints": {'henka_points_rejected_total{reason="late"}': "0+10x40"},
    "HenkaDamagedStreams": {"henka_damaged_streams": "2x40"},
    "HenkaAtStreamLimit": {'henka_exploded_label_values{metric="m",label="id"}': "900x40"},
    "HenkaNotificationsStuck": {'henka_notifications_total{receiver="r",outcome="delivered"}': "4x40"},
    "HenkaNotificationsFailed": {'henka_notifications_total{receiver="r",outcome="failed"}': "0x30 1x9"},
    "HenkaPushLosingScores": {'henka_pushed_samples_total{outcome="refused"}': "0+1x40"},
}


@pytest.mark.parametrize("alert", FAULTS)
def test_each_fault_fires_its_own_health_alert_and_no_other(alert, tmp_path):
    firing = {
        "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": "40m",
        "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else [],
    }
    inputs = [{"series": series, "values": values} for series, values in (HEALTHY | FAULTS[alert]).items()]
    test = {"interval": "1m", "input_series": inputs, "promql_expr_test": [firing]}
    rules = [str(DOCKER / "prometheus/henka.rules.yml")]
    (tmp_path / "test.yml").write_text(yaml.safe_dump({"rule_files": rules, "tests": [test]}))
    run("promtool", "test", "rules", tmp_path / "test.yml")
