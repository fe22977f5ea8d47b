"""For how many rows each column remembers its past."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from henka.kernel import Floats

_FAR = 256
"""Lags. So far a memory is sought that is faint, or that skips rows, as where several hosts take turns."""
_PLAIN = 0.4
"""An autocorrelation that no column can hide."""
_LEAST_SURETY, _FAINT_SURETY = 2, 2.5
_FEWEST_TURNS = 6
_MOST_ERROR = 0.25
"""Of the logarithm of an estimate."""


class _Correlations(NamedTuple):
    lagged: Floats
    """From lag 0 to half the length."""
    rows: float
    sparseness: float = 1
    """Rows for each cell that is not empty."""


def memory_within(before: Floats, after: Floats) -> Floats:
    """Of two tables' own normal scores, in level or in spread."""
    return np.maximum(_memories([before, after]), _memories([abs(before), abs(after)]))


def memory_between(before: Floats, after: Floats) -> Floats:
    """Of their differences row by row, in which a shared season cancels."""
    return np.maximum(_memories([before - after]), _memories([abs(before) - abs(after)]))


def _memories(tables: Sequence[Floats]) -> Floats:
    series = list(zip(*(table.T for table in tables), strict=True))
    columns = [_pooled(it) for it in series]
    if (sources := _sources(columns)) == 1:
        return _column_memories(columns, tables)
    apart = [_pooled(it, sources) for it in series]
    return np.maximum(_column_memories(columns, tables), sources * _column_memories(apart, tables))


def _sources(columns: Sequence[_Correlations]) -> int:
    """How many hosts take turns: the lag at which rows are clearly more alike than at any shorter one, or else 1."""
    clearest, sources = 0.0, 1
    for column in columns:
        lagged = column.lagged[1 : min(2 * len(column.lagged) // _FEWEST_TURNS, _FAR) + 1]
        if len(lagged) > 1:
            rises = (lagged[1:] - np.maximum.accumulate(lagged[:-1]).clip(0)) * np.sqrt(column.rows)
            excess = rises.max() - np.sqrt(2 * np.log(8 * len(rises) * len(columns)))
            if excess > clearest:
                clearest, sources = excess, 2 + int(rises.argmax())
    return sources


def _column_memories(columns: Sequence[_Correlations], tables: Sequence[Floats]) -> Floats:
    sure = np.sqrt(2 * np.log(8 * len(columns)))
    memory, surety = np.array([_estimate(column, sure + 1) for column in columns]).T
    # The slowest of many columns is partly so by chance, so each is drawn towards the usual as far as chance goes.
    error = np.minimum(2 * np.sqrt(memory / sum(map(len, tables))), _MOST_ERROR)
    surely = np.where(surety > sure, memory / np.exp(np.sqrt(2 * np.log(len(memory))) * error), 0)
    return np.asarray(np.maximum(surely, np.minimum(memory, np.median(memory))).clip(_faint_memory(columns)))


def _faint_memory(columns: Sequence[_Correlations]) -> float:
    """One that the quick-looking columns share, and that none would show alone."""
    quick = [it for it in columns if len(it.lagged) > 1 and it.lagged[1] < _PLAIN]
    if len(quick) < 2:
        return 0
    usual = _added([it.lagged[: 2 * _FAR] for it in quick]) / len(quick)
    rows = np.median([it.rows for it in quick]) * np.sqrt(len(quick))  # Columns are not independent.
    memory, surety = _estimate(_Correlations(usual, rows), _FAINT_SURETY)
    return memory if surety > _FAINT_SURETY else 0


def _pooled(series: Sequence[Floats], sources: int = 1) -> _Correlations:
    """What one column's tables share. With several sources, a lag is a whole turn."""
    present = [int(np.count_nonzero(~np.isnan(it))) for it in series]
    sums = [_added([_lagged_sums(it[turn::sources]) for turn in range(sources)]) for it in series]
    own = [_Correlations(it / it[0], cells) for it, cells in zip(sums, present, strict=True) if it[0]]
    if not own:
        return _Correlations(np.ones(1), 0)
    pooled = _added(sums)
    found = _Correlations(pooled / pooled[0], sum(it.rows for it in own))
    long = [it for it in own if 2 * it.rows >= max(each.rows for each in own)]
    quickest = min(long, key=lambda it: _memory(it.lagged))
    if _memory(found.lagged) > 8 * (_memory(quickest.lagged) + 1):
        found = quickest  # Too unlike for one source: a step inside one table is a change, not a memory.
    return found._replace(sparseness=sum(map(len, series)) / sum(present))


def _added(parts: Sequence[Floats]) -> Floats:
    """As long as the longest."""
    total = np.zeros(max(map(len, parts)))
    for part in parts:
        total[: len(part)] += part
    return total


def _lagged_sums(series: Floats) -> Floats:
    """The sum of x[t] x[t + lag] about the mean, over the cells that are not empty."""
    series = series[~np.isnan(series)]
    if len(series) < 2 or np.ptp(series) < 1e-9:
        return np.zeros(1)
    size = 1 << (3 * len(series) // 2).bit_length()
    spectrum = np.fft.rfft(series - series.mean(), size)
    return np.fft.irfft(spectrum.real**2 + spectrum.imag**2, size)[: len(series) // 2 + 1]


def _estimate(found: _Correlations, far_surety: float) -> tuple[float, float]:
    """The memory, and its z against none over the lags that show it best."""
    if len(found.lagged) < 2:
        return 0, 0
    totals = np.cumsum(found.lagged[1 : 2 + min(len(found.lagged) // 2, _FAR)])
    sureties = totals * np.sqrt(found.rows / np.arange(1, len(totals) + 1))
    surety, span = float(sureties.max()), 1 + int(sureties.argmax())
    if surety < _LEAST_SURETY:  # Then any lag after the first is noise.
        memory = _memory(found.lagged, lags=1)
    else:
        memory = max(_memory(found.lagged), _memory(found.lagged, 2 * span) if surety > far_surety else 0)
    return memory * found.sparseness, surety


def _memory(correlations: Floats, lags: int | None = None) -> float:
    """Four times the usual lag of the autocorrelation, times its strength. Under AR(1) that is 4 φ / (1 - φ²).

    By default lags count until the autocorrelation first gives out (Geyer, 1992). They count by its square, since
    its tail is mostly noise. A short series seems to forget sooner than it does: its own mean is taken from it.
    """
    if lags is None:
        pairs = correlations[: len(correlations) // 2 * 2].reshape(-1, 2).sum(axis=1)
        lags = 2 * max(int(np.argmax(np.append(pairs, 0) <= 0)), 1) - 1
    lagged = correlations[1 : lags + 1]
    if lagged.sum() <= 1e-9:
        return 0
    lag, span = np.average(np.arange(1, len(lagged) + 1), weights=lagged.clip(0) ** 2), 1 + 2 * lagged.sum()
    return float(4 * lag * (span - 1) / (span + 1) * (1 + min(4 * span / len(correlations), 1)))
