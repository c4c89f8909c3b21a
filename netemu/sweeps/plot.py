"""The comparison plot: a curve for each row of the table, in a band that spans its seeds."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from netemu.report.figures import Picture, one_line
from netemu.report.look import Look
from netemu.report.plots import add_legend, draw_curves
from netemu.result import Result
from netemu.sweeps.cells import logged_in
from netemu.sweeps.compare import Group
from netemu.sweeps.design import Comparison
from netemu.sweeps.naming import Labels, Names

_MOST_PANELS, _MOST_CURVES = 12, 32
_LONGEST_NAME = 40  # characters
_LETTERS_AN_INCH = 14  # of the title
_ACROSS = 4  # panels in a row
_WIDTH, _HEIGHT, _LINE = 3.5, 2.9, 0.2  # inches: of one pair of axes, and of a line of the legend


def draw(
    comparison: Comparison,
    panels: Sequence[list[Group]],
    measure: str,
    against: Sequence[str] | None,
    labels: Labels | None,
    look: Look,
) -> Figure:
    """`measure` against each column in `against`. A lone panel has room for time and bytes too."""
    shown = [sorted(p[:_MOST_CURVES], key=lambda g: g.place) for p in panels[:_MOST_PANELS]]
    logged = logged_in(cell for panel in panels for group in panel for cell in group.cells)
    lone = len(shown) == 1
    columns = against or ("iteration", "exchanges", *(("time", "bytes") if lone else ()))
    inner = 2 if lone and len(columns) % 2 == 0 else 1
    across = min(len(shown), _ACROSS)
    down = math.ceil(len(shown) / across)
    height = _HEIGHT * len(columns) / inner + _LINE * (2 + max(map(len, shown)) / inner)
    size = max(_WIDTH * inner * across, 2 * _WIDTH), height * down + 0.4
    figure = Picture(figsize=look.inches(size), dpi=100, layout="constrained")
    in_order = sorted((group for panel in panels for group in panel), key=lambda g: g.place)
    rows = [group.settings for group in in_order]
    names = Names(rows, labels, lambda name: look.plain(one_line(name, _LONGEST_NAME)), look.own)
    ylabel = names.text(measure.replace("_", " "), measure) if look.ylabel is None else look.ylabel
    places = figure.subfigures(down, across, squeeze=False).flat
    for place, panel in zip(places, shown, strict=False):
        for axes in _draw_panel(place, panel, measure, columns, inner, logged):
            look.write(axes.yaxis.label, ylabel or "")
        add_legend(place, _labels(comparison, panel, names), inner, math=look.math)
        if comparison.panels:
            title = names.label(panel[0].settings, comparison.panels)
            place.suptitle(title, size=10, weight="bold", parse_math=look.math)
    names.refuse_unused(rows)
    if look.title != "":
        room = math.ceil(_LETTERS_AN_INCH * figure.get_figwidth())
        lines = [textwrap.fill(line, room) for line in _title(panels, shown).splitlines()]
        look.write(figure.suptitle("\n".join(lines), size=9, parse_math=False), look.title)
    return figure


def _draw_panel(
    place: Any,
    panel: list[Group],
    measure: str,
    names: Sequence[str],
    across: int,
    logged: Sequence[str],
) -> list[Axes]:
    """Return the axes on the left, which are to name the measure."""
    runs = {str(group.place): _runs(group) for group in panel}
    grid = place.subplots(len(names) // across, across, sharey=True, squeeze=False)
    for axes, name in zip(grid.flat, names, strict=True):
        draw_curves(axes, runs, measure, name, logged)
        axes.set_ylabel("")
    return list(grid[:, 0])


def _runs(group: Group) -> list[Result]:
    """Seeds that diverged or were cut short would bend the median of those that finished."""
    return [result for cell in group.finished or group.cells if (result := cell.result)]


def _labels(comparison: Comparison, panel: list[Group], names: Names) -> list[str]:
    """The length of a run shows in its curve, so it is named only where nothing else differs."""
    keys = [key for key in comparison.keys if key not in comparison.panels]
    without_length = [key for key in keys if key not in ("iterations", "duration")]
    labels = [names.label(group.settings, without_length) for group in panel]
    if len(set(labels)) < len(labels):
        labels = [names.label(group.settings, keys) for group in panel]
    return [
        (text or "all seeds") + ("" if group.status == "finished" else f" ({group.status})")
        for text, group in zip(labels, panel, strict=True)
    ]


def _title(panels: Sequence[list[Group]], shown: list[list[Group]]) -> str:
    """What all the runs have in common, the recovery, and what is left out."""
    summaries = [c.summary for panel in shown for g in panel for c in g.cells if c.summary]
    found = {
        key: list(dict.fromkeys(summary[key] for summary in summaries))
        for key in ("protocol", "topology", "problem", "recovery")
    }
    remarks = [f"recovery {' or '.join(found.pop('recovery'))}"]
    seeds = max(len(group.cells) for panel in shown for group in panel)
    if seeds > 1:
        remarks.append(f"median and range of {seeds} seeds")
    drawn, rows = sum(map(len, shown)), sum(map(len, panels))
    if drawn < rows:
        remarks.append(f"{drawn} of the table's {rows:,} rows")
    common = "; ".join(values[0] for values in found.values() if len(values) == 1)
    return f"{one_line(common, 110)}\n{'; '.join(remarks)}".strip()
