"""Reading a run folder."""

import json
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from netemu.errors import InputError
from netemu.runfolder import layout
from netemu.runfolder.record import RunRecord
from netemu.runfolder.tables import TableRow, read_table

_UNREADABLE = OSError, ValueError, KeyError, TypeError, AttributeError, EOFError, BadZipFile


def read_run(path: Path) -> RunRecord:
    if not (path / layout.SUMMARY).is_file():
        raise InputError(f"{path} is not a run folder: it has no summary.json")
    try:
        summary = json.loads((path / layout.SUMMARY).read_bytes())
        if summary["format"] > layout.FORMAT:
            raise InputError(f"it has format {summary['format']}; upgrade netemu")
        with np.load(path / layout.FINAL) as final:
            x, nodes = final["x"], final["nodes"].tolist()
        return RunRecord(
            summary,
            x,
            nodes,
            metric_rows=read_rows(path, layout.SAMPLES),
            link_rows=read_rows(path, layout.LINKS),
            event_rows=read_rows(path, layout.EVENTS),
            agent_rows=read_rows(path, layout.AGENTS),
            folder=path.absolute(),
            scenario=read_scenario(path),
        )
    except _UNREADABLE as error:
        raise InputError(f"cannot read the run in {path}: {error}") from None


def read_scenario(folder: Path) -> str:
    file = folder / layout.SCENARIO
    return file.read_text(encoding="utf-8-sig") if file.exists() else ""


def read_rows(folder: Path, table: layout.Table) -> list[TableRow]:
    file = folder / table.file
    return read_table(file, table.text) if file.exists() else []
