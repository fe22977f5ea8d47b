"""Old history, posted a piece at a time."""

import asyncio

import pytest

from henka.units import SECOND
from henka_service.alerting.pipeline import Pipeline
from henka_service.alerting.replays import Replays
from henka_service.store.urls import open_store
from henka_service.times import now
from tests.service.helpers import Node, columns, signal


def notified(folder, pieces):
    """The events sent when each piece, given by its last point, follows the one before by five seconds."""
    with asyncio.Runner() as runner:
        node, (times, values) = Node(open_store(f"sqlite:///{folder}/henka.db"), runner.run), signal(1000)
        config, start, cursors, events = node.engine.config.with_webhook("http://127.0.0.1:1"), now(), {}, []
        pipeline, replays, spans = Pipeline(config, start), Replays(), list(map(slice, [0, *pieces], pieces))
        for second in range(5 * len(pieces) + 25):
            if second % 5 == 0 and spans:
                node.post(columns("load", times, values, spans.pop(0)))
            transitions, cursors = node.run(node.store.read_outbox(cursors))
            node.run(replays.hold_back(pipeline, node.store, start + second * SECOND))
            events += [each.event for each in pipeline.step(transitions, start + second * SECOND).notifications]
        node.run(node.store.close())
        return events


@pytest.mark.parametrize(
    ("pieces", "events"),
    [(range(705, 1000, 10), []), ([705], ["firing"]), ([705, 710, 715, 720], ["firing"])],
    ids=["it ends in a later piece", "one piece", "it is still open at the last piece"],
)
def test_an_old_alert_waits_for_the_rest_of_its_history(tmp_path, pieces, events):
    assert notified(tmp_path, list(pieces)) == events
