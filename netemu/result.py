"""What `netemu.run` returns, and `netemu.load` reads back.

Reading a run needs none of pandas, Matplotlib and Jinja, so each is imported where it is used.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from netemu.errors import InputError
from netemu.paths import user_path
from netemu.runfolder.columns import Columns
from netemu.runfolder.layout import AGENTS, EVENTS, LINKS, SAMPLES, UPTIME, CsvTable
from netemu.runfolder.reading import read_run
from netemu.runfolder.record import RunRecord
from netemu.runfolder.tables import TableRow
from netemu.vectors import Vector

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from netemu.problems.form import Form
    from netemu.report.look import LookKeywords
    from netemu.trained import Trained


class Result(RunRecord):
    """One run: its `summary`, the agents' last `x`, and its tables as pandas data frames.

    `x` has one row for each of `nodes`, and NaN for a dead agent. `scenario` is the run's settings
    as TOML, and `folder` is None unless the run was written to one.
    """

    _form: "Form | None" = None

    @cached_property
    def metrics(self) -> Any:
        """The curve: the counts and the measures at each sample. NaN where one does not apply."""
        frame = _frame(self.metric_rows, SAMPLES)
        return frame.astype(dict.fromkeys(frame.select_dtypes(object), float))

    @cached_property
    def links(self) -> Any:
        """What each link carried and lost, and its delays."""
        return _frame(self.link_rows, LINKS)

    @cached_property
    def agents(self) -> Any:
        """Each agent's work, and how far it ended from the optimum and from the others."""
        return _frame(self.agent_rows, AGENTS)

    @cached_property
    def events(self) -> Any:
        """Faults, deaths and epochs, in order of time."""
        return _frame(self.event_rows, EVENTS)

    @cached_property
    def uptime(self) -> Any:
        """For each link that was ever down, the share of each span of time for which it was up."""
        return _frame(self.uptime_rows, UPTIME)

    @cached_property
    def trace(self) -> Any:
        """Every message, if the scenario set `trace`."""
        from netemu.runfolder.trace import whole_trace

        return whole_trace(self)

    def predict(self, rows: Any, x: Vector | None = None) -> Any:
        """For each row, the trained model's label, or the number that it predicts.

        Args:
            rows: A data frame, an array, dicts, or a file. A table's columns are found by their
                names, and are encoded, filled in and scaled as the training rows were.
            x: The parameters, such as one agent's row of `x`. By default, the agents' mean.
        """
        return self._trained(x).predict(rows)

    def predict_proba(self, rows: Any, x: Vector | None = None) -> Vector:
        """As `predict`, but for each row the probability of each of `classes`."""
        return self._trained(x).probabilities(rows)

    @property
    def classes(self) -> list[Any] | None:
        """The labels that the model tells apart, or None if it does not classify."""
        return self._model_form().classes

    def transform(self, rows: Any) -> Any:
        """The rows as the model takes them: encoded, scaled, and with any intercept."""
        from netemu.trained import features

        return features(self._model_form(), rows)

    def module(self, x: Vector | None = None) -> Any:
        """The trained PyTorch module, as it was measured. It takes the rows of `transform`.

        It is a new one, in evaluation mode, whose batch norms have statistics that fit `x`.
        """
        return self._trained(x).module()

    def keep_form(self, form: "Form | None") -> None:
        """Not for users: the recorder gives a result what it needs to predict without a folder."""
        self._form = form

    def _model_form(self) -> "Form":
        from netemu.trained import stored_form

        self._form = self._form or stored_form(self)
        return self._form

    def _trained(self, x: Vector | None) -> "Trained":
        from netemu.trained import Trained

        return Trained.of(self, self._model_form(), x)

    def plot(
        self,
        path: str | PathLike[str] | None = None,
        *,
        measure: str | None = None,
        against: str | Sequence[str] = ("iteration", "time", "bytes"),
        label: str | None = None,
        beside: Mapping[str, "Result"] | None = None,
        **look: Unpack["LookKeywords"],
    ) -> "Figure":
        """Convergence, with faults marked. It shows in a notebook, and is saved if given a path.

        Args:
            path: Its ending chooses the format, such as .pdf, .svg or .png.
            measure: A column of metrics.csv.
            against: One or more of iterations, exchanges, gradients, time and bytes.
            label: This run's name in the legend.
            beside: Other runs to draw, under their names.
            **look: `title`, `ylabel`, `size` in inches, and `math`, to typeset your $formulas$.
        """
        from netemu.report.figures import save_figure
        from netemu.report.look import Look, without_file
        from netemu.report.plots import plot_curves
        from netemu.report.text import caption

        chosen = Look(**look)
        if label is None:
            graph = without_file(self.summary["topology"])
            label = chosen.plain(caption(self.summary | {"topology": graph}))
        if not isinstance(beside, Mapping | None) or label in (beside or ()):
            raise InputError('beside takes a name of its own for each run, as in {"DGD": other}')
        runs = {label: self, **(beside or {})}
        figure = plot_curves({name: [run] for name, run in runs.items()}, measure, against, chosen)
        if path is not None:
            save_figure(figure, path)
        return figure

    def diagram(
        self,
        path: str | PathLike[str] | None = None,
        *,
        start: float | str | None = None,
        end: float | str | None = None,
        agents: Iterable[object] | None = None,
        **look: Unpack["LookKeywords"],
    ) -> "Figure":
        """The messages of a traced run: agents against time, with the lost, late and duplicated.

        It shows in a notebook, and is saved if given a path. By default it has up to 24 exchanges
        and 12 agents, round the first fault, or else the first message that went wrong.

        Args:
            path: Its ending chooses the format, such as .pdf, .svg or .png.
            start, end: Seconds, as in `trace`, or times such as "50ms".
            agents: Their names, from the top down. Only the messages among them are drawn.
            **look: As for `plot`.
        """
        from netemu.report.diagram import draw_diagram
        from netemu.report.excerpt import excerpt_of
        from netemu.report.figures import save_figure
        from netemu.report.look import Look

        figure = draw_diagram(self, excerpt_of(self, start, end, agents), Look(**look))
        if path is not None:
            save_figure(figure, path)
        return figure

    def report(
        self, path: str | PathLike[str] | None = None, *, beside: Sequence["Result"] = ()
    ) -> Path:
        """Write one HTML page, by default in the run's folder. The runs `beside` are overlaid."""
        from netemu.report.page import write_report
        from netemu.report.runs import name_runs

        if path is not None:
            page = user_path(path)
        elif self.folder is not None:
            page = self.folder / "report.html"
        else:
            raise InputError('this run has no folder; give a path, as in report("report.html")')
        write_report(name_runs([self, *beside]), page)
        return page

    def __repr__(self) -> str:
        from netemu.report.text import describe

        return describe(self.summary)


def load(folder: str | PathLike[str]) -> Result:
    """The result in a run folder, which may still be running. Raise InputError if it is damaged."""
    return Result(**vars(read_run(user_path(folder))))


def _frame(rows: Sequence[TableRow], table: CsvTable) -> Any:
    """With the table's own columns, and then any others that the rows have."""
    import pandas as pd

    if isinstance(rows, Columns):
        return pd.DataFrame(rows.arrays)
    others = rows[0] if rows else ()
    return pd.DataFrame(rows, columns=list(dict.fromkeys([*table.columns, *others])))
