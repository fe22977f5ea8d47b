"""The dispatcher's state on its way through the store."""

import asyncio

import pytest

from henka.units import HOUR, MINUTE
from henka_service.alerting import archive
from henka_service.alerting.lanes import Attempt
from henka_service.alerting.ledger import Ledger
from henka_service.store.dispatch_sqlite import SqliteDispatchStore
from henka_service.store.outbox import Transition
from tests.alerting.alerts import T0, alert, configure, stream

CONFIG = configure(receivers=[{"webhook": {"url": "http://127.0.0.1/hook"}}])


@pytest.fixture
def check(tmp_path):
    async def run(test):
        store = SqliteDispatchStore(tmp_path / "henka.db")
        try:
            await test(store)
        finally:
            await store.close()

    return lambda test: asyncio.run(run(test))


async def deliver(store, changed, at):
    """The messages that a newly started dispatcher sends for this change."""
    ledger = await Ledger.load(store, CONFIG, None, at)
    ledger.step([Transition(changed, at)], {}, [], at)
    ledger.step([], {}, [], later := at + 5 * MINUTE)
    due = list(ledger.lanes.due(later))
    for lane, _, message in due:
        ledger.lanes.settle(Attempt(lane.key, message.id, "delivered"), later)
    assert await ledger.commit(store)
    return [message for _, _, message in due]


def test_an_alert_that_reopens_is_listed_as_firing_and_is_no_repeat_to_its_receiver(check):
    async def test(store):
        changes = [alert(stream(0), T0), alert(stream(0), T0, resolved_at=T0 + HOUR), alert(stream(0), T0, score=4)]
        sent = [it for step, each in enumerate(changes) for it in await deliver(store, each, T0 + step * HOUR)]
        assert [message.notification.event for message in sent] == ["firing", "resolved", "firing"]
        assert len({message.id for message in sent}) == 3
        (listed,), _ = await archive.incidents(store, None, None, None, None, 10)
        assert listed.resolved_at is None

    check(test)


@pytest.mark.parametrize("table", ["state", "histories", "open", "closed", "parked", "silent", "lanes", "sent"])
def test_a_row_that_cannot_be_read_holds_up_no_notification_and_is_left_as_it_is(check, table):
    async def test(store):
        await store.commit({(table, "cursors"): b"\xc1"})
        assert len(await deliver(store, alert(stream(0), T0), T0)) == 1
        assert len((await archive.incidents(store, None, None, None, None, 10))[0]) == 1
        assert (await archive.receivers(store, CONFIG))[0].delivered_at
        assert ("cursors", b"\xc1") in await store.scan(table)

    check(test)
