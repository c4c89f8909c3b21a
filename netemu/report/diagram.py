"""The message diagram: one line for each agent along time, and an arrow for each message.

An arrow's ends are at its true times. One that takes next to no time is bowed, to the right on its
way down and to the left on its way up, or all those of an exchange would hide one another.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from netemu.report.excerpt import Excerpt
from netemu.report.figures import Picture, one_line
from netemu.report.look import Look
from netemu.report.series import Episode
from netemu.runfolder.record import RunRecord
from netemu.vectors import Vector


class _Style(NamedTuple):
    label: str
    colour: str
    width: float = 1.3
    dashes: str = "solid"


_DELIVERED = _Style("delivered", "#a0aec0", width=0.6)
_LATE = _Style("late", "#dd6b20")
_DUPLICATE = _Style("duplicate", "#6b46c1", dashes="dashed")
_LOST = _Style("lost", "#c53030", width=1.0)
# The events that are drawn on their agents' lines. Any other fault is marked across the diagram.
_STATES = {
    "crash": _Style("crashed", "#1a202c"),
    "died": _Style("crashed", "#1a202c"),
    "pause": _Style("paused", "#2b6cb0"),
    "leave": _Style("away", "#0e9aa7"),
    "slow": _Style("slow", "#b7791f"),
}
_LINE, _FAULT, _EPOCH = "#4a5568", "#9b2c2c", "#2f855a"
_POINTS = 13  # along each arrow
_BOW = 0.6  # of the time between exchanges: the most that an arrow is bowed
_SLANTED = 0.2  # of that time: a delay at which an arrow is straight
_SHORT_OF_LINE = 0.25  # of the gap between two agents: where a lost message ends
_BAR = 0.24  # of that gap: the height of a state
_HEAD = 0.07  # inches
_MOST_VECTOR_ARROWS = 5000  # more are drawn as pixels, and with no heads
_MOST_NAMED = 60  # agents
_MOST_LABELS = 8  # of faults


def draw_diagram(run: RunRecord, excerpt: Excerpt, look: Look | None = None) -> Figure:
    """Each kind of arrow is one collection, whose label is that of the legend."""
    look = look or Look()
    height = 1.7 + 0.42 * min(max(len(excerpt.agents), 3), _MOST_NAMED / 2)
    figure = Picture(figsize=look.inches((11, height)), dpi=130, layout="constrained")
    axes = figure.add_subplot()
    _draw_frame(axes, excerpt)
    keys = [*_draw_messages(axes, run, excerpt), *_draw_episodes(axes, excerpt)]
    keys += _draw_epochs(axes, run, excerpt)
    by_label = {str(key.get_label()): key for key in keys}
    if by_label:
        unique = list(by_label.values())
        figure.legend(handles=unique, loc="outside lower center", ncols=len(unique), frameon=False)
    axes.set_title(describe_excerpt(run, excerpt), fontsize=10, pad=14)
    look.write(axes.title, look.title)
    look.write(axes.yaxis.label, look.ylabel)
    return figure


def describe_excerpt(run: RunRecord, excerpt: Excerpt) -> str:
    """What is shown, and of how much."""
    agents = f"{len(run.nodes):,} agents"
    if len(excerpt.agents) < len(run.nodes):
        agents = f"{len(excerpt.agents):,} of {agents}"
    length = run.summary["emulated_seconds"]
    return f"{len(excerpt.messages):,} messages among {agents}, in a run of {length:.4g} s"


def _draw_frame(axes: Axes, excerpt: Excerpt) -> None:
    lines = range(len(excerpt.agents))
    axes.hlines(lines, excerpt.start, excerpt.end, color=_LINE, linewidth=0.9)
    named = lines[:: -(-len(lines) // _MOST_NAMED)]
    axes.set_yticks(named, [one_line(excerpt.agents[i], 24) for i in named], parse_math=False)
    axes.set(xlim=(excerpt.start, excerpt.end), ylim=(len(lines) - 0.6, -0.4))
    axes.set(xlabel="emulated time", ylabel="agent")
    axes.xaxis.set_major_formatter(EngFormatter(unit="s"))
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "left", "right"]].set_visible(False)


def _draw_messages(axes: Axes, run: RunRecord, excerpt: Excerpt) -> Iterator[Artist]:
    messages = excerpt.messages
    lost, twice = messages[messages.fate == "lost"], messages[messages.fate == "duplicated"]
    arrived = messages[messages.fate != "lost"]
    on_time, late = arrived[~arrived.late], arrived[arrived.late]
    for style, rows, ends in (
        (_DELIVERED, on_time, on_time.arrived),
        (_LATE, late, late.arrived),
        (_DUPLICATE, twice, twice.last_arrived),
        (_LOST, lost, lost.sent + _usual_delays(run, lost)),
    ):
        if len(rows):
            paths = _paths(excerpt, rows, ends.to_numpy(float), cut_short=style is _LOST)
            yield _draw_arrows(axes, paths, style)


def _usual_delays(run: RunRecord, messages: Any) -> Vector:
    """A lost message is drawn as heading for the time at which its link's others arrive."""
    medians = {(link["sender"], link["receiver"]): link["delay_median"] for link in run.link_rows}
    links = zip(messages.sender, messages.receiver, strict=True)
    return np.array([medians.get(link) or 0 for link in links], float)


