"""A comparison in a sentence."""

from collections.abc import Sequence

from henka.comparison.result import LinkChange, VariableChange


def findings(
    p_value: float, variables: Sequence[VariableChange], links: Sequence[LinkChange], level: float, *, untested: int
) -> str:
    if p_value > level:
        caveat = f", but {untested} of the columns could not be tested" if untested else ""
        return f"No change found (p = {p_value:.2g}){caveat}."
    in_links = {name for link in links for name in link.variables}
    moved = [it for it in variables if it.changed and ((it.p_value or 1) <= level or it.name not in in_links)]
    parts = [*map(_moved, moved[:3]), *map(_relinked, links[:2])]
    if more := len(moved) + len(links) - len(parts):
        parts.append(f"and {more} more")
    found = "; ".join(parts) or f"no one variable accounts for it, but {variables[0].name} differs most"
    return f"Changed (p = {p_value:.2g}): {found}."


def too_few_rows(rows: tuple[int, int], slowest: str, stretch: int, *, may_pair: bool) -> str:
    cause = f"the tables have {rows[0]:,} and {rows[1]:,} rows"
    if stretch > 1:
        cause += f", and {slowest} takes {stretch:,} or more to give an independent one"
    remedy = ", or paired ones that cover the same times" * (may_pair and stretch > 1)
    return f"Too few independent rows to tell: {cause}. Compare longer tables{remedy}."


def _moved(variable: VariableChange) -> str:
    before, after = variable.mean_before, variable.mean_after
    verbs = "fell", "rose"
    if abs(after - before) < abs(variable.deviation_after - variable.deviation_before):
        before, after = variable.deviation_before, variable.deviation_after
        verbs = "varies less, its deviation going", "varies more, its deviation going"
    digits = next((count for count in range(3, 17) if f"{before:.{count - 1}g}" != f"{after:.{count - 1}g}"), 3)
    return f"{variable.name} {verbs[after > before]} from {before:.{digits}g} to {after:.{digits}g}"


def _relinked(link: LinkChange) -> str:
    return (
        f"the partial correlation of {' and '.join(link.variables)} went from {link.before:+.2f} to {link.after:+.2f}"
    )
