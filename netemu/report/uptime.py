"""The picture of when each link was up: one band a link, along emulated time."""

from collections.abc import Sequence

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, PowerNorm
from matplotlib.figure import Figure

from netemu.report.figures import one_line
from netemu.report.plots import AXES, COLOURS
from netemu.runfolder.tables import TableRow

_COLUMNS = 800
_MOST_BANDS = 400  # past this, neighbouring links share one
_MOST_NAMED = 30
_FAINT = 0.5  # the power that keeps a brief contact visible


def draw_uptime(rows: Sequence[TableRow]) -> Figure:
    """From the rows of uptime.csv."""
    links = list(dict.fromkeys((row["sender"], row["receiver"]) for row in rows))
    bands = min(len(links), _MOST_BANDS)
    band_of = {link: place * bands // len(links) for place, link in enumerate(links)}
    length = max(row["end"] for row in rows)
    shares = np.zeros((bands, _COLUMNS))
    for row in rows:
        first, end = (round(_COLUMNS * row[key] / length) for key in ("start", "end"))
        shares[band_of[row["sender"], row["receiver"]], first:end] += row["up"]
    shares /= np.bincount(list(band_of.values()))[:, None]

    height = 1.3 + 0.14 * min(bands, _MOST_NAMED)
    figure = Figure(figsize=(9, height), dpi=140, layout="constrained")
    axes = figure.add_subplot()
    image = axes.imshow(
        shares,
        aspect="auto",
        interpolation="nearest",
        extent=(0, length, bands - 0.5, -0.5),
        cmap=LinearSegmentedColormap.from_list("up", ["white", COLOURS[0]]),
        norm=PowerNorm(_FAINT, 0, 1),
    )
    named = links[:: -(-len(links) // _MOST_NAMED)]
    labels = [one_line(f"{sender} → {receiver}", 30) for sender, receiver in named]
    axes.set_yticks([band_of[link] for link in named], labels, parse_math=False, fontsize=7)
    axes.set_xlabel(AXES["time"])
    figure.colorbar(image, label="share of the time up", ticks=[0, 0.1, 0.5, 1], pad=0.01)
    return figure
