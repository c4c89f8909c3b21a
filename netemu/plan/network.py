"""The network as the planner sees it: every link's model, and the fault schedule."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from netemu.agent.epoch import map_of
from netemu.agent.payload import MixingRow
from netemu.errors import InputError, suggest
from netemu.network import Health, LinkModel
from netemu.scenario.faults import Fault
from netemu.scenario.model import Scenario
from netemu.topology import Graph, strong_parts
from netemu.units import NEVER
from netemu.weights import Map

Edge = tuple[int, int]  # (sender, receiver)


@dataclass(frozen=True)
class Scheduled:
    """A fault, with agents' names turned into numbers, and a partition into the links it cuts."""

    kind: str
    at: int
    until: int
    nodes: frozenset[int] = frozenset()
    edges: frozenset[Edge] = frozenset()
    factor: float = 1.0
    settings: Mapping[str, Any] = field(default_factory=dict)


class InForce(NamedTuple):
    """A model that a link has, and the longest that it keeps it without a break."""

    model: LinkModel
    duration: int  # NEVER if nothing bounds it


@dataclass(frozen=True)
class Network:
    map: Map
    models: Mapping[Edge, LinkModel]  # by receiver, and then by sender
    faults: tuple[Scheduled, ...] = ()

    @cached_property
    def distinct_models(self) -> set[LinkModel]:
        return set({id(model): model for model in self.models.values()}.values())

    @cached_property
    def possible_models(self) -> set[LinkModel]:
        """Those that a link has at some time."""
        degraded = {edge for f in self.faults if f.kind == "degrade" for edge in f.edges}
        later = {model for edge in degraded for _, model in self.link_changes(edge) if model}
        return self.distinct_models | later

    def models_of(self, edge: Edge) -> list[InForce]:
        """Every model that describes this link at some time, its usual one first.

        The usual one is unbounded, since it also holds for all of discovery. A cut is no model.
        """
        longest = {self.models[edge]: NEVER}
        changes = [*self.link_changes(edge), (NEVER, None)]
        for (start, model), (end, _) in pairwise(changes):
            if model is not None:
                duration = NEVER if end == NEVER else end - start
                longest[model] = max(longest.get(model, 0), duration)
        return [InForce(model, duration) for model, duration in longest.items()]

    def link_changes(self, edge: Edge) -> tuple[tuple[int, LinkModel | None], ...]:
        faults = [fault for fault in self.faults if edge in fault.edges]
        return tuple((t, self._model(edge, active(faults, t))) for t in change_times(faults))

    def health_changes(self, agent: int) -> tuple[tuple[int, Health], ...]:
        faults = [fault for fault in self.faults if agent in fault.nodes]
        return tuple((t, _health(agent, active(faults, t))) for t in change_times(faults))

    def parts(self, faults: Sequence[Scheduled], dead: Collection[int] = ()) -> list[list[int]]:
        """The strongly connected parts of what works under these faults, the largest first."""
        gone = {a for f in faults if f.kind in ("crash", "pause") for a in f.nodes} | set(dead)
        cut = {edge for f in faults if f.kind in ("cut", "partition") for edge in f.edges}
        if not gone and not cut:
            return [list(range(self.map.size))]
        edges = [edge for edge in self.models if edge not in cut and gone.isdisjoint(edge)]
        senders, receivers = np.array(edges, dtype=np.int64).reshape(-1, 2).T
        return [p for p in strong_parts(self.map.size, senders, receivers) if p[0] not in gone]

    def frozen(self, faults: Sequence[Scheduled], part: Sequence[int]) -> "Network":
        """One part, renumbered, as it would be if these faults lasted for ever."""
        place = {agent: i for i, agent in enumerate(part)}
        models = {
            (place[edge[0]], place[edge[1]]): model
            for edge in self.models
            if edge[0] in place and edge[1] in place and (model := self._model(edge, faults))
        }
        rows = {}
        for agent in part:
            row = self.map.row(agent)
            heard = [
                (sender, mix)
                for sender, mix in zip(
                    self.map.senders[row].tolist(), self.map.mix[row], strict=True
                )
                if sender == agent or (place.get(sender), place[agent]) in models
            ]
            rows[agent] = MixingRow(*zip(*heard, strict=True))
        slow = (
            Scheduled("slow", 0, NEVER, frozenset([place[agent]]), factor=factor)
            for agent in part
            if (factor := _health(agent, faults).slowdown) != 1
        )
        return Network(map_of(rows), models, tuple(slow))

    def _model(self, edge: Edge, faults: Iterable[Scheduled]) -> LinkModel | None:
        model = self.models[edge]
        for fault in faults:
            if edge in fault.edges:
                if fault.kind != "degrade":
                    return None
                model = replace(model, **fault.settings)
        return model


