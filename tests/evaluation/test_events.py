import itertools
import math
import statistics

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import precision_recall_fscore_support

from henka.errors import InputError
from henka.evaluation import Accuracy, match_alerts, merge_windows, windows_of

moments = st.integers(0, 80)
spans = st.lists(st.tuples(moments, st.integers(0, 12)).map(lambda it: (it[0], it[0] + it[1])), max_size=6)


def naive_events(windows):
    """Paint the windows on a line of half steps, and read off the painted stretches."""
    painted = [any(2 * start <= half <= 2 * end for start, end in windows) for half in range(200)]
    runs = [list(run) for is_event, run in itertools.groupby(range(200), painted.__getitem__) if is_event]
    return [(run[0] // 2, run[-1] // 2) for run in runs]


def naive_match(fired, events, grace):
    owner = {}
    for position, (start, end) in enumerate(events):
        owner |= dict.fromkeys(range(start, end + grace + 1), position)
    caught = [[time - start for time in fired if owner.get(time) == i] for i, (start, _) in enumerate(events)]
    return [min(delays, default=math.nan) for delays in caught], [time in owner for time in fired]


@settings(derandomize=True, deadline=None, max_examples=120)
@given(spans, st.lists(moments, max_size=12), st.integers(0, 6))
def test_measures_match_the_definition_and_scikit_learn(windows, fired, grace):
    merged = merge_windows([start for start, _ in windows], [end for _, end in windows])
    assert list(zip(*merged, strict=True)) == naive_events(windows)

    delays, excused = match_alerts(fired, merged, grace)
    naive_delays, naive_excused = naive_match(fired, naive_events(windows), grace)
    np.testing.assert_array_equal(delays, naive_delays)
    assert excused.tolist() == naive_excused

    accuracy = Accuracy(delays, naive_excused.count(False))
    truth = [1] * len(delays) + [0] * accuracy.false_alerts + [0]
    said = [int(not math.isnan(delay)) for delay in naive_delays] + [1] * accuracy.false_alerts + [0]
    expected = precision_recall_fscore_support(truth, said, average="binary", zero_division=np.nan)[:3]
    np.testing.assert_allclose([accuracy.precision, accuracy.recall, accuracy.f1], expected)
    found = [delay for delay in naive_delays if not math.isnan(delay)]
    np.testing.assert_equal(accuracy.median_delay, statistics.median(found) if found else math.nan)


def test_runs_of_flags_are_windows():
    windows = windows_of([10, 20, 30, 40, 50, 60], [1, 1, 0, 1, 0, 1])
    assert (windows.starts.tolist(), windows.ends.tolist()) == ([10, 40, 60], [20, 40, 60])


def test_a_window_cannot_end_before_it_starts():
    with pytest.raises(InputError, match="not before"):
        merge_windows([5], [4])
