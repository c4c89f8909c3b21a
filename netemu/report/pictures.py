"""The report's pictures, as data addresses. Inside an <img>, nothing in an SVG can run or load."""

from base64 import b64encode
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from netemu.report.diagram import describe_excerpt, draw_diagram
from netemu.report.excerpt import excerpt_of
from netemu.report.figures import render
from netemu.report.plots import AXES, draw_curves
from netemu.report.runs import Groups, common_error
from netemu.report.series import column, measure_labels
from netemu.report.uptime import draw_uptime
from netemu.runfolder.record import RunRecord
from netemu.runfolder.trace import is_traced
from netemu.topology.graph import Graph, make_map
from netemu.topology.picture import MOST_LINK_LABELS, draw
from netemu.units import SECOND

_MOST_VECTOR_LINKS = 1200  # past this a PNG is smaller than an SVG, and quicker to show
_SHOWN_BY_DISTANCE = "mean_distance"  # its curve would only repeat that one


class EmbeddedImage(NamedTuple):
    """One <img> of the page."""

    title: str
    description: str
    address: str


def curves(groups: Groups) -> Iterator[EmbeddedImage]:
    """The error against iterations, time and bytes, and then the other measures."""
    runs = [run for group in groups.values() for run in group]
    error, labels = common_error(runs), measure_labels(runs)
    panels = [(error, against) for against in ("iteration", "time", "bytes")]
    panels += [(m, "iteration") for m in labels if m not in (error, _SHOWN_BY_DISTANCE)]
    for measure, against in panels:
        if _varies(runs, measure) and _varies(runs, against):
            figure = Figure(figsize=(4.4, 3.2), layout="constrained")
            axes = figure.add_subplot()
            draw_curves(axes, groups, measure, against)
            axes.set_ylabel("")
            title = labels[measure][:1].upper() + labels[measure][1:]
            yield EmbeddedImage(title, f"{title} against {AXES[against]}", _address(figure, "svg"))


def network(run: RunRecord) -> Iterator[EmbeddedImage]:
    """The links as the run measured them, so the graph's own source is not needed."""
    index = {name: i for i, name in enumerate(run.nodes)}
    links = {(index[link["sender"]], index[link["receiver"]]): link for link in run.link_rows}
    senders, receivers = np.array(list(links), int).reshape(-1, 2).T
    graph = Graph("", tuple(run.nodes), make_map(len(index), senders, receivers))
    loss = {edge: link["lost"] / link["sent"] for edge, link in links.items() if link["sent"]}
    delay = {
        edge: link["delay_mean"] * SECOND for edge, link in links.items() if link["delay_mean"]
    }
    # With no room for labels, a link's colour can show only one of the two.
    if len(links) > MOST_LINK_LABELS and any(loss.values()) and delay:
        views = {"Loss": (loss, {}), "Mean delay": ({}, delay)}
    else:
        views = {"": (loss, delay)}
    for title, (losses, delays) in views.items():
        figure = Figure(figsize=(6.2, 5.4), dpi=170, layout="constrained")
        draw(graph, figure.add_subplot(), losses, delays)
        kind = "svg" if len(links) <= _MOST_VECTOR_LINKS else "png"
        yield EmbeddedImage(title, f"The graph {run.summary['topology']}", _address(figure, kind))


def uptime(run: RunRecord) -> EmbeddedImage | None:
    """None where no link was ever down."""
    if not run.uptime_rows:
        return None
    address = _address(draw_uptime(run.uptime_rows), "png")
    return EmbeddedImage("", "When each link was up, along emulated time", address)


def messages(run: RunRecord) -> EmbeddedImage | None:
    """None where the run was not traced."""
    if not is_traced(run):
        return None
    excerpt = excerpt_of(run)
    kind = "svg" if len(excerpt.messages) <= _MOST_VECTOR_LINKS else "png"
    address = _address(draw_diagram(run, excerpt), kind)
    return EmbeddedImage("", describe_excerpt(run, excerpt), address)


def _varies(runs: list[RunRecord], name: str) -> bool:
    """Whether any run has a value but zero to show."""
    return any(np.nan_to_num(column(run, name)).any() for run in runs)


def _address(figure: Figure, kind: str) -> str:
    # Text stays text, so that the browser's fonts draw names in any script.
    with rc_context({"svg.fonttype": "none"}):
        encoded = b64encode(render(figure, kind)).decode()
    return f"data:image/{'svg+xml' if kind == 'svg' else kind};base64,{encoded}"
