"""`henka fit`: from a table of normal rows, and perhaps one of labelled rows, to a model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from henka.errors import InputError
from henka.evaluation import Curve
from henka.evaluation.split import lent_anomalies
from henka.fitted import METHODS, Model
from henka.kernel import Flags
from henka_service.files.columns import has_column
from henka_service.files.rows import Rows, read_columns, row_times, time_order
from henka_service.files.table import Table, counted, listing
from henka_service.tables.labels import labelled, warn_of_labels
from henka_service.tables.reading import Reading, note_gaps


def fit_model(
    model: Model,
    path: Path,
    reading: Reading,
    *,
    validation: Path | None,
    label: str | None,
    normal: Sequence[str],
    unlabelled: Path | None,
) -> list[str]:
    """Fit the model, and say how it went."""
    table = reading.table(path)
    if label and (validation is None or has_column(table, label)):
        rows, labels = labelled(reading.rows(table, label), label, normal)
    else:
        rows = reading.rows(table)
        labels = np.zeros(len(rows.values), bool)
        warn_of_labels(rows)
    note_gaps(rows, "left out")
    values, held, lent = rows.values, None, np.zeros(0, bool)
    if validation and label:
        held = _validation(reading.table(validation), rows.names, label, normal, model)
        lent = np.zeros_like(held[1])
        if METHODS[model.method].labels == "required" and not labels.any():
            lent = lent_anomalies(held[1])
            held[0].table.note(f"{model.method} learns from faults, so it took {lent.sum():,} of these to train on")
            values, labels = np.concatenate([values, held[0].values[lent]]), np.append(labels, held[1][lent])
    others = unlabelled and read_columns(reading.table(unlabelled), rows.names).values
    try:
        model.fit(values, columns=rows.names, labels=labels, unlabelled=others)
    except InputError as error:
        raise table.error(str(error)) from None
    fitted = (
        f"Fitted {model.method} to {counted(model.describe()['rows'], 'normal row')} of {listing(model.variables)}."
    )
    if held is None:
        return [fitted, f"Its threshold flags about {100 * model.options['false_alarms']:g}% of normal rows."]
    return [fitted, _choose_threshold(model, *held, ~lent)]


def _validation(table: Table, names: list[str], label: str, normal: Sequence[str], model: Model) -> tuple[Rows, Flags]:
    rows = read_columns(table, names)
    if model.window > 1 and (times := row_times(rows.table, names)[1]) is not None:
        rows = rows.taking(time_order(times))
    note_gaps(rows, "left out")
    return labelled(rows, label, normal)


def _choose_threshold(model: Model, rows: Rows, labels: Flags, unseen: Flags) -> str:
    scores = model.score(rows.values)
    used = unseen & ~np.isnan(scores)
    try:
        curve = Curve(scores[used], labels[used])
    except InputError as error:
        raise rows.table.error(f"cannot choose a threshold: {error}") from None
    model.threshold = curve.best_threshold
    found = curve.at(model.threshold)
    return (
        f"Its threshold has the best F1 on {rows.table.path}, {found.f1:.2f}: it catches {found.caught:,} of"
        f" {counted(found.caught + found.missed, 'anomalous row')}, and flags {found.false_alarms:,} of"
        f" {counted(found.false_alarms + found.passed, 'normal row')}."
    )
