"""The options that set the bounds, and the work that keeps them."""

import asyncio

import pytest
from typer.testing import CliRunner

from henka.monitor.alert import Alert
from henka.units import DAY
from henka_service import limits
from henka_service.alerts import describe
from henka_service.api.upkeep import Upkeep
from henka_service.cli.main import app
from henka_service.options import Options
from henka_service.series import Series
from henka_service.store.protocol import AlertWrite
from tests.limits.sending import pods, stored


def test_old_resolved_alerts_go_and_a_full_outbox_is_counted(start, monkeypatch):
    monkeypatch.setattr(limits, "OUTBOX", 128)
    node = start()
    upkeep = Upkeep(node.engine, Options(keep_alerts=128))
    node.health.registry.register(upkeep)
    alerts = [Alert("spike", "up", 2.0, at, at, at + 1 if at > 1 else None, 1.0, 2.0, ()) for at in range(1, 1001)]
    described = [describe(alert, Series(f"s{alert.fired_at}")) for alert in alerts]
    node.run(node.store.write_alerts(list(map(AlertWrite.announcing, described))))
    node.run(upkeep.round())
    kept = node.alerts()
    assert (len(kept), kept[0].name, kept[-1].name, kept[-1].status) == (129, "s1000", "s1", "firing")
    assert len(node.outbox()) == 1000 - node.health.registry.get_sample_value("henka_outbox_dropped_total") == 128


def test_idle_streams_go_with_nobody_asking(start):
    node = start()
    upkeep = Upkeep(node.engine, Options(expire_after=50))
    node.ingest(*pods("load", range(3)))

    async def until_gone():
        task = asyncio.create_task(upkeep.run())
        async with asyncio.timeout(60):
            while node.engine.cache.room.expiry.removed["idle"] < 3:
                await asyncio.sleep(0.01)
        task.cancel()

    node.run(until_gone())
    assert not stored(node)


def served(monkeypatch, *arguments):
    given = []
    monkeypatch.setattr("henka_service.api.server.run", given.append)
    monkeypatch.setattr("henka_service.logs.configure_logs", lambda *_, **__: None)
    return CliRunner().invoke(app, ["serve", *arguments]), given


@pytest.mark.parametrize(("size", "expected"), [("2GiB", 2**31), ("2Gi", 2**31), ("512M", 512e6), ("1.5 gb", 1.5e9)])
def test_sizes_are_read_as_people_write_them(monkeypatch, size, expected):
    _, (options,) = served(monkeypatch, "--cache-memory", size)
    assert (options.cache_memory, options.expire_after, options.max_streams) == (expected, 15 * DAY, 250_000)


@pytest.mark.parametrize(
    "option", ["--expire-after=15", "--expire-after=0s", "--cache-memory=4", "--cache-memory=lots"]
)
def test_a_bound_with_no_unit_is_refused(monkeypatch, option):
    result, given = served(monkeypatch, option)
    assert (result.exit_code, given) == (2, [])
    assert option.partition("=")[0] + " needs" in result.output
