"""For how many rows each column remembers its past."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from henka.kernel import Floats

_SPANS = np.array([1, 4, 16, 64])
"""Of lags, over which autocorrelation is summed to tell it from chance."""
_BATCHES = 100
_LEAST_SURETY = 2
_MOST_ERROR = 0.25
"""Of the logarithm of an estimate."""


class _Estimate(NamedTuple):
    memory: float
    surety: float
    """Its z against no memory."""
    is_step: bool = False


def memory_within(before: Floats, after: Floats) -> Floats:
    """Of two tables' own normal scores, in level or in spread."""
    columns = ([[a, b], [abs(a), abs(b)]] for a, b in zip(before.T, after.T, strict=True))
    return _memories(columns, len(before) + len(after))


def memory_between(before: Floats, after: Floats) -> Floats:
    """Of their differences row by row, in which a shared season cancels."""
    return _memories(([[a - b], [abs(a) - abs(b)]] for a, b in zip(before.T, after.T, strict=True)), len(before))


def _memories(columns: Iterable[list[list[Floats]]], rows: int) -> Floats:
    found = np.array([[(*_pooled(series), *_coarse(series)) for series in views] for views in columns])
    memory, surety, is_step, coarse, coarse_surety, _ = np.moveaxis(found, 2, 0)
    sure = np.sqrt(2 * np.log(4 * memory.size))
    is_missed = (coarse_surety > sure + 1.5) & (coarse > 8 * memory) & (is_step == 0)
    memory = np.where(is_missed, coarse, memory)
    # The slowest of many columns is partly so by chance, so each is drawn towards the usual as far as chance goes.
    chance = np.exp(np.sqrt(2 * np.log(len(memory))) * np.minimum(2 * np.sqrt(memory / rows), _MOST_ERROR))
    surely = np.where(is_missed | (surety > sure), memory / chance, 0)
    return np.asarray(np.maximum(surely, np.minimum(memory, np.median(memory, axis=0))).max(axis=1))


def _coarse(series: Sequence[Floats]) -> _Estimate:
    """From the means of many rows. It finds a memory that skips rows, as where several hosts take turns."""
    present = [it[~np.isnan(it)] for it in series]
    batch = max(map(len, present)) // _BATCHES
    if batch < 2:
        return _Estimate(0, 0)
    found = _pooled([it[: len(it) // batch * batch].reshape(-1, batch).mean(axis=1) for it in present])
    return found._replace(memory=found.memory * batch * sum(map(len, series)) / sum(map(len, present)))


def _pooled(series: Sequence[Floats]) -> _Estimate:
    """The memory that these series share."""
    present = [it[~np.isnan(it)] for it in series]
    sums = [_lagged_sums(it) for it in present]
    sizes = [len(it) if own[0] else 0 for it, own in zip(present, sums, strict=True)]
    if not sum(sizes):
        return _Estimate(0, 0)
    pooled = np.zeros(max(map(len, sums)))
    for own in sums:
        pooled[: len(own)] += own
    memory = _memory(pooled)
    quickest = min(_memory(own) for own, size in zip(sums, sizes, strict=True) if 2 * size >= max(sizes))
    is_step = memory > 8 * (quickest + 1)  # Too unlike for one source: a step inside one table is a change.
    spans = _SPANS[: 1 + np.count_nonzero(len(pooled) > 4 * _SPANS[1:])]
    surety = (np.cumsum(pooled)[spans] / pooled[0] - 1) * np.sqrt(sum(sizes) / spans)
    if surety.max() < _LEAST_SURETY:  # Then any lag after the first is noise.
        memory = min(memory, _memory(np.append(pooled[:2], np.zeros_like(pooled[2:]))))
    sparseness = sum(map(len, series)) / sum(map(len, present))
    return _Estimate((quickest if is_step else memory) * sparseness, float(surety.max()), is_step)


def _lagged_sums(series: Floats) -> Floats:
    """The sum of x[t] x[t + lag] about the mean, for lags up to half the length."""
    if len(series) < 2 or np.ptp(series) < 1e-9:
        return np.zeros(1)
    size = 1 << (3 * len(series) // 2).bit_length()
    spectrum = np.fft.rfft(series - series.mean(), size)
    return np.fft.irfft(spectrum.real**2 + spectrum.imag**2, size)[: len(series) // 2 + 1]


def _memory(sums: Floats) -> float:
    """Four times the usual lag of the autocorrelation, times its strength. Under AR(1) that is 4 φ / (1 - φ²).

    Lags count until the autocorrelation first gives out (Geyer, 1992), and by its square, since its tail is mostly
    noise. A short series seems to forget sooner than it does, because its own mean is taken from it.
    """
    correlations = sums[: len(sums) // 2 * 2] / (sums[0] or 1)
    pairs = correlations.reshape(-1, 2).sum(axis=1)
    lagged = correlations[1 : 2 * max(int(np.argmax(np.append(pairs, 0) <= 0)), 1)]
    if lagged.sum() <= 0:
        return 0.0
    lag, span = np.average(np.arange(1, len(lagged) + 1), weights=lagged.clip(0) ** 2), 1 + 2 * lagged.sum()
    return float(4 * lag * (span - 1) / (span + 1) * (1 + min(4 * span / len(sums), 1)))
