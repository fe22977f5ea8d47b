"""Each detector's definition, written slowly and plainly in float64. They take standardised values."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view as lagged
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax
from scipy.stats import norm


def mixture(z, components, memory):
    """The usual form of sequential EM, which discounts sums of q, q z and q z^2."""
    weight = np.full(components, 1 / components)
    mean, variance = 1.5 * (2 * np.arange(components) + 1 - components) / components, weight.copy()
    for seen, x in enumerate(z, 1):
        terms = np.log(weight) + norm.logpdf(x, mean, np.sqrt(variance))
        yield -logsumexp(terms)
        rate = 1 / min(seen + 8, memory)
        gain = rate * softmax(terms)
        weight = np.maximum((1 - rate) * weight + gain, 1e-4)
        gain = np.minimum(gain, weight / 4)
        first = (weight - gain) * mean + gain * x
        second = (weight - gain) * (variance + mean**2) + gain * x**2
        mean = first / weight
        variance = np.maximum(second / weight - mean**2, 0.01)


def best_total(terms):
    """At each point, the largest total over every possible start of the change."""
    return np.array([max(0, np.cumsum(terms[: end + 1][::-1]).max()) for end in range(len(terms))])


def cusum(z, part, shift, gain, lags, window, memory, ceiling, power_steps=8):
    z = np.clip(z, -4, 4)
    span = 1 if part == "level" else window + 2 * lags - 1
    sums = []
    if part != "subspace":
        tested = z[span + 32 :]
        sums += [best_total(norm.logpdf(tested, mean) - norm.logpdf(tested)) for mean in (shift, -shift)]
    if part != "level":
        usual, ratios = 0, []
        for seen, recent in enumerate(lagged(z, span)[1:], 1):
            earlier = lagged(recent[:-lags], lags)
            scatter = earlier.T @ earlier + 1e-300
            direction = np.linalg.matrix_power(scatter / np.trace(scatter), power_steps)[-1]
            energy = (direction @ recent[-lags:]) ** 2 / (direction @ direction) if earlier[:, -1].any() else 0
            ratios.append(min(energy / max(usual, 1), 16))
            usual += (ratios[-1] * max(usual, 1) - usual) / min(seen, memory)
        projected = np.sqrt(ratios[32:])
        sums.append(best_total((norm.logpdf(projected, 0, gain**0.5) - norm.logpdf(projected)) * 2 / lags))
    assert np.max(sums) < ceiling
    return np.max(sums, axis=0)


def sst(z, window, rank, memory):
    bases = np.linalg.svd(lagged(lagged(z, 2 * window - 1), window, axis=1))[0][:, :, :rank]
    lag = window // 2
    return [1 - np.sum((before.T @ now[:, 0]) ** 2) for before, now in zip(bases[:-lag], bases[lag:], strict=True)]


def density_ratio(z, window, lags, alpha, bandwidth, ridge, memory):
    for recent in lagged(z, 2 * window + lags - 1):
        older, newer = np.split(lagged(recent, lags), 2)
        p, q = (np.exp(-cdist(part, newer, "sqeuclidean") / (2 * lags * bandwidth**2)) for part in (newer, older))
        yield relative_pearson(p, q, alpha, ridge)


def relative_pearson(p, q, alpha, ridge):
    gram = (alpha * p.T @ p + (1 - alpha) * q.T @ q) / len(p)
    theta = np.linalg.solve(gram + ridge * np.eye(len(p)), p.mean(axis=0))
    squares = alpha * np.mean((p @ theta) ** 2) + (1 - alpha) * np.mean((q @ theta) ** 2)
    return np.mean(p @ theta) - squares / 2 - 0.5
