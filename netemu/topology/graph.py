"""The graph of a run: who the agents are, who hears whom, and what is known of each link."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from netemu import limits
from netemu.errors import InputError
from netemu.network.trace import LinkTrace
from netemu.vectors import Vector
from netemu.weights import Map

T = TypeVar("T")


class Rounds(NamedTuple):
    """Graphs that take turns: the distinct `maps`, connected or not, and their `order`."""

    maps: Sequence[Map]
    order: Sequence[int]


@dataclass(frozen=True, eq=False)
class Graph:
    """Agent i is `names[i]`, and an edge is (sender, receiver).

    `links` holds only what the graph's source gave: "latency" and "jitter" in nanoseconds, "loss"
    as a share below 1, and "bandwidth" in bit/s. `notes` say what was left out on the way in.
    Where links change over time, each has one of `traces`, or there are `rounds`, and the map is
    their union.
    `uplinks` and `downlinks` are the rates that the source gave to agents.
    """

    name: str
    names: tuple[str, ...] = field(repr=False)
    map: Map = field(repr=False)
    links: Mapping[tuple[int, int], Mapping[str, float]] = field(default_factory=dict, repr=False)
    positions: Vector | None = field(default=None, repr=False)
    notes: tuple[str, ...] = ()
    traces: Mapping[tuple[int, int], LinkTrace] = field(default_factory=dict, repr=False)
    uplinks: Mapping[int, float] = field(default_factory=dict, repr=False)
    downlinks: Mapping[int, float] = field(default_factory=dict, repr=False)
    rounds: Rounds | None = field(default=None, repr=False)

    @property
    def edges(self) -> list[tuple[int, int]]:
        """Every (sender, receiver) but the self-loops, by receiver and then by sender."""
        links = self.map.senders != self.map.receivers
        senders, receivers = self.map.senders[links], self.map.receivers[links]
        return list(zip(senders.tolist(), receivers.tolist(), strict=True))

    @property
    def period(self) -> int:
        """The time after which its traces begin again, or 0 if it has none."""
        return next((trace.period for trace in self.traces.values()), 0)

    def restricted_to(self, nodes: Sequence[int]) -> "Graph":
        """The graph on these nodes, which are sorted."""
        new = np.full(self.map.size, -1)
        new[nodes] = np.arange(len(nodes))
        senders, receivers = new[self.map.senders], new[self.map.receivers]
        kept = (senders >= 0) & (receivers >= 0)
        return replace(
            self,
            names=tuple(self.names[node] for node in nodes),
            map=Map(senders[kept], receivers[kept], self.map.mix[kept]),
            links=among(nodes, self.links),
            traces=among(nodes, self.traces),
            uplinks=of_nodes(nodes, self.uplinks),
            downlinks=of_nodes(nodes, self.downlinks),
            positions=None if self.positions is None else self.positions[nodes],
        )


def among(nodes: Sequence[int], by_edge: Mapping[tuple[int, int], T]) -> dict[tuple[int, int], T]:
    """The values of the edges between these nodes, which are renumbered from 0."""
    place = {node: i for i, node in enumerate(nodes)}
    return {
        (place[sender], place[receiver]): value
        for (sender, receiver), value in by_edge.items()
        if sender in place and receiver in place
    }


def of_nodes(nodes: Sequence[int], by_node: Mapping[int, T]) -> dict[int, T]:
    """The values of these nodes, which are renumbered from 0."""
    return {i: by_node[node] for i, node in enumerate(nodes) if node in by_node}


def make_map(size: int, senders: ArrayLike, receivers: ArrayLike, mix: ArrayLike = 1.0) -> Map:
    """A map from edges in any order. The first of parallel edges counts; self-loops are added."""
    # Sorting by this key orders edges by receiver and then by sender, as a map needs them.
    keys = np.asarray(receivers, np.int64) * size + np.asarray(senders, np.int64)
    weights = np.append(np.broadcast_to(mix, keys.shape), np.ones(size))
    loops = np.arange(size) * (size + 1)
    keys, first = np.unique(np.append(keys, loops), return_index=True)
    return Map(keys % size, keys // size, weights[first])


def check_size(name: str, nodes: int, edges: float = 0) -> None:
    """Refuse a graph past the limits."""
    if nodes > limits.AGENTS:
        raise InputError(
            f"{name} has {nodes:,} nodes, past the limit of {limits.AGENTS:,}; use a smaller graph"
        )
    if edges > limits.EDGES:
        raise InputError(
            f"{name} has {edges:,.0f} edges, past the limit of {limits.EDGES:,}; "
            "use fewer nodes, or a sparse graph such as exponential:N"
        )


def some(names: Sequence[str], most: int = 6) -> str:
    """The first few names, for a message."""
    shown = ", ".join(name if name and name.isprintable() else repr(name) for name in names[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")
