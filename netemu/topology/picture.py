"""A graph drawn with Matplotlib: a link's colour shows its loss, or else its delay."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgba_array
from matplotlib.figure import Figure

from netemu.topology.graph import Graph
from netemu.topology.layout import layout
from netemu.units import MILLISECOND, SECOND
from netemu.vectors import Edge, Vector

ByLink = Mapping[Edge, float]

# Past these counts, more ink would only hide the graph.
_MOST_EDGES = 5000
_MOST_ARROWS = 1200
MOST_LINK_LABELS = 45
_MOST_NAMES = 100
_LONGEST_NAME = 20  # characters
# Lengths are in the units of the layout, whose square has the side 2.
_SHORT_LINK = 0.45
_INK, _NODE, _PLAIN = "#1f2933", "#d6e4f5", "#66717e"
_SCALE = LinearSegmentedColormap.from_list("links", ["#2b6cb0", "#d9a521", "#b91c1c"])


def draw(graph: Graph, axes: Axes, loss: ByLink | None = None, delay: ByLink | None = None) -> None:
    """`loss` (a share) and `delay` (nanoseconds) are by (sender, receiver).

    Each defaults to what the graph's source gave. Of a very large graph, a sample of the links is
    drawn, and a caption says so.
    """
    loss = _given(graph, "loss") if loss is None else loss
    delay = _given(graph, "latency") if delay is None else delay
    points, edges = layout(graph), _sample(graph, axes)
    radius = _radius(graph.names)
    if edges:
        _draw_links(axes, points, radius, edges, loss, delay)
    _draw_nodes(axes, graph.names, points, radius)
    low, high = points.min(axis=0) - 0.22, points.max(axis=0) + 0.22
    axes.set(xlim=(low[0], high[0]), ylim=(low[1] - 0.05, high[1] + 0.05), aspect="equal")
    axes.set_axis_off()


def picture(graph: Graph) -> Figure:
    """A figure of the graph alone, under its name."""
    figure = Figure(figsize=(8, 7), dpi=130, layout="constrained")
    axes = figure.add_subplot()
    draw(graph, axes)
    axes.set_title(graph.name, parse_math=False)
    return figure


def _radius(names: tuple[str, ...]) -> float:
    """Of a node's disc. All discs together keep one area, and are larger if names go inside."""
    largest = 0.07 if _fit_inside(names) else 0.035
    return float(np.clip(0.36 / np.sqrt(len(names)), 0.003, largest))


def _fit_inside(names: tuple[str, ...]) -> bool:
    return max(map(len, names)) <= 3


def _given(graph: Graph, quantity: str) -> ByLink:
    return {edge: values[quantity] for edge, values in graph.links.items() if quantity in values}


def _sample(graph: Graph, axes: Axes) -> list[Edge]:
    """The links to draw: all, or a fixed sample with a caption that says so."""
    senders, receivers = graph.map.senders, graph.map.receivers
    links = np.flatnonzero(senders != receivers)
    if len(links) > _MOST_EDGES:
        caption = f"{_MOST_EDGES:,} of {len(links):,} links are drawn"
        axes.text(0.5, 0, caption, transform=axes.transAxes, ha="center", color=_PLAIN, size=8)
        links = np.random.default_rng(0).choice(links, _MOST_EDGES, replace=False)
    return list(zip(senders[links].tolist(), receivers[links].tolist(), strict=True))


