"""All that is kept of a run, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from netemu.runfolder.layout import AGENTS, EVENTS, LINKS, UPTIME, CsvTable, samples_table
from netemu.runfolder.tables import TableRow
from netemu.vectors import Vector


@dataclass(repr=False, eq=False)
class RunRecord:
    """What a run folder holds, whether or not the run has one.

    x: one row for each of `nodes`, and NaN for a dead agent.
    trace_rows: empty where there is a folder, since a trace can be too large to hold.
    scenario: as TOML.
    """

    summary: dict[str, Any]
    x: Vector
    nodes: list[str]
    metric_rows: list[TableRow]
    link_rows: Sequence[TableRow]
    event_rows: list[TableRow]
    trace_rows: list[TableRow] = field(default_factory=list)
    folder: Path | None = None
    agent_rows: Sequence[TableRow] = field(default_factory=list)
    scenario: str = ""
    uptime_rows: list[TableRow] = field(default_factory=list)

    def tables(self) -> dict[CsvTable, Sequence[TableRow]]:
        """The rows of every table but the trace."""
        return {
            samples_table(self.metric_rows): self.metric_rows,
            LINKS: self.link_rows,
            AGENTS: self.agent_rows,
            EVENTS: self.event_rows,
            **({UPTIME: self.uptime_rows} if self.uptime_rows else {}),
        }
