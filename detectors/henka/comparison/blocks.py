"""Stretches of rows that are long enough, and far enough apart, to be dealt out between the tables like cards."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from henka.kernel import Flags, Floats, Ints

_ENOUGH = 64
"""Blocks in the shorter table. More would add next to no power, while longer ones are safer."""
_MOST = 512
STRETCH = 3
"""Memories from the start of one block to the start of the next. Up to a third of that is left out, as a gap."""
_SAFER_STRETCH, _PLENTY = 5, 16
"""Taken as far as it leaves plenty of blocks."""
_LEAST_STRETCH, _FEW = 10, 10
"""Short tables can hide a faint memory, so even rows that show none are dealt in stretches, down to a few blocks."""
_SHUFFLES = 1000


@dataclass(frozen=True)
class Layout:
    rows: tuple[int, int]
    counts: tuple[int, int]
    length: int
    paired: bool
    """Whether a block is only ever swapped with the one at its place in the other table."""

    @classmethod
    def of(cls, rows: tuple[int, int], memory: float, *, paired: bool) -> "Layout":
        needed = max(STRETCH * memory, min(_SAFER_STRETCH * memory, min(rows) // _PLENTY))
        stretch = max(round(needed), math.ceil(min(rows) / _ENOUGH), min(max(rows) // _MOST, min(rows) // 8))
        stretch = max(stretch, min(_LEAST_STRETCH, min(rows) // _FEW), 1)
        before, after = (min(size // stretch, _MOST) for size in rows)
        return cls(rows, (before, after), stretch - min(round(2 * memory), stretch // 3), paired)

    @property
    def deals(self) -> int:
        """The ways to deal the blocks. One that is another's mirror image gives the same statistics."""
        before, after = self.counts
        ways = 2**before if self.paired else math.comb(before + after, before)
        return int(ways // 2 if before == after else ways)

    def can_tell(self, level: float) -> bool:
        return self.deals * level >= 1.5

    def cut(self, before: Floats, after: Floats) -> Floats:
        """Both tables as (block, row, column)."""
        return np.concatenate([before[self._places(0)], after[self._places(1)]])

    def _places(self, side: int) -> Ints:
        starts = np.linspace(0, self.rows[side] - self.length, self.counts[side]).astype(np.int64)
        return starts[:, None] + np.arange(self.length)


class Deals:
    """Ways to share out the blocks between two tables. The first is the true one."""

    def __init__(self, layout: Layout, level: float, rng: np.random.Generator) -> None:
        self.after = _sides(layout, max(_SHUFFLES, math.ceil(10 / level)), rng).astype(np.float64)
        self.counts = layout.counts

    def __len__(self) -> int:
        return len(self.after)

    def means(self, blocks: Floats, which: slice = slice(None)) -> tuple[Floats, Floats]:
        """For each deal, the mean over its blocks before and that over its blocks after."""
        after = np.tensordot(self.after[which], blocks, 1)
        return (blocks.sum(axis=0) - after) / self.counts[0], after / self.counts[1]

    def pieces(self, width: int) -> list[slice]:
        """Runs of deals whose results, of `width` numbers each, stay in the processor's cache."""
        step = max(2**19 // width, 1)
        return [slice(start, start + step) for start in range(0, len(self), step)]


def _sides(layout: Layout, most: int, rng: np.random.Generator) -> Flags:
    before, after = layout.counts
    is_few = layout.deals <= most
    if layout.paired:
        swapped = (
            np.arange(layout.deals)[:, None] >> np.arange(before) & 1 if is_few else rng.random((most, before)) < 0.5
        )
        swapped[0] = 0
        return np.hstack([swapped == 1, swapped == 0])
    if not is_few:
        truth = np.arange(before + after) >= before
        return np.vstack([truth, rng.permuted(np.tile(truth, (most - 1, 1)), axis=1)])
    sides = np.ones((layout.deals, before + after), bool)
    # In this order the first half of the choices are those that keep block 0 where it is.
    for side, chosen in zip(sides, itertools.combinations(range(before + after), before), strict=False):
        side[list(chosen)] = False
    return sides
