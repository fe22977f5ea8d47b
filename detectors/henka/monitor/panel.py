"""The stages that look at a stream as a whole: a vector stream's relations, chosen detectors and a fitted model.

A scalar stream with the usual settings needs none of them.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from henka.kernel import Floats, Records, Singles, kernel
from henka.monitor import calibration, links, lurch, readings
from henka.monitor.attached import AttachedModel
from henka.monitor.baseline import FIT
from henka.monitor.features import JOINT_MEASURES, UNKNOWN, Joint
from henka.monitor.parts import Part
from henka.monitor.pipeline import Observed, Pipeline
from henka.online import Detector
from henka.state import State

if TYPE_CHECKING:
    from henka.fitted import Model

_SPANS = {Joint.LURCH: 4.0, Joint.STRAY: 24.0, Joint.LINK: 60.0}
_FLOORS = {Joint.LURCH: 0.4, Joint.STRAY: 1.5, Joint.LINK: 2.5}
_DETECTOR_SPAN = 24.0


class Reviewed(NamedTuple):
    """A row per observation of the whole stream."""

    clock: Records
    """The fit of the variable that has been seen longest, among those present."""
    features: Singles
    """The measures of each `Joint` view, then those of each chosen detector."""
    shares: Floats
    """Shaped (observations, 4, variables): each variable's part in each sign from `Sign.TOGETHER` on."""
    model: Floats
    """The model's strength; NaN without one."""
    links: Records
    """One variable after another. Empty on a scalar stream."""


class Panel:
    def __init__(self, pipeline: Pipeline, detectors: Mapping[str, Detector], model: "Model | None") -> None:
        settings, meaning, self._width = pipeline.settings, pipeline.meaning, pipeline.width
        self._detectors = detectors
        self.chosen = [name for name in detectors if self._width == 1 or name.upper() not in Joint.__members__]
        self.views = {name: Joint[name.upper()].value for name in detectors if name not in self.chosen}
        self.views |= {name: len(Joint) + k for k, name in enumerate(self.chosen)}
        self.parts = {
            name: Part(State({**detector.layout, "calibration": calibration.ALONE}), (meaning, repr(detector)), 1)
            for name, detector in detectors.items()
        }
        if self._width > 1:
            layout = {"lurch": np.dtype((lurch.STATE, (self._width,))), **links.layout(self._width)}
            self.parts["relations"] = Part(State(layout | {v.name: calibration.ALONE for v in _SPANS}), meaning, 1)
        self._model = None
        if settings.model is not None:
            self._model = AttachedModel(model, pipeline.variables, settings.false_alert_period)
            self.parts["attached"] = Part(State(self._model.layout), (meaning, settings.model), 1)

    def review(self, seen: Observed) -> Reviewed:
        count, views = len(seen.closed_by), len(Joint) + len(self.chosen)
        clock, values, misses = _summarise(seen.fits, self._width)
        sizes, shares = np.full((count, views), np.nan), np.empty((count, 4, self._width))
        features = np.full((count, JOINT_MEASURES * views), UNKNOWN, np.float32)
        conditional = self._run_detectors(seen, sizes)
        calibrated = [
            (self.parts[name].state["calibration"], view, _DETECTOR_SPAN) for name, view in self.views.items()
        ]
        pairs = np.empty(0, links.LINK)
        if self._width > 1:
            pairs = self._relate(seen, conditional, sizes, shares)
            calibrated += [
                (self.parts["relations"].state[view.name], view.value, span) for view, span in _SPANS.items()
            ]
        for states, view, span in calibrated:
            calibration.scan_alone(states, *seen.runs, clock, sizes, view, span, features)

        model, shares[:, 3] = np.full(count, np.nan), misses
        if self._model:
            model, by_model = self._model.scan(self.parts["attached"].state, seen.runs, clock, values)
            np.copyto(shares[:, 3], by_model, where=by_model.any(axis=1, keepdims=True))
        return Reviewed(clock, features, shares, model, pairs)

    def _run_detectors(self, seen: Observed, sizes: Floats) -> Floats:
        """Write the detectors' views. Return each variable's squared distance from what the others imply."""
        taken = readings.take(seen.fits, self._width)
        runs, conditional = taken.runs(seen.runs), np.full((len(sizes), self._width), np.nan)
        for name, detector in self._detectors.items():
            found = detector.scan_variables(self.parts[name].state, runs, taken.suited_to(detector))
            if self.views[name] == Joint.HOTELLING:
                conditional[taken.scored] = found["outlier"]
            readings.view(taken.scored, found["score"], detector.floor, sizes, self.views[name])
        return conditional

    def _relate(self, seen: Observed, conditional: Floats, sizes: Floats, shares: Floats) -> Records:
        state = self.parts["relations"].state
        lurches = lurch.scan(state["lurch"], *seen.runs, seen.fits)
        kept = state["pairs"], state["strays"], state["changed_for"]
        changes, strays, pairs = links.scan(kept, *seen.runs, seen.fits, lurches.moves, conditional)
        shares[:, 0], shares[:, 1], shares[:, 2] = lurches.sizes, strays, changes
        for view, size in zip(_FLOORS, (lurches.together, strays.max(axis=1), changes.max(axis=1)), strict=True):
            sizes[:, view] = np.maximum(size, _FLOORS[view])
        return pairs.T.flatten()


@kernel
def _summarise(fits: Records, variables: int) -> tuple[Records, Floats, Floats]:
    """Each observation's clock, its values, and their distances from the forecast in deviations."""
    count = len(fits) // variables
    clock, values, misses = np.empty(count, FIT), np.empty((count, variables)), np.zeros((count, variables))
    for i in range(count):
        eldest = i
        for variable in range(variables):
            fit = fits[variable * count + i]
            values[i, variable] = fit["value"]
            if not np.isnan(fit["value"]):
                misses[i, variable] = abs(fit["value"] - fit["expected"]) / fit["noise"]
                if np.isnan(fits[eldest]["value"]) or fit["seen"] > fits[eldest]["seen"]:
                    eldest = variable * count + i
        clock[i] = fits[eldest]
    return clock, values, misses
