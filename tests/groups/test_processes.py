"""Real servers, killed and side by side, against `henka backtest`; and `henka backfill` from the real Prometheus."""

import json

import numpy as np
import polars as pl
from prometheus_client.parser import text_string_to_metric_families
from typer.testing import CliRunner

from henka.fitted import Model
from henka_service.cli.main import app
from henka_service.series import Series
from henka_service.times import now
from tests.backtest.history import alerts, configured
from tests.groups.hosts import GROUP, START, during, members, naive_rows
from tests.ingest import prompb
from tests.servers import henka_server
from tests.stack import programs

MINUTES = 600
RULES = [{"match": "host", "model": "healthy"}]


def points(entries):
    return [
        {"name": series.name, "labels": series.labels, "times": times.tolist(), "values": values.tolist()}
        for series, times, values in entries
    ]


def rows(server, instance):
    recent = server.client.get(f"/v1/streams/{Series('host', {'instance': instance}).id}").json()["recent"]
    return np.array([list(point["raw"].values()) for point in recent], float)


def test_two_servers_and_a_kill_give_the_backtests_alerts_and_scores(tmp_path, redis_url):
    entries, config = members(MINUTES), configured(tmp_path, groups=[GROUP], rules=RULES)
    model = Model("hotelling").fit(naive_rows(entries)[:, 2:], columns=["cpu", "traffic"]).to_bytes()
    entries[0][2][2000:2100] += 15
    (tmp_path / "healthy.npz").write_bytes(model)
    (tmp_path / "points.json").write_text(json.dumps(points(entries)))
    given = "--model", tmp_path / "healthy.npz", "--scores", tmp_path / "scores.csv"
    expected = alerts(tmp_path / "points.json", *config, *given)
    assert {it["name"] for it in expected} == {"load", "host"}

    def send(server, *parts):
        server.client.post("/v1/points", json=points(parts)).raise_for_status()

    with (
        henka_server(tmp_path, *config, store=redis_url) as survivor,
        henka_server(tmp_path, *config, store=redis_url) as doomed,
    ):
        doomed.client.put("/v1/models/healthy", content=model).raise_for_status()
        send(doomed, *during(entries, 0, 29_400))
        for second in range(29_400, 31_200, 50):
            for server, part in zip((doomed, survivor), during(entries, second - 20, second + 50), strict=True):
                send(server, part)
        doomed.process.kill()
        send(survivor, *during(entries, 31_000, 60 * MINUTES))
        served = survivor.client.get("/v1/alerts").json()["alerts"]
        detail = survivor.client.get(f"/v1/streams/{Series('host', {'instance': 'a'}).id}").json()
        scrape = survivor.client.get("/metrics").text
    assert {it["id"]: it for it in served} == {it["id"]: it for it in expected}

    written = pl.read_csv(tmp_path / "scores.csv", infer_schema_length=None).filter(name='host{instance="a"}')
    assert [point["score"] for point in detail["recent"][-64:]] == written["score"][-64:].to_list()
    assert written["model"][-64:].null_count() == 0
    (family,) = (it for it in text_string_to_metric_families(scrape) if it.name == "henka_detector_score")
    exported = {sample.labels["detector"] for sample in family.samples if sample.labels["metric"] == "host"}
    assert exported == set(detail["detectors"]) >= {"model", "hotelling", "graphical_lasso"}


def test_a_backfill_sends_each_groups_members_together(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setattr("henka_service.backfill.upload._USUAL_POINTS", 1)
    shift = now() // 60_000 * 60 - 7200 - START
    entries = [(series, times + shift, values) for series, times, values in members(100)]
    from_file = [(Series(series.name, series.labels | {"instance": "b"}), *rest) for series, *rest in entries]
    (tmp_path / "points.json").write_text(json.dumps(points(from_file)))
    with (
        programs.prometheus(tmp_path, programs.TAKES_HISTORY) as prometheus,
        henka_server(
            tmp_path,
            *configured(tmp_path, groups=[GROUP]),
            env={"HENKA_TOKEN": "secret", "HENKA_WRITE_TOKEN": "writer"},
        ) as server,
    ):
        for series, times, values in entries:
            samples = zip((1000 * times).tolist(), values.tolist(), strict=True)
            prometheus.load(prompb.series(series.name, *samples, **series.labels))
        for source in ["--prometheus", prometheus.url, "--query", '{instance="a"}'], [str(tmp_path / "points.json")]:
            result = CliRunner().invoke(
                app, ["backfill", "--server", server.url, *source], env={"HENKA_TOKEN": "writer"}
            )
            assert result.exit_code == 0, result.output
        for instance in "ab":
            np.testing.assert_allclose(rows(server, instance), naive_rows(entries)[:, 1:], rtol=1e-12)
