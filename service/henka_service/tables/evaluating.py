"""`henka evaluate`: the methods' ranking, as text and as JSON."""

from dataclasses import replace
from typing import Any

from henka.evaluation.trial import Evaluation, Mistake, Trial
from henka.kernel import Ints
from henka_service.console import aligned, printable
from henka_service.files.table import counted
from henka_service.tables.scoring import spell_blame

_HEADINGS = {
    "f1": "F1",
    "precision": "PRECISION",
    "recall": "RECALL",
    "false_alarm_rate": "FALSE ALARMS",
    "harmonic_accuracy": "HARMONIC",
    "roc_area": "ROC AREA",
    "equal_error_rate": "EQUAL ERROR",
}
_FEW_ANOMALIES = 20


def with_file_rows(evaluation: Evaluation, numbers: Ints) -> Evaluation:
    """Its mistakes by their rows' numbers in the file."""
    misses, false_alarms = (
        [replace(it, row=int(numbers[it.row])) for it in kind] for kind in (evaluation.misses, evaluation.false_alarms)
    )
    return replace(evaluation, misses=misses, false_alarms=false_alarms)


def evaluation_object(evaluation: Evaluation) -> dict[str, Any]:
    labels = evaluation.labels
    return {
        "columns": evaluation.columns,
        "split": {
            part: {"normal": int((rows & ~labels).sum()), "anomalous": int((rows & labels).sum())}
            for part, rows in evaluation.split._asdict().items()
        },
        "methods": [_measures(trial) for trial in evaluation.trials],
        "skipped": evaluation.skipped,
        "misses": evaluation.misses,
        "false_alarms": evaluation.false_alarms,
    }


def evaluation_text(evaluation: Evaluation, *, by_time: bool) -> str:
    found, best = evaluation_object(evaluation), evaluation.trials[0]
    training, validation, test = found["split"].values()
    heading = (
        f"Split {'by time' if by_time else 'at random'}: fitted to {counted(training['normal'], 'normal row')},"
        f" chose thresholds on {validation['normal']:,} normal and {validation['anomalous']:,} anomalous,"
        f" and tested on {test['normal']:,} and {test['anomalous']:,}."
    )
    if test["anomalous"] < _FEW_ANOMALIES:
        heading += "\nWith so few anomalous rows, the order of close methods is mostly chance."
    rows = [(it["method"], *(f"{it[key]:.3f}".replace("nan", "-") for key in _HEADINGS)) for it in found["methods"]]
    parts = [heading, aligned([("METHOD", *_HEADINGS.values()), *rows])]
    if evaluation.skipped:
        parts.append("\n".join(printable(f"Skipped {method}: {why}") for method, why in evaluation.skipped.items()))
    parts.append(_mistakes(f"{best.model.method} missed {counted(best.test.missed, 'row')}", evaluation.misses))
    raised = counted(best.test.false_alarms, "false alarm")
    parts.append(_mistakes(f"{best.model.method} raised {raised}", evaluation.false_alarms))
    return "\n\n".join(parts)


def _measures(trial: Trial) -> dict[str, Any]:
    at_threshold = "f1", "precision", "recall", "normal_accuracy", "false_alarm_rate", "harmonic_accuracy"
    overall = "roc_area", "average_precision", "break_even", "equal_error_rate"
    return {
        "method": trial.model.method,
        **{name: getattr(trial.test, name) for name in at_threshold},
        **{name: getattr(trial.curve, name) for name in overall},
        **vars(trial.test),
        "threshold": trial.model.threshold,
    }


def _mistakes(total: str, mistakes: list[Mistake]) -> str:
    if not mistakes:
        return f"{total}."
    rows = [(str(it.row), f"{it.score:.2f}".replace("nan", "-"), spell_blame(it.variables)) for it in mistakes]
    return f"{total}. The worst:\n{aligned([('ROW', 'SCORE', 'VARIABLES'), *rows])}"
