"""Comparing two tables that may have times, for the command and the route alike."""

from dataclasses import replace

import numpy as np

from henka.comparison import Comparison, compare
from henka.errors import InputError
from henka.kernel import Ints
from henka.units import DAY
from henka_service.console import aligned, printable
from henka_service.files.rows import Rows
from henka_service.files.table import counted

_NEARLY_ALL = 0.95
_SHOWN = 20
"""Variables in the text, besides those that changed."""


def compare_rows(before: Rows, after: Rows, level: float, paired: bool | None) -> tuple[Comparison, Rows, Rows]:
    """Unless told otherwise, rows at the same time or time of day are paired. Also returns the rows that were used."""
    spelled = {name.casefold(): name for name in before.names if name not in after.names}
    after = replace(after, names=[it if it in before.names else spelled.pop(it.casefold(), it) for it in after.names])
    if paired is not False and (matched := _matching(before.times, after.times, insist=bool(paired))):
        trimmed = before.taking(matched[0]), after.taking(matched[1])
        if (found := _compare(*trimmed, level, True)).paired and found.p_value is not None:
            if unmatched := len(before.values) + len(after.values) - 2 * len(matched[0]):
                found.notes.append(f"Left out {counted(unmatched, 'row')} with no partner at the same time.")
            return found, *trimmed
        paired = False
    return _compare(before, after, level, paired), before, after


def comparison_text(found: Comparison) -> str:
    facts = f"Divergence {found.divergence:.3f}"
    if found.divergence_by_chance is not None:
        blocks = f"{found.blocks[0]} pairs of" if found.paired else f"{found.blocks[0]} and {found.blocks[1]}"
        facts += f", where chance gives up to {found.divergence_by_chance:.3f}."
        facts += f" Tested in {blocks} blocks of {counted(found.block_rows, 'row')}"
    shown = [it for rank, it in enumerate(found.variables) if rank < _SHOWN or it.changed]
    variables = [
        (
            it.name,
            f"{it.score:.3f}",
            "yes" if it.changed else "-" if it.p_value is None and it.score else "no",
            *(f"{figure:.5g}" for figure in (it.mean_before, it.mean_after, it.deviation_before, it.deviation_after)),
        )
        for it in shown
    ]
    header = "VARIABLE", "KL SCORE", "CHANGED", "MEAN BEFORE", "AFTER", "DEVIATION BEFORE", "AFTER"
    parts = ["\n".join(map(printable, [found.summary, f"{facts}.", *found.notes])), aligned([header, *variables])]
    if hidden := len(found.variables) - len(shown):
        parts[-1] += f"\nand {hidden:,} more, which --format json lists"
    if found.links:
        links = [
            (
                " ~ ".join(it.variables),
                f"{it.change:+.2f}",
                f"{it.before:+.2f}",
                f"{it.after:+.2f}",
                f"{it.p_value:.2g}",
            )
            for it in found.links
        ]
        parts.append(aligned([("LINK", "CHANGE", "PARTIAL CORRELATION BEFORE", "AFTER", "P"), *links]))
    return "\n\n".join(parts)


def _compare(before: Rows, after: Rows, level: float, paired: bool | None) -> Comparison:
    first, second = (dict(zip(it.names, it.values.T, strict=True)) for it in (before, after))
    return compare(first, second, level=level, paired=paired)


def _matching(before: Ints | None, after: Ints | None, *, insist: bool) -> tuple[Ints, Ints] | None:
    """The rows of each that share a time, or else a time of day, if nearly all of `after` do."""
    if before is None or after is None:
        return None
    if min(len(before), len(after)) < 2 or not all(np.diff(it).all() for it in (before, after)):
        return None
    step = np.median(np.diff(before))
    days = round((after[0] - before[0]) / DAY) if step <= DAY / 4 else 0
    for shift in dict.fromkeys((0, days * DAY)):
        nearest = np.searchsorted((before[1:] + before[:-1]) // 2, after - shift)
        near = np.flatnonzero(abs(before[nearest] - (after - shift)) <= step / 2)
        kept_before, first = np.unique(nearest[near], return_index=True)
        # A control that runs longer is cut to the canary's times, but days of history are never thrown away.
        needed = _NEARLY_ALL * (max(len(before), len(after)) if shift else len(after))
        if len(first) >= (min(len(before), len(after)) / 2 if insist else needed):
            return kept_before, near[first]
    if insist and len(before) != len(after):
        raise InputError("the tables cannot be paired: their times do not match, nor do their numbers of rows")
    return None
