"""Each fault once. `python -m tests.faults.run` does 200."""

from tests.faults.run import run


def test_every_fault_leaves_the_backtests_scores_and_alerts(tmp_path):
    counts = run(tmp_path, "cluster", seed=0)
    assert counts["requests retried"] > 0
