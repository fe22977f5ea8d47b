"""The definitions of the detectors of rows, written slowly and plainly. They take standardised rows, NaN if missing.

Missing variables are handled through the covariance's blocks, where the kernels use the precision's.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view as lagged
from scipy.linalg import eigh
from scipy.special import logsumexp, softmax
from scipy.stats import norm

from tests.online.naive import best_total, relative_pearson

RIDGE = 0.01


class Law:
    """A discounted Gaussian. `held` is the covariance that it scores with, which is refreshed now and then."""

    def __init__(self, mean):
        self.size, self.mean, self.covariance = len(mean), mean, np.eye(len(mean))
        self.interval = 8 + self.size // 2
        self.refresh()

    def refresh(self):
        self.held = self.covariance + RIDGE * np.eye(self.size)

    def look(self, x):
        has = ~np.isnan(x)
        inverse, gap = np.linalg.inv(self.held[has][:, has]), (x - self.mean)[has]
        self.distance, self.missing = gap @ inverse @ gap, np.sum(~has)
        self.gap = self.held[:, has] @ inverse @ gap
        self.doubt = self.held - self.held[:, has] @ inverse @ self.held[has] - RIDGE * np.diag(~has)
        self.trust = min(1, (self.size + 6 * np.sqrt(2 * self.size) + 8) / (self.distance + 1e-300))

    def moved(self, covariance, step):
        return (1 - step) * covariance + step * (self.trust * np.outer(self.gap, self.gap) + self.doubt)

    def learn(self, step):
        self.covariance = self.moved(self.covariance, step)
        self.mean = self.mean + step * np.sqrt(self.trust) * self.gap


def followed(z, memory, exact=False):
    """One Gaussian, as it looks at each row, and the step with which it then learns it."""
    law = Law(np.zeros(z.shape[1]))
    for seen, x in enumerate(z):
        if exact or seen % law.interval == 0:
            law.refresh()
        law.look(x)
        step = max(2 / (seen + 17 + 2 * law.size), 1 / max(memory, 8 + law.size))
        yield law, step
        law.learn(step)


def distances(a, b):
    """The squared distance between each pair of rows over the variables that both have, and how many those are."""
    squares = (a[:, None] - b[None]) ** 2
    return np.nansum(squares, axis=2), np.sum(~np.isnan(squares), axis=2)


def mixture(z, components, memory, exact=False):
    laws = [Law(np.nan_to_num(x).clip(-2, 2)) for x in z[8 : 8 + components]]
    size, counts, usual = z.shape[1], np.ones(components), None
    for age, x in enumerate(z[8 + components :]):
        terms = np.log(counts / counts.sum())
        for c, law in enumerate(laws):
            law.look(x)
            terms[c] -= (law.distance + law.missing + np.linalg.slogdet(2 * np.pi * law.held)[1]) / 2
        score, shares = -logsumexp(terms), softmax(terms)
        usual = score if usual is None else usual
        yield (score - usual) / np.sqrt(size)
        usual += min(score - usual, 3 * np.sqrt(size)) * 4 / min(age + 4, memory)
        if age + components < 128:
            shares = np.eye(components)[np.argmin([law.gap @ law.gap for law in laws])]
        counts = np.maximum((1 - 1 / memory) * counts + shares, 0.025)
        for law, share, count in zip(laws, shares, counts, strict=True):
            if share > 1e-4:
                law.learn(share / (count + 8 + size))
            if exact or (age + 9 + components) % law.interval == 0:
                law.refresh()


def cusum(z, part, shift, gain, lags, window, ceiling, memory, exact=False):
    size = z.shape[1]
    direction, usual, gaps, ratios, given_others = np.zeros(size), 0, [], [], []
    for seen, (law, _) in enumerate(followed(z, memory, exact), 1):
        precision = np.linalg.inv(law.held)
        given_others.append((precision @ law.gap / np.sqrt(np.diag(precision))).clip(-4, 4))
        ratios.append(min((direction @ law.gap) ** 2 / max(usual, 1), 16))
        usual += (ratios[-1] * max(usual, 1) - usual) / min(seen, memory)
        gaps.append(law.gap)
        scatter = np.transpose(gaps[-window:]) @ gaps[-window:]
        direction = eigh(scatter, law.held)[1][:, -1] if exact else precision @ (scatter @ direction + law.gap / 1000)
        direction /= np.sqrt(direction @ law.held @ direction) + 1e-300
    warmup = 32 + 2 * size + window
    sums = [np.zeros(len(z) - warmup)]
    if part != "subspace":
        for x in np.transpose(given_others[warmup:]):
            sums += [best_total(norm.logpdf(x, mean) - norm.logpdf(x)) - np.log(size) for mean in (shift, -shift)]
    if part != "level":
        projected = np.sqrt(ratios[warmup:])
        sums.append(best_total(norm.logpdf(projected, 0, gain**0.5) - norm.logpdf(projected)))
    return np.max(sums, axis=0)


def sst(z, window, rank, memory):
    spans = lagged(np.nan_to_num(z), 2 * window - 1, axis=0)
    side_by_side = lagged(spans, window, axis=2).reshape(len(spans), -1, window)
    bases, lag = np.linalg.svd(side_by_side, full_matrices=False)[2][:, :rank], window // 2
    return [1 - np.sum((before @ now[0]) ** 2) for before, now in zip(bases[:-lag], bases[lag:], strict=True)]


def density_ratio(z, window, lags, alpha, bandwidth, ridge, memory):
    for end in range(2 * window, len(z) + 1):
        total, shared = distances(z[end - 2 * window : end], z[end - window : end])
        q, p = np.split(np.exp(-np.where(shared, total / np.maximum(shared, 1), 2) / (2 * bandwidth**2)), 2)
        np.fill_diagonal(p, 1)
        yield relative_pearson(p, q, alpha, ridge)


def gaussian(z, memory):
    return np.nan_to_num(z**2, nan=1).sum(axis=1)


def hotelling(z, lags, memory, exact=False):
    return [law.distance + law.missing for law, _ in followed(z, memory, exact)]


def vmf(x, lags, memory):
    """Of rows with nothing missing, which are not standardised."""
    mean, usual = x[0] / np.abs(x[0]).max(), 1e-12
    for seen, row in enumerate(x[1:], 1):
        mean /= max(np.linalg.norm(mean), 1)
        unit = row / np.linalg.norm(row)
        angle = 1 - unit @ mean / np.linalg.norm(mean)
        yield angle / usual
        trust, step = min(1, 32 * usual / angle) if seen >= 32 else 1, max(4 / (seen + 4), 1 / memory)
        mean += step * np.sqrt(trust) * (unit - mean)
        usual += step * (trust * angle - usual)


def neighbours(z, length, history, neighbours, memory):
    pieces = lagged(z[8:], length, axis=0).reshape(len(z) - 7 - length, -1)
    for t in range(length, len(pieces)):
        total, shared = distances(pieces[t : t + 1], pieces[max(t - length - history + 1, 0) : t - length + 1])
        fair = (shared > 0) & (shared >= shared.max() / 2)
        yield np.sort(np.sqrt(total[fair] / shared[fair]))[:neighbours].mean() if fair.any() else 0


def kl_ratio(z, window, lags, bandwidth, ridge, passes, memory):
    """Each pair of windows is fitted from scratch, to the optimum."""
    for end in range(2 * window, len(z) + 1):
        total, shared = distances(z[end - 2 * window : end], z[end - window : end])
        q, p = np.split(np.exp(-total / np.maximum(shared, 1) / (2 * bandwidth**2)), 2)
        theta, mean_q = np.ones(window), ridge + (1 - ridge) * q.mean(axis=0)
        for _ in range(100):
            theta *= (1 / (p @ theta)) @ p / (window * mean_q)
        yield np.log(p @ theta).mean()


def networks(z, penalty, window, sweeps, memory):
    """Each row's outlier and change scores, from networks that scikit-learn fits from scratch."""
    from sklearn.covariance import graphical_lasso

    def fitted(covariance):
        return graphical_lasso(covariance + penalty * np.eye(len(covariance)), penalty, enet_tol=1e-8)[1]

    def divergence(covariance, own, other):
        a, b = np.diag(own), np.diag(other)
        return (np.log(a / b) + np.diag(other @ covariance @ other) / b - np.diag(own @ covariance @ own) / a) / 2

    recent = np.eye(z.shape[1])
    for seen, (law, step) in enumerate(followed(z, memory)):
        if seen % law.interval == 0:
            usual, now = fitted(law.covariance), fitted(recent)
            change = np.maximum(divergence(law.covariance, usual, now), divergence(recent, now, usual))
        own = np.diag(usual)
        yield np.where(np.isnan(z[seen]), np.nan, -norm.logpdf(usual @ law.gap / own, scale=own**-0.5)), change
        recent = law.moved(recent, max(step, 2 / (window + 1)))


def graphical_lasso(z, **parameters):
    return [max(0, *change) for _, change in networks(z, **parameters)]
