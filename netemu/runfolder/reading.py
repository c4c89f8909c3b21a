"""Reading a run folder. One that lacks part of what was written to it is never taken for whole."""

import csv
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from netemu.errors import InputError
from netemu.runfolder import layout
from netemu.runfolder.lock import launcher_is_gone
from netemu.runfolder.record import RunRecord
from netemu.runfolder.tables import TableRow, parse_table

_MALFORMED = ValueError, KeyError, TypeError, AttributeError, EOFError, BadZipFile, csv.Error
_KILLED = "its launcher was killed before the run's end"
UNFINISHED = ("running", "interrupted")  # only such a run's table may end in half a line


def read_run(folder: Path) -> RunRecord:
    """A run whose launcher has died is `interrupted`. A damaged file raises InputError."""
    summary = read_summary(folder)
    with _final_arrays(folder) as final:
        x, nodes = final["x"], final["nodes"].tolist()
    run = RunRecord(
        summary,
        x,
        nodes,
        metric_rows=read_rows(folder, layout.SAMPLES, summary),
        link_rows=read_rows(folder, layout.LINKS, summary),
        event_rows=read_rows(folder, layout.EVENTS, summary),
        agent_rows=read_rows(folder, layout.AGENTS, summary),
        folder=folder.absolute(),
        scenario=read_scenario(folder),
        uptime_rows=read_rows(folder, layout.UPTIME, summary),
    )
    if summary["status"] == "finished":
        _require_agreement(run, folder)
    return run


def read_scenario(folder: Path) -> str:
    """The text of scenario.toml."""
    with reading(folder, layout.SCENARIO) as path:
        return path.read_text(encoding="utf-8-sig")


def read_rows(folder: Path, table: layout.CsvTable, summary: dict[str, Any]) -> list[TableRow]:
    """The rows of one table of the run that has this summary."""
    written = rows_written(folder, table, summary)
    with reading(folder, table.file) as path:
        if table is layout.UPTIME and not written and not path.exists():
            return []
        content = path.read_bytes()
        whole_lines = content[: content.rfind(b"\n") + 1]
        rows = parse_table(whole_lines.decode("utf-8-sig"), table.text)
    torn = whole_lines != content and summary["status"] not in UNFINISHED
    if torn or not whole_lines or len(rows) < written:
        raise unreadable(folder, table.file, "is cut short")
    if not all(map(table.fits, rows)):
        raise unreadable(folder, table.file, "is damaged")
    # An earlier version may have measured less.
    return [dict.fromkeys(table.columns) | row for row in rows]


def read_names(folder: Path) -> list[str]:
    """The agents' names, without reading their models."""
    with _final_arrays(folder) as final:
        names: list[str] = final["nodes"].tolist()
    return names


def read_summary(folder: Path) -> dict[str, Any]:
    """The content of summary.json, with the true status of a run whose launcher has died."""
    if not folder.exists():
        raise InputError(f"{folder} is not a run folder: it does not exist")
    if (folder / layout.SWEEP_INDEX).is_file():
        raise InputError(f"{folder} is a sweep; name a run in its cells/")
    if not (folder / layout.SUMMARY).is_file() and not (folder / layout.SAMPLES.file).is_file():
        raise InputError(f"{folder} is not a run folder: it has no {layout.SUMMARY}")
    # Asked before and after, since the run may end or begin while its summary is read.
    was_gone = launcher_is_gone(folder)
    with reading(folder, layout.SUMMARY) as path:
        summary: dict[str, Any] = json.loads(path.read_bytes())
        newer = summary["format"] > layout.FORMAT
        running = not newer and summary["status"] == "running"
    if newer:
        raise InputError(f"the run in {folder} has format {summary['format']}; upgrade netemu")
    if running and was_gone and launcher_is_gone(folder):
        summary |= {"status": "interrupted", "reason": _KILLED}
    return summary


def rows_written(folder: Path, table: layout.CsvTable, summary: dict[str, Any]) -> int:
    """By the manifest, which a folder of format 1 lacks, as may a copy of any other."""
    if summary["status"] == "running":
        return 0
    with reading(folder, layout.MANIFEST) as path:
        if not path.exists():
            return 0
        return int(json.loads(path.read_bytes()).get(table.file, 0))


def _require_agreement(run: RunRecord, folder: Path) -> None:
    """With no manifest, this is what shows that a table has lost its last lines."""
    with reading(folder, layout.SUMMARY):
        end = run.summary["iterations"], run.summary["emulated_seconds"]
        messages = run.summary["messages_sent"]
    whole = {
        layout.SAMPLES: end in [(row["iteration"], row["time"]) for row in run.metric_rows],
        layout.LINKS: sum(link["sent"] for link in run.link_rows) >= messages,
        layout.AGENTS: len(run.agent_rows) >= len(run.nodes),
    }
    for table, is_whole in whole.items():
        if not is_whole:
            raise unreadable(folder, table.file, "is cut short")


@contextmanager
def _final_arrays(folder: Path) -> Iterator[Any]:
    """Those of final.npz, each of which is read when it is asked for."""
    with reading(folder, layout.FINAL) as path, path.open("rb") as file, np.load(file) as final:
        yield final


@contextmanager
def reading(folder: Path, name: str) -> Iterator[Path]:
    """Yield the file's path, and blame that file for whatever goes wrong."""
    try:
        yield folder / name
    except FileNotFoundError:
        raise unreadable(folder, name, "is missing") from None
    except OSError as error:
        raise unreadable(folder, name, f"gives the error {error.strerror or error}") from None
    except _MALFORMED:
        raise unreadable(folder, name, "is cut short or damaged") from None


def unreadable(folder: Path, name: str, fault: str) -> InputError:
    """The error that blames one file of a run folder."""
    return InputError(f"cannot read the run in {folder}: its {name} {fault}")
