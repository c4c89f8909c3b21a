"""Writing the run folder. At any moment, what it holds is true."""

import json
import time
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from netemu.errors import InputError
from netemu.runfolder.layout import AGENTS, EVENTS, LINKS, SAMPLES, TRACE
from netemu.runfolder.record import RunRecord
from netemu.runfolder.tables import TableWriter


def require_free(out: Path) -> None:
    """Nothing that is already there may be overwritten."""
    try:
        if out.is_file():
            raise InputError(f"--out {out} is a file; name a new folder")
        names = [path.name for path in out.iterdir()] if out.exists() else []
    except OSError as error:
        raise _unwritable(out, error) from None
    if names:
        held = "already holds a run" if "summary.json" in names else "is not empty"
        raise InputError(f"--out {out} {held}; name a new folder")


def claim(out: Path | None, label: str, marker: str) -> Path:
    """Make `out`, or else runs/<time>-<label>/, ours alone by creating the file `marker` in it."""
    stem = f"{time.strftime('%Y%m%d-%H%M%S')}-{''.join(c if c.isalnum() else '-' for c in label)}"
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
    def __init__(self, out: Path | None, label: str) -> None:
        self.path = claim(out, label, "scenario.toml").absolute()
        self.metrics = TableWriter(self.path / "metrics.csv", SAMPLES.columns)
        self._trace: TableWriter | None = None

    def add_trace(self, rows: Iterable[Mapping[str, Any]]) -> None:
        self._trace = self._trace or TableWriter(self.path / "trace.csv", TRACE.columns)
        self._trace.add(rows)

    def write_pids(self, pids: Mapping[str, int]) -> None:
        self._replace("pids.json", json.dumps(pids))

    def write(self, result: RunRecord) -> None:
        """Everything but the metrics, which are written as they come. The summary goes last."""
        TableWriter(self.path / "links.csv", LINKS.columns).add(result.link_rows)
        TableWriter(self.path / "agents.csv", AGENTS.columns).add(result.agent_rows)
        TableWriter(self.path / "events.csv", EVENTS.columns).add(result.event_rows)
        np.savez(self.path / ".final.npz", x=result.x, nodes=np.array(result.nodes))
        (self.path / ".final.npz").replace(self.path / "final.npz")
        self.write_summary(result.summary)

    def write_summary(self, summary: Mapping[str, Any]) -> None:
        self._replace("summary.json", json.dumps(summary, indent=2) + "\n")

    def close(self) -> None:
        (self.path / "pids.json").unlink(missing_ok=True)

    def _replace(self, name: str, text: str) -> None:
        draft = self.path / f".{name}"
        draft.write_text(text, encoding="utf-8")
        draft.replace(self.path / name)
