"""Compile the kernels that requests need, so that none has to wait."""

from contextlib import suppress

import numpy as np

from henka.errors import InputError
from henka.monitor.features import USUAL_DETECTORS
from henka.monitor.settings import Settings
from henka.state import Runs
from henka_service.config import Config
from henka_service.engine import kernels
from henka_service.engine.cohort import Cohort
from henka_service.engine.means import pair_up
from henka_service.groups.join import Join
from henka_service.groups.members import offers, places_of
from henka_service.ingest import line_scanner, protobuf
from henka_service.series import Series

_POINTS = 300
_TIMES, _VALUES, _BOUNDS = np.arange(_POINTS) * 1000, np.arange(_POINTS, dtype=float) % 7, np.array([0, _POINTS])
_PAIR = ("a", "b")


def warm_up(config: Config | None = None) -> None:
    """What this configuration is known to need; with none, also what groups do.

    Kernels are cached on disk, so only the first call after installing is slow.
    """
    protobuf.warm_up()
    line_scanner.warm_up()
    for settings in Settings(), Settings(type="counter"), Settings(step="2s"):
        held = _score(settings, ()).records["points"]
    kernels.chain(np.zeros(1, np.uint64), _BOUNDS // _POINTS, held[0, :1])
    pair_up(held, held, np.zeros((1, 4), np.int64), np.zeros(1, np.int64))
    if config is None or config.groups:
        warm_up_vectors()
        joining = Config.model_validate({"groups": [{"name": "group", "variables": {"a": "a"}}]})
        for offer in offers(joining, [places_of(joining, Series("a"))], _BOUNDS, _TIMES, _VALUES):
            Join(offer.group, 1).take(offer)
    chosen = {name for rule in (config.rules if config else ()) for name in rule.settings.get("detectors", {})}
    for variables in ((), _PAIR) if chosen.difference(USUAL_DETECTORS) else ():
        for name in chosen:
            with suppress(InputError):  # Some detectors take only vectors.
                _score(Settings(detectors={name: True}), variables)


def warm_up_vectors() -> None:
    """Anyone may post a vector stream, but few do, so a server need not wait for this to be ready."""
    _score(Settings(), _PAIR)


def _score(settings: Settings, variables: tuple[str, ...]) -> Cohort:
    cohort = Cohort(settings, variables)
    runs, values = Runs(cohort.allocate(1), _BOUNDS), _VALUES[:, None].repeat(cohort.width, axis=1)
    cohort.start(runs.rows)
    cohort.advance(runs, kernels.admit(cohort.words, cohort.records["points"], *runs, _TIMES, values, 0)[2])
    assert cohort.fleet
    cohort.fleet.accept(0)
    return cohort