def active(faults: Iterable[Scheduled], time: int) -> list[Scheduled]:
    return [fault for fault in faults if fault.at <= time < fault.until]


def change_times(faults: Iterable[Scheduled]) -> list[int]:
    return sorted({time for fault in faults for time in (fault.at, fault.until)} - {NEVER})


def _health(agent: int, faults: Iterable[Scheduled]) -> Health:
    own = [fault for fault in faults if agent in fault.nodes]
    kinds = {fault.kind for fault in own}
    slowdown = max((fault.factor for fault in own), default=1.0)
    return Health(
        "crashed" if "crash" in kinds else "paused" if "pause" in kinds else "up", slowdown
    )


def build_network(scenario: Scenario, graph: Graph) -> Network:
    """[links] sets every link; the graph's file, and then the overrides, set single ones."""
    usual = LinkModel(**scenario.links.given())
    models = dict.fromkeys(graph.edges, usual)
    for edge, values in graph.links.items():
        models[edge] = replace(usual, **dict[str, Any](values))
    names = _Names(graph, models)
    for override in scenario.links.override:
        for edge in names.edges(override.links, "links.override"):
            models[edge] = replace(models[edge], **override.given())
    faults = (names.scheduled(fault, f"faults[{i}]") for i, fault in enumerate(scenario.faults, 1))
    return Network(graph.map, models, tuple(faults))


class _Names:
    def __init__(self, graph: Graph, edges: Collection[Edge]) -> None:
        self._graph = graph
        self._numbers = {name: i for i, name in enumerate(graph.names)}
        self._edges = edges

    def number(self, name: str, where: str) -> int:
        if name in self._numbers:
            return self._numbers[name]
        names = self._graph.names
        hint = (
            f"its agents are {names[0]} to {names[-1]}" if name.isdigit() else suggest(name, names)
        )
        raise InputError(f"{where}: {self._graph.name} has no agent {name!r}; {hint}")

    def edges(self, links: Iterable[tuple[str, str]], where: str) -> frozenset[Edge]:
        found = set()
        for sender, receiver in links:
            edge = self.number(sender, where), self.number(receiver, where)
            if edge not in self._edges:
                raise InputError(
                    f"{where}: {self._graph.name} has no link {sender} → {receiver}; "
                    "a link is written [sender, receiver]"
                )
            found.add(edge)
        return frozenset(found)

    def scheduled(self, fault: Fault, where: str) -> Scheduled:
        nodes = frozenset(self.number(name, where) for name in fault.nodes or ())
        edges = self.edges(fault.links or (), where)
        if fault.kind == "partition":
            edges = frozenset(e for e in self._edges if (e[0] in nodes) != (e[1] in nodes))
            nodes = frozenset()
            if not edges:
                raise InputError(f"{where}: a partition names the agents of one side, not all")
        until = NEVER if fault.until is None else fault.until
        return Scheduled(
            fault.kind, fault.at, until, nodes, edges, fault.factor or 1, fault.given()
        )
