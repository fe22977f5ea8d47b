"""Compile every kernel that a request can need, so that none has to wait."""

import numpy as np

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


def warm_up() -> None:
    """Kernels are cached on disk, so only the first call after installing is slow."""
    protobuf.warm_up()
    line_scanner.warm_up()
    times, values = np.arange(_POINTS) * 1000, np.arange(_POINTS, dtype=float)[:, None] % 7
    kinds = [
        (Settings(), ("a", "b")),
        *((each, ()) for each in (Settings(), Settings(type="counter"), Settings(step="2s"))),
    ]
    for settings, variables in kinds:
        cohort = Cohort(settings, variables)
        runs, held = Runs(cohort.allocate(1), np.array([0, _POINTS])), cohort.records["points"]
        cohort.start(runs.rows)
        points = kernels.admit(cohort.words, held, *runs, times, values.repeat(cohort.width, axis=1), 0)[2]
        cohort.advance(runs, points)
        assert cohort.fleet
        cohort.fleet.accept(0)
    kernels.chain(np.zeros(1, np.uint64), runs.bounds, points)
    pair_up(held, held, np.zeros((1, 4), np.int64), np.zeros(1, np.int64))
    config = Config.model_validate({"groups": [{"name": "group", "variables": {"a": "a"}}]})
    for offer in offers(config, [places_of(config, Series("a"))], runs.bounds, times, values[:, 0]):
        Join(offer.group, 1).take(offer)
