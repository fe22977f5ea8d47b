import pytest

from henka.fitted import Model
from tests.tables.commands import engines


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Commands run beside a table of normal rows, a labelled one, and a model of the first."""
    monkeypatch.chdir(tmp_path)
    engines(300, 0).write_csv("normal.csv")
    engines(200, 1, faults=20).write_csv("labelled.csv")
    (tmp_path / "engine.model").write_bytes(Model("hotelling").fit(engines(300, 0)).to_bytes())
    return tmp_path
