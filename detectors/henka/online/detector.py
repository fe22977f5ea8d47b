"""What every online detector shares: checking input, many streams, and snapshots."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from henka import limits
from henka import snapshot as snapshots
from henka.errors import InputError
from henka.inputs import LARGEST_VALUE, StreamRows, checked_values
from henka.kernel import Floats
from henka.online.parameters import Accepted, Range, checked
from henka.online.standardise import SCALE, standardise
from henka.state import Layout, Runs, State

VERSION = 1
"""Of snapshots. It rises whenever a detector's state changes its layout or its meaning."""

_LOWEST = -LARGEST_VALUE
_MEMORY = Range(256, 16, 1_000_000)
_VARIABLES = Range(1, 1, limits.VARIABLES)
_ONE_POINT = Runs(np.zeros(1, np.int64), np.arange(2, dtype=np.int64))


class Detector(ABC):
    """A score for each point of a stream: larger when stranger, and NaN for the first `warmup` points.

    Scores never depend on how points were batched. A call that raises has changed nothing.
    """

    name: ClassVar[str]
    accepted: ClassVar[Accepted]
    """The parameters besides `memory`, which all have: about how many points the level and scale remember."""
    floor: float
    """A score under this says nothing. Read it from an instance: it may depend on the number of variables."""
    studies_shape: ClassVar[bool] = False
    """Whether a pipeline should give it the series' own shape. The others get the misses of a forecast."""
    standardises: ClassVar[bool] = True
    """False if it studies the values themselves, whose level and scale then must be left as they are."""
    by_default: ClassVar[bool] = False
    """Whether every stream runs it unless a rule says otherwise."""

    vector_form: ClassVar[type[Any] | None] = None
    """The subclass that takes this one's place when there are several `variables`."""
    _takes_rows: ClassVar[bool] = False

    def __new__(cls, /, *, variables: int = 1, **_: Any) -> Self:
        several = _VARIABLES.check(f"{cls.name}: variables", variables) > 1
        form = cls.vector_form if several and cls.vector_form and issubclass(cls.vector_form, cls) else cls
        if several and not form._takes_rows:
            raise InputError(f"{cls.name} takes a single variable, got variables={variables}")
        return super().__new__(form)

    def __init__(self, /, *, variables: int = 1, **parameters: Any) -> None:
        self.variables = int(variables)
        self.parameters = checked(self.name, {**self.accepted, "memory": _MEMORY}, parameters)
        scale = np.dtype((SCALE, (self.variables,))) if self.variables > 1 else SCALE
        self.layout: Layout = {"scale": scale, **self._layout()} if self.standardises else self._layout()
        self._state = State(self.layout, 1)
        self._rows = StreamRows()
        self._one: Callable[[float], float] | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A copy must not score into the original's state."""
        return {**vars(self), "_one": None}

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self._keywords.items())})"

    @property
    def _keywords(self) -> dict[str, Any]:
        return {"variables": self.variables, **self.parameters} if self.variables > 1 else self.parameters

    @property
    @abstractmethod
    def warmup(self) -> int:
        """How many of a stream's first points have no score."""

    @abstractmethod
    def _layout(self) -> Layout:
        """What a stream keeps besides its level and scale."""

    @abstractmethod
    def _score(self, state: State, runs: Runs, z: Floats) -> None:
        """Learn the standardised values `z`, and overwrite each with its score."""

    def scan(self, state: State, runs: Runs, values: Floats) -> Floats:
        """Score a batch whose state the caller holds. Nothing is checked. Threads may scan different rows at once."""
        out = np.empty(len(values))
        standardise(state["scale"], runs.rows, runs.bounds, values, self.parameters["memory"], out)
        self._score(state, runs, out)
        return out

    def scan_variables(self, state: State, runs: Runs, values: Floats) -> dict[str, Floats]:
        """`scan`'s result as "score", beside whatever else it can say of each variable, shaped like `values`."""
        return {"score": self.scan(state, runs, values)}

    def update_one(self, value: ArrayLike) -> float:
        """Score the next value or row of stream 0, then learn it."""
        if isinstance(value, float) and _LOWEST <= value <= LARGEST_VALUE:
            if (one := self._one) is not None:
                return one(value)
            if self.variables == 1:
                self._one = self._bind_one()
                return self._one(value)
        return self.scan(self._state, _ONE_POINT, self._checked([value])).item()

    def _bind_one(self) -> Callable[[float], float]:
        """What scores a lone, checked value of stream 0. A detector that is cheaper than the call has a shortcut."""
        return lambda value: self.scan(self._state, _ONE_POINT, np.array((value,))).item()

    def update(self, values: ArrayLike, streams: ArrayLike | None = None) -> Floats:
        """Score values, oldest first, and learn them. With several `variables` each is a row, where NaN is missing.

        `streams` names each value's stream by a string or an integer, in any mix of streams. Without it all are 0's.
        """
        return self.update_variables(values, streams)["score"]

    def update_variables(self, values: ArrayLike, streams: ArrayLike | None = None) -> dict[str, Floats]:
        """`update`'s result as "score", beside each variable's "outlier" or "change" score if the detector has them."""
        values = self._checked(values)
        if streams is None or not len(values):
            return self.scan_variables(self._state, Runs(_ONE_POINT.rows, np.array((0, len(values)))), values)
        order, runs = self._rows.group(streams, len(values))
        self._state.grow(len(self._rows))
        self._one = None  # Growing may have moved the arrays that it holds.
        results = self.scan_variables(self._state, runs, values[order])
        for scores in results.values():
            scores[order] = scores.copy()
        return results

    def _checked(self, values: Any) -> Floats:
        if self.variables == 1:
            return checked_values(values)
        if isinstance(values, list | tuple) and not values:
            return np.empty((0, self.variables))
        return np.ascontiguousarray(checked_values(values, self.variables))

    def snapshot(self) -> dict[str, Any]:
        """Everything that `restore` needs to carry on exactly, in types that JSON holds."""
        state = self._state.dump(np.arange(len(self._rows)))
        return snapshots.pack(VERSION, self.name, self._keywords, self._rows, state)

    @classmethod
    def restore(cls, snapshot: Mapping[str, Any]) -> Self:
        """The detector that made this snapshot, as it was then."""
        with snapshots.restoring(snapshot, VERSION, cls.name):
            detector = cls(**snapshot["parameters"])
            detector._rows, state = snapshots.unpack(snapshot, detector._state.row_size)
        detector._state.grow(len(state))
        detector._state.load(np.arange(len(state)), state)
        return detector