def _paths(excerpt: Excerpt, messages: Any, ends: Vector, *, cut_short: bool) -> Vector:
    """For each message, points (time, place among the agents) from its sender on."""
    place = {name: i for i, name in enumerate(excerpt.agents)}
    origin = messages.sender.map(place).to_numpy(float)[:, None]
    drop = messages.receiver.map(place).to_numpy(float)[:, None] - origin
    sent = messages.sent.to_numpy(float)[:, None]
    delay = ends[:, None] - sent
    along = np.linspace(0, 1, _POINTS)[None]
    if cut_short:
        along = along * (1 - _SHORT_OF_LINE / abs(drop))
    room = _BOW * np.maximum(excerpt.exchange - delay / _SLANTED, 0)
    bow = room * np.sign(drop) * (abs(drop) / len(place)) ** 0.7
    times = sent + along * delay + 4 * along * (1 - along) * bow
    return np.stack([times, origin + along * drop], axis=-1)


def _draw_arrows(axes: Axes, paths: Vector, style: _Style) -> Artist:
    many = len(paths) > _MOST_VECTOR_ARROWS
    order = 1 if style is _DELIVERED else 3
    shared: dict[str, Any] = {"color": style.colour, "zorder": order, "rasterized": many}
    lines = LineCollection(
        list(paths), linewidths=style.width, linestyles=style.dashes, label=style.label, **shared
    )
    axes.add_collection(lines, autolim=False)
    tips, heading = paths[:, -1].T, (paths[:, -1] - paths[:, -2]).T
    if style is _LOST:
        axes.scatter(tips[0], tips[1], marker="x", s=26, linewidths=1.4, **shared)
    elif not many:
        _draw_heads(axes, tips, heading, shared)
    return lines


def _draw_heads(axes: Axes, tips: Vector, heading: Vector, shared: dict[str, Any]) -> None:
    """Arrows that are all head, and of one size whatever the axes' scales."""
    axes.quiver(
        *tips,
        *(heading / np.hypot(*heading)),
        angles="xy",
        pivot="tip",
        units="inches",
        scale_units="inches",
        scale=1 / _HEAD,
        width=_HEAD / 5,
        headwidth=3.5,
        headlength=5,
        headaxislength=4.5,
        **shared,
    )


def _draw_episodes(axes: Axes, excerpt: Excerpt) -> Iterator[Artist]:
    across = []
    for episode in excerpt.episodes:
        start = max(episode.start, excerpt.start)
        end = excerpt.end if episode.end is None else min(episode.end, excerpt.end)
        style = _STATES.get(episode.kind)
        if style is None:
            across.append((episode, start))
            axes.axvspan(start, end, color=_FAULT, alpha=0.06, linewidth=0, zorder=0)
            continue
        for place, name in enumerate(excerpt.agents):
            if episode.names(name):
                yield axes.fill_betweenx(
                    [place - _BAR / 2, place + _BAR / 2],
                    start,
                    end,
                    color=style.colour,
                    label=style.label,
                    zorder=2,
                )
    _label_faults(axes, excerpt, across)


def _label_faults(axes: Axes, excerpt: Excerpt, faults: list[tuple[Episode, float]]) -> None:
    """Above the start of each. Those that begin close together share a label."""
    room = (excerpt.end - excerpt.start) / _MOST_LABELS
    groups: list[tuple[float, list[Episode]]] = []
    for episode, start in faults:
        if not groups or start >= groups[-1][0] + room:
            groups.append((start, []))
        groups[-1][1].append(episode)
    for start, (first, *others) in groups:
        text = f"{first.kind} {first.agents}"
        if others:
            text = ", ".join(dict.fromkeys(episode.kind for episode in (first, *others)))
        above = axes.get_xaxis_transform()
        axes.text(
            start, 1.01, one_line(text, 20), transform=above, color=_FAULT, size=8, parse_math=False
        )


def _draw_epochs(axes: Axes, run: RunRecord, excerpt: Excerpt) -> Iterator[Artist]:
    """All but the first, which begins with the run."""
    times = [event["time"] for event in run.event_rows if event["event"] == "epoch"]
    for time in times[1:]:
        if excerpt.start <= time <= excerpt.end:
            yield axes.axvline(time, color=_EPOCH, linestyle="dotted", label="new epoch")
