import itertools
import signal
import socket

import httpx
import numpy as np
import pytest

from henka.units import HOUR, MINUTE
from henka_service.backtest.replay import plan, replay
from henka_service.config import Config
from henka_service.demo.faults import schedule
from henka_service.demo.feed import Feed
from henka_service.demo.fleet import STREAMS
from henka_service.demo.show import HISTORY
from henka_service.files.stream import Stream
from henka_service.series import Series
from tests.cli.demos import demo
from tests.components import free_port, listens
from tests.servers import henka_server

NOON = 1772452800000


def test_it_serves_alerts_live_and_leaves_nothing_behind(tmp_path):
    port, scratch = free_port(), tmp_path / "scratch"
    scratch.mkdir()
    with demo(tmp_path, "--port", port, TMPDIR=str(scratch), HENKA_TOKEN="not for the demo") as (process, printed):
        assert "ALERT" in printed("Live, a point").partition("Live, a point")[0]
        printed("ALERT     web-1     spike: latency_seconds")
        assert len(httpx.get(f"http://127.0.0.1:{port}/v1/streams").json()["streams"]) == STREAMS
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
        assert "Traceback" not in printed("Stopped")
    assert not listens(port)
    assert list(scratch.iterdir()) == []


def test_it_feeds_a_running_server_and_carries_on_after_a_restart(tmp_path):
    with henka_server(tmp_path, env={"HENKA_TOKEN": "open-sesame"}) as server:
        with demo(tmp_path, "--server", server.url) as (process, printed):
            printed("set HENKA_TOKEN")
            assert process.wait() == 2
        for expected in "checkout_seconds rose", "carries on from now":
            with demo(tmp_path, "--server", server.url, HENKA_TOKEN="open-sesame") as (_, printed):
                assert expected in printed("Live, a point")


def test_a_taken_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with demo(tmp_path, "--port", port) as (process, printed):
            printed(f"port {port} is already in use")
            assert process.wait() == 2


def as_stream(sent):
    rows = [it if isinstance(it, dict) else {None: it} for it in sent["values"]]
    values, variables = np.array([list(row.values()) for row in rows]), tuple(filter(None, rows[0]))
    return Stream(Series(sent["name"], sent["labels"]), np.array(sent["times"]) * 1000, values, variables)


@pytest.mark.parametrize("present", [NOON, NOON + 14 * HOUR + 10 * MINUTE])
def test_every_fault_alerts_and_nothing_else_does(present):
    points, faults = Feed(present - HISTORY, schedule(present)).until(present + 15 * MINUTE)
    outcomes = replay(plan([as_stream(it) for it in points], Config(), print))
    fired = [
        (it.job.stream.series, alert) for it in outcomes for alert in it.alerts if alert.fired_at > present - 24 * HOUR
    ]

    def caused(fault, series, alert):
        its = series.labels["instance"] == fault.instance and {series.name, *dict(alert.variables)} & set(fault.names)
        return its and fault.start <= alert.fired_at <= fault.start + fault.lasts + MINUTE

    assert [fault.story for fault in faults if not any(caused(fault, *it) for it in fired)] == []
    assert [it for it in fired if not any(caused(fault, *it) for fault in faults)] == []
    assert {alert.kind for _, alert in fired} >= {"spike", "shift", "flatline", "correlation"}


def test_the_feed_is_the_same_however_it_is_cut():
    whole, _ = Feed(NOON - HOUR, schedule(NOON)).until(NOON + 5 * MINUTE)
    feed = Feed(NOON - HOUR, schedule(NOON))
    pieces = [feed.until(end)[0] for end in range(NOON - 55 * MINUTE, NOON + 6 * MINUTE, 3 * MINUTE)]
    for stream, *parts in zip(whole, *pieces, strict=True):
        assert stream["values"] == list(itertools.chain.from_iterable(part["values"] for part in parts))
