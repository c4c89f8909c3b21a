"""The comparison plot: a curve for each row of the table, in a band that spans its seeds."""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure

from netemu.report.figures import Picture, one_line
from netemu.report.plots import add_legend, draw_curves
from netemu.result import Result
from netemu.sweeps.compare import Group
from netemu.sweeps.design import Design
from netemu.sweeps.labels import label, shortened

_MOST_PANELS, _MOST_CURVES = 12, 32
_ACROSS = 4  # panels in a row
_WIDTH, _HEIGHT, _LINE = 3.5, 2.9, 0.2  # inches: of one pair of axes, and of a line of the legend


def draw(
    design: Design, panels: Sequence[list[Group]], measure: str, against: Sequence[str] | None
) -> Figure:
    """`measure` against each column in `against`. A lone panel has room for time and bytes too."""
    shown = [sorted(p[:_MOST_CURVES], key=lambda g: g.place) for p in panels[:_MOST_PANELS]]
    lone = len(shown) == 1
    names = against or ("iteration", "exchanges", *(("time", "bytes") if lone else ()))
    inner = 2 if lone and len(names) % 2 == 0 else 1
    across = min(len(shown), _ACROSS)
    down = math.ceil(len(shown) / across)
    height = _HEIGHT * len(names) / inner + _LINE * (2 + max(map(len, shown)) / inner)
    size = max(_WIDTH * inner * across, 2 * _WIDTH), height * down + 0.4
    figure = Picture(figsize=size, dpi=100, layout="constrained")
    rows = iter(shortened([group.settings for panel in shown for group in panel]))
    places = figure.subfigures(down, across, squeeze=False).flat
    for place, panel in zip(places, shown, strict=False):
        settings = [next(rows) for _ in panel]
        _draw_panel(place, panel, measure, names, inner)
        add_legend(place, _labels(design, panel, settings), inner)
        if design.panels:
            title = one_line(label(settings[0], design.panels), 44)
            place.suptitle(title, size=10, weight="bold", parse_math=False)
    figure.suptitle(_title(panels, shown), size=9, parse_math=False)
    return figure


def _draw_panel(
    place: Any, panel: list[Group], measure: str, names: Sequence[str], across: int
) -> None:
    runs = {str(group.place): _runs(group) for group in panel}
    grid = place.subplots(len(names) // across, across, sharey=True, squeeze=False)
    for number, (axes, name) in enumerate(zip(grid.flat, names, strict=True)):
        draw_curves(axes, runs, measure, name)
        axes.set_ylabel("" if number % across else measure.replace("_", " "))


def _runs(group: Group) -> list[Result]:
    """Seeds that diverged or were cut short would bend the median of those that finished."""
    return [result for cell in group.finished or group.cells if (result := cell.result)]


def _labels(design: Design, panel: list[Group], rows: list[Any]) -> list[str]:
    """The length of a run shows in its curve, so it is named only where nothing else differs."""
    keys = [key for key in design.keys if key not in design.panels]
    labels = [label(row, [k for k in keys if k not in ("iterations", "duration")]) for row in rows]
    if len(set(labels)) < len(labels):
        labels = [label(row, keys) for row in rows]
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
