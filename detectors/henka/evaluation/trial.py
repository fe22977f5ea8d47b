"""Which fitted method suits a labelled table: fit each, choose its threshold, and judge it on rows it never saw."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from henka.errors import InputError
from henka.evaluation.blame import Blame, blame
from henka.evaluation.rows import Confusion, Curve
from henka.evaluation.split import Split
from henka.fitted import METHODS, Model
from henka.fitted.method import subsample
from henka.fitted.table import Table, as_labels, as_rows, names_of
from henka.kernel import Flags, Floats, Ints

_LEAST_HELD_OUT, _MOST_HELD_OUT = 2000, 5000
"""So many normal rows of the validation part show the spread of normal scores, for a fraction of the cost of refits."""


@dataclass(frozen=True)
class Trial:
    model: Model
    """Its threshold is the one with the best F1 on the validation part."""
    test: Confusion
    curve: Curve
    """Of `scores`."""
    scores: Floats
    """The test part's, raw."""


@dataclass(frozen=True)
class Mistake:
    row: int
    score: float
    """1 is the threshold. NaN if the row has no score."""
    variables: list[Blame]


@dataclass(frozen=True)
class Evaluation:
    trials: list[Trial]
    """By F1 on the test part, and then by ROC area."""
    skipped: dict[str, str]
    """Each method that could not be fitted, and why."""
    misses: list[Mistake]
    """The worst of the first trial's, as are `false_alarms`."""
    false_alarms: list[Mistake]
    split: Split
    columns: list[str]
    values: Floats
    labels: Flags


def evaluate(
    table: Table,
    labels: ArrayLike,
    models: Sequence[Model] | None = None,
    *,
    columns: Sequence[str] | None = None,
    seed: int | None = 0,
    worst: int = 5,
    progress: Callable[[float], object] | None = None,
) -> Evaluation:
    """Fit and rank `models`, by default one of every method. Split a series in time order, with `seed=None`."""
    names = names_of(table) if columns is None else list(columns)
    values = as_rows(table, names)
    names, anomalous = names or [f"x{j}" for j in range(values.shape[1])], as_labels(labels, len(values))
    models = [Model(method) for method in METHODS] if models is None else models
    if seed is not None and any(model.window > 1 for model in models):
        raise InputError("a window reads consecutive rows, so the table must be split by time, not at random")
    split = Split.of(anomalous, np.asarray(np.isfinite(values).all(axis=1)), seed)
    trials, skipped = _trials(models, values, names, anomalous, split, progress or (lambda _: None))
    if not trials:
        raise InputError(f"no method could be fitted: {next(iter(skipped.values()), 'none was given')}")
    trials.sort(key=lambda trial: (-trial.test.f1, -trial.curve.roc_area))
    misses, false_alarms = _mistakes(trials[0], values, anomalous, split.test, worst)
    return Evaluation(trials, skipped, misses, false_alarms, split, names, values, anomalous)


def _trials(
    models: Sequence[Model],
    values: Floats,
    names: list[str],
    labels: Flags,
    split: Split,
    progress: Callable[[float], object],
) -> tuple[list[Trial], dict[str, str]]:
    """Models are scored in threads, beside the next fit. Two fits at once would spoil each other's warning filters."""
    judged, trials, skipped = list[tuple[str, Future[Trial]]](), [], {}
    with ThreadPoolExecutor(2) as judges:
        for done, model in enumerate(models, 1):
            own = split if METHODS[model.method].labels == "unused" else split.teaching(labels)
            try:
                _fit(model, values, names, labels, own)
                judged.append((model.method, judges.submit(_judge, model, values, labels, own)))
            except InputError as error:
                skipped[model.method] = str(error)
            progress(done / len(models) / 2)
        for done, (method, judging) in enumerate(judged, 1):
            try:
                trials.append(judging.result())
            except InputError as error:
                skipped[method] = str(error)
            progress((1 + done / len(judged)) / 2)
    return trials, skipped


def _fit(model: Model, values: Floats, names: list[str], labels: Flags, split: Split) -> None:
    training, spare = split.training, np.flatnonzero(split.validation & ~labels)
    if model.window == 1:
        held_out = values[subsample(spare, _MOST_HELD_OUT)] if len(spare) >= _LEAST_HELD_OUT else None
        model.fit(values[training], columns=names, labels=labels[training], held_out=held_out)
    else:  # The other rows are blanked rather than removed, so that no window joins rows that were apart.
        model.fit(np.where(training[:, None], values, np.nan), columns=names, labels=labels)


def _judge(model: Model, values: Floats, labels: Flags, split: Split) -> Trial:
    unseen = split.validation | split.test
    scores = model.score(values[unseen]) if model.window == 1 else model.score(values)[unseen]
    model.threshold = Curve(scores[split.validation[unseen]], labels[split.validation]).best_threshold
    tested = scores[split.test[unseen]]
    curve = Curve(tested, labels[split.test])
    return Trial(model, curve.at(model.threshold), curve, tested)


def _mistakes(trial: Trial, values: Floats, labels: Flags, test: Flags, worst: int) -> list[list[Mistake]]:
    model, scores = trial.model, np.full(len(values), np.nan)
    scores[test] = trial.scores
    flagged = scores > model.threshold

    def explained(rows: Ints) -> list[Mistake]:
        scored = rows[~np.isnan(scores[rows])]
        variables = dict(zip(scored.tolist(), blame(model, values, scored), strict=True))
        pairs = zip(rows.tolist(), model.scaled(scores[rows]).tolist(), strict=True)
        return [Mistake(row, score, variables.get(row, [])) for row, score in pairs]

    kinds = (np.flatnonzero(test & labels & ~flagged), 1), (np.flatnonzero(flagged & ~labels), -1)
    return [explained(rows[np.argsort(sign * scores[rows], kind="stable")[:worst]]) for rows, sign in kinds]
