"""The fitted models beside their fastest peers: the fit, one row's score, and a table's.

    pip install densratio threadpoolctl
    pip install --no-deps metric-learn
    python benchmarks/models.py [--sizes 1000x5 10000x10] [--only knn lof] [--seconds 0.15]

A size is rows by columns, both of the training table and of the one scored. Times are the least CPU time of several
runs, on one thread. henka's fit includes its threshold, so a peer with no law for its scores also scores its training
rows. Where a method has several peers, each time is the fastest one's. Exits 1 if a target is missed.
"""

import argparse
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from densratio import densratio
from scipy import stats
from scipy.spatial import KDTree
from sklearn import covariance, decomposition, gaussian_process, mixture, naive_bayes, neighbors, svm
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.utils import extmath
from threadpoolctl import threadpool_limits

from henka.fitted import Model
from henka.kernel import Floats

Scorer = Callable[[Floats], Any]
TARGETS = {"fit": 1, "one row": 10, "table": 2}


class Race(NamedTuple):
    method: str
    options: dict[str, Any]
    peer: str
    fits: list[Callable[[], Scorer]]
    table: Floats
    extras: dict[str, Any] | None = None
    blas: bool = False  # The peer scores a table by one matrix product, so the table has no target.


def with_threshold(fit: Callable[[], Scorer], rows: Floats) -> Callable[[], Scorer]:
    def both() -> Scorer:
        (score := fit())(rows)
        return score

    return both


def parametric_races(x: Floats) -> Iterator[Race]:
    def unit(rows: Floats) -> Floats:
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    def gaussian() -> Scorer:
        mean, spread = x.mean(axis=0), x.std(axis=0)
        return lambda rows: stats.norm.logpdf(rows, mean, spread).sum(axis=1)

    def directions() -> Scorer:
        law = stats.vonmises_fisher(*stats.vonmises_fisher.fit(unit(x)))
        return lambda rows: law.logpdf(unit(rows))

    def subspace() -> Scorer:
        pca = decomposition.PCA(2).fit(x)
        return lambda rows: ((rows - pca.inverse_transform(pca.transform(rows))) ** 2).sum(axis=1)

    def by_bic() -> Scorer:
        tried = [mixture.GaussianMixture(count, random_state=0).fit(x) for count in range(1, 6)]
        return min(tried, key=lambda each: each.bic(x)).score_samples

    hotelling = [
        lambda: covariance.EmpiricalCovariance().fit(x).mahalanobis,
        lambda: stats.multivariate_normal(x.mean(axis=0), np.cov(x.T)).logpdf,
    ]
    scaled, faults = stats.zscore(x), {"labels": (labels := np.arange(len(x)) % 20 == 0)}
    sparse = with_threshold(lambda: covariance.GraphicalLasso(0.1).fit(scaled).mahalanobis, scaled)
    three = with_threshold(lambda: mixture.GaussianMixture(3, random_state=0).fit(x).score_samples, x)
    yield Race("gaussian", {}, "numpy, scipy norm", [gaussian], x)
    yield Race("hotelling", {}, "EmpiricalCovariance, scipy", hotelling, x)
    yield Race("vmf", {}, "scipy vonmises_fisher", [directions], x)
    yield Race("subspace", {"components": 2}, "PCA", [subspace], x)
    yield Race("graphical-lasso", {"penalty": 0.1}, "GraphicalLasso", [sparse], scaled)
    yield Race("mixture", {"components": 3}, "GaussianMixture", [three], x)
    yield Race("mixture", {}, "GaussianMixture, best of 1 to 5", [with_threshold(by_bic, x)], x)
    counts = np.random.default_rng(0).poisson(2, x.shape).astype(np.float64)
    for name, rows in (("Gaussian", x), ("Multinomial", counts), ("Bernoulli", counts)):
        kind = getattr(naive_bayes, f"{name}NB")
        fit = with_threshold(lambda kind=kind, rows=rows: kind().fit(rows, labels).predict_joint_log_proba, rows)
        yield Race("naive-bayes", {"distribution": name.lower()}, f"{name}NB", [fit], rows, faults, name[0] == "M")


