import numpy as np
import polars as pl
import pytest

from henka_service.times import format_time, now
from tests.backtest.history import POINTS, alerts, backtest, configured, noisy
from tests.ingest import prompb
from tests.stack import programs

TIMES = (now() // 60_000 - POINTS - 5 + np.arange(POINTS)) * 60_000
COLUMNS = {"a": noisy(0, (900, 910)), "b": noisy(1)}


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with programs.prometheus(tmp_path_factory.mktemp("prometheus"), programs.TAKES_HISTORY) as prometheus:
        samples = {host: zip(TIMES.tolist(), values.tolist(), strict=True) for host, values in COLUMNS.items()}
        prometheus.load(*(prompb.series("cpu", *own, host=host) for host, own in samples.items()))
        yield prometheus.url


def test_a_selector_gives_the_alerts_that_a_file_of_its_samples_gives(url, tmp_path):
    columns = {f'cpu{{host="{host}"}}': values for host, values in COLUMNS.items()}
    pl.DataFrame({"time": TIMES} | columns).write_csv(tmp_path / "cpu.csv")
    found = alerts("--prometheus", url, "--query", "cpu", "--since", "2d")
    assert [it["labels"] for it in found] == [{"host": "a"}]
    assert found == alerts(tmp_path / "cpu.csv")


def test_a_group_is_joined_from_prometheus_as_from_a_file(url, tmp_path):
    config = configured(tmp_path, groups=[{"name": "both", "variables": {it: f'cpu{{host="{it}"}}' for it in COLUMNS}}])
    pl.DataFrame({"time": TIMES} | COLUMNS).write_csv(tmp_path / "both.csv")
    found = [
        it for it in alerts("--prometheus", url, "--query", "cpu", "--since", "2d", *config) if it["name"] == "both"
    ]
    assert found
    assert found == alerts(tmp_path / "both.csv", "--joint")


def test_an_expression_is_a_stream_named_by_it(url):
    found = alerts("--prometheus", url, "--query", "sum(cpu)", "--since", "2d")
    assert [(it["name"], it["fired_at"]) for it in found] == [("sum(cpu)", format_time(int(TIMES[900])))]


@pytest.mark.parametrize(("query", "cause"), [("absent_metric", "no series"), ("sum(", "parse error")])
def test_a_query_that_gives_nothing_says_why(url, query, cause):
    assert cause in backtest("--prometheus", url, "--query", query, exits=2).stderr
