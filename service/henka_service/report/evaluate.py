"""`henka evaluate --report`."""

from pathlib import Path

import numpy as np

from henka.evaluation.rows import Curve
from henka.evaluation.trial import Evaluation
from henka.kernel import Floats
from henka_service.report.document import write_report
from henka_service.report.histograms import histograms
from henka_service.tables.evaluating import evaluation_object

_STEPS = 200


def write_evaluation(path: Path, source: str, result: Evaluation) -> None:
    spreads = histograms(result.columns, result.values[~result.labels], result.values[result.labels])
    data = evaluation_object(result) | {
        "source": source,
        "curves": [_thinned(trial.curve) for trial in result.trials],
        "histograms": sorted(spreads, key=lambda it: it.overlap),
    }
    write_report(path, "evaluate", f"Evaluation of {source}", data)


def _thinned(curve: Curve) -> dict[str, Floats]:
    """The points at which any of the three measures has moved visibly, and those just before."""
    measures = {name: getattr(curve, name) for name in ("false_alarm_rate", "recall", "precision")}
    moved = np.flatnonzero(np.diff(np.floor(_STEPS * np.stack(list(measures.values())))).any(axis=0))
    kept = np.unique(np.concatenate(([0, len(curve.scores) - 1], moved, moved + 1)))
    return {name: values[kept].round(4) for name, values in measures.items()}
