"""What `netemu.sweep` returns, and `netemu.load` reads back."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from netemu.errors import InputError
from netemu.paths import user_path
from netemu.report.look import Look, LookKeywords
from netemu.runfolder.folder import cannot_write
from netemu.sweeps.cells import Cell, logged_in
from netemu.sweeps.compare import Group, choose_measure, compare, is_aimed
from netemu.sweeps.design import Comparison
from netemu.sweeps.latex import tabular
from netemu.sweeps.naming import Labels
from netemu.sweeps.rows import cell_row, group_row
from netemu.sweeps.text import describe

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT = 2  # of sweep.json


@dataclass(repr=False, eq=False)
class Sweep:
    """The `cells` are in the grid's order. `table` has a row for each set of seeds compared."""

    comparison: Comparison
    cells: list[Cell]
    folder: Path | None
    interrupted: bool
    running: bool = False

    @property
    def status(self) -> str:
        """Cells may diverge or be refused; the sweep fails if one failed, or none finished."""
        statuses = {cell.status for cell in self.cells}
        if self.running:
            return "running"
        if self.interrupted:
            return "interrupted"
        return "finished" if "finished" in statuses and "failed" not in statuses else "failed"

    @cached_property
    def measure(self) -> str:
        """The column of metrics.csv that the table and the plot show."""
        return self.comparison.measure or choose_measure(self.cells)

    @cached_property
    def panels(self) -> list[list[Group]]:
        """The table's rows, in the sets within which they are ranked."""
        return compare(self.comparison, self.cells, self.measure)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The content of sweep.json."""
        keys, aimed = self.comparison.keys, is_aimed(self.cells)
        groups = [group for panel in self.panels for group in panel]
        logged = logged_in(self.cells)
        return {
            "format": FORMAT,
            "status": self.status,
            "varied": keys,
            "best_of": self.comparison.best_of,
            "best_by": self.comparison.cost.name,
            "panels": self.comparison.panels,
            "measure": self.measure,
            "table": [group_row(group, keys, self.measure, aimed=aimed) for group in groups],
            "cells": [cell_row(cell, keys, logged) for cell in self.cells],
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
        labels: Labels | None = None,
        **look: Unpack[LookKeywords],
    ) -> "Figure":
        """The comparison plot, also saved if a `path` is given.

        Args:
            path: Its ending chooses the format, such as .pdf, .svg or .png.
            measure: A column of metrics.csv.
            against: One or more of iterations, exchanges, gradients, time and bytes.
            labels: Your own text for a value, a key or a whole entry of the legend, as in
                `{"dsgt": "DSGT", "loss": "p ="}`. None leaves a key out.
            **look: `title`, `ylabel`, `size` in inches, and `math`, to typeset your $formulas$.
        """
        from netemu.report.figures import save_figure
        from netemu.sweeps.plot import draw

        names = [against] if isinstance(against, str) else against
        measure = measure or self.measure
        figure = draw(self.comparison, self.panels, measure, names, labels, Look(**look))
        if path is not None:
            save_figure(figure, path)
        return figure

    def latex(
        self,
        path: str | PathLike[str] | None = None,
        *,
        labels: Labels | None = None,
        math: bool = False,
    ) -> str:
        """The table as a `tabular` for the booktabs package, also saved if a `path` is given.

        `labels` are as in `plot`, and may also name a column. All text is escaped, but with `math`
        not what your labels have between two $.
        """
        text = tabular(self.comparison, self.panels, self.measure, labels, math=math)
        if path is not None:
            try:
                user_path(path).write_text(text, encoding="utf-8")
            except OSError as error:
                raise InputError(cannot_write(user_path(path), error)) from None
        return text

    def __repr__(self) -> str:
        return describe(self.comparison, self.cells, self.panels, self.measure)
