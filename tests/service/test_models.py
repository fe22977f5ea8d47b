"""The models that servers keep, on both stores."""

import hashlib
import time

import numpy as np
import pytest

from henka.fitted import Model
from henka_service import limits
from henka_service.errors import DamagedError, NotFoundError, TooLargeError
from henka_service.store.beside import models_beside
from henka_service.store.models import HELD_FOR, Entry
from henka_service.tables.models import Models

FILES = [Model("gaussian").fit(np.random.default_rng(seed).normal(size=(20, 2))).to_bytes() for seed in range(2)]
DIGESTS = [hashlib.sha256(content).hexdigest() for content in FILES]


@pytest.fixture
def opened(store, run):
    """Opens another server's `Models`, or with `models_beside` their store."""
    everything = []
    yield lambda kind=Models: everything.append(kind(store)) or everything[-1]
    for each in everything:
        run(each.close())


def test_an_attached_model_outlives_its_name(opened, run):
    one, other = opened(), opened()
    run(one.put("m", FILES[0]))
    reference = run(other.attach("m")).reference
    assert run(one.references()) == {"m": reference} == {"m": f"m@{DIGESTS[0]}"}
    run(one.put("m", FILES[1]))
    assert run(other.attach("m")).model.to_bytes() == FILES[1]
    run(one.remove("m"))
    assert run(other.attach("m")) is None
    assert run(opened().recall(reference)).to_bytes() == FILES[0]
    assert sorted(run(opened(models_beside).held())) == sorted(DIGESTS)


def test_an_attached_model_goes_long_after_its_name_and_however_old_not_before(opened, run, monkeypatch):
    models, kept, clock = opened(), opened(models_beside), time.time_ns
    run(models.put("m", FILES[0]))
    run(models.attach("m"))
    for periods, expected in (5, FILES[0]), (5.9, FILES[0]), (6.1, None):
        monkeypatch.setattr(time, "time_ns", lambda periods=periods: clock() + int(periods * HELD_FOR * 1e6))
        run(models.put("m", FILES[1]))
        assert run(kept.content(DIGESTS[0])) == expected
    assert run(kept.held()) == []


def test_a_model_that_no_stream_used_goes_with_its_last_name(opened, run):
    models, kept = opened(), opened(models_beside)
    assert [run(models.put(name, FILES[0]))[1] for name in "aab"] == [True, False, True]
    run(models.remove("a"))
    assert run(kept.content(DIGESTS[0])) == FILES[0]
    run(models.put("b", FILES[1]))
    assert run(kept.content(DIGESTS[0])) is None
    assert [(it.name, it.digest) for it in run(opened().abouts())] == [("b", DIGESTS[1])]
    with pytest.raises(NotFoundError):
        run(models.current("a"))


def test_a_damaged_model_is_refused_until_it_is_uploaded_again(opened, run):
    run(opened(models_beside).put("m", Entry(DIGESTS[0], b"{}"), FILES[1]))
    models = opened()
    for attempt in models.current("m"), models.recall(f"m@{DIGESTS[0]}"):
        with pytest.raises(DamagedError, match="upload"):
            run(attempt)
    run(models.put("m", FILES[0]))
    assert run(opened().current("m"))[1].to_bytes() == FILES[0]


def test_past_the_limit_a_model_can_only_be_replaced(opened, run, monkeypatch):
    monkeypatch.setattr(limits, "MODELS", 1)
    models = opened()
    for content in FILES:
        run(models.put("a", content))
    with pytest.raises(TooLargeError, match="at most 1 models"):
        run(models.put("b", FILES[0]))
