"""Models that rules attach to streams."""

import numpy as np
import pytest
from structlog.testing import capture_logs

from henka.fitted import Model
from henka_service.series import Series
from tests.groups.hosts import START

RULES = [{"match": "pump", "model": "healthy"}]
TABLE = np.random.default_rng(0).normal(size=(400, 2))


def fitted(scale=1.0, columns=("a", "b")):
    return Model("gaussian").fit(scale * TABLE, columns=list(columns)).to_bytes()


def pump(first, stop):
    values = [{"a": a, "b": b} for a, b in TABLE[first:stop].tolist()]
    return {"name": "pump", "times": (START + 60 * np.arange(first, stop)).tolist(), "values": values}


@pytest.fixture
def serve(start, run):
    nodes = []
    yield lambda: nodes.append(start(rules=RULES)) or nodes[-1]
    for node in nodes:
        run(node.engine.models.close())


def test_every_server_follows_an_upload_a_replacement_and_a_deletion(serve, run):
    node, models = serve(), serve().engine.models

    def score(first):
        """Of the same row, as the last of twenty."""
        entry = pump(first, first + 20)
        entry["values"][-1] = {"a": 2, "b": 2}
        scores = node.post(entry).scores
        assert scores[0].detectors["mixture"] is not None
        return scores[-1].detectors.get("model", "none")

    node.post(pump(0, 300))
    assert score(300) == "none"
    run(models.put("healthy", fitted(3)))
    lenient = score(320)
    run(models.put("healthy", fitted(0.5)))
    assert score(340) > lenient
    run(models.remove("healthy"))
    assert score(360) == "none"
    assert node.detail("pump").points == 380


def test_a_tail_replays_under_the_model_that_scored_it(serve, run):
    node = serve()
    run(node.engine.models.put("healthy", fitted()))
    node.post(pump(0, 300))
    scored = [node.post(pump(at, at + 1)).scores[0].detectors["model"] for at in range(300, 303)]
    run(node.engine.models.put("healthy", fitted(0.1)))
    replayed = [point.detectors["model"] for point in serve().detail("pump").recent[-3:]]
    assert replayed == pytest.approx(scored, abs=2e-3)


@pytest.mark.parametrize(("columns", "cause"), [(None, "has not been uploaded"), (("a", "torque"), "torque")])
def test_a_model_that_cannot_be_used_is_reported_and_costs_no_point(serve, run, columns, cause):
    node = serve()
    if columns:
        run(node.engine.models.put("healthy", fitted(columns=columns)))
    with capture_logs() as logged:
        receipt = node.post(pump(0, 300))
    assert receipt.accepted == 300
    assert receipt.scores[-1].score is not None
    assert "model" not in receipt.scores[-1].detectors
    assert any(cause in entry.get("cause", "") for entry in logged)
    (problem,) = run(serve().engine.problems(Series("pump"), ("a", "b")))
    assert "without the model healthy" in problem
    assert cause in problem


def test_a_stream_outlives_a_model_that_the_store_has_lost(serve, run, monkeypatch):
    async def nothing(digest):
        return None

    node, restarted = serve(), serve()
    run(node.engine.models.put("healthy", fitted()))
    for first, stop in (0, 300), (300, 301), (301, 302):
        node.post(pump(first, stop))
    monkeypatch.setattr(restarted.engine.models._store, "content", nothing)
    (score,) = restarted.post(pump(302, 303)).scores
    assert score.score is not None
    assert "upload it again" in run(restarted.engine.problems(Series("pump"), ("a", "b")))[0]
