"""The variables behind a row's score."""

from dataclasses import dataclass

import numpy as np

from henka.fitted import Model
from henka.kernel import Floats, Ints

_MOST = 3
_LEAST_SHARE = 0.1
"""Of the variables after the first."""


@dataclass(frozen=True, slots=True)
class Blame:
    name: str
    share: float


def blame(model: Model, values: Floats, rows: Ints) -> list[list[Blame]]:
    """The leading variables of these rows of `values`, which all have a score."""
    if not len(rows):
        return []
    shares = model.shares(values[rows]) if model.window == 1 else model.shares(values)[rows]
    leading, names = np.argsort(-shares, axis=1, kind="stable")[:, :_MOST], model.variables
    return [
        [Blame(names[j], share) for j, share in zip(own, parts, strict=True) if share >= _LEAST_SHARE or j == own[0]]
        for own, parts in zip(leading.tolist(), np.take_along_axis(shares, leading, 1).tolist(), strict=True)
    ]
