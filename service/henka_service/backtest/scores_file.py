"""`--scores`: every point's score and band, as CSV."""

from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
import polars as pl

from henka.monitor.fleet import Fleet
from henka_service.backtest.replay import Job, Scored
from henka_service.files.names import spell
from henka_service.files.spreadsheet import as_text

_BAND = ("value", "expected", "lower", "upper")


class ScoresFile:
    """A row a point. A vector stream's values and bands get columns of their own, such as `expected.flow`."""

    def __init__(self, output: BinaryIO, jobs: Sequence[Job]) -> None:
        kinds = {(job.settings, job.stream.variables): job.model for job in jobs}
        detectors = [name for kind, model in kinds.items() for name in Fleet(*kind, model=model).detectors]
        bands = [f"{part}.{name}" for _, variables in kinds for name in variables for part in _BAND]
        self._numbers = list(dict.fromkeys(["value", "score", *_BAND, *detectors, *bands]))
        self._output = output
        pl.DataFrame(schema=["name", "time", *self._numbers]).write_csv(output)

    def write(self, batch: Scored) -> None:
        scores = batch.scores
        numbers = {"score": scores.score} | dict(zip(batch.fleet.detectors, scores.detectors.T, strict=True))
        for part in _BAND:
            names = [f"{part}.{name}" for name in batch.fleet.variables] or [part]
            numbers |= dict(zip(names, getattr(scores, part).T, strict=True))
        streams = pl.Series([as_text(spell(stream.series)) for stream in batch.streams])
        rows = pl.DataFrame(numbers, nan_to_null=True).select(
            streams.gather(np.repeat(np.arange(len(streams)), batch.counts)).alias("name"),
            pl.Series("time", batch.times).cast(pl.Datetime("ms")),
            *(pl.nth(list(numbers).index(it)) if it in numbers else pl.lit(None).alias(it) for it in self._numbers),
        )
        rows.write_csv(self._output, include_header=False, datetime_format="%Y-%m-%dT%H:%M:%S%.fZ")
