"""Reading folders back for a report: runs, and sweeps with their seeds grouped."""

import csv
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from netemu.errors import InputError
from netemu.report.runs import Groups, name_runs
from netemu.result import load
from netemu.runfolder.layout import SWEEP_INDEX
from netemu.runfolder.record import RunRecord
from netemu.sweeps.design import SEEDS
from netemu.sweeps.labels import label, shortened


def read_folders(folders: Sequence[Path]) -> tuple[Groups, str, list[str]]:
    """The runs under their names, and for a lone sweep a title and notes."""
    if len(folders) == 1 and _is_sweep(folders[0]):
        return _sweep(folders[0])
    runs = [run for folder in folders for run in _runs_in(folder)]
    return name_runs(runs), "", []


def _is_sweep(folder: Path) -> bool:
    return (folder / SWEEP_INDEX).is_file()


def _runs_in(folder: Path) -> Sequence[RunRecord]:
    if _is_sweep(folder):
        groups, *_ = _sweep(folder)
        return [run for group in groups.values() for run in group]
    return [load(folder)]


def _sweep(folder: Path) -> tuple[Groups, str, list[str]]:
    cells = _cells(folder)
    ran = sorted((cell for cell in cells if cell.get("folder")), key=lambda cell: cell["folder"])
    if not ran:
        raise InputError(f"the sweep in {folder} holds no run")
    varied = takewhile(lambda column: column != "status", ran[0])
    keys = [key for key in varied if key not in SEEDS]
    settings = shortened([{key: cell[key] for key in keys if cell[key]} for cell in ran])
    groups: dict[str, list[RunRecord]] = defaultdict(list)
    for cell, own in zip(ran, settings, strict=True):
        groups[label(own, keys) or "every seed"] += _runs_in(folder / cell["folder"])
    reasons = Counter(cell.get("reason") for cell in cells if not cell.get("folder"))
    notes = [f"{count} did not run: {reason or 'no reason'}" for reason, count in reasons.items()]
    return groups, f"The sweep {folder.resolve().name}", notes


def _cells(folder: Path) -> list[dict[str, str]]:
    try:
        with (folder / SWEEP_INDEX).open(newline="", encoding="utf-8-sig") as file:
            return list(csv.DictReader(file))
    except (OSError, ValueError, csv.Error) as error:
        raise InputError(f"cannot read the sweep in {folder}: {error}") from None