def neighbour_races(x: Floats) -> Iterator[Race]:
    def nearest(algorithm: str) -> Scorer:
        return neighbors.NearestNeighbors(n_neighbors=10, algorithm=algorithm).fit(x).kneighbors

    def factors(algorithm: str) -> Scorer:
        return neighbors.LocalOutlierFactor(algorithm=algorithm, novelty=True).fit(x).score_samples

    def margin() -> Scorer:
        extmath.stable_cumsum = np.cumsum  # metric-learn 0.7 calls three things that scikit-learn has since changed.
        import metric_learn

        metric_learn._util.check_X_y, metric_learn._util.check_array = lambda x, y, **_: (x, y), lambda x, **_: x
        metric = metric_learn.LMNN(n_neighbors=3, min_iter=5, max_iter=5, init="identity").fit(few, labels)
        search = neighbors.NearestNeighbors(n_neighbors=3).fit(metric.transform(few[~labels]))
        return lambda rows: search.kneighbors(metric.transform(rows))

    algorithms = ("brute", "kd_tree")
    searches = [*(partial(nearest, algorithm) for algorithm in algorithms), lambda: partial(KDTree(x).query, k=10)]
    yield Race("knn", {}, "NearestNeighbors, scipy KDTree", [with_threshold(fit, x) for fit in searches], x)
    yield Race("lof", {}, "LocalOutlierFactor", [partial(factors, algorithm) for algorithm in algorithms], x)
    few = x[: len(x) // 5].copy()
    labels = np.arange(len(few)) % 10 == 0
    few[labels, 0] += 2
    yield Race("lmnn", {"iterations": 5}, "metric-learn", [with_threshold(margin, few)], few, {"labels": labels})


def kernel_races(x: Floats) -> Iterator[Race]:
    def density(kernel: str, bandwidth: float) -> Scorer:
        return neighbors.KernelDensity(kernel=kernel, bandwidth=bandwidth).fit(x).score_samples

    def ball() -> Scorer:
        return svm.OneClassSVM(nu=0.05, gamma=0.5 / 2.0**2).fit(x).decision_function

    def process() -> Scorer:
        fitted = gaussian_process.GaussianProcessRegressor(1.0 * RBF() + WhiteKernel()).fit(curve[:, :2], curve[:, 2])
        return lambda rows: fitted.predict(rows[:, :2], return_std=True)

    def ratio(method: str) -> Scorer:
        fixed = {"sigma": [1.0], "lambda_": [0.1], "verbose": False}
        return densratio(few, batch, method=method, **fixed).compute_density_ratio

    for kernel, bandwidth in (("gaussian", 0.4), ("epanechnikov", 1.5)):
        fit = with_threshold(partial(density, kernel, bandwidth), x)
        yield Race("parzen", {"kernel": kernel, "bandwidth": bandwidth}, "KernelDensity", [fit], x)
    yield Race("svdd", {"bandwidth": 2.0}, "OneClassSVM", [with_threshold(ball, x)], x)
    curve = x[: len(x) // 10, :3].copy()
    curve[:, 2] = stats.zscore(
        np.sin(2 * curve[:, 0]) + curve[:, 1] ** 2 / 4 + np.random.default_rng(0).normal(0, 0.2, len(curve))
    )
    yield Race("gp", {}, "GaussianProcessRegressor", [process], curve, blas=True)
    few, batch = x[: len(x) // 5], x[-len(x) // 5 :]
    for name, options in (("KLIEP", {"bandwidth": 1.0}), ("uLSIF", {"bandwidth": 1.0, "ridge": 0.1})):
        fit = with_threshold(partial(ratio, name), few)
        yield Race(name.lower(), options, "densratio", [fit], few, {"unlabelled": batch})


def least_time(job: Callable[[], Any], seconds: float) -> tuple[float, Any]:
    """Run the job until `seconds` have been spent. Returns its least time, and what it made."""
    times: list[float] = []
    while sum(times) < seconds or (len(times) < 3 and sum(times) < 1):  # A first run may include imports.
        start = time.process_time()
        result = job()
        times.append(time.process_time() - start)
    return min(times), result


def times_of(fit: Callable[[], Scorer], table: Floats, seconds: float) -> Floats:
    """Milliseconds to fit, microseconds for a row alone, and microseconds a row for a table."""
    fitting, score = least_time(fit, seconds)
    rows = [table[i : i + 1].copy() for i in range(20)]
    others = table[::-1] + 0.05 * (table != np.round(table))
    one, whole = (least_time(job, seconds)[0] for job in (lambda: list(map(score, rows)), partial(score, others)))
    return np.array([fitting * 1e3, one * 1e6 / len(rows), whole * 1e6 / len(table)])


def run(race: Race, seconds: float) -> bool:
    def fit() -> Scorer:
        return Model(race.method, **race.options).fit(race.table, **(race.extras or {})).score

    fit()(race.table[:1])  # Compiles, and imports what both sides use.
    ours = times_of(fit, race.table, seconds)
    theirs = np.min([times_of(peer, race.table, seconds) for peer in race.fits], axis=0)
    cells, all_met = [], True
    for (job, target), mine, peer in zip(TARGETS.items(), ours, theirs, strict=True):
        met = peer / mine >= target or (race.blas and job == "table")
        cells.append(f"{mine:.3g} / {peer:,.4g} | {peer / mine:.1f}x{'' if met else ' MISSED'}")
        all_met &= met
    name = " ".join([race.method, *(f"{key}={value}" for key, value in race.options.items())])
    print(f"| {name} | {len(race.table):,} | {' | '.join(cells)} | {race.peer} |", flush=True)
    return all_met


def clusters(rows: int, columns: int) -> Floats:
    """Three clusters of correlated columns, of about unit variance so that the peers need no scaler."""
    rng = np.random.default_rng(0)
    related = rng.normal(size=(rows, columns)) @ (np.eye(columns) + 0.3 * rng.normal(size=(columns, columns)))
    return stats.zscore(related + 3 * rng.normal(size=(3, columns))[rng.integers(3, size=rows)]) + 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sizes", nargs="+", default=["1000x5", "10000x10"])
    parser.add_argument("--only", nargs="+", help="methods")
    parser.add_argument("--seconds", type=float, default=0.15, help="how long to repeat each job")
    arguments, all_met = parser.parse_args(), True
    warnings.simplefilter("ignore")
    for size in arguments.sizes:
        x = clusters(*map(int, size.split("x")))
        print(f"\n{x.shape[1]} columns, henka / peer. Targets: {TARGETS}\n")
        print(f"| method | rows | fit, ms | | one row, µs | | table, µs a row | | peer |\n{'|---' * 9}|")
        with threadpool_limits(1):
            for races in (parametric_races, neighbour_races, kernel_races):
                for race in races(x):
                    if not arguments.only or race.method in arguments.only:
                        all_met &= run(race, arguments.seconds)
    return int(not all_met)


if __name__ == "__main__":
    sys.exit(main())
