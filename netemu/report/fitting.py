"""Ticks and legends that fit a figure as narrow as a paper's column."""

import re
from collections.abc import Sequence
from itertools import product
from typing import Any

from matplotlib.figure import Figure, SubFigure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

_MOST_INTERVALS = 5
_POINTS_AN_INCH = 72
_LETTER, _GAP = 0.62, 0.5  # in ems: a digit's width, and the room between two ticks' labels
TICK_SIZE = 9  # points
_LEGEND_SIZES = 9, 8, 7  # points; publishers accept little less
_WORD = re.compile(r"(?:\\\$|\$.*?\$|\S)+")  # a formula has no place to break


class SpacedTicks(MaxNLocator):
    """Round values along an x axis, no more than leave room between their labels."""

    def __init__(self, *, integer: bool) -> None:
        super().__init__(_MOST_INTERVALS, steps=[1, 2, 2.5, 5, 10], integer=integer)

    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        """Matplotlib asks at each drawing, so they follow the width that the layout gives."""
        axis: Any = self.axis
        points = axis.axes.bbox.width / axis.axes.figure.dpi * _POINTS_AN_INCH
        label = axis.get_major_formatter()
        for intervals in range(_MOST_INTERVALS, 0, -1):
            self.set_params(nbins=intervals)
            ticks = super().tick_values(vmin, vmax)
            letters = max(len(label(tick)) for tick in ticks)
            room = points * (ticks[1] - ticks[0])
            if room >= TICK_SIZE * (_LETTER * letters + _GAP) * abs(vmax - vmin):
                return ticks
        return [tick for tick in ticks if vmin < tick <= vmax][-1:]


def fit_legend(
    place: Figure | SubFigure,
    lines: Sequence[Line2D],
    labels: Sequence[str],
    columns: int,
    *,
    math: bool,
) -> None:
    """Below the panels, and no wider: with fewer columns, then smaller text, then more lines."""
    for size, across in product(_LEGEND_SIZES, range(columns, 0, -1)):
        # A legend would leave out a label that starts with an underscore.
        legend = place.legend(
            lines,
            ["-"] * len(lines),
            loc="outside lower center",
            ncols=across,
            frameon=False,
            fontsize=size,
        )
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set(text=label, parse_math=math)
        if legend.get_window_extent().width <= place.bbox.width:
            return
        if (size, across) != (_LEGEND_SIZES[-1], 1):
            legend.remove()
    _wrap(legend, place.bbox.width)


def _wrap(legend: Legend, width: float) -> None:
    """Break the labels of a legend of one column, between words, to fit so many pixels."""
    texts = legend.get_texts()
    longest = max(text.get_window_extent().width for text in texts)
    room = width - (legend.get_window_extent().width - longest)
    for text in texts:
        wrapped, *words = _WORD.findall(text.get_text()) or [""]
        for word in words:
            text.set_text(f"{wrapped} {word}")
            fits = text.get_window_extent().width <= room
            wrapped += f" {word}" if fits else f"\n{word}"
        text.set_text(wrapped)
