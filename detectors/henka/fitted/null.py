"""How the scores of normal rows are distributed: by a law from theory, or as left-out rows' scores were."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from henka.fitted.file import check_shapes
from henka.kernel import Floats

LEAST_PROBABILITY = 1e-300
TRUSTED_RANK = 5  # Above the fifth largest score, a fitted tail takes over: one stray row must not blind the model.
KNOTS = 512
HEAVIEST_TAIL = 0.5
TESTED_CHANCES = np.array([0.03, 0.005, 1e-4])
DOUBT = 0.03  # Giving up a true law costs a little power. Keeping a false one multiplies the false alarms.
CHI_SQUARE = 1e9  # An F law with this many degrees of freedom below is the chi-square law over its degrees.


class Law(NamedTuple):
    """The score is `scale` times an F variable with these degrees of freedom."""

    scale: float
    above: float
    below: float = CHI_SQUARE

    def surprise(self, scores: Floats) -> Floats:
        from scipy.special import fdtrc

        chance = fdtrc(self.above, self.below, np.maximum(scores, 0) / self.scale)
        return np.asarray(0.0 - np.log(np.maximum(chance, LEAST_PROBABILITY)))

    def threshold(self, chance: float) -> float:
        from scipy.special import fdtri

        return self.scale / float(fdtri(self.below, self.above, chance))  # 1 - chance would round.

    def is_refuted_by(self, scores: Floats) -> bool:
        """Whether more of these lie in the tail than the law allows, so that it would raise false alarms."""
        from scipy.special import bdtrc, fdtri

        lines = self.scale / fdtri(self.below, self.above, TESTED_CHANCES)
        tail = np.sort(scores[scores > lines[0]])
        return bool(bdtrc(len(tail) - 1 - tail.searchsorted(lines), len(scores), TESTED_CHANCES).min() < DOUBT)

    def arrays(self) -> dict[str, Floats]:
        return {"law": np.array(self)}


class Ranks(NamedTuple):
    """The surprise at some scores, and above them a generalised Pareto tail: its first surprise, scale and shape."""

    scores: Floats
    surprises: Floats
    tail: Floats

    @classmethod
    def of(cls, scores: Floats) -> "Ranks":
        scores, count = np.sort(scores), len(scores)
        top = min(TRUSTED_RANK, (count + 1) // 2)
        ranks = np.rint(top * (count / top) ** np.linspace(0, 1, KNOTS)).astype(np.int64)
        knots = np.unique(scores[count - ranks])
        as_high = count - np.searchsorted(scores, knots)
        tail = np.array([np.log((count + 1) / top), *_pareto_tail(scores, knots[-1])])
        return cls(knots, np.log((count + 1) / as_high), tail)

    def surprise(self, scores: Floats) -> Floats:
        start, scale, shape = self.tail
        beyond = start + np.log1p(shape * np.maximum(scores - self.scores[-1], 0) / scale) / shape
        surprises = np.where(scores <= self.scores[-1], np.interp(scores, self.scores, self.surprises, left=0), beyond)
        return np.asarray(np.minimum(surprises, -np.log(LEAST_PROBABILITY)))

    def threshold(self, chance: float) -> float:
        start, scale, shape = self.tail
        surprise = -np.log(chance)
        beyond = scale * np.expm1(shape * max(surprise - start, 0)) / shape
        return float(np.interp(surprise, self.surprises, self.scores) + beyond)

    def arrays(self) -> dict[str, Floats]:
        return self._asdict()


def _pareto_tail(ascending: Floats, start: float) -> tuple[float, float]:
    """Scale at `start`, and shape, by probability-weighted moments (Hosking and Wallis, 1987).

    The tail is never lighter than exponential, since a light one would claim that higher scores cannot happen.
    """
    count = min(max(len(ascending) // 10, 20), 300, len(ascending) - 1)
    base = ascending[-count - 1]
    excesses = ascending[-count:] - base
    mean, weighted = excesses.mean(), (excesses * np.linspace(1, 0, count)).mean()
    least = 1e-9 * max(abs(start), 1)
    if weighted <= least:  # The highest scores are tied, as those of counts can be.
        return max(float(ascending.std()), least), 1e-6
    shape = (2 - mean / max(mean - 2 * weighted, least)) * count / (count + 20)
    shape = min(max(shape, 1e-6), HEAVIEST_TAIL)
    return 2 * weighted * (2 - shape) + shape * max(start - base, 0), shape


def restore_null(arrays: Mapping[str, Floats]) -> Law | Ranks:
    if "law" in arrays:
        check_shapes(arrays, {"law": "p"}, p=3)
        if not (arrays["law"] > 0).all():
            raise ValueError("the law's parameters must be positive")
        return Law(*arrays["law"].tolist())
    check_shapes(arrays, {"scores": "n", "surprises": "n", "tail": "p"}, p=3)
    ranks = Ranks(**arrays)
    if (np.diff(ranks.scores) <= 0).any() or (np.diff(ranks.surprises, prepend=0) < 0).any() or ranks.tail.min() <= 0:
        raise ValueError("surprise must rise with the score")
    return ranks
