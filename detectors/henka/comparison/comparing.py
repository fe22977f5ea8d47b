"""`compare`: the steps from two tables to a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from henka.comparison import wording
from henka.comparison.blocks import STRETCH, Deals, Layout
from henka.comparison.columns import Tables, equally_filled, few, normal_scores, sampled, shared_columns
from henka.comparison.divergence import Basis, divergence, divergences
from henka.comparison.evidence import Evidence
from henka.comparison.links import LinkTest
from henka.comparison.plan import plan_blocks
from henka.comparison.result import Comparison, LinkChange, VariableChange
from henka.comparison.variables import conditional_scores, given_the_rest, own_scores, shifts
from henka.errors import InputError
from henka.kernel import Floats

MOST_LINKED = 128
"""Columns. Of more, each is compared on its own."""


@dataclass
class _Findings:
    divergence: float
    p_value: float | None = None
    divergence_by_chance: float | None = None
    divergence_p_value: float | None = None
    variables: dict[str, float] = field(default_factory=dict)
    """Each tested variable's p-value."""
    changed: set[str] = field(default_factory=set)
    links: list[LinkChange] = field(default_factory=list)


def compare(
    before: Any, after: Any, *, names: Sequence[str] | None = None, level: float = 0.05, paired: bool | None = None
) -> Comparison:
    """Test whether two tables come from one distribution. Keep their rows in time order; NaN is an empty cell.

    A table is a data frame or a mapping of columns, matched by name, or an array whose columns `names` names.
    `paired` says that row i of each is from the same time, or time of day, so that a shared season cancels.
    The same tables always give the same result.

    >>> rng = np.random.default_rng(0)
    >>> control, canary = rng.normal([100, 5], [10, 1], (2, 500, 2)) + [[[0, 0]], [[8, 0]]]
    >>> compare(control, canary, names=["latency", "errors"]).summary
    'Changed (p = 0.001): latency rose from 99.1 to 108.'
    """
    if not 0.001 <= level <= 0.5:
        raise InputError(f"level must be from 0.001 to 0.5, got {level}")
    rng, notes = np.random.default_rng(0), list[str]()
    whole = shared_columns(before, after, None if names is None else list(names), notes)
    rows = len(whole.before), len(whole.after)
    if paired and rows[0] != rows[1]:
        raise InputError(f"paired tables need the same number of rows, got {rows[0]:,} and {rows[1]:,}")
    tables = sampled(whole, rng, notes)
    pooled = np.split(normal_scores(np.concatenate(tables[:2])), [len(tables.before)])
    joint = Tables(pooled[0], pooled[1], tables.names)
    if (varies := np.any([(np.nan_to_num(it) != 0).any(axis=0) for it in pooled], axis=0)).any():
        tables, joint = tables.keeping(varies), joint.keeping(varies)
    own = Tables(normal_scores(tables.before), normal_scores(tables.after), tables.names)
    if len(own.names) > MOST_LINKED:
        notes.append(f"Looked for no links, which takes at most {MOST_LINKED} columns that vary.")

    layout, tested, memory = plan_blocks(own, level, paired)
    scores = _scores(joint)
    found = (
        _test(joint.keeping(tested), own.keeping(tested), layout, level, scores, rng)
        if layout.can_tell(level)
        else None
    )
    # That a few quick columns held still is no verdict on a table.
    if found is None or (2 * tested.sum() < len(tested) and (found.p_value or 1) > level):
        filled = equally_filled(joint.before, joint.after)
        found = _Findings(divergence(*map(Basis(np.concatenate(filled), rng).moments, filled)))
    elif not tested.all():
        notes.append(f"Did not test {few(own.keeping(~tested).names)}: too slow for tables of this length.")
    variables = _ranked(whole, scores, found)
    if found.p_value is None:
        stretch = round(STRETCH * memory.max() * rows[0] / len(tables.before))
        summary = wording.too_few_rows(rows, own.names[memory.argmax()], stretch, may_pair=not layout.paired)
    else:
        summary = wording.findings(found.p_value, variables, found.links, level, untested=int((~tested).sum()))
    changed = found.p_value is not None and found.p_value <= level
    return Comparison(
        verdict="too_few_rows" if found.p_value is None else "changed" if changed else "unchanged",
        changed=changed,
        summary=summary,
        p_value=found.p_value,
        level=level,
        divergence=found.divergence,
        divergence_by_chance=found.divergence_by_chance,
        divergence_p_value=found.divergence_p_value,
        variables=variables,
        links=found.links,
        rows=rows,
        blocks=layout.counts,
        block_rows=layout.length,
        paired=layout.paired,
        notes=notes,
    )


def _scores(joint: Tables) -> dict[str, float]:
    scores = own_scores(joint.before, joint.after)
    if 1 < len(joint.names) <= MOST_LINKED:
        scores = np.maximum(scores, conditional_scores(*equally_filled(joint.before, joint.after)))
    return dict(zip(joint.names, scores.clip(0).tolist(), strict=True))


def _test(
    joint: Tables, own: Tables, layout: Layout, level: float, scores: dict[str, float], rng: np.random.Generator
) -> _Findings:
    deals, width = Deals(layout, level, rng), len(joint.names)
    filled = layout.cut(*equally_filled(joint.before, joint.after))
    shifted = shifts(layout.cut(joint.before, joint.after), deals)
    statistics: dict[str, Floats] = {"divergence": divergences(filled, deals, rng), "alone": shifted.max(axis=1)}
    links = None
    if 1 < width <= MOST_LINKED:
        ridge = 0.005 + (width / (min(layout.counts) * layout.length)) ** 2
        links = LinkTest(filled, deals, ridge)
        statistics |= {"links": links.largest, "given": shifts(given_the_rest(filled, ridge), deals).max(axis=1)}
    evidence = Evidence(statistics)
    observed = statistics["divergence"][0]
    found = _Findings(
        float(observed),
        evidence.p_value,
        float(np.quantile(statistics["divergence"], 1 - level)),
        float(evidence.p_values("divergence", observed)),
        dict(zip(joint.names, evidence.p_values("alone", shifted[0]).tolist(), strict=True)),
    )
    found.changed = {name for name, p_value in found.variables.items() if p_value <= level}
    if links:
        own = Tables(*equally_filled(own.before, own.after), own.names)
        found.links = links.changed(layout.cut(own.before, own.after), own, evidence, level)
        found.changed.update(name for link in found.links for name in link.variables)
        if not found.changed and evidence.p_values("given", statistics["given"][0]) <= level:
            found.changed.add(max(joint.names, key=scores.__getitem__))
    return found


def _ranked(whole: Tables, scores: dict[str, float], found: _Findings) -> list[VariableChange]:
    means, deviations = ([measure(it, axis=0).tolist() for it in whole[:2]] for measure in (np.nanmean, np.nanstd))
    variables = [
        VariableChange(name, scores.get(name, 0.0), name in found.changed, found.variables.get(name), *figures)
        for name, *figures in zip(whole.names, *means, *deviations, strict=True)
    ]
    return sorted(variables, key=lambda it: -it.score)
