"""The cache's limit, and what a server keeps of streams that have gone."""

import gc
import sys

import numpy as np
import pytest

from henka_service.engine import directory, memory, room
from henka_service.series import Series
from tests.limits.sending import STALE, pods
from tests.service.helpers import START, columns, signal, unbroken


@pytest.fixture
def eager(monkeypatch):
    """Sweep after every batch."""
    monkeypatch.setattr(memory, "_SWEEP_SECONDS", 0)


def test_beyond_its_memory_the_cache_is_never_wrong(start, eager):
    node, random = start(), np.random.default_rng(0)
    node.engine.cache.limit = 200_000
    signals = {f"s{n}": signal(730, seed=n) for n in range(12)}
    scores, sent = {name: [] for name in signals}, dict.fromkeys(signals, 0)
    while due := [name for name in signals if sent[name] < 730]:
        entries = []
        for name in random.permutation(due)[:3].tolist():
            span = slice(sent[name], sent[name] + int(random.integers(1, 150)))
            entries.append(columns(name, *signals[name], span))
            sent[name] = span.stop
        for point in node.post(*entries).scores:
            scores[point.name].append(point.score)
        assert node.engine.cache.used <= 200_000
    assert node.engine.cache.evictions > 30
    for name, (times, values) in signals.items():
        assert (scores[name], node.state(name)) == unbroken(times, values)
    assert sorted(alert.name for alert in node.alerts()) == sorted(signals)


def test_a_histogram_keeps_its_mean_while_slots_change_hands(start, eager):
    node = start()
    node.engine.cache.limit = 1
    for step in range(6):
        for half, each in ("sum", 6), ("count", 2):
            node.ingest((Series(f"wait_{half}", histogram="wait"), [START + step], [each * step]))
            node.ingest(*pods(half, range(3 * step, 3 * step + 3)))
    assert [point.raw for point in node.detail("wait_mean").recent] == [3] * 5
    assert {each.points for each in node.run(node.catalog.streams())[0] if "pod" in each.labels} == {1}


@pytest.mark.parametrize("store_url", ["redis_url"], indirect=True)
def test_churn_leaves_nothing_behind(start, eager):
    node = start()
    node.engine.cache.room.most = 100

    def churn(turns):
        for turn in turns:
            some = range(50 * turn, 50 * turn + 50)
            assert node.ingest(*pods(f"load{turn}", some), *pods("only_nan", some, 0, np.nan)).accepted == 50
            node.ingest(*pods(f"load{turn}", some, 1, STALE))
        gc.collect()
        return sys.getallocatedblocks()

    # A leak shows in every stretch. A one-off, such as a kernel loading, shows in one.
    blocks = [churn(range(first, first + 15)) for first in range(0, 60, 15)]
    assert np.diff(blocks).min() < 200  # One object for each stream would make 750.
    assert len(node.engine.cache.directory.ids) <= 150


def test_streams_that_ended_here_make_way_with_no_look_at_the_store(start, eager, monkeypatch):
    monkeypatch.setattr(room, "_FEW", 3)
    node = start()
    node.engine.cache.room.most = 4
    node.ingest(*pods("load", range(4)))
    node.ingest(*pods("load", [0], 1, STALE))
    assert node.ingest(*pods("new", range(2))).accepted == 1


def test_streams_that_each_have_their_own_variables_stay_within_the_limit(start):
    node = start()
    cache = node.engine.cache
    cache.limit = 500_000
    assert node.post(*({"name": f"s{n}", "value": {f"v{n}": 1}} for n in range(20))).accepted == 20
    assert cache.used <= cache.limit
    assert len(cache._shelves) < 10


def test_spellings_of_one_stream_do_not_pile_up(start, monkeypatch):
    monkeypatch.setattr(directory, "_SPARE_SPELLING_BYTES", 10_000)
    node = start(rules=[{"match": "load", "drop_labels": ["request"]}])
    for step in range(30):
        node.post({"name": "load", "labels": {"request": f"{step:3000}"}, "value": 1})
    assert node.detail("load").points == 30
    assert len(node.engine.cache.directory._spellings["json"]) <= 5
