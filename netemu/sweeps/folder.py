"""The sweep's folder: a run folder for each cell, and the comparison."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from netemu.errors import InputError
from netemu.runfolder.folder import cannot_write, claim, require_free
from netemu.runfolder.layout import LOCK, SWEEP_INDEX
from netemu.runfolder.lock import hold_lock, launcher_is_gone
from netemu.runfolder.tables import TableWriter
from netemu.sweeps.cells import Cell, PlannedCell
from netemu.sweeps.digests import digests
from netemu.sweeps.labels import short_value, shortened
from netemu.sweeps.result import Sweep
from netemu.sweeps.resuming import DIGESTS, recover, require_same_sweep
from netemu.sweeps.rows import cell_row

SUMMARY = "sweep.json"
CELLS = "cells"
_DRAFT = ".new"
_BEFORE_DIGESTS = {SWEEP_INDEX, LOCK, _DRAFT}  # all that a sweep killed at its very start leaves
_LONGEST_NAME = 80


class SweepFolder:
    """However its launcher ends, the folder can be loaded and resumed.

    sweep.json lists every cell before the first begins, and cells.csv grows as they end.
    """

    def __init__(
        self, out: Path | None, cells: Sequence[PlannedCell], keys: list[str], *, resume: bool
    ) -> None:
        self._digests = digests(cells)
        self._keys = keys
        self._existed = bool(out and out.exists())
        self.path = self._take(out, resume=resume).absolute()
        self._lock = hold_lock(self.path)
        rows = shortened([cell.settings for cell in cells])
        for number, (cell, row) in enumerate(zip(cells, rows, strict=True), 1):
            words = [str(number).zfill(len(str(len(cells)))), *map(short_value, row.values())]
            name = re.sub(r"[^A-Za-z0-9.+_-]+", "-", "_".join(words))[:_LONGEST_NAME]
            cell.folder = self.path / CELLS / name

    def _take(self, out: Path | None, *, resume: bool) -> Path:
        names = {path.name for path in out.glob("*")} if out else set()
        if out and resume and names:
            if not names <= _BEFORE_DIGESTS:
                require_same_sweep(out, self._digests)
            if not launcher_is_gone(out):
                raise InputError(f"cannot resume {out}: that sweep is still running")
            return out
        if DIGESTS in names:
            raise InputError(f"--out {out} is not empty; name a new folder, or --resume its sweep")
        if out:
            require_free(out)
        return claim(out, "sweep", SWEEP_INDEX)

    def begin(self, sweep: Sweep) -> None:
        """Give the cells that ended earlier their outcomes, and write the sweep as it stands."""
        recover(sweep.cells)
        self._replace(DIGESTS, json.dumps(self._digests, indent=2) + "\n")
        # Its measure is chosen from what the runs show, unless one was asked for.
        summary = sweep.summary | {"measure": sweep.comparison.measure}
        self._replace(SUMMARY, json.dumps(summary, indent=2) + "\n")
        self._index = TableWriter(self.path / SWEEP_INDEX, list(sweep.summary["cells"][0]))
        self._index.add(cell_row(cell, self._keys) for cell in sweep.cells if cell.summary)

    def prepare_plot(self) -> None:
        """Import Matplotlib, which would otherwise keep the table waiting."""
        import_module("netemu.sweeps.plot")

    def add(self, cell: Cell) -> None:
        """List a cell that has ended."""
        self._index.add([cell_row(cell, self._keys)])

    def write(self, sweep: Sweep) -> None:
        """Write the tables, sweep.json and the plot."""
        for name in ("cells", "table"):
            rows = sweep.summary[name]
            TableWriter(self.path / f"{name}.csv", list(rows[0])).add(rows)
        self._replace("table.tex", sweep.latex())
        self._replace(SUMMARY, json.dumps(sweep.summary, indent=2) + "\n")
        if any(cell.status == "finished" for cell in sweep.cells):
            sweep.plot(self.path / "plot.png")

    def abandon(self) -> None:
        """Leave no trace of a sweep in which nothing ran."""
        if (self.path / CELLS).exists():
            return
        for name in (SWEEP_INDEX, SUMMARY, DIGESTS, LOCK):
            (self.path / name).unlink(missing_ok=True)
        if not self._existed:
            self.path.rmdir()

    def close(self) -> None:
        """Let another launcher resume it."""
        with suppress(OSError):
            (self.path / LOCK).unlink()
        self._lock.close()

    def _replace(self, name: str, text: str) -> None:
        """In one step, so that no reader finds half a file."""
        draft = self.path / _DRAFT
        try:
            draft.write_text(text, encoding="utf-8")
            draft.replace(self.path / name)
        except OSError as error:
            draft.unlink(missing_ok=True)
            raise InputError(cannot_write(self.path / name, error)) from None
