"""What `netemu.sweep` returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from netemu.sweeps.cells import Cell
from netemu.sweeps.compare import Group, choose_measure, compare
from netemu.sweeps.design import Design
from netemu.sweeps.rows import cell_row, group_row
from netemu.sweeps.text import describe

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT = 2  # of sweep.json


@dataclass(repr=False, eq=False)
class Sweep:
    """The `cells` are in the grid's order. `table` has a row for each set of seeds compared."""

    design: Design
    cells: list[Cell]
    folder: Path | None
    interrupted: bool

    @property
    def status(self) -> str:
        """Cells may diverge or be refused; the sweep fails if one failed, or none finished."""
        statuses = {cell.status for cell in self.cells}
        if self.interrupted:
            return "interrupted"
        return "finished" if "finished" in statuses and "failed" not in statuses else "failed"

    @cached_property
    def measure(self) -> str:
        """The column of metrics.csv that the table and the plot show."""
        return self.design.measure or choose_measure(self.cells)

    @cached_property
    def panels(self) -> list[list[Group]]:
        """The table's rows, in the sets within which they are ranked."""
        return compare(self.design, self.cells, self.measure)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The content of sweep.json."""
        keys, aimed = self.design.keys, any(cell.scenario.target for cell in self.cells)
        groups = [group for panel in self.panels for group in panel]
        return {
            "format": FORMAT,
            "status": self.status,
            "varied": keys,
            "best_of": self.design.best_of,
            "best_by": self.design.cost.name,
            "panels": self.design.panels,
            "measure": self.measure,
            "table": [group_row(group, keys, self.measure, aimed=aimed) for group in groups],
            "cells": [cell_row(cell, keys) for cell in self.cells],
        }

    @cached_property
    def table(self) -> Any:
        """The content of table.csv, as a pandas data frame."""
        import pandas as pd

        return pd.DataFrame(self.summary["table"])

    def plot(
        self,
        path: str | PathLike[str] | None = None,
        *,
        measure: str | None = None,
        against: str | Sequence[str] | None = None,
    ) -> "Figure":
        """The comparison plot, also saved if a `path` is given."""
        from netemu.report.figures import save_figure
        from netemu.sweeps.plot import draw

        names = [against] if isinstance(against, str) else against
        figure = draw(self.design, self.panels, measure or self.measure, names)
        if path is not None:
            save_figure(figure, path)
        return figure

    def __repr__(self) -> str:
        return describe(self.design, self.cells, self.panels, self.measure)
