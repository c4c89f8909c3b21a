"""A function of time, whose graphs are taken at even intervals."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from netemu.errors import InputError
from netemu.network.model import LINK_SETTINGS
from netemu.topology.assemble import in_order
from netemu.topology.graph import Graph
from netemu.topology.moving.history import History
from netemu.units import MILLISECOND, SECOND, format_duration

USUAL_INTERVAL = 10 * MILLISECOND
USUAL_LENGTH = 60 * SECOND
_MOST_SAMPLES = 1_000_000

_Values = Mapping[str, Any]


class _Change(NamedTuple):
    """From this time a link has these values, or with None is down."""

    time: int
    sender: str
    receiver: str
    values: _Values | None


def history_of_function(
    name: str, graph_at: Callable[[float], Graph], interval: int, period: int
) -> History:
    """`graph_at` takes seconds. Each of its graphs holds for one `interval`."""
    if period // interval > _MOST_SAMPLES:
        raise InputError(
            f"{name} would be called over {_MOST_SAMPLES:,} times; raise topology.sample_every"
        )
    nodes: set[str] = set()
    before: dict[tuple[str, str], _Values] = {}
    changes = []
    for time in range(0, period, interval):
        graph = graph_at(time / SECOND)
        if graph.map.weighted:
            raise InputError(f"{name}: a link's mix cannot change over time; leave it out")
        names = graph.names
        nodes.update(names)
        now = {(names[s], names[r]): graph.links.get((s, r), {}) for s, r in graph.edges}
        changes += [_Change(time, *link, v) for link, v in now.items() if before.get(link) != v]
        changes += [_Change(time, *link, None) for link in before if link not in now]
        before = now
    note = (
        f"took the graph of {name} every {format_duration(interval)}, and began again after "
        f"{format_duration(period)}; topology.sample_every and topology.loop_after set these"
    )
    return _history(name, sorted(nodes, key=in_order), period, changes, note)


def _history(name: str, names: list[str], period: int, rows: list[_Change], note: str) -> History:
    if not names:
        raise InputError(f"{name} never gave a graph with a node")
    number = {node: i for i, node in enumerate(names)}
    given = {key for row in rows for key in row.values or ()}
    return History(
        name,
        names,
        period,
        np.array([row.time for row in rows], np.int64),
        np.array([number[row.sender] for row in rows], np.int64),
        np.array([number[row.receiver] for row in rows], np.int64),
        np.array([row.values is not None for row in rows], bool),
        {
            key: np.array([(row.values or {}).get(key) for row in rows], object)
            for key in LINK_SETTINGS
            if key in given
        },
        notes=(note,),
    )
