"""Model files come over the network, and kernels check no bounds."""

import io
import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from henka.fitted import LARGEST_FILE, Model, ModelFileError
from tests.fitted.tables import VARIANTS, fit, name_of, related, rows_for


@pytest.fixture(scope="module")
def data():
    return Model("knn", power="auto", derived={"ratio": "x0 / x1"}).fit(related(30)).to_bytes()


def rewritten(data, arrays=None, save=np.savez, **header):
    members = dict(np.load(io.BytesIO(data), allow_pickle=False))
    text = json.dumps(json.loads(members["header"].tobytes()) | header)
    members |= {"header": np.frombuffer(text.encode(), np.uint8), **(arrays or {})}
    save(file := io.BytesIO(), **{name: array for name, array in members.items() if array is not None})
    return file.getvalue()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "version 2 .* upgrade"),
        ({"method": "forest"}, "no method 'forest'"),
        ({"options": {"neighbours": 10**9}}, "neighbours must be"),
        ({"options": {"derived": {"ratio": "__import__('os')"}}}, "cannot read the formula"),
        ({"options": []}, "mapping"),
        ({"chosen": {"neighbours": "<b>"}}, "neighbours must be"),
        ({"columns": ["x0", "x1"]}, "does not fit"),
        ({"columns": ["x0", "x1", "x1", "x2"]}, "2 variables are named 'x1'"),
        ({"columns": [1, 2, 3, 4]}, "must be text"),
        ({"threshold": float("nan")}, "threshold must be a finite number"),
        ({"arrays": {"header": None}}, "not a henka model"),
        ({"arrays": {"null.tail": None}}, "expected the arrays"),
        ({"arrays": {"null.tail": -np.ones(3)}}, "must rise"),
        ({"arrays": {"method.points": None}}, "has no 'method'"),
        ({"arrays": {"method.points": np.full((30, 5), np.nan)}}, "finite"),
        ({"arrays": {"method.points": np.ones((30, 5), np.int8)}}, "64-bit floats"),
        ({"arrays": {"method.points": np.array([print], object)}}, "allow_pickle"),
        ({"arrays": {f"a{i}": np.ones(1) for i in range(300)}}, "more than 64 arrays"),
        ({"save": np.savez_compressed}, "compressed"),
    ],
)
def test_an_inconsistent_file_is_refused_with_the_cause(data, change, cause):
    with pytest.raises(ModelFileError, match=cause):
        Model.from_bytes(rewritten(data, **change))


def test_other_files_are_refused_with_the_cause(data):
    lying = data.replace(b"(30, 5), }" + b" " * 9, b"(30000000000, 5), }")
    for other, cause in [
        (b"", "not a henka model"),
        (pickle.dumps({}), "not a henka model"),
        (data[:-100], "damaged or cut short"),
        (lying, "damaged"),
        (data + bytes(LARGEST_FILE), "the limit is"),
    ]:
        with pytest.raises(ModelFileError, match=cause):
            Model.from_bytes(other)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(place=st.floats(0, 1, exclude_max=True), bit=st.integers(0, 7))
def test_a_flipped_bit_is_refused_or_harmless(data, place, bit):
    damaged = bytearray(data)
    damaged[int(place * len(data))] ^= 1 << bit
    try:
        model = Model.from_bytes(bytes(damaged))
    except ModelFileError:
        return
    assert model.to_bytes() == data


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("variant", VARIANTS, ids=name_of)
def test_any_array_of_the_wrong_shape_is_refused_and_wrong_values_cannot_break_scoring(variant):
    rows = rows_for(variant, 40)
    data = fit(variant, rows).to_bytes()
    for name, array in np.load(io.BytesIO(data)).items():
        if name.startswith("method."):
            wrong = [array[None], *([array[..., :-1], array[:0]] if array.ndim else [])]
            for reshaped in wrong:
                with pytest.raises(ModelFileError):
                    Model.from_bytes(rewritten(data, {name: reshaped}))
            for value in (0.0, -1e308, 1e308):
                try:
                    model = Model.from_bytes(rewritten(data, {name: np.full(array.shape, value)}))
                except ModelFileError:
                    continue
                assert model.surprise(rows).shape == model.shares(rows).shape[:1] == (40,)


def test_loading_and_scoring_do_not_import_scikit_learn():
    program = (
        "import sys; from henka.fitted import Model; Model.from_bytes(sys.stdin.buffer.read()).surprise([[1] * 4]);"
        "assert 'sklearn' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], input=Model("svdd").fit(related(50)).to_bytes(), check=True)
