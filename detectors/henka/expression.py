"""Arithmetic over named columns, for derived variables. Nothing that a user writes is ever run as Python."""

import ast
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from henka.errors import InputError

LONGEST = 1000
DEEPEST = 64

Step = Callable[[Mapping[str, ArrayLike]], Any]


def _power(base: Any, exponent: Any) -> Any:
    """`np.power` takes short cuts that depend on an array's length, and both make 1 of NaN ** 0."""
    return np.float_power(base, exponent) + 0 * base * exponent


SIGNS: dict[type, np.ufunc] = {ast.USub: np.negative, ast.UAdd: np.positive}
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: _power,
}
FUNCTIONS: dict[str, np.ufunc] = {
    "abs": np.absolute,
    "exp": np.exp,
    "log": np.log,
    "log10": np.log10,
    "log1p": np.log1p,
    "max": np.maximum,
    "min": np.minimum,
    "sqrt": np.sqrt,
}


class Expression:
    """A formula of numbers, names, + - * / **, parentheses and a few functions. Backticks quote any other name.

    Where the result or a part of it is not a finite number, as after dividing by zero, it is NaN.

    >>> ratio = Expression("cpu / `bytes in`")
    >>> ratio.names
    ('cpu', 'bytes in')
    >>> ratio({"cpu": [1, 2], "bytes in": [4, 0]}).tolist()
    [0.25, nan]
    """

    def __init__(self, text: str) -> None:
        if not isinstance(text, str):
            raise InputError(f"a formula must be text, got {text!r}")
        if len(text) > LONGEST:
            raise InputError(f"a formula may have {LONGEST} characters, got {len(text)}")
        self.text = text
        self.names: tuple[str, ...] = ()
        self._quoted: dict[str, str] = {}
        try:
            tree = ast.parse(" ".join(re.sub(r"`([^`]+)`|[^\W\d]\w*", self._quote, text).split()), mode="eval")
            self._evaluate = self._compile(tree.body, 0)
        except SyntaxError as error:
            raise InputError(f"cannot read the formula {text!r}: {error.msg}") from error
        except (ValueError, OverflowError, RecursionError, MemoryError) as error:
            raise InputError(f"cannot read the formula {text!r}: {error}") from error
        if not self.names:
            raise InputError(f"the formula {text!r} names no variable")

    def __call__(self, columns: Mapping[str, ArrayLike]) -> NDArray[np.float64]:
        """Each row's result depends on that row alone, to the last bit."""
        for name in self.names:
            if name not in columns:
                raise InputError(f"the formula {self.text!r} uses {name!r}, which is not among {', '.join(columns)}")
        with np.errstate(all="ignore"):
            return np.asarray(self._evaluate(columns))

    def __repr__(self) -> str:
        return f"Expression({self.text!r})"

    def _quote(self, match: re.Match[str]) -> str:
        """Hide names from Python, which would take `in` for a keyword and rewrite the µ of `µs`."""
        if re.match(r"[\d.]", match.string[: match.start()][-1:]):  # The exponent of 1e3.
            return match[0]
        stand_in = f"_{len(self._quoted)}"
        self._quoted[stand_in] = match[1] or match[0]
        return f" {stand_in} "

    def _compile(self, node: ast.expr, depth: int) -> Step:
        if depth > DEEPEST:
            raise ValueError(f"it is more than {DEEPEST} operations deep")
        function: Callable[..., Any]
        match node:
            case ast.Constant(value=int() | float() as value) if np.isfinite(number := np.float64(value)):
                return lambda _: number
            case ast.Name(id=stand_in) if stand_in in self._quoted:
                name = self._quoted[stand_in]
                self.names = tuple(dict.fromkeys((*self.names, name)))
                return lambda columns: _finite(np.asarray(columns[name], np.float64))
            case ast.UnaryOp(op=sign, operand=operand) if type(sign) in SIGNS:
                function, operands = SIGNS[type(sign)], [operand]
            case ast.BinOp(left=left, op=operator, right=right) if type(operator) in OPERATORS:
                function, operands = OPERATORS[type(operator)], [left, right]
            case ast.Call(func=ast.Name(id=stand_in), args=operands, keywords=[]):
                function = _function(self._quoted.get(stand_in, stand_in), len(operands))
            case _:
                raise ValueError(
                    "use finite numbers, names, + - * / **, parentheses and functions; "
                    "put a name that has dots or other signs in `backticks`"
                )
        return partial(_apply, function, [self._compile(operand, depth + 1) for operand in operands])


def _function(name: str, arguments: int) -> np.ufunc:
    if name not in FUNCTIONS:
        raise ValueError(f"there is no function {name!r}; there are {', '.join(FUNCTIONS)}")
    if arguments != FUNCTIONS[name].nin:
        raise ValueError(f"{name} takes {FUNCTIONS[name].nin} argument(s), got {arguments}")
    return FUNCTIONS[name]


def _apply(function: Callable[..., Any], operands: list[Step], columns: Mapping[str, ArrayLike]) -> Any:
    return _finite(function(*(operand(columns) for operand in operands)))


def _finite(values: Any) -> Any:
    return np.where(np.isfinite(values), values, np.nan)
