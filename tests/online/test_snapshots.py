import json
from pathlib import Path

import numpy as np
import pytest

from henka.errors import SnapshotError
from henka.online import DETECTORS, Cusum, Sst
from tests.online.series import eventful, eventful_rows

SAVED = json.loads(Path(__file__).with_name("snapshots.json").read_text())


@pytest.mark.parametrize("saved", SAVED, ids=lambda saved: saved["detector"])
def test_a_saved_snapshot_still_means_the_same(saved):
    """If this fails, the state has changed: raise `VERSION`, and save new snapshots after 300 points."""
    kind, variables = DETECTORS[saved["detector"]], saved["parameters"].get("variables")
    x = eventful_rows(variables) if variables else eventful()
    expected = kind(**saved["parameters"]).update(x)[300:]
    np.testing.assert_allclose(kind.restore(saved).update(x[300:]), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ({"version": 2}, "expected version 1, got 2"),
        ({"detector": Cusum.name}, "expected detector 'sst', got 'cusum'"),
        ({"parameters": {"window": 16}}, "does not fit"),
        ({"parameters": {"window": 0}}, "window must be"),
        ({"parameters": None}, "must be a mapping"),
        ({"streams": [0, "extra"]}, "does not fit"),
        ({"streams": []}, "does not fit"),
        ({"state": "AAAB"}, "damaged"),
    ],
)
def test_a_damaged_snapshot_is_refused_with_the_cause(damage, cause):
    with pytest.raises(SnapshotError, match=cause):
        Sst.restore(Sst().snapshot() | damage)


@pytest.mark.parametrize(("other", "cause"), [({}, "has no 'version'"), ("{}", "expected a mapping, got a str")])
def test_what_is_no_snapshot_is_refused(other, cause):
    with pytest.raises(SnapshotError, match=cause):
        Sst.restore(other)
