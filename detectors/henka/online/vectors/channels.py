"""A table as `next_windows` takes it: each variable of each stream is a series with a ring of its own."""

import numpy as np

from henka.kernel import Floats, Ints, Singles
from henka.state import Layout, Runs, State


def channel_layout(variables: int, span: int) -> Layout:
    return {"seen": np.dtype(("i8", (variables,))), "recent": np.dtype(("f4", (variables, span)))}


def channels(state: State, runs: Runs, z: Floats) -> tuple[Ints, Singles, Ints, Ints, Floats]:
    """The counts and rings, each variable's rows among those, the runs' bounds, and each variable's values."""
    _, variables, span = state["recent"].shape
    rows = runs.rows * variables + np.arange(variables)[:, None]
    return state["seen"].reshape(-1), state["recent"].reshape(-1, span), rows, runs.bounds, z.T.copy()
