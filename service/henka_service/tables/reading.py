"""What the commands on tables share in reading them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from henka_service import console
from henka_service.files.read import read_table
from henka_service.files.rows import Rows, read_rows
from henka_service.files.table import Spelling, Table, counted, shorten


@dataclass(frozen=True)
class Reading:
    spelling: Spelling
    only: Sequence[str] = ()
    ignored: Sequence[str] = ()

    def table(self, path: Path) -> Table:
        return read_table(path, self.spelling, console.warn)

    def rows(self, table: Table, *also_without: str) -> Rows:
        return read_rows(table, only=self.only, without=[*self.ignored, *also_without])


def note_gaps(rows: Rows, outcome: str) -> None:
    empty = np.isnan(rows.values)
    if (gaps := empty.any(axis=1)).any():
        worst = int(empty.sum(axis=0).argmax())
        place = f"{shorten(rows.names[worst])} in row {rows.table.rows[empty[:, worst]][0]}"
        rows.table.note(f"{outcome} {counted(gaps.sum(), 'row')} with an empty cell, such as {place}")
