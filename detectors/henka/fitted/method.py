"""What every method provides. It sees only clean features: `Model` checks, transforms, thresholds and stores."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar

import numpy as np

from henka.errors import InputError
from henka.fitted.null import Law
from henka.fitted.options import MOST_VARIABLES, Options
from henka.kernel import Floats, Ints, kernel

Rows = TypeVar("Rows", Floats, Ints)


class Training(NamedTuple):
    """Rows of features. The last two tables are often empty."""

    normal: Floats
    anomalous: Floats
    unlabelled: Floats


class Method(ABC):
    """All that a method learns is in `arrays`, whose shapes it declares so that a file can be checked.

    In `shapes`, each letter is a length, and `m` is the number of features.
    """

    name: ClassVar[str]
    accepted: ClassVar[Options] = {}
    shapes: ClassVar[Mapping[str, str]]
    most_variables: ClassVar[int] = MOST_VARIABLES
    labels: ClassVar[Literal["unused", "optional", "required"]] = "unused"
    uses_batch: ClassVar[bool] = False  # Whether it learns from `Training.unlabelled`.
    refits: ClassVar[int] = 5  # For `left_out`, where there is no closed form.

    def __init__(self, options: Mapping[str, Any], variables: tuple[str, ...]) -> None:
        if len(variables) > self.most_variables:
            raise InputError(f"{self.name} takes at most {self.most_variables} variables, got {len(variables)}")
        self.options, self.variables = options, variables
        self.arrays: dict[str, Floats] = {}
        self.chosen: dict[str, float] = {}  # What the fit picked for the options that were left to it.

    @property
    def standardised(self) -> bool:
        """Whether the features should come with mean 0 and variance 1."""
        return True

    @abstractmethod
    def fit(self, training: Training) -> Law | None:
        """Call `keep`, and return the law of a new normal row's score if theory gives one."""

    @abstractmethod
    def score(self, rows: Floats) -> Floats:
        """Larger is stranger. A row's score must not depend on the other rows, so no BLAS here."""

    @abstractmethod
    def parts(self, rows: Floats) -> Floats:
        """How much each feature is to blame for each row's score, in any unit."""

    def shortcut(self) -> tuple[Any, ...] | None:
        """A kernel and its first arguments, if calls would cost a lone row more than its arithmetic does.

        Its last two are a `scaling` and a table of one row. It standardises that and gives `score`'s exact result.
        """
        return None

    def prepare(self) -> None:  # noqa: B027
        """Derive what scoring needs from `arrays`, and raise a ValueError if a kernel could not trust them."""

    def keep(self, **arrays: Any) -> None:
        self.arrays = {name: np.array(array, np.float64, order="C") for name, array in arrays.items()}
        self.prepare()

    def left_out(self, training: Training) -> Floats:
        """Normal rows' scores, each from a model that did not see the row. Most methods have a closed form."""
        return self.cross_validated(training, self.refits)

    def cross_validated(self, training: Training, blocks: int, gap: int = 0) -> Floats:
        scores = []
        for kept, held in folds(len(training.normal), blocks, gap):
            twin = type(self)({**self.options, **self.chosen}, self.variables)
            twin.fit(training._replace(normal=training.normal[kept]))
            scores.append(twin.score(training.normal[held]))
        return np.concatenate(scores)

    def require_rows(self, rows: Floats, least: int, kind: str = "normal") -> None:
        if len(rows) < least:
            raise InputError(f"too few rows: {self.name} needs at least {least} {kind} rows here, got {len(rows)}")

    def require_variables(self, least: int) -> None:
        if len(self.variables) < least:
            raise InputError(f"{self.name} needs at least {least} variables, got {len(self.variables)} feature(s)")


def folds(count: int, blocks: int, gap: int = 0) -> Iterator[tuple[Ints, Ints]]:
    """Rows to fit on and a block of consecutive rows to score, with `gap` rows unused on either side of it."""
    rows = np.arange(count)
    for held in np.array_split(rows, min(blocks, count)):
        yield rows[(rows < held[0] - gap) | (rows > held[-1] + gap)], held


def subsample(rows: Rows, most: int) -> Rows:
    """The same rows every time, in their order."""
    return rows if len(rows) <= most else rows[_sample(len(rows), most)]


@lru_cache(maxsize=8)  # Refits ask for the same one.
def _sample(count: int, size: int) -> Ints:
    return np.sort(np.random.default_rng(0).choice(count, size, replace=False))


@kernel
def row_sums(table: Floats) -> Floats:
    """Several times faster than numpy's on short rows, and always in the same order."""
    sums = np.zeros(len(table))
    for i in range(len(table)):
        total = 0.0
        for j in range(table.shape[1]):
            total += table[i, j]
        sums[i] = total
    return sums
