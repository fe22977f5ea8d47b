import numpy as np
import pytest

from henka_service.ingest.batch import STALE_BITS
from henka_service.series import Series
from tests.service.helpers import START, unbroken

SUM, COUNT = Series("t_sum", histogram="t"), Series("t_count", histogram="t")


def histogram(count=600):
    """Running totals with idle steps and a restart, and the mean of each step that saw something."""
    random = np.random.default_rng(0)
    times, seen, each = START + 15 * np.arange(count), random.integers(0, 4, count), random.integers(1, 9, count) / 8
    totals = [np.concatenate([part.cumsum() for part in np.split(steps, [200])]) for steps in (seen * each, seen)]
    known = (seen > 0) & ~np.isin(np.arange(count), [0, 200])
    return times, *totals, unbroken(times[known], each[known])[1]


@pytest.mark.parametrize("size", [1, 7, 600])
def test_halves_in_one_request(start, size):
    node, (times, sums, counts, expected) = start(), histogram(600 if size > 1 else 230)
    for at in range(0, len(times), size):
        span = slice(at, at + size)
        node.ingest((SUM, times[span], sums[span]), (COUNT, times[span], counts[span]))
    assert node.state("t_mean") == expected
    assert {name: stream.type for name, stream in node.streams().items()} == {"t_count": "counter", "t_mean": "gauge"}


def test_halves_at_different_servers_in_any_order_and_repeated(start):
    nodes, (times, *halves, expected), random = [start(), start()], histogram(), np.random.default_rng(1)
    sent = [0, 0]
    while min(sent) < 600:
        half = random.integers(2) if abs(sent[0] - sent[1]) < 150 else int(np.argmin(sent))
        span = slice(max(sent[half] - 3, 0), sent[half] + random.integers(1, 40))
        nodes[random.integers(2)].ingest(((SUM, COUNT)[half], times[span], halves[half][span]))
        sent[half] = min(span.stop, 600)
    assert start().state("t_mean") == expected


def test_backfill_and_live_points_make_one_mean(start):
    node, (times, sums, counts, expected) = start(), histogram()
    for span, send in (slice(500, 550), node.ingest), (slice(520), node.backfill), (slice(550, None), node.ingest):
        send((SUM, times[span], sums[span]), (COUNT, times[span], counts[span]))
    assert node.state("t_mean") == expected


def test_deltas_are_divided_as_they_are_and_the_mean_goes_stale_with_its_count(start):
    node, (total, count) = start(), (Series(half.name, {}, "delta", "t") for half in (SUM, COUNT))
    node.ingest((total, [1, 2, 3], [6, 0, 5]), (count, [1, 2, 3], [2, 0, 10]))
    assert [held.raw for held in node.detail("t_mean").recent] == [3, 0.5]
    node.ingest((count, [4], np.array([STALE_BITS], np.uint64).view(float)))
    assert node.streams()["t_mean"].state == "stale"


def test_a_count_with_no_sum_has_no_mean(start):
    node = start()
    node.ingest((COUNT, [1, 2], [1, 2]))
    assert list(node.streams()) == ["t_count"]


@pytest.mark.parametrize("is_first", [True, False])
def test_a_senders_own_mean_is_left_to_it(start, is_first):
    for time in range(1, 6):
        requests = [[(Series("t_mean"), [time], [-1])], [(SUM, [time], [6 * time]), (COUNT, [time], [2 * time])]]
        for request in requests if is_first else requests[::-1]:
            assert start().ingest(*request).accepted == len(request)
    assert [held.raw for held in start().detail("t_mean").recent] == [-1] * 5


def test_a_rule_can_ignore_the_mean(start):
    node = start(rules=[{"match": "t_mean", "ignore": True}])
    node.ingest((SUM, [1, 2], [1, 2]), (COUNT, [1, 2], [1, 2]))
    assert list(node.streams()) == ["t_count"]
