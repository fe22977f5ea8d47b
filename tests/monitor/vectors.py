"""Vector streams in which nothing happens, and faults that only show between their variables."""

import numpy as np

from tests.monitor.noise import autocorrelated


def mixed(rng, sources):
    """Each variable keeps a unit variance, and has much of its neighbours in it."""
    weights = np.eye(sources.shape[1]) + rng.normal(size=(sources.shape[1],) * 2) * (rng.random(sources.shape[1]) < 0.3)
    return sources @ (weights.T / np.linalg.norm(weights, axis=1))


def under_one_load(rng, days, variables):
    """A host: every variable follows a load that wanders and has a daily rhythm."""
    load = 100 + 15 * np.sin(2 * np.pi * days) + 15 * autocorrelated(rng, len(days), 0.98)
    return load[:, None] * rng.uniform(0.5, 2, variables) * (1 + 0.02 * rng.normal(size=(len(days), variables)))


def _seasonal(rng, days, variables):
    level = 100 + 60 * np.sin(2 * np.pi * (days[:, None] + rng.random(variables)))
    return level * (1 + 0.03 * mixed(rng, rng.normal(size=level.shape)))


def _degenerate(rng, days, variables):
    table = rng.normal(size=(len(days), variables))
    table[:, 1::4], table[:, 2::4], table[:, 3::4] = table[:, :1], 7.0, table[:, :1] - 2 * table[:, -1:]
    return table


def _patchy(rng, days, variables):
    table = mixed(rng, rng.normal(size=(len(days), variables)))
    table[rng.random(table.shape) < 0.1] = np.nan
    table[autocorrelated(rng, table.shape, 0.995) > 1.5] = np.nan
    return table


def _shape(days, variables):
    return len(days), variables


VECTOR_NOISE = {
    "independent": lambda rng, *size: rng.normal(size=_shape(*size)),
    "correlated": lambda rng, *size: mixed(rng, rng.normal(size=_shape(*size))),
    "wandering": lambda rng, *size: mixed(rng, autocorrelated(rng, _shape(*size), 0.9)),
    "heavy tails": lambda rng, *size: mixed(rng, rng.standard_t(3, _shape(*size))),
    "lognormal": lambda rng, *size: np.exp(mixed(rng, rng.normal(size=_shape(*size)))),
    "counts": lambda rng, *size: rng.poisson(np.geomspace(0.05, 50, size[1]), _shape(*size)).astype(float),
    "seasonal": _seasonal,
    "one load": under_one_load,
    "degenerate": _degenerate,
    "patchy": _patchy,
}
"""Each takes a generator, the points' times in days, and the number of variables."""


def recorrelated(rng, table, before, after, at):
    """Give two of the variables of a standard normal `table` one correlation until row `at`, and another from it."""
    first, second = rng.choice(table.shape[1], 2, replace=False)
    correlation = np.where(np.arange(len(table)) < at, before, after)
    table[:, second] = correlation * table[:, first] + np.sqrt(1 - correlation**2) * table[:, second]
    return first, second
