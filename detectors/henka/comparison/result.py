"""What a comparison finds."""

from dataclasses import dataclass
from typing import Literal

Verdict = Literal["changed", "unchanged", "too_few_rows"]


@dataclass(frozen=True)
class VariableChange:
    name: str
    score: float
    """The KL divergence of its distribution, alone or given the other variables, whichever is larger."""
    changed: bool
    p_value: float | None
    """For a change in its own level or spread."""
    mean_before: float
    mean_after: float
    deviation_before: float
    deviation_after: float


@dataclass(frozen=True)
class LinkChange:
    variables: tuple[str, str]
    change: float
    """The direct estimate, in standard units. Above 0, the two move together more than they did."""
    before: float
    """Their partial correlation: what is left once the other variables are accounted for."""
    after: float
    p_value: float


@dataclass(frozen=True)
class Comparison:
    """Each p-value allows for all the other tests, so unchanged tables give any finding at all at most at `level`."""

    verdict: Verdict
    changed: bool
    summary: str
    p_value: float | None
    """For any change. None with too few independent rows."""
    level: float
    divergence: float
    """The relative Pearson divergence: 0 for one distribution, and 1 for two that never overlap."""
    divergence_by_chance: float | None
    """What unchanged tables like these exceed with the probability `level`."""
    divergence_p_value: float | None
    variables: list[VariableChange]
    """The highest score first."""
    links: list[LinkChange]
    """Only those that changed, the surest first."""
    rows: tuple[int, int]
    blocks: tuple[int, int]
    """The stretches of each table that count as independent."""
    block_rows: int
    paired: bool
    notes: list[str]
