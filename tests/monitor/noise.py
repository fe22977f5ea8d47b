"""Noise with nothing in it."""

import numpy as np
from scipy.signal import lfilter


def autocorrelated(rng, shape, memory=0.95):
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=shape), axis=0)


LIGHT = {
    "gaussian": lambda rng, count: rng.normal(size=count),
    "autocorrelated": autocorrelated,
    "poisson": lambda rng, count: rng.poisson(3, count).astype(float),
}
HEAVY = {
    "lognormal": lambda rng, count: rng.lognormal(size=count),
    "student_t": lambda rng, count: rng.standard_t(3, count),
}
NOISE = LIGHT | HEAVY
