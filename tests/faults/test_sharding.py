"""The sharding in docs/scaling.md, run by a real Prometheus."""

import json
import re
from pathlib import Path

import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.components import wait_for
from tests.redises import Redis
from tests.servers import henka_server
from tests.stack import programs

HOSTS = [f"host-{number}" for number in range(12)]
NAMES = ("load", "heat", "host")
GROUP = {"name": "host", "by": ["instance"], "step": "1s", "wait": "20s", "variables": {"load": "load", "heat": "heat"}}


def documented(servers):
    page = (Path(__file__).parent.parent.parent / "docs/scaling.md").read_text()
    (block,) = re.findall(r"```yaml\n(remote_write:.*?)```", page, re.DOTALL)
    return yaml.safe_load(re.sub(r"http://henka-(\d):8470", lambda found: servers[int(found[1])].url, block))


def health(server):
    families = text_string_to_metric_families(server.client.get("/metrics?collect[]=health").text)
    return {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}


def test_each_host_and_its_group_stay_on_one_server(tmp_path):
    lines = (f'{name}{{instance="{host}"}} 1\n' for name in NAMES[:2] for host in HOSTS)
    (tmp_path / "hosts.prom").write_text("".join(lines))
    (tmp_path / "henka.yml").write_text(json.dumps({"groups": [GROUP]}))
    with (
        Redis(tmp_path) as redis,
        programs.node_exporter(tmp_path, "textfile") as exporter,
        henka_server(tmp_path, "--config", "henka.yml", store=redis.url) as one,
        henka_server(tmp_path, "--config", "henka.yml", store=redis.url) as two,
    ):
        config = documented([one, two])
        for queue in config["remote_write"]:
            queue["queue_config"] = {"batch_send_deadline": "100ms"}
        job = {"job_name": "hosts", "honor_labels": True, "static_configs": [{"targets": [exporter]}]}
        job["metric_relabel_configs"] = [{"source_labels": ["__name__"], "regex": "load|heat", "action": "keep"}]
        config |= {"global": {"scrape_interval": "500ms"}, "scrape_configs": [job]}

        def streams():
            found = one.client.get("/v1/streams", params={"match": '{instance=~"host-.*"}'}).json()["streams"]
            return sum(each["name"] == "host" and each["points"] >= 2 for each in found) == len(HOSTS) and found

        with programs.prometheus(tmp_path, config, "--scrape.discovery-reload-interval=100ms"):
            found = wait_for(streams, 90)
        counts = [health(one), health(two)]

    assert sorted((each["name"], each["labels"]["instance"]) for each in found) == sorted(
        (name, host) for name in NAMES for host in HOSTS
    )
    assert {label for each in found for label in each["labels"]} == {"instance", "job"}
    for each in counts:
        assert each["henka_points_total", "accepted"] > 0
        assert each["henka_points_total", "duplicate"] == each["henka_conflicts_total",] == 0
