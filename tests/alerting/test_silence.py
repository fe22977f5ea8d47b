from typing import NamedTuple

import numpy as np
import pytest

from henka.units import HOUR, MINUTE, SECOND
from henka_service.alerting.silence import Pulses, Watch
from tests.alerting.alerts import T0

CADENCE = 15 * SECOND


class Pulse(NamedTuple):
    newest: int
    arrived: int
    cadence: int = CADENCE
    warm: bool = True
    stale: bool = False
    missing_after: int = 0
    filled: bool = False


def pulse(newest, arrived=None, **changes):
    return Pulse(newest, arrived or newest, **changes)


def others(newest, arrived=None):
    return [pulse(newest, arrived)] * 5


def columns(pulses):
    return Pulses._make(map(np.array, zip(*pulses, strict=True)))


@pytest.mark.parametrize(("after", "expected"), [(55 * SECOND, []), (2 * MINUTE, [0])])
def test_a_stream_is_silent_after_five_missed_points_while_the_others_go_on(after, expected):
    findings = Watch(T0 - HOUR).look(columns([pulse(T0), *others(T0 + after)]), T0 + after)
    assert (findings.silent, findings.stopped_at) == (expected, None)


@pytest.mark.parametrize("changes", [{"stale": True}, {"warm": False}, {"arrived": 0}, {"newest": T0 - HOUR}])
def test_stale_warming_backfilled_and_replayed_streams_are_never_silent(changes):
    now = T0 + 10 * MINUTE
    assert Watch(T0 - HOUR).look(columns([pulse(T0)._replace(**changes), *others(now)]), now).silent == []


def test_all_input_stopping_is_one_finding_and_its_uneven_return_is_none():
    watch, now = Watch(T0 - HOUR), T0 + 10 * MINUTE
    findings = watch.look(columns([pulse(T0 - 10 * SECOND), *others(T0)]), now)
    assert (findings.silent, findings.stopped_at) == ([], T0 + 5 * CADENCE)
    findings = watch.look(columns([pulse(T0), *others(now + SECOND)]), now + SECOND)
    assert (findings.silent, findings.stopped_at) == ([], None)
    assert watch.look(columns([pulse(T0), *others(now + 3 * MINUTE)]), now + 3 * MINUTE).silent == [0]


def test_catching_up_after_downtime_raises_nothing():
    start = T0 + 2 * HOUR
    watch = Watch(start)
    assert watch.look(columns([pulse(T0), *others(T0)]), start + MINUTE).stopped_at is None
    # Ten minutes on, the backlog has not yet reached the next point of a slower stream.
    now = start + 10 * MINUTE
    findings = watch.look(columns([pulse(T0, cadence=5 * MINUTE), pulse(T0), *others(T0 + MINUTE, now)]), now)
    assert (findings.silent, findings.stopped_at) == ([], None)


def test_zeros_stay_behind_ingest_and_do_not_pass_for_input():
    watch, now = Watch(T0 - HOUR), T0 + 2 * MINUTE
    findings = watch.look(columns([pulse(T0, filled=True), *others(now)]), now)
    assert (findings.silent, list(findings.zeros[0][1])) == ([], [T0 + i * CADENCE for i in range(1, 5)])
    later = now + 10 * MINUTE
    findings = watch.look(columns([pulse(T0 + 4 * CADENCE, later, filled=True), *others(now)]), later)
    assert findings.zeros == []
    assert findings.stopped_at
