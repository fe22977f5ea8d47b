import numpy as np
import polars as pl
from typer.testing import CliRunner

from henka_service.cli.main import app


def henka(*arguments, exits=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == exits, result.stderr
    return result


def engines(rows, seed, faults=0):
    """Heat follows speed. The last `faults` rows run hot for their speed."""
    rng, fault = np.random.default_rng(seed), np.arange(rows) >= rows - faults
    speed = rng.normal(3000, 300, rows)
    heat = speed / 40 + rng.normal(0, 1, rows) + 10 * fault
    table = pl.DataFrame({"speed": speed.round(1), "heat": heat.round(2), "noise": rng.normal(60, 2, rows).round(2)})
    return table.with_columns(fault=fault.astype(int)) if faults else table
