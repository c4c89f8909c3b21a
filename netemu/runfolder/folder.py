"""Writing the run folder. At any moment, what it holds is true.

A file is either added to by whole lines, or replaced in one step. A write that fails, as on a full
disk, raises nothing: it sets `RunFolder.failure`, and the run's end is still written, into room
that was set aside for it.
"""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from netemu.errors import InputError
from netemu.runfolder import layout
from netemu.runfolder.lock import hold_lock
from netemu.runfolder.record import RunRecord
from netemu.runfolder.tables import TableRow, TableWriter

_BYTES_A_ROW = 200  # more than a row of any table takes
_SPARE_BYTES = 2**17  # for the summary, the curve and the events


def require_free(out: Path) -> None:
    """Nothing that is already there may be overwritten."""
    try:
        if out.is_file():
            raise InputError(f"--out {out} is a file; name a new folder")
        names = [path.name for path in out.iterdir()] if out.exists() else []
    except OSError as error:
        raise _unwritable(out, error) from None
    if names:
        held = "already holds a run" if layout.SUMMARY in names else "is not empty"
        raise InputError(f"--out {out} {held}; name a new folder")


def claim(out: Path | None, label: str, marker: str) -> Path:
    """Make `out`, or else runs/<time>-<label>/, ours alone by creating the file `marker` in it."""
    safe_label = "".join(c if c.isalnum() else "-" for c in label)
    stem = f"{time.strftime('%Y%m%d-%H%M%S')}-{safe_label}"
    for attempt in count(1):
        folder = out or Path("runs", stem if attempt == 1 else f"{stem}-{attempt}")
        try:
            folder.mkdir(parents=True, exist_ok=out is not None)
            (folder / marker).touch(exist_ok=False)
        except OSError as error:
            if out is None and isinstance(error, FileExistsError) and folder.is_dir():
                continue
            raise _unwritable(folder, error) from None
        return folder
    raise AssertionError


def _unwritable(folder: Path, error: OSError) -> InputError:
    return InputError(
        f"cannot write a new run to {folder}: {error.strerror}; name another folder with --out"
    )


class RunFolder:
    """The folder of a run that is under way. `failure` names the first file that was refused."""

    def __init__(self, out: Path | None, label: str) -> None:
        self.path = claim(out, label, layout.SCENARIO).absolute()
        self.failure: str | None = None
        self._growing: dict[layout.CsvTable, TableWriter] = {}
        self._rows: dict[str, int] = {}  # in each file
        try:
            self._lock = hold_lock(self.path)
        except OSError as error:
            raise _unwritable(self.path, error) from None
        self.add(layout.SAMPLES, [])

    def reserve(self, numbers: int, rows: int) -> None:
        """Set aside room for a last x of so many numbers, and for so many rows of tables."""
        try:
            size = 8 * numbers + _BYTES_A_ROW * rows + _SPARE_BYTES
            (self.path / layout.RESERVE).write_bytes(bytes(size))
        except OSError:  # the run itself may still fit
            self._remove(layout.RESERVE)

    def add(self, table: layout.CsvTable, rows: Sequence[TableRow]) -> None:
        """Add to a table that is written as its rows come."""
        if self.failure:
            return
        with self._noting_failure(table.file):
            if table not in self._growing:
                self._growing[table] = TableWriter(self.path / table.file, table.columns)
            self._growing[table].add(rows)
            self._rows[table.file] = self._rows.get(table.file, 0) + len(rows)

    def add_samples(self, samples: Sequence[TableRow], new: int) -> None:
        """Add the `new` last ones to metrics.csv. If they bring a column, write all again."""
        table = layout.samples_table(samples)
        if table in self._growing:
            self.add(table, samples[-new:])
        else:
            self._rows[table.file] = 0
            self.add(table, samples)

    def write_pids(self, pids: Mapping[str, int]) -> None:
        """The ids of the agents' processes, by name, for as long as the run lasts."""
        self._write_json(layout.PIDS, pids)

    def write_scenario(self, text: str) -> None:
        """Replace scenario.toml."""
        with self._replacing(layout.SCENARIO) as draft:
            draft.write_text(text, encoding="utf-8")

    def write(self, run: RunRecord, network: Mapping[str, Any]) -> None:
        """Bring every file up to date. The summary goes last, so that it claims nothing unsaved."""
        with self._replacing(layout.FINAL) as draft:
            np.savez(draft, x=run.x, nodes=np.array(run.nodes))
        for table, rows in run.tables().items():
            if table in self._growing and self._rows.get(table.file) == len(rows):
                continue
            with self._replacing(table.file) as draft:
                TableWriter(draft, table.columns).add(rows)
                self._rows[table.file] = len(rows)
        self._write_json(layout.NETWORK, network, indent=None)  # which is ten times as quick
        self._write_json(layout.MANIFEST, self._rows)
        if not self.failure or run.summary["status"] == "failed":
            self._write_json(layout.SUMMARY, run.summary)

    def write_last(self, run: RunRecord, network: Mapping[str, Any]) -> None:
        """Write the run as it ended, using the room that was set aside."""
        self._remove(layout.RESERVE)
        self.write(run, network)

    def close(self) -> None:
        """Remove what only a live run has."""
        self._lock.close()
        self._remove(layout.LOCK)
        self._remove(layout.PIDS)

    def _write_json(self, name: str, content: Mapping[str, Any], indent: int | None = 2) -> None:
        with self._replacing(name) as draft:
            draft.write_text(json.dumps(content, indent=indent) + "\n", encoding="utf-8")

    @contextmanager
    def _replacing(self, name: str) -> Iterator[Path]:
        """Yield a path to write to, which then takes the place of the file `name`."""
        draft = self.path / f".new-{name}"
        with self._noting_failure(name):
            try:
                yield draft
                draft.replace(self.path / name)
            finally:
                self._remove(draft.name)

    @contextmanager
    def _noting_failure(self, name: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.failure = self.failure or cannot_write(self.path / name, error)

    def _remove(self, name: str) -> None:
        with suppress(OSError):
            (self.path / name).unlink()


def cannot_write(path: Path, error: OSError) -> str:
    """The message for a failed write. The error of a full disk names no file by itself."""
    return f"cannot write {path}: {error.strerror or error}"
