"""For how many rows each column remembers its past."""

from collections.abc import Iterable, Sequence

import numpy as np

from henka.kernel import Floats

_SPANS = np.array([1, 4, 16, 64])
"""Of lags, over which autocorrelation is summed to tell it from chance."""
_BATCHES = 100


def memory_within(before: Floats, after: Floats) -> Floats:
    """Of two tables' own normal scores, in level or in spread."""
    return _memories([[a, b], [abs(a), abs(b)]] for a, b in zip(before.T, after.T, strict=True))


def memory_between(before: Floats, after: Floats) -> Floats:
    """Of their differences row by row, in which a shared season cancels."""
    return _memories([[a - b], [abs(a) - abs(b)]] for a, b in zip(before.T, after.T, strict=True))


def _memories(columns: Iterable[list[list[Floats]]]) -> Floats:
    found = np.array([[(*_pooled(series), *_coarse(series)) for series in views] for views in columns])
    memory, surety, coarse, coarse_surety = np.moveaxis(found, 2, 0)
    # Among many short columns some look slow by chance. Those get the usual memory.
    sure = np.sqrt(2 * np.log(4 * memory.size))
    memory = np.where(surety > sure, memory, np.minimum(memory, np.median(memory, axis=0)))
    is_missed = (coarse_surety > sure + 1.5) & (coarse > 8 * memory)
    return np.asarray(np.where(is_missed, coarse, memory).max(axis=1))


def _coarse(series: Sequence[Floats]) -> tuple[float, float]:
    """As `_pooled`, of the means of many rows. It finds a memory that skips rows, as where several hosts take turns."""
    present = [it[~np.isnan(it)] for it in series]
    batch = max(map(len, present)) // _BATCHES
    if batch < 2:
        return 0.0, 0.0
    means = [it[: len(it) // batch * batch].reshape(-1, batch).mean(axis=1) for it in present]
    memory, surety = _pooled(means, slack=0)
    return memory * batch * sum(map(len, series)) / sum(map(len, present)), surety


def _pooled(series: Sequence[Floats], slack: int = 2) -> tuple[float, float]:
    """The memory that these series share, and its z against none."""
    present = [it[~np.isnan(it)] for it in series]
    sums = [_lagged_sums(it) for it in present]
    sizes = [len(it) if own[0] else 0 for it, own in zip(present, sums, strict=True)]
    if not sum(sizes):
        return 0.0, 0.0
    pooled = np.zeros(max(map(len, sums)))
    for own in sums:
        pooled[: len(own)] += own
    # A step inside one table is a change, and must not pass for a long memory.
    alone = [2 * _memory(own) + slack for own, size in zip(sums, sizes, strict=True) if 2 * size >= max(sizes)]
    spans = _SPANS[(len(pooled) > 4 * _SPANS) | (len(pooled) > 1) & (_SPANS == 1)]
    surety = (np.cumsum(pooled)[spans] / pooled[0] - 1) * np.sqrt(sum(sizes) / spans)
    sparseness = sum(map(len, series)) / sum(map(len, present))
    return min(_memory(pooled), *alone) * sparseness, float(surety.max(initial=0))


def _lagged_sums(series: Floats) -> Floats:
    """The sum of x[t] x[t + lag] about the mean, for lags up to half the length."""
    if len(series) < 2 or np.ptp(series) < 1e-9:
        return np.zeros(1)
    size = 1 << (3 * len(series) // 2).bit_length()
    spectrum = np.fft.rfft(series - series.mean(), size)
    return np.fft.irfft(spectrum.real**2 + spectrum.imag**2, size)[: len(series) // 2 + 1]


def _memory(sums: Floats) -> float:
    """Four times the usual lag of the autocorrelation, by its part in the variance of a mean: 2 / (1 - φ) in AR(1).

    Lags count until the autocorrelation first gives out (Geyer, 1992), and by its square, since its tail is mostly
    noise. A short series seems to forget sooner than it does, because its own mean is taken from it.
    """
    correlations = sums[: len(sums) // 2 * 2] / (sums[0] or 1)
    pairs = correlations.reshape(-1, 2).sum(axis=1)
    lagged = correlations[1 : 2 * max(int(np.argmax(np.append(pairs, 0) <= 0)), 1)].clip(0)
    if not lagged.any():
        return 0.0
    lag, span = np.average(np.arange(1, len(lagged) + 1), weights=lagged**2), 1 + 2 * lagged.sum()
    return float(4 * lag * (1 - 1 / span) * (1 + min(4 * span / len(sums), 1)))
