"""Seeded series, and ways to look inside a detector."""

from itertools import product

import numpy as np

from henka.online.standardise import SCALE, standardise, standardise_rows


def noise(count, seed=0):
    return np.random.default_rng(seed).normal(size=count)


def eventful(seed=0):
    """Noise, a shift, a wave, a faster wave, a spike and a random walk."""
    x = noise(600, seed)
    x[150:220] += 3
    x[260:400] += 3 * np.sin(np.r_[np.arange(70) / 3, np.arange(70)])
    x[430] = 50
    x[480:] = np.cumsum(x[480:]) / 2
    return x


def standardised(values, memory=256):
    z = np.empty(len(values))
    standardise(np.zeros(1, SCALE), np.array([0]), np.array([0, len(z)]), np.array(values, float), memory, z)
    return z


def related(count, variables, seed=0):
    """Gaussian rows whose variables are all somewhat correlated."""
    rng = np.random.default_rng(seed)
    return rng.normal(size=(count, variables)) @ (np.eye(variables) + 0.3 * rng.normal(size=(variables, variables)))


def eventful_rows(variables, seed=0):
    """Related rows with all of `eventful` in one variable, scattered gaps, a long one, and rows with nothing."""
    table = related(600, variables, seed)
    table[:, 0] += eventful(seed)
    table[np.random.default_rng(seed).random(table.shape) < 0.03] = np.nan
    table[300:380, -1] = table[500:503] = np.nan
    return table


def standardised_rows(table, memory=256):
    z = table.copy()
    standardise_rows(np.zeros((1, z.shape[1]), SCALE), np.array([0]), np.array([0, len(z)]), z, memory)
    return z


def corners(kind, most):
    """Parameters that are each at a limit: every such choice, or `most` of them from all low to all high."""
    every = list(product(*(getattr(rule, "words", None) or (rule.low, rule.high) for rule in kind.accepted.values())))
    chosen = np.unique(np.linspace(0, len(every) - 1, most).round().astype(int))
    return [dict(zip(kind.accepted, every[index], strict=True)) for index in chosen]
