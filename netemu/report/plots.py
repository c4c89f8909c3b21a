"""Curves of a measure against iterations, exchanges, gradients, emulated time or bytes.

A group is a label and its runs, such as one setting's seeds. It is drawn as their median, in a
band from the least to the greatest. Labels are plain text, unless the user asks for math.
"""

import math
import textwrap
from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, FuncFormatter, LogFormatter

from netemu.errors import InputError, suggest
from netemu.metrics.registry import METRICS
from netemu.report.figures import Picture, one_line
from netemu.report.fitting import TICK_SIZE, SpacedTicks, fit_legend
from netemu.report.look import Look
from netemu.report.runs import Groups, common_error
from netemu.report.series import fault_spans, measure_labels, spread
from netemu.vectors import Vector

AXES = {
    "iteration": "iterations",
    "exchanges": "exchanges",
    "gradients": "gradients",
    "time": "emulated time (s)",
    "bytes": "bytes sent",
}
COLOURS = ("#2b6cb0", "#dd6b20", "#2f855a", "#c53030", "#6b46c1", "#0e9aa7", "#b7791f", "#d53f8c")
_DASHES = ("solid", "dashed", "dotted", "dashdot")
_DECADES = 1e3  # past this ratio a linear axis hides the smaller values
_GREY, _FAULT = "#66717e", "#9b2c2c"
_MOST_FAULTS = 24  # more lines would hide the curves
_STRIP_CELLS, _STRIP_HEIGHT = 100, 0.03  # of the strip that takes their place
_LABEL_WIDTH = 0.13  # of the axis: the room that a fault's name takes
_LONGEST_LABEL = 80  # characters
_LETTERS_AN_INCH = 10  # of a figure's height, that fit along its axes
_BLOWN = 1e4  # times its first value: a curve this high would flatten the others


def plot_curves(
    groups: Groups,
    measure: str | None = None,
    against: str | Sequence[str] = "iteration",
    look: Look | None = None,
) -> Figure:
    """One panel for each of `against`, over a legend."""
    look = look or Look()
    panels = [against] if isinstance(against, str) else list(against)
    if not panels:
        raise InputError(f"name something to plot against; choose from {', '.join(AXES)}")
    columns = min(len(panels), len(groups))
    legend_lines = math.ceil(len(groups) / columns)
    inches = 2.4 + 3.6 * len(panels), 3.8 + 0.22 * legend_lines
    figure = Picture(figsize=look.inches(inches), dpi=120, layout="constrained")
    grid = figure.subplots(1, len(panels), sharey=True, squeeze=False)
    for axes, name in zip(grid[0], panels, strict=True):
        draw_curves(axes, groups, measure, name)
        axes.label_outer()
    ylabel = grid[0, 0].yaxis.label
    room = round(_LETTERS_AN_INCH * figure.get_figheight())
    ylabel.set_text(textwrap.fill(ylabel.get_text(), max(room, 1), break_long_words=False))
    look.write(ylabel, look.ylabel)
    if look.title:
        look.write(figure.suptitle(""), look.title)
    add_legend(figure, [look.own(label) for label in groups], columns, math=look.math)
    return figure


def draw_curves(
    axes: Axes,
    groups: Groups,
    measure: str | None = None,
    against: str = "iteration",
    logged: Sequence[str] = (),
) -> None:
    """With no `measure`, draw the error that the runs are judged by.

    `logged` are further measures to accept, since the runs of another panel have them.
    """
    runs = [run for group in groups.values() for run in group]
    labels = measure_labels(runs) | {name: name for name in logged}
    measure = _known(measure or common_error(runs), labels, "measure")
    against = _known({"iterations": "iteration"}.get(against, against), AXES, "axis")
    curves = [spread(group, measure, against) for group in groups.values()]
    sane = [band.ravel() for _, band in curves if not _blew_up(band)]
    is_error = METRICS[measure].is_error if measure in METRICS else _spans_decades(sane)
    log = (is_error or not sane) and any((band > 0).any() for _, band in curves)
    for place, (x, band) in enumerate(curves):
        low, middle, high = np.where(band > 0, band, np.nan) if log else band
        colour, dashes = line_style(place)
        axes.plot(x, middle, color=colour, ls=dashes, lw=1.6, marker="o" if len(x) == 1 else "")
        if (low < high).any():
            axes.fill_between(x, low, high, color=colour, alpha=0.18, lw=0)
    if log:
        _log_scale(axes)
    if 0 < len(sane) < len(curves):
        _fit(axes, sane, log=log)
    _mark_faults(axes, groups, against)
    _dress(axes, labels[measure], against)


