"""What an earlier run stored still opens, and carries on with the same scores.

If one of these fails, stored data has changed its meaning. Undo that; or raise the number of the format concerned,
so that old data is refused and not misread, and run `python -m tests.stored.write`.
"""

import json

import numpy as np
import pytest

from henka.fitted import Model
from henka_service.backup.dump import dump
from henka_service.backup.run import import_store
from henka_service.backup.stores import opened
from tests.redises import Redis
from tests.servers import henka_server
from tests.stored.fixtures import FOLDER, carry_on, holdings, unpacked

EXPECTED = json.loads(unpacked("expected.json"))
ACROSS_CPUS = {"rtol": 0.01, "atol": 0.005}
"""Some kernels work in float32, in an order that depends on the CPU."""


@pytest.fixture
def sqlite(tmp_path):
    (tmp_path / "henka.db").write_bytes(unpacked("henka.db"))
    return f"sqlite:///{tmp_path / 'henka.db'}"


@pytest.fixture
def redis(tmp_path):
    (tmp_path / "dump.rdb").write_bytes(unpacked("dump.rdb"))
    with Redis(tmp_path, "--dir", tmp_path) as server:
        yield server.url


@pytest.mark.parametrize("store", ["sqlite", "redis"])
def test_a_stored_store_carries_on(request, tmp_path, store):
    expected = EXPECTED[store]
    with henka_server(tmp_path, "--config", FOLDER / "henka.yml", store=request.getfixturevalue(store)) as server:
        assert holdings(server.client) == expected["holdings"]
        found = carry_on(server.client, EXPECTED["points"])
    assert (found["points"], found["alerts"]) == (expected["points"], expected["alerts"])
    for name, scores in expected["scores"].items():
        np.testing.assert_allclose(found["scores"][name], scores, err_msg=name, **ACROSS_CPUS)
    assert "error" not in server.log.read_text()


def test_a_stored_export_restores_the_store_that_it_came_from(tmp_path, sqlite, run):
    async def contents(url):
        async with opened(url, must_exist=True) as stores:
            return [record async for record in dump(stores)]

    run(import_store(restored := f"sqlite:///{tmp_path / 'restored.db'}", FOLDER / "henka.export", overwrite=False))
    assert run(contents(restored)) == run(contents(sqlite))
    with henka_server(tmp_path, "--config", FOLDER / "henka.yml", store=restored) as server:
        found = carry_on(server.client, EXPECTED["points"])
    np.testing.assert_allclose(found["scores"]["host"], EXPECTED["sqlite"]["scores"]["host"], **ACROSS_CPUS)


@pytest.mark.parametrize("method", EXPECTED["models"])
def test_a_stored_model_gives_the_same_scores(method):
    model, expected = Model.from_bytes((FOLDER / f"models/{method}.npz").read_bytes()), EXPECTED["models"][method]
    np.testing.assert_allclose(model.score(EXPECTED["rows"]), expected["scores"], rtol=1e-5, atol=1e-8)
    assert model.threshold == expected["threshold"]
