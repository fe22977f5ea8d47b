"""What each online detector races against in `detectors.py`."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view as lagged

from henka.kernel import Floats
from henka.online import (
    Cusum,
    DensityRatio,
    Detector,
    Gaussian,
    GraphicalLasso,
    Hotelling,
    KlRatio,
    Mixture,
    Neighbours,
    Sst,
    VonMisesFisher,
)

Job = Callable[[], object]


class Race(NamedTuple):
    detector: Detector
    shape: str
    peer: str
    job: Job
    target: float | None = None
    values: Floats | None = None
    """What henka scores, if not the usual series."""
    share: float = 1.0
    """Of those points, how many the peer's job scores. A slow peer gets fewer."""


def one_by_one(update: Callable[[float], object], x: Floats) -> Job:
    values = x.tolist()
    return lambda: [update(value) for value in values]


def races(x: Floats) -> Iterator[Race]:
    """Each peer's job scores as many points as `x` has. One with no call for arrays is looped over."""
    import changefinder
    import cpd
    from changepoynt.utils.densityratioestimation import RuLSIF
    from fastsst import SingularSpectrumTransformation
    from river.drift import PageHinkley

    finder = one_by_one(changefinder.ChangeFinder(r=0.01).update, x)
    yield Race(Mixture(), "bulk", "changefinder", finder, 50)
    yield Race(Mixture(), "one", "changefinder", finder, 2)

    level, one_sided = Cusum(part="level"), cpd.Cusum(drift=0.5)
    yield Race(Cusum(), "bulk", "changepoint-doctor, one-sided level", partial(one_sided.update_many, x))
    yield Race(level, "bulk", "changepoint-doctor, one-sided level", partial(one_sided.update_many, x))
    yield Race(level, "one", "changepoint-doctor, one-sided level", one_by_one(one_sided.update, x))
    yield Race(level, "one", "river PageHinkley", one_by_one(PageHinkley().update, x))

    sst, kept = SingularSpectrumTransformation(32, n_components=2, is_scaled=True), 81
    recent = x[:kept]

    def scaled(values: Floats) -> Floats:
        return (values - values.min()) / np.ptp(values) + 1  # As fastsst requires; its own scaler is far slower.

    def next_spectrum(value: float) -> float:
        nonlocal recent
        recent = np.concatenate((recent[1:], (value,)))
        return sst.score_offline(scaled(recent))[-1]

    whole = scaled(np.r_[x[1:kept], x])
    ready = lagged(whole, kept).copy()
    yield Race(Sst(), "bulk", "fastsst", partial(sst.score_offline, whole), 4)
    yield Race(Sst(), "one", "fastsst, keeping and scaling its window", one_by_one(next_spectrum, x), 2)
    yield Race(Sst(), "one", "fastsst, handed scaled windows", lambda: [sst.score_offline(window) for window in ready])

    rulsif, vectors = RuLSIF(alpha=0.1, sigma=5**0.5, lambda_=0.1), lagged(np.r_[x[:53], x], 5).T

    def ratios() -> list[float]:
        return [rulsif(vectors[:, i : i + 25].copy(), vectors[:, i + 25 : i + 50].copy()) for i in range(len(x))]

    yield Race(DensityRatio(), "bulk", "changepoynt", ratios, 25)
    yield Race(DensityRatio(), "one", "changepoynt", ratios, 2)


def series_races(x: Floats) -> Iterator[Race]:
    import stumpy
    from densratio import densratio
    from river.anomaly import GaussianScorer

    scorer, values = GaussianScorer(), x.tolist()

    def score_and_learn() -> None:
        for value in values:
            scorer.score_one(None, value)
            scorer.learn_one(None, value)

    profile, few = stumpy.stumpi(x[:512], 16, normalize=False), x[:50]
    vectors = lagged(np.resize(x, 60), 5)

    def divergences() -> list[object]:
        fixed = {"method": "KLIEP", "sigma": [5**0.5], "kernel_num": 25, "verbose": False}
        return [densratio(vectors[i + 25 : i + 50], vectors[i : i + 25], **fixed) for i in range(2)]

    for shape in ("bulk", "one"):
        yield Race(Gaussian(), shape, "river GaussianScorer", score_and_learn, 2)
        yield Race(Neighbours(), shape, "stumpy stumpi", one_by_one(profile.update, few), 2, share=len(few) / len(x))
        yield Race(KlRatio(), shape, "densratio KLIEP", divergences, 2, share=2 / len(x))


def row_races(table: Floats) -> Iterator[Race]:
    """No peer learns these online. Each scores, and refits on the latest 256 rows as often as henka refreshes."""
    from scipy.stats import vonmises_fisher
    from sklearn.covariance import EmpiricalCovariance, graphical_lasso
    from sklearn.mixture import GaussianMixture

    variables = table.shape[1]
    past, block = table[:256], table[256 : 256 + 8 + variables // 2]
    mixture = GaussianMixture(3, max_iter=1, warm_start=True, init_params="random", random_state=0)

    def unit(rows: Floats) -> Floats:
        return (rows + 20) / np.linalg.norm(rows + 20, axis=1, keepdims=True)

    def directions() -> Callable[[Floats], object]:
        law = vonmises_fisher(*vonmises_fisher.fit(unit(past)))
        return lambda rows: law.logpdf(unit(rows))

    def networks() -> Callable[[Floats], object]:
        fits = [graphical_lasso(np.corrcoef(rows.T), 0.1, tol=0.01, max_iter=1)[1] for rows in (past, past[-64:])]
        return lambda rows: (rows @ fits[0]) ** 2 / np.diag(fits[0])

    def job(fit: Callable[[], Callable[[Floats], object]], pieces: int) -> Job:
        parts = np.split(block, pieces)
        return lambda: list(map(fit(), parts))

    for kind, peer, fit in (
        (Mixture, "scikit-learn GaussianMixture, one warm step", lambda: mixture.fit(past).score_samples),
        (Hotelling, "scikit-learn EmpiricalCovariance", lambda: EmpiricalCovariance().fit(past).mahalanobis),
        (GraphicalLasso, "scikit-learn graphical_lasso, one sweep", networks),
        (VonMisesFisher, "scipy vonmises_fisher", directions),
    ):
        for shape, pieces in (("bulk", 1), ("one", len(block))):
            yield Race(kind(variables=variables), shape, peer, job(fit, pieces), 2, table, len(block) / len(table))
