"""The sweep's folder: a run folder for each cell, and the comparison."""

import json
import re
from pathlib import Path

from netemu.runfolder.folder import claim, require_free
from netemu.runfolder.tables import TableWriter
from netemu.sweeps.cells import Cell
from netemu.sweeps.labels import short_value, shortened
from netemu.sweeps.result import Sweep
from netemu.sweeps.rows import cell_row

_LONGEST_NAME = 80


class SweepFolder:
    """cells.csv grows as cells end, so a launcher that is killed leaves an index of them."""

    def __init__(self, out: Path | None, cells: list[Cell], keys: list[str]) -> None:
        if out:
            require_free(out)
        self._existed = bool(out and out.exists())
        self.path = claim(out, "sweep", "cells.csv").absolute()
        self._keys = keys
        self._index = TableWriter(self.path / "cells.csv", list(cell_row(cells[0], keys)))
        rows = shortened([cell.settings for cell in cells])
        for number, (cell, row) in enumerate(zip(cells, rows, strict=True), 1):
            words = [str(number).zfill(len(str(len(cells)))), *map(short_value, row.values())]
            name = re.sub(r"[^A-Za-z0-9.+_-]+", "-", "_".join(words))[:_LONGEST_NAME]
            cell.folder = self.path / "cells" / name

    def add(self, cell: Cell) -> None:
        """List a cell that has ended."""
        self._index.add([cell_row(cell, self._keys)])

    def write(self, sweep: Sweep) -> None:
        """Write the tables, sweep.json and the plot."""
        for name in ("cells", "table"):
            rows = sweep.summary[name]
            TableWriter(self.path / f"{name}.csv", list(rows[0])).add(rows)
        text = json.dumps(sweep.summary, indent=2) + "\n"
        (self.path / "sweep.json").write_text(text, encoding="utf-8")
        if any(cell.status == "finished" for cell in sweep.cells):
            sweep.plot(self.path / "plot.png")

    def abandon(self) -> None:
        """Leave no trace of a sweep in which nothing ran."""
        if not (self.path / "cells").exists():
            (self.path / "cells.csv").unlink()
            if not self._existed:
                self.path.rmdir()
