"""Compile the kernels that requests need, so that none has to wait."""

import os
import subprocess
import sys
from contextlib import suppress

import numpy as np
from numba.core import event

from henka.errors import InputError
from henka.kernel_cache import cache_folder
from henka.monitor.features import USUAL_DETECTORS
from henka.monitor.settings import Settings
from henka.online import DETECTORS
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
    second = _SecondProcess()
    with event.install_listener("numba:compile", second):
        for settings in Settings(), Settings(type="counter"), Settings(step="2s"):
            _score(settings, ())
    if second.process:
        second.process.wait()
    _warm_up_the_rest()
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


class _SecondProcess(event.Listener):  # type: ignore[misc]
    """numba compiles one kernel at a time. Once it has to, run this module too, to fill the cache on another core."""

    process: subprocess.Popen[bytes] | None = None

    def on_start(self, _: event.Event) -> None:
        if self.process is None and (os.cpu_count() or 1) > 1 and cache_folder() is not None:
            # If it fails, its share is compiled here, and any error shows then.
            command, nowhere = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
            self.process = subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere)

    def on_end(self, _: event.Event) -> None:
        pass


def _warm_up_the_rest() -> None:
    protobuf.warm_up()
    line_scanner.warm_up()
    cohort = Cohort(Settings(), ())
    cohort.allocate(1)
    held = cohort.records["points"]
    kernels.chain(np.zeros(1, np.uint64), _BOUNDS // _POINTS, held[0, :1])
    pair_up(held, held, np.zeros((1, 4), np.int64), np.zeros(1, np.int64))


def _score(settings: Settings, variables: tuple[str, ...]) -> None:
    cohort = Cohort(settings, variables)
    runs, values = Runs(cohort.allocate(1), _BOUNDS), _VALUES[:, None].repeat(cohort.width, axis=1)
    cohort.start(runs.rows)
    cohort.advance(runs, kernels.admit(cohort.words, cohort.records["points"], *runs, _TIMES, values, 0)[2])
    assert cohort.fleet
    cohort.fleet.accept(0)


if __name__ == "__main__":
    for usual in USUAL_DETECTORS:  # First, since the server comes to them halfway through its own share.
        DETECTORS[usual]().update(_VALUES)
    _warm_up_the_rest()
