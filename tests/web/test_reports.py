import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from henka_service.cli.main import app
from henka_service.report import traces
from henka_service.report.histograms import histograms
from tests.backtest.history import START, alerts, backtest, noisy, write
from tests.web.browser import MARKUP, PHONE, assert_plain_and_fitting, chart_data, drawn, visit


@pytest.fixture
def report(page, tmp_path):
    page.set_viewport_size(PHONE)
    return tmp_path / "report.html"


def henka(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr


def test_a_backtest_leads_from_its_overview_to_each_alert(page, report, tmp_path):
    event = np.isin(np.arange(1500), range(900, 960)).astype(int)
    data = write(tmp_path / "data.csv", {MARKUP: noisy(1, (900, 960)), "calm": noisy(2), "event": event})
    (alert,) = alerts(data, "--report", report, "--labels", "event")
    assert_plain_and_fitting(visit(page, report.as_uri()))
    expect(page.get_by_role("row", name="configured")).to_contain_text("1 of 1")
    page.get_by_role("link", name=alert["summary"]).click()
    expect(page.locator("h1")).to_have_text(alert["summary"])
    assert_plain_and_fitting(drawn(page))
    assert page.locator(".lane").count() == 6
    np.testing.assert_allclose(chart_data(page)[-1], noisy(1, (900, 960)), atol=0.001)
    page.go_back()
    page.get_by_role("link", name="calm").click()
    expect(page.get_by_text("No alerts.")).to_be_visible()


def test_a_vector_streams_alert_draws_its_culprit_first(page, report, tmp_path):
    columns = {f"{n:02}": noisy(n) for n in range(9)} | {f"z{MARKUP}": noisy(9, (900, 960))}
    alert = max(alerts(write(tmp_path / "rig.csv", columns), "--joint", "--report", report), key=lambda it: it["score"])
    assert_plain_and_fitting(visit(page, f"{report.as_uri()}#alert={alert['id']}"))
    expect(page.locator(".lane bdi").first).to_have_text(f"z{MARKUP}")
    np.testing.assert_allclose(chart_data(page)[-1], columns[f"z{MARKUP}"], atol=0.001)


def test_thinning_keeps_every_spike_and_pause(page, report, tmp_path, monkeypatch):
    monkeypatch.setattr("henka_service.backtest.replay.BATCH_VALUES", 25_000)
    values, times = noisy(3, points=60_000), START + 60 * np.arange(60_000)
    bumps = np.arange(1001, 60_000, 997)
    values[bumps] = 100 + np.resize([4.5, -4.5, 4.5, 60], len(bumps))  # Most are too small to alert.
    times[30_000:] += 86_400
    pl.DataFrame({"time": times, "load": values}).write_parquet(tmp_path / "long.parquet")
    backtest(tmp_path / "long.parquet", "--report", report)
    drawn_times, *_, drawn_values = chart_data(visit(page, report.as_uri()))
    assert len(drawn_times) < len(times) / 3
    by_time = dict(zip(drawn_times, drawn_values, strict=True))
    assert [by_time.get(time) for time in times[bumps].tolist()] == pytest.approx(values[bumps].tolist())
    assert [int(time) for time, value in by_time.items() if value is None] == [times[29_999]]


@pytest.mark.parametrize("limit", [("MOST_STREAMS", 2), ("MOST_NUMBERS", 7000)])
def test_a_large_fleet_keeps_the_charts_of_its_strongest_streams(page, report, tmp_path, monkeypatch, limit):
    monkeypatch.setattr(traces, *limit)
    columns = {f"calm{n}": noisy(n, points=300) for n in range(4)} | {"loud": noisy(5, (200, 230), points=300)}
    backtest(write(tmp_path / "fleet.csv", columns), "--report", report)
    assert [name[:4] for name in visit(page, report.as_uri()).locator("td a").all_inner_texts()] == ["loud", "calm"]
    expect(page.get_by_text("The 2 streams with the highest scores")).to_be_visible()


def test_a_stream_of_one_point_has_a_report(page, report, tmp_path):
    backtest(write(tmp_path / "one.csv", {"sent_total": [1.0]}), "--report", report)
    expect(visit(page, report.as_uri()).get_by_text("1 stream never finished warming up")).to_be_visible()


def test_an_evaluation_has_curves_and_histograms(page, report, tmp_path):
    rng, is_fault = np.random.default_rng(0), np.arange(400) >= 340
    columns = {"idle": rng.normal(size=400), MARKUP: rng.normal(size=400) + 3 * is_fault, "fault": is_fault.astype(int)}
    pl.DataFrame(columns).write_csv(table := tmp_path / "rows.csv")
    henka("evaluate", table, "--label", "fault", "--method", "gaussian", "--method", "knn", "--report", report)
    assert_plain_and_fitting(visit(page, report.as_uri()))
    expect(page.locator(".multiples h3")).to_have_text([MARKUP, "idle"])
    for method in "gaussian", "knn":
        page.get_by_role("button", name=method).click()
        false_alarms, recall = chart_data(drawn(page))[-1]
        area = float(page.get_by_text("ROC, area").inner_text().split()[-1])
        assert np.trapezoid(recall, false_alarms) == pytest.approx(area, abs=0.002)


def test_a_comparison_names_the_changed_link(page, report, tmp_path):
    rng = np.random.default_rng(0)
    for name, sign in ("before", 1), ("after", -1):
        first, other, noise = rng.normal(size=(3, 400))
        pl.DataFrame({MARKUP: first, "twin": sign * first + noise, "other": other}).write_csv(tmp_path / f"{name}.csv")
    henka("compare", tmp_path / "before.csv", tmp_path / "after.csv", "--report", report)
    assert_plain_and_fitting(visit(page, report.as_uri()))
    expect(page.locator("tr:has(.move)")).to_contain_text([f"{MARKUP} and twin"])
    assert page.locator(".multiples canvas").count() == 3


@pytest.mark.parametrize(
    "column", [[5.0], [0.0], [1e99], [1, 2, 3], [0.1, np.nan, 0.7], [1e9, 1e9 + 1e-6], [1e-300, 0]]
)
def test_a_histogram_holds_every_row(column):
    first = np.resize(np.array(column, float), (60, 1))
    (found,) = histograms(["x"], first, first[:7])
    assert (np.diff(found.edges) > 0).all()
    assert (found.first.sum(), found.second.sum()) == pytest.approx((1, 1), abs=1e-4)
