"""Choosing between a method's law and its left-out scores."""

from henka.errors import InputError
from henka.fitted.method import Method, Training
from henka.fitted.null import Law, Ranks

BLOCKS = 5


def calibrate(method: Method, training: Training, law: Law | None) -> Law | Ranks:
    """A law assumes Gaussian, independent rows. By default it holds only until the training rows refute it."""
    kind, window = method.options["calibration"], method.options["window"]
    if kind == "law":
        if law is None:
            raise InputError(f"{method.name} has no law for its scores here; use calibration=rows")
        return law
    if kind == "blocks" or (kind == "auto" and window > 1):  # A row left out alone lives on in its neighbours.
        method.require_rows(training.normal, BLOCKS * window)
        return Ranks.of(method.cross_validated(training, BLOCKS, gap=window - 1))
    scores = method.left_out(training)
    if kind == "auto" and law is not None and not law.is_refuted_by(scores):
        return law
    return Ranks.of(scores)