def _draw_links(
    axes: Axes, points: Vector, radius: float, edges: list[Edge], loss: ByLink, delay: ByLink
) -> None:
    """Lines from rim to rim, with arrowheads and labels where there are few enough."""
    starts, ends = points[np.array(edges).T]
    lengths = np.maximum(np.linalg.norm(ends - starts, axis=1, keepdims=True), 1e-9)
    along = (ends - starts) / lengths
    right = along[:, ::-1] * [1, -1]
    # The two directions of a pair run side by side.
    present = set(edges)
    paired = np.array([[(receiver, sender) in present] for sender, receiver in edges])
    aside = right * paired * min(radius * 0.4, 0.016)
    clear = along * np.minimum(radius, lengths / 2.5)
    starts, ends = starts + clear + aside, ends - clear + aside
    colours = _colours(axes, edges, loss, delay)
    # The more links there are, the fainter and thinner each is.
    colours[:, 3] = np.clip(18 / np.sqrt(len(edges)), 0.35, 1)
    width = float(np.clip(11 / np.sqrt(len(edges)), 0.35, 1.4))
    lines = list(np.stack([starts, ends], axis=1))
    axes.add_collection(LineCollection(lines, colors=colours, linewidths=width))
    if len(edges) <= _MOST_ARROWS:
        size = np.minimum(0.012 + 0.03 * width, lengths / 3)
        base, wing = ends - along * size, right * size * 0.3
        heads = list(np.stack([ends, base + wing, base - wing], axis=1))
        axes.add_collection(PolyCollection(heads, facecolors=colours, linewidths=0))
    if len(edges) <= MOST_LINK_LABELS:
        share = np.where(paired, 0.7, 0.36)
        # A label would hide a short link, so it stands beside it: outside, where there is a choice.
        middles = (starts + ends) / 2
        outward = np.where(paired | (np.vecdot(right, middles)[:, None] > 0), right, -right)
        beside = middles + outward * [0.13, 0.1]
        places = np.where(lengths < _SHORT_LINK, beside, starts + share * (ends - starts))
        _label_links(axes, places, edges, loss, delay)


def _colours(axes: Axes, edges: list[Edge], loss: ByLink, delay: ByLink) -> Vector:
    """An RGBA row for each link, by loss if any is lost and else by delay, with a colour bar."""
    colours = to_rgba_array([_PLAIN] * len(edges))
    for given, unit, title in ((loss, 0.01, "loss (%)"), (delay, MILLISECOND, "delay (ms)")):
        values = np.array([given.get(edge, np.nan) for edge in edges]) / unit
        known = np.isfinite(values)
        if values[known].any():
            scale = ScalarMappable(Normalize(0, values[known].max()), _SCALE)
            colours[known] = scale.to_rgba(values[known])
            axes.figure.colorbar(scale, cax=axes.inset_axes((1.01, 0.2, 0.025, 0.6)), label=title)
            break
    return colours


def _label_links(
    axes: Axes, places: Vector, edges: list[Edge], loss: ByLink, delay: ByLink
) -> None:
    box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 0.4}
    for (x, y), edge in zip(places, edges, strict=True):
        words = [f"{100 * loss[edge]:.3g}%"] if loss.get(edge, 0) > 0 else []
        time = delay.get(edge, 0)
        if time >= SECOND:
            words.append(f"{time / SECOND:.3g} s")
        elif time > 0:
            words.append(f"{time / MILLISECOND:.3g} ms")
        if words:
            axes.text(x, y, "\n".join(words), size=6.5, ha="center", va="center", bbox=box)


def _draw_nodes(axes: Axes, names: tuple[str, ...], points: Vector, radius: float) -> None:
    angles = np.linspace(0, 2 * np.pi, 32 if len(names) < 1000 else 6, endpoint=False)
    discs = list(points[:, None] + radius * np.column_stack([np.cos(angles), np.sin(angles)]))
    rim = min(12 * radius, 0.8)
    axes.add_collection(PolyCollection(discs, fc=_NODE, ec=_INK, linewidths=rim, zorder=3))
    if len(names) > _MOST_NAMES:
        return
    inside = _fit_inside(names)
    size = float(np.clip(58 / np.sqrt(len(names)), 5, 9 if inside else 8))
    box = None if inside else {"facecolor": "white", "edgecolor": "none", "alpha": 0.7, "pad": 0.5}
    for name, (x, y) in zip(names, points, strict=True):
        axes.text(
            x,
            y if inside else y + np.copysign(radius + 0.04, y),
            _shown(name),
            size=size,
            color=_INK,
            ha="center",
            va="center_baseline",
            bbox=box,
            zorder=4,
            parse_math=False,
        )


def _shown(name: str) -> str:
    text = "".join(character if character.isprintable() else " " for character in name)
    if len(text) > _LONGEST_NAME:
        return text[: _LONGEST_NAME - 1] + "…"
    return text
