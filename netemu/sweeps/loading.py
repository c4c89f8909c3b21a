"""Reading a sweep back. Its cells' own folders hold the figures, which are compared anew."""

import csv
import json
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

from netemu.errors import InputError
from netemu.runfolder.layout import SWEEP_INDEX
from netemu.runfolder.lock import launcher_is_gone
from netemu.runfolder.reading import read_summary
from netemu.runfolder.tables import TableRow, parse_table
from netemu.scenario.settings import parse_value
from netemu.sweeps.axes import Shown
from netemu.sweeps.cells import Cell, Outcome
from netemu.sweeps.costs import COSTS
from netemu.sweeps.design import Comparison, default_panels
from netemu.sweeps.folder import CELLS, SUMMARY
from netemu.sweeps.result import FORMAT, Sweep

_MALFORMED = ValueError, KeyError, TypeError, AttributeError, IndexError, csv.Error


def load_sweep(folder: Path) -> Sweep:
    """One whose launcher was killed is `interrupted`. Raise InputError if it is damaged."""
    folder = folder.absolute()
    file = folder / SUMMARY if (folder / SUMMARY).exists() else folder / SWEEP_INDEX
    try:
        text = file.read_text(encoding="utf-8-sig")
        stored = json.loads(text) if file.name == SUMMARY else _from_index(text)
        if stored["format"] > FORMAT:
            raise InputError(f"the sweep in {folder} has format {stored['format']}; upgrade netemu")
        return _sweep(folder, stored)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {error.filename or file}: {error.strerror}") from None
    except _MALFORMED:
        raise InputError(
            f"cannot read the sweep in {folder}: its {file.name} is cut short or damaged"
        ) from None


def _sweep(folder: Path, stored: dict[str, Any]) -> Sweep:
    comparison = Comparison(
        keys=list(stored["varied"]),
        best_of=list(stored["best_of"]),
        best_by=COSTS[stored.get("best_by", "iterations")],
        panels=list(stored["panels"]),
        measure=stored["measure"],
    )
    cells = [_cell(folder, row, comparison.keys) for row in stored["cells"]]
    if not cells:
        raise InputError(f"the sweep in {folder} holds no run")
    if stored["status"] != "running":
        return Sweep(comparison, cells, folder, interrupted=stored["status"] == "interrupted")
    _catch_up(cells, folder)
    killed = launcher_is_gone(folder)
    return Sweep(comparison, cells, folder, interrupted=killed, running=not killed)


def _cell(folder: Path, row: TableRow, keys: list[str]) -> Cell:
    settings = {key: row[key] for key in keys if row[key] is not None}
    cell = Cell(settings, row["recovery"], outcome=Outcome(row["status"], row["reason"]))
    if row["folder"]:
        _attach(cell, folder / CELLS / Path(row["folder"]).name)
    return cell


def _catch_up(cells: list[Cell], folder: Path) -> None:
    """Add the cells that have begun since sweep.json was written. Their folders are numbered."""
    begun = {path.name.partition("_")[0].lstrip("0"): path for path in folder.glob(f"{CELLS}/*")}
    for number, cell in enumerate(cells, 1):
        if str(number) in begun:
            with suppress(InputError):  # it has yet to write its first summary
                _attach(cell, begun[str(number)])


def _attach(cell: Cell, folder: Path) -> None:
    summary = read_summary(folder)
    target = summary["target"]
    if target and "held" not in target:  # format 1
        last = summary[target["measure"]]
        target["held"] = last is not None and last <= target["value"]
    cell.folder, cell.outcome = folder, Outcome.of(summary)


def _from_index(text: str) -> dict[str, Any]:
    """In place of sweep.json, which a sweep of format 1 wrote only if it came to its end."""
    columns = next(csv.reader(text.splitlines()[:1]), [])
    keys = list(takewhile(lambda column: column != "status", columns))
    rows = parse_table(text[: text.rfind("\n") + 1], columns)
    cells = [
        {key: _typed(value) if key in keys else value or None for key, value in row.items()}
        for row in sorted(rows, key=lambda row: row["folder"])
    ]
    options = {"varied": keys, "best_of": [], "panels": default_panels(keys), "measure": None}
    return {"format": 1, "status": "interrupted", "cells": cells, **options}


def _typed(text: str) -> Shown | None:
    value = parse_value(text)
    return value if isinstance(value, int | float) else text or None
