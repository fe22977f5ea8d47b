"""What every online detector shares: checking input, many streams, and snapshots."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from henka import snapshot as snapshots
from henka.inputs import LARGEST_VALUE, StreamRows, checked_values
from henka.kernel import Floats
from henka.online.parameters import Accepted, Range, checked
from henka.online.standardise import SCALE, standardise
from henka.state import Layout, Runs, State

VERSION = 1
"""Of snapshots. It rises whenever a detector's state changes its layout or its meaning."""

_MEMORY = Range(256, 16, 1_000_000)
_ONE_POINT = Runs(np.zeros(1, np.int64), np.arange(2, dtype=np.int64))


class Detector(ABC):
    """A score for each point of a stream: larger when stranger, and NaN for the first `warmup` points.

    Scores never depend on how points were batched. A call that raises has changed nothing.
    """

    name: ClassVar[str]
    accepted: ClassVar[Accepted]
    """The parameters besides `memory`, which all have: about how many points the level and scale remember."""
    floor: ClassVar[float]
    """A score under this says nothing."""
    studies_shape: ClassVar[bool] = False
    """Whether a pipeline should give it the series' own shape. The others get the misses of a forecast."""
    by_default: ClassVar[bool] = False
    """Whether every stream runs it unless a rule says otherwise."""

    def __init__(self, /, **parameters: Any) -> None:
        self.parameters = checked(self.name, {**self.accepted, "memory": _MEMORY}, parameters)
        self.layout: Layout = {"scale": SCALE, **self._layout()}
        self._state = State(self.layout, 1)
        self._rows = StreamRows()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self.parameters.items())})"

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

    def update_one(self, value: float) -> float:
        """Score the next value of stream 0, then learn it."""
        usual = isinstance(value, float) and abs(value) <= LARGEST_VALUE
        values = np.array((value,)) if usual else checked_values([value])
        return self.scan(self._state, _ONE_POINT, values).item()

    def update(self, values: ArrayLike, streams: ArrayLike | None = None) -> Floats:
        """Score values, oldest first, and learn them.

        `streams` names each value's stream by a string or an integer, in any mix of streams. Without it all are 0's.
        """
        values = checked_values(values)
        if streams is None or not len(values):
            return self.scan(self._state, Runs(_ONE_POINT.rows, np.array((0, len(values)))), values)
        order, runs = self._rows.group(streams, len(values))
        self._state.grow(len(self._rows))
        scores = np.empty(len(values))
        scores[order] = self.scan(self._state, runs, values[order])
        return scores

    def snapshot(self) -> dict[str, Any]:
        """Everything that `restore` needs to carry on exactly, in types that JSON holds."""
        state = self._state.dump(np.arange(len(self._rows)))
        return snapshots.pack(VERSION, self.name, self.parameters, self._rows, state)

    @classmethod
    def restore(cls, snapshot: Mapping[str, Any]) -> Self:
        """The detector that made this snapshot, as it was then."""
        with snapshots.restoring(snapshot, VERSION, cls.name):
            detector = cls(**snapshot["parameters"])
            detector._rows, state = snapshots.unpack(snapshot, detector._state.row_size)
        detector._state.grow(len(state))
        detector._state.load(np.arange(len(state)), state)
        return detector
