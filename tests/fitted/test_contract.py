"""What holds for every method."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from henka import InputError
from henka.fitted import METHODS, Model
from tests.fitted.tables import VARIANTS, broken, fit, name_of, related, rows_for, series

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=VARIANTS, ids=name_of, scope="module")
def variant(request):
    return request.param


@pytest.fixture(scope="module")
def model(variant):
    return fit(variant, rows_for(variant, 600))


def test_the_default_threshold_gives_the_false_alarms_asked_for(variant):
    model, fresh = fit(variant, rows_for(variant, 1000), false_alarms=0.05), rows_for(variant, 3000, seed=1)
    least = 0.005 if "bernoulli" in variant[1].values() else 0.03  # Four answers have only 16 scores.
    assert least < model.flag(fresh).mean() < 0.07


@pytest.mark.parametrize("method", METHODS)
def test_the_default_threshold_holds_on_a_series(method):
    """A thousand such rows are worth about twenty independent ones, so one table's rate is only rough."""
    assert fit((method, {}), series(1000)).flag(series(5000, seed=1)).mean() < 0.06


@pytest.mark.parametrize("method", sorted(set(METHODS) - {"lof"}))  # It needs two different rows.
def test_the_only_row_that_ever_occurred_is_normal(method):
    rows = np.full((50, 3), 7.0)
    assert not fit((method, {}), rows).flag(rows).any()


def test_a_gross_fault_is_flagged_and_blamed_on_its_variable(variant, model):
    faults = broken(rows_for(variant, 50, seed=2))
    if "multinomial" in variant[1].values():
        faults[:, -1] += 30
    assert model.flag(faults).mean() > 0.9
    shares = model.shares(faults)
    assert_allclose(shares.sum(axis=1), 1)
    assert shares.min() >= 0
    if variant[0] != "subspace":  # One direction is left over, and any variable could have moved the row along it.
        assert (shares.argmax(axis=1) == 3).mean() > 0.9


def test_a_rows_results_do_not_depend_on_its_batch(variant, model):
    rows = rows_for(variant, 1100, seed=3)
    rows[::7] = broken(rows[::7])
    for results in (model.score, model.surprise, model.shares):
        whole = results(rows)
        for start, end in ((0, 1), (7, 8), (1099, 1100), (3, 20), (100, 365), (1020, 1030), (5, 5)):
            assert_array_equal(results(rows[start:end]), whole[start:end])


def test_unusable_cells_give_nan_and_extreme_ones_a_number(variant, model):
    rows = rows_for(variant, 8, seed=4)
    before = model.score(rows)
    rows[:6, 3] = np.nan, np.inf, -1e300, 1e99, -1e99, 1e-320
    rows[6] = 0
    for results in (model.score(rows), model.surprise(rows), model.shares(rows).T):
        assert np.isnan(results[..., :3]).all()
        assert np.isfinite(results[..., 3:]).all()
    assert model.flag(rows)[:4].tolist() == [False, False, False, True]
    assert model.score(rows)[7] == before[7]
    assert_array_equal([model.score(row[None])[0] for row in rows], model.score(rows))


def test_surprise_rises_with_the_score_and_agrees_with_the_threshold(model):
    scores = model.threshold + np.sinh(np.linspace(-30, 30, 2001))
    surprises = model.surprise_of(scores)
    assert (np.diff(surprises) >= 0).all()
    assert surprises[0] == 0
    assert surprises[-1] > 40
    assert surprises[999] <= -np.log(0.01) <= surprises[1001]
    assert_array_equal(model.scaled(scores) > 1, scores > model.threshold)


def test_the_file_restores_the_model_exactly(variant, model):
    restored, rows = Model.from_bytes(model.to_bytes()), rows_for(variant, 40, seed=5)
    assert restored.describe() == json.loads(json.dumps(model.describe()))
    assert restored.to_bytes() == model.to_bytes()
    assert_array_equal(restored.surprise(rows), model.surprise(rows))
    assert_array_equal(restored.shares(rows), model.shares(rows))


def test_fitting_is_repeatable(variant, model):
    assert fit(variant, rows_for(variant, 600)).to_bytes() == model.to_bytes()


def test_constant_collinear_and_repeated_data_are_ordinary(variant):
    def awkward(rows):
        return np.column_stack([np.full(len(rows), 0.1), np.zeros(len(rows)), rows[:, 0] + rows[:, 1], rows])

    rows = rows_for(variant, 300)
    model, fresh = (
        fit(variant, awkward(np.r_[rows, rows[:15], rows[[0] * 25]]), false_alarms=0.05),
        rows_for(variant, 500, seed=1),
    )
    assert model.flag(awkward(fresh)).mean() < 0.1
    assert model.flag(awkward(broken(fresh))).mean() > 0.7


@pytest.mark.parametrize(
    "rows", [related(3), related(6), related(30)[:, :1], np.ones((30, 2))], ids=lambda r: str(r.shape)
)
def test_a_degenerate_table_gives_a_usable_model_or_a_refusal(variant, rows):
    try:
        model = Model.from_bytes(fit(variant, rows).to_bytes())
    except InputError as error:
        refusal = str(error)
    else:
        assert np.isfinite(model.surprise(np.r_[rows, rows + 1])).all()
        return
    assert "needs at least" in refusal


@pytest.mark.parametrize("method", sorted(set(METHODS) - {"vmf"}))
def test_units_and_offsets_do_not_matter(method):
    rows, fresh, scale, offset = related(150), related(20, seed=1), [1e-9, 1, 1e9, 1], [0, 1e7, 0, -1e3]
    plain, moved = fit((method, {}), rows), fit((method, {}), rows * scale + offset)
    assert_allclose(
        moved.surprise(fresh * scale + offset), plain.surprise(fresh), atol=0.3 if method == "lmnn" else 0.01
    )
