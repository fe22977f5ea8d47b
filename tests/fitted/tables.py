"""Seeded tables, and every variant of every method."""

import numpy as np
from scipy import signal

from henka.fitted import METHODS, Model

COLUMNS = ["a", "b", "c", "d"]

VARIANTS = [
    *((method, {}) for method in METHODS),
    *(("knn", {"distance": distance}) for distance in ("max", "mean", "hybrid", "density")),
    *(("parzen", {"kernel": kernel}) for kernel in ("box", "epanechnikov")),
    *(("naive-bayes", {"distribution": distribution}) for distribution in ("multinomial", "bernoulli")),
    ("mixture", {"components": 2}),
]


def name_of(variant):
    return "-".join([variant[0], *map(str, variant[1].values())])


def related(count, seed=0, width=4):
    """Correlated Gaussian columns with unlike units."""
    mixing = np.random.default_rng(99).normal(size=(width, width)) * 0.4 + np.eye(width)
    return (np.random.default_rng(seed).normal(size=(count, width)) @ mixing + 8) * np.geomspace(1, 2, width)


def series(count, seed=0, width=4):
    """Each row has a correlation of 0.98 with the one before."""
    noise = np.random.default_rng(seed).normal(size=(count + 200, width))
    return signal.lfilter([1], [1, -0.98], noise, axis=0)[200:] + 40


def rows_for(variant, count, seed=0):
    """Normal rows of the kind that the variant is for."""
    rng, distribution = np.random.default_rng(seed), variant[1].get("distribution")
    if distribution == "multinomial":
        return rng.multinomial(200, [0.4, 0.3, 0.2, 0.1], count).astype(float)
    if distribution == "bernoulli":
        return (rng.random((count, 4)) < [0.9, 0.5, 0.1, 0]).astype(float)
    return related(count, seed)


def broken(rows):
    """The same rows with the last column far too high."""
    return rows + np.eye(rows.shape[1])[-1] * (10 * rows[:, -1].std() + 1)


def fit(variant, rows, **options):
    """With a few labelled faults, if the method cannot do without."""
    model = Model(variant[0], **variant[1], **options)
    columns = [*COLUMNS, "e", "f", "g"][: rows.shape[1]]
    if METHODS[variant[0]].labels != "required":
        return model.fit(rows, columns=columns)
    table = np.concatenate([rows, broken(rows[:20])])
    return model.fit(table, columns=columns, labels=np.arange(len(table)) >= len(rows))


def standardised(rows, by):
    return (rows - by.mean(axis=0)) / by.std(axis=0)
