"""What `netemu.run` returns, and `netemu.load` reads back."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

import numpy as np

from netemu.errors import InputError
from netemu.paths import user_path
from netemu.recording.agents import AGENT_COLUMNS
from netemu.recording.curve import COLUMNS
from netemu.recording.events import EVENT_COLUMNS
from netemu.recording.traffic import LINK_COLUMNS, TRACE_COLUMNS
from netemu.report.text import caption, describe
from netemu.runfolder.tables import read_table
from netemu.vectors import Vector

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT = 1  # of the run folder
Rows = list[dict[str, Any]]
_UNREADABLE = OSError, ValueError, KeyError, TypeError, AttributeError, EOFError, BadZipFile
_TEXT = ("sender", "receiver", "event", "agent", "agents", "detail", "fate")


@dataclass(repr=False, eq=False)
class Result:
    """`x` has one row for each of `nodes`, NaN for a dead agent. The tables are data frames."""

    summary: dict[str, Any]
    x: Vector
    nodes: list[str]
    metric_rows: Rows
    link_rows: Rows
    event_rows: Rows
    trace_rows: Rows = field(default_factory=list)
    folder: Path | None = None
    agent_rows: Rows = field(default_factory=list)
    scenario: str = ""  # as TOML

    @cached_property
    def metrics(self) -> Any:
        return _frame(self.metric_rows, COLUMNS).apply(
            lambda c: c.astype(float) if c.dtype == object else c
        )

    @cached_property
    def links(self) -> Any:
        return _frame(self.link_rows, LINK_COLUMNS)

    @cached_property
    def agents(self) -> Any:
        return _frame(self.agent_rows, AGENT_COLUMNS)

    @cached_property
    def events(self) -> Any:
        return _frame(self.event_rows, EVENT_COLUMNS)

    @cached_property
    def trace(self) -> Any:
        """Every message, if the scenario set `trace`."""
        rows = _rows(self.folder / "trace.csv") if self.folder else self.trace_rows
        return _frame(rows, TRACE_COLUMNS)

    def plot(
        self,
        path: str | PathLike[str] | None = None,
        *,
        measure: str | None = None,
        against: str | Sequence[str] = ("iteration", "time", "bytes"),
    ) -> "Figure":
        """Convergence, with faults marked. It shows in a notebook, and is saved if given a path."""
        from netemu.report.figures import save_figure
        from netemu.report.plots import plot_curves

        figure = plot_curves({caption(self.summary): [self]}, measure, against)
        if path is not None:
            save_figure(figure, path)
        return figure

    def report(
        self, path: str | PathLike[str] | None = None, *, beside: Sequence["Result"] = ()
    ) -> Path:
        """Write one HTML page, by default in the run's folder. The runs `beside` are overlaid."""
        from netemu.report.page import write_report
        from netemu.report.runs import name_runs

        if path is None and self.folder is None:
            raise InputError('this run has no folder; give a path, as in report("report.html")')
        page = Path(self.folder or "", "report.html") if path is None else user_path(path)
        write_report(name_runs([self, *beside]), page)
        return page

    def __repr__(self) -> str:
        return describe(self.summary)


def load(folder: str | PathLike[str]) -> Result:
    """The result in a run folder."""
    path = user_path(folder)
    if not (path / "summary.json").is_file():
        raise InputError(f"{path} is not a run folder: it has no summary.json")
    try:
        summary = json.loads((path / "summary.json").read_bytes())
        if summary["format"] > FORMAT:
            raise InputError(f"it has format {summary['format']}; upgrade netemu")
        with np.load(path / "final.npz") as final:
            x, nodes = final["x"], final["nodes"].tolist()
        metrics, links, events = (_rows(path / f"{n}.csv") for n in ("metrics", "links", "events"))
        agents, scenario = _rows(path / "agents.csv"), read_scenario(path)
    except _UNREADABLE as error:
        raise InputError(f"cannot read the run in {path}: {error}") from None
    return Result(summary, x, nodes, metrics, links, events, [], path.absolute(), agents, scenario)


def read_scenario(folder: Path) -> str:
    file = folder / "scenario.toml"
    return file.read_text(encoding="utf-8-sig") if file.exists() else ""


def _rows(path: Path) -> Rows:
    return read_table(path, _TEXT) if path.exists() else []


def _frame(rows: Rows, columns: tuple[str, ...]) -> Any:
    import pandas as pd

    return pd.DataFrame(rows, columns=list(columns))
