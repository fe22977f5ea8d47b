"""`henka compare --report`."""

from pathlib import Path

from henka.comparison import Comparison
from henka.kernel import Floats
from henka_service.report.document import write_report
from henka_service.report.histograms import histograms


def write_comparison(path: Path, before: str, after: str, result: Comparison, tables: tuple[Floats, Floats]) -> None:
    """The tables' columns are in the order of `result.variables`."""
    spreads = histograms([variable.name for variable in result.variables], *tables)
    data = {"before": before, "after": after, "result": result, "histograms": spreads}
    write_report(path, "compare", f"{before} against {after}", data)
