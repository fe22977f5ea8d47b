import numpy as np
import pytest
from sklearn.metrics import f1_score

from henka import InputError
from henka.evaluation.split import Split
from henka.evaluation.trial import evaluate
from henka.fitted import Model


@pytest.fixture
def table():
    """Faults break the relation of the first two columns, and keep each in its range."""
    rng = np.random.default_rng(0)
    labels = rng.random(1000) < 0.1
    load = rng.normal(size=1000)
    return np.c_[load, np.where(labels, -load, load) + rng.normal(0, 0.1, 1000), rng.normal(size=1000)], labels


@pytest.mark.parametrize("seed", [None, 0])
def test_the_parts_share_no_row_and_only_normal_rows_train(seed):
    labels, usable = np.arange(121) % 6 == 5, np.arange(121) > 0
    split = Split.of(labels, usable, seed)
    assert [(sum(part & ~labels), sum(part & labels)) for part in split] == [(60, 0), (20, 10), (20, 10)]
    taught = split.teaching(labels)
    assert [sum(part & labels) for part in taught] == [5, 5, 10]
    assert (np.sum(split, axis=0) == usable).all()
    assert (np.sum(taught, axis=0) == usable).all()
    normal = [np.flatnonzero(part & ~labels) for part in split]
    assert (np.diff(np.concatenate(normal)) > 0).all() == (seed is None)


def test_methods_are_ranked_on_the_test_part_with_their_mistakes(table):
    values, labels = table
    models = [Model("gaussian"), Model("hotelling"), Model("gp", target="absent")]
    found = evaluate(values, labels, models, columns=["load", "latency", "noise"], worst=1000)
    assert [trial.model.method for trial in found.trials] == ["hotelling", "gaussian"]
    assert "absent" in found.skipped["gp"]
    flags, test = models[1].flag(values), found.split.test
    assert found.trials[0].test.f1 == pytest.approx(f1_score(labels[test], flags[test]))
    assert sorted(it.row for it in found.misses) == np.flatnonzero(test & labels & ~flags).tolist() != []
    assert sorted(it.row for it in found.false_alarms) == np.flatnonzero(test & ~labels & flags).tolist()
    assert [it.score for it in found.misses] == sorted(it.score for it in found.misses if it.score <= 1)


@pytest.mark.parametrize(("method", "window"), [("hotelling", 1), ("naive-bayes", 1), ("hotelling", 3)])
def test_the_test_part_teaches_neither_the_model_nor_its_threshold(table, method, window):
    values, labels = table[0], np.arange(1000) >= 900
    first = evaluate(values, labels, [Model(method, window=window)], seed=None)
    spoiled = first.split.test & ~np.roll(first.split.validation, -1) & ~np.roll(first.split.validation, -2)
    second = evaluate(np.where(spoiled[:, None], 99, values), labels, [Model(method, window=window)], seed=None)
    assert first.trials[0].model.to_bytes() == second.trials[0].model.to_bytes()
    assert first.trials[0].test != second.trials[0].test


def test_a_long_table_calibrates_on_its_validation_part():
    """Normal rows widen after the training part, which no row left out of that part would show."""
    values, labels = np.random.default_rng(0).normal(size=(12_000, 2)), np.arange(12_000) % 100 == 99
    values[7200:] *= 2
    found = evaluate(values, labels, [Model("knn")], seed=None)
    surprise = found.trials[0].model.surprise(values[found.split.test & ~labels])
    assert np.mean(surprise > -np.log(0.05)) == pytest.approx(0.05, abs=0.02)


def test_a_window_cannot_be_shuffled(table):
    with pytest.raises(InputError, match="split by time"):
        evaluate(*table, [Model("gaussian", window=3)])
