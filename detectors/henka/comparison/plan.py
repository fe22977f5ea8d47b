"""How to cut two tables into blocks, and which columns are too slow to be tested."""

from typing import NamedTuple

import numpy as np

from henka.comparison.blocks import Layout
from henka.comparison.columns import Tables
from henka.comparison.memory import memory_between, memory_within
from henka.kernel import Flags, Floats

_MARGIN = 4
"""Columns are left out only for others that could be this much slower: a close call would pick the underestimated."""


class Plan(NamedTuple):
    layout: Layout
    tested: Flags
    memory: Floats


def plan_blocks(own: Tables, level: float, paired: bool | None) -> Plan:
    """`own` holds each table's own normal scores. The plan may be one that cannot tell."""
    rows = len(own.before), len(own.after)
    apart = _plan(rows, memory_within(own.before, own.after), level, paired=False)
    can_tell = apart.layout.can_tell(level)
    # Unasked, only a season that comes round several times shows that rows correspond. Two ramps would seem to.
    if paired is False or rows[0] != rows[1] or not (paired or (apart.layout.counts[0] >= 2 and apart.tested.all())):
        return apart
    if not paired and apart.layout.counts == Layout.of(rows, 0, paired=False).counts:
        return apart
    together = _plan(rows, memory_between(own.before, own.after), level, paired=True)
    if not together.layout.can_tell(level):
        return apart if can_tell else together
    if paired:
        return together if not can_tell or together.tested.sum() >= apart.tested.sum() else apart
    return together if together.tested.all() and together.layout.counts[0] >= 4 * apart.layout.counts[0] else apart


def _plan(rows: tuple[int, int], memory: Floats, level: float, *, paired: bool) -> Plan:
    layout = Layout.of(rows, memory.max(), paired=paired)
    if not layout.can_tell(level):
        tested = np.array([Layout.of(rows, _MARGIN * it, paired=paired).can_tell(level) for it in memory])
        if tested.any():
            return Plan(Layout.of(rows, _MARGIN / 2 * memory[tested].max(), paired=paired), tested, memory)
    return Plan(layout, np.ones(len(memory), bool), memory)