def add_legend(
    figure: Figure, labels: Sequence[str], columns: int = 1, *, math: bool = False
) -> None:
    """Below the panels, for groups in this order."""
    styles = map(line_style, range(len(labels)))
    lines = [Line2D([], [], color=colour, ls=dashes) for colour, dashes in styles]
    # A formula is longer than what it shows, and does not survive being cut.
    shown = [label if math else one_line(label, _LONGEST_LABEL) for label in labels]
    fit_legend(figure, lines, shown, columns, math=math)


def line_style(index: int) -> tuple[str, str]:
    """The colour and the dashes of the group at this place. Neighbours differ in grey print too."""
    turn, colour = divmod(index, len(COLOURS))
    return COLOURS[colour], _DASHES[(turn + colour) % len(_DASHES)]


def _spans_decades(curves: Sequence[Vector]) -> bool:
    """Whether a logged value is best seen on a logarithmic axis."""
    values = np.concatenate([np.zeros(0), *curves])
    positive = values[values > 0]
    if not positive.size or (values < 0).any():
        return False
    return bool(positive.max() > _DECADES * positive.min())


def _known(name: str, choices: Collection[str], noun: str) -> str:
    if name not in choices:
        raise InputError(f"there is no {noun} {name!r} to plot; {suggest(name, choices)}")
    return name


class _PlainLog(LogFormatter):
    """The ticks that Matplotlib would label, as 0.3 and 1e-6."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return super().__call__(x, pos) and f"{x:.5g}".replace("e-0", "e-").replace("e+0", "e+")


def _log_scale(axes: Axes) -> None:
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter(_PlainLog())
    axes.yaxis.set_minor_formatter(_PlainLog())


def _blew_up(band: Vector) -> bool:
    _, middle, _ = np.abs(band)
    sizes = middle[middle > 0]
    return bool(len(sizes) and sizes.max() > _BLOWN * sizes[0])


def _fit(axes: Axes, curves: Sequence[Vector], *, log: bool) -> None:
    """Show these curves in full, and let the others leave by the top."""
    values = np.concatenate(curves)
    values = values[values > 0] if log else values[np.isfinite(values)]
    if not len(values) or values.min() == values.max():
        return
    low, high = values.min(), values.max()
    if log:
        axes.set_ylim(low / 2, 100 * high)
    else:
        margin = (high - low) / 10
        axes.set_ylim(low - margin, high + margin)


def _mark_faults(axes: Axes, groups: Groups, against: str) -> None:
    """A line where each begins, and a shade until it ends: in a group's colour, if not common."""
    owners = defaultdict(set)
    for place, group in enumerate(groups.values()):
        for span in fault_spans(group[0], against) if group else ():
            owners[span].add(place)
    if len(owners) > _MOST_FAULTS:
        _mark_many_faults(axes, [span.start for span in owners])
        return
    named: list[float] = []
    shade = 0.08 / max(len({min(places) for places in owners.values()}), 1)
    for (kind, start, end), places in owners.items():
        colour = _FAULT if len(places) == len(groups) else line_style(min(places))[0]
        axes.axvline(start, color=colour, lw=0.8, ls=(0, (3, 2)), alpha=0.8)
        if end is not None:
            axes.axvspan(start, end, color=colour, alpha=shade, lw=0)
        if all(abs(start - x) > _LABEL_WIDTH * axes.dataLim.width for x in named):
            named.append(start)
            above = axes.get_xaxis_transform()
            axes.text(start, 1.02, kind, transform=above, ha="center", color=colour, size=8)


def _mark_many_faults(axes: Axes, starts: Sequence[float]) -> None:
    """A strip above the curves, which is darker where more of them begin."""
    counts, edges = np.histogram(starts, _STRIP_CELLS, (0, max(axes.dataLim.xmax, *starts)))
    cells = [(left, edges[1]) for left in edges[:-1]]
    colours = [to_rgba(_FAULT, darkness) for darkness in np.sqrt(counts / counts.max())]
    above = axes.get_xaxis_transform()
    axes.broken_barh(cells, (1, _STRIP_HEIGHT), fc=colours, lw=0, transform=above, clip_on=False)
    label = f"{len(starts):,} faults"
    axes.text(
        1, 1.01 + _STRIP_HEIGHT, label, transform=axes.transAxes, ha="right", color=_FAULT, size=8
    )


def _dress(axes: Axes, measure: str, against: str) -> None:
    axes.set_xlabel(AXES[against])
    axes.set_ylabel(measure, parse_math=False)
    axes.set_xlim(left=0)
    axes.xaxis.set_major_locator(SpacedTicks(integer=against != "time"))
    plain = FuncFormatter(lambda x, _: f"{x:,.10g}")
    axes.xaxis.set_major_formatter(EngFormatter("B") if against == "bytes" else plain)
    axes.grid(color="#e4e8ed", lw=0.7)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(_GREY)
    axes.tick_params(which="both", color=_GREY, labelsize=TICK_SIZE)
