import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from henka import InputError
from henka.expression import Expression


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a + 2 * b ** 2 / -a", -14),
        ("-a ** 2", -4),
        ("  (a +\n b) * 1e3 - 1.5E+1 + .5", 5985.5),
        ("log(a) + sqrt(b) + abs(-a) + exp(0 * a)", math.log(2) + 5),
        ("max(a, b) - min(a, b) + log10(100) + log1p(0)", 4),
        ("`H.period` * `bytes in` + in + µs + log", 5 * 6 + 7 + 8 + 9),
        ("a / 0", math.nan),
        ("1 / (a / 0)", math.nan),
        ("(a / 0) ** 0", math.nan),
        ("log(a - b)", math.nan),
        ("a * 9 ** 9 ** 9", math.nan),
        ("min(a, gap)", math.nan),
    ],
)
@pytest.mark.filterwarnings("error")
def test_values(text, expected):
    values = {"a": 2, "b": 4, "H.period": 5, "bytes in": 6, "in": 7, "µs": 8, "log": 9, "gap": math.inf}
    assert Expression(text)({name: [value] for name, value in values.items()})[0] == pytest.approx(
        expected, nan_ok=True
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "cannot read"),
        ("a +", "cannot read"),
        ("a\0", "cannot read"),
        ("1 + 2", "names no variable"),
        ("H.period", "backticks"),
        ("a ^ 2", r"\*\*"),
        ("a[0]", "use finite numbers"),
        ("a * 1e999", "use finite numbers"),
        ("a * " + "9" * 400, "too large"),
        ("open('x')", "no function 'open'"),
        ("log(a, 2)", "takes 1 argument"),
        ("-" * 900 + "a", "cannot read"),
        ("a+" * 100 + "a", "64 operations deep"),
        ("a" * 1001, "1000 characters"),
        (3, "must be text"),
    ],
    ids=lambda value: str(value)[:20].replace("\0", ""),
)
def test_refusals(text, cause):
    with pytest.raises(InputError, match=cause):
        Expression(text)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"ab+-*/(),.`'2 ", "**", "log(", "max(", "1e3", "lambda", "0.5"]), max_size=9))
def test_any_text_is_refused_or_gives_the_same_bits_in_any_batch(pieces):
    try:
        expression = Expression("a" + "".join(pieces))
    except InputError:
        return
    columns = {name: np.random.default_rng(len(name)).lognormal(size=20) for name in expression.names}
    alone = [expression({name: column[i : i + 1] for name, column in columns.items()})[0] for i in range(20)]
    np.testing.assert_array_equal(alone, expression(columns))
