"""The network as the planner sees it: every link's model, and the fault schedule."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from netemu.agent.epoch import map_of
from netemu.agent.payload import MixingRow
from netemu.errors import InputError, suggest
from netemu.faults import KINDS, Fault, Schedule, active, change_times
from netemu.faults.base import Repeat
from netemu.faults.kinds import Slow
from netemu.faults.schedule import HealthChanges, LinkChanges
from netemu.network import Health, LinkModel
from netemu.network.link import Uplink
from netemu.network.rules import MessageRule
from netemu.network.trace import LinkTrace
from netemu.plan.hardware import Hardware, build_hardware
from netemu.plan.links import LinkModels
from netemu.scenario.faults import FaultTable
from netemu.scenario.model import Scenario
from netemu.topology import Graph, strong_parts
from netemu.topology.graph import among
from netemu.topology.moving.mahimahi import Rates
from netemu.units import NEVER
from netemu.vectors import Edge
from netemu.weights import Map

__all__ = ["InForce", "Names", "Network", "active", "build_network", "change_times"]

_UNTOUCHED = LinkModel()


class InForce(NamedTuple):
    """A model that a link has, and the longest that it keeps it without a break."""

    model: LinkModel
    duration: int  # NEVER if nothing bounds it


@dataclass(frozen=True)
class Network:
    """Who hears whom, over what links, and what goes wrong. Agents go by their numbers.

    With `inject` off, `models` describe a real network, and only what faults set is injected on
    top of it. `faults` may grow, so nothing that depends on it is cached. `traces` are only
    replayed: no model here tells of them, so nor does any timeout, window or T₀.
    """

    map: Map
    models: Mapping[Edge, LinkModel]  # without faults; by receiver, and then by sender
    faults: Schedule = field(default_factory=Schedule)
    inject: bool = True
    traces: Mapping[Edge, LinkTrace] = field(default_factory=dict)
    hardware: Hardware = field(default_factory=Hardware)

    @property
    def may_change(self) -> bool:
        """Whether a fault or a trace is to act on it."""
        return bool(self.faults or self.traces)

    @property
    def rules(self) -> list[MessageRule]:
        """Those of the faults that choose messages."""
        rules = (fault.on_messages() for fault in self.faults)
        return [rule for rule in rules if rule]

    @property
    def needs_stamps(self) -> bool:
        """Whether a fault chooses messages by their iteration or their channel."""
        return any(rule.reads_stamps for rule in self.rules)

    @cached_property
    def distinct_models(self) -> set[LinkModel]:
        """The models that links have without faults, at their share of the agents' rates."""
        if self.hardware.has_rates:
            return {self._narrowed(edge, model) for edge, model in self.models.items()}
        if isinstance(self.models, LinkModels):
            return self.models.distinct
        # Most links share one object, and an identity is much quicker to hash than a model.
        by_identity = {id(model): model for model in self.models.values()}
        return set(by_identity.values())

    @property
    def possible_models(self) -> set[LinkModel]:
        """The models that describe some link at some time."""
        struck = {one.model for edge in self.faults.edges for one in self.models_of(edge)}
        return self.distinct_models | struck

    def models_of(self, edge: Edge) -> list[InForce]:
        """Every model that describes this link at some time, its usual one first.

        The usual one is unbounded, since it also holds for all of discovery. A cut is no model.
        """
        key = "in force", self.models[edge], self.inject
        longest = self.faults.shared(edge, key, partial(self._longest_in_force, edge))
        return [InForce(self._narrowed(edge, model), time) for model, time in longest.items()]

    def _longest_in_force(self, edge: Edge) -> dict[LinkModel, int]:
        longest = {self.models[edge]: NEVER}
        changes = [*self._described_changes(edge, self.faults), (NEVER, None)]
        for (start, model), (end, _) in pairwise(changes):
            if model is not None:
                duration = NEVER if end == NEVER else end - start
                longest[model] = max(longest.get(model, 0), duration)
        return longest

    def link_changes(self, edge: Edge) -> LinkChanges:
        """What to inject on a link, from each time at which one of its faults begins or ends."""
        usual = self.models[edge] if self.inject else _UNTOUCHED
        if edge in self.traces:
            usual = self.traces[edge].left_open(usual)
        return self.faults.link_changes(edge, usual)

    def health_changes(self, agent: int) -> HealthChanges:
        """An agent's health, from each time at which one of its faults begins or ends."""
        changes = self.faults.health_changes(agent)
        own = self.hardware.slowdowns.get(agent)
        if own is None:
            return changes
        return tuple(
            (time, health._replace(slowdown=own * health.slowdown))
            for time, health in ({0: Health()} | dict(changes)).items()
        )

    def uplink_of(self, sender: int) -> Uplink | None:
        """The agent's rate, if it has one, and the copies of each message that it has to send."""
        if sender not in self.hardware.uplinks:
            return None
        copies = 1 if self.hardware.radio else self._listeners[sender]
        return Uplink(self.hardware.uplinks[sender], copies)

    def parts(self, faults: Collection[Fault], dead: Collection[int] = ()) -> list[list[int]]:
        """The strongly connected parts of what works under these faults, the largest first."""
        gone = set(dead)
        cut: set[Edge] = set()
        for fault in faults:
            if not fault.on_agent().up:
                gone |= fault.nodes
            if fault.on_link() is None:
                cut |= fault.edges
        if not gone and not cut:
            return [list(range(self.map.size))]
        working = [edge for edge in self.models if edge not in cut and gone.isdisjoint(edge)]
        senders, receivers = np.array(working, dtype=np.int64).reshape(-1, 2).T
        parts = strong_parts(self.map.size, senders, receivers)
        return [part for part in parts if gone.isdisjoint(part)]

    def frozen(self, faults: Collection[Fault], part: Sequence[int]) -> "Network":
        """One part, renumbered, as it would be if these faults lasted for ever."""
        # On this schedule, an agent or a link changes once, at time 0, or not at all.
        lasting = Schedule(replace(fault, at=0, until=NEVER) for fault in faults)
        place = {agent: i for i, agent in enumerate(part)}
        working = {}
        for edge, usual in self.models.items():
            model = dict(self._described_changes(edge, lasting)).get(0, usual)
            if model is not None and all(agent in place for agent in edge):
                working[edge] = self._narrowed(edge, model)
        slowed = Schedule()
        for agent in part:
            for _, health in replace(self, faults=lasting).health_changes(agent):
                if health.slowdown != 1:
                    settings = {"factor": health.slowdown}
                    slowed.add(Slow(nodes=frozenset([place[agent]]), settings=settings))
        rows = {agent: self._row_over(agent, working) for agent in part}
        models = {
            (place[sender], place[receiver]): model for (sender, receiver), model in working.items()
        }
        traces = among(part, {edge: self.traces[edge] for edge in working if edge in self.traces})
        return replace(
            self, map=map_of(rows), models=models, faults=slowed, traces=traces, hardware=Hardware()
        )

    @cached_property
    def _listeners(self) -> list[int]:
        """How many each agent has."""
        return list((np.bincount(self.map.senders) - 1).tolist())

    def _narrowed(self, edge: Edge, model: LinkModel) -> LinkModel:
        """The model with no more bandwidth than the link's even share of its agents' rates."""
        if not self.hardware.has_rates:
            return model
        sender, receiver = edge
        rates = [model.bandwidth] if model.bandwidth else []
        uplink = self.uplink_of(sender)
        if uplink:
            rates.append(uplink.rate / uplink.copies)
        if receiver in self.hardware.downlinks:
            heard = len(self.map.senders[self.map.row(receiver)]) - 1
            rates.append(self.hardware.downlinks[receiver] / heard)
        return replace(model, bandwidth=min(rates, default=None))

    def _described_changes(self, edge: Edge, schedule: Schedule) -> LinkChanges:
        """What messages meet on a link under this schedule, be it injected or real."""
        usual = self.models[edge]
        if self.inject:
            changes = schedule.link_changes(edge, usual)
            return tuple((time, model and model.without_rules()) for time, model in changes)
        return tuple(
            (time, injected and usual.followed_by(injected.without_rules()))
            for time, injected in schedule.link_changes(edge, _UNTOUCHED)
        )

    def _row_over(self, agent: int, edges: Collection[Edge]) -> MixingRow:
        """An agent's row, with only itself and the senders that it hears over these links."""
        row = self.map.row(agent)
        heard = {
            sender: mix
            for sender, mix in zip(self.map.senders[row].tolist(), self.map.mix[row], strict=True)
            if sender == agent or (sender, agent) in edges
        }
        return MixingRow(tuple(heard), tuple(heard.values()))


def build_network(scenario: Scenario, graph: Graph) -> Network:
    """[links] sets every link; the graph's file, and then the overrides, set single ones."""
    rates = Rates()
    usual = scenario.links.usual()
    usual = replace(usual, **rates.within({"bandwidth": usual.bandwidth}))
    traces = dict(graph.traces)
    others = {
        edge: replace(usual, **dict[str, Any](values)) for edge, values in graph.links.items()
    }
    names = Names(graph, LinkModels(graph.map, usual, {}))
    for override in scenario.links.override:
        for edge in names.edges(override.links, "links.override"):
            others[edge] = replace(others.get(edge, usual), **rates.within(override.given()))
            if edge in traces:
                traces[edge] = traces[edge].without(override.given())
    models = LinkModels(graph.map, usual, others)
    schedule = Schedule(
        names.fault(table, f"faults[{number}]") for number, table in enumerate(scenario.faults, 1)
    )
    hardware = build_hardware(scenario, graph, names.agent, rates)
    return Network(graph.map, models, schedule, scenario.links.inject, traces, hardware)


class Names:
    """Turns the names that a user gives into numbers. An InputError begins with `where`."""

    def __init__(self, graph: Graph, edges: Collection[Edge]) -> None:
        self._graph = graph
        self._edges = edges
        self._rates = Rates()

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self._graph.names)}

    def agent(self, name: str, where: str) -> int:
        """The number of the agent with this name."""
        if name in self._numbers:
            return self._numbers[name]
        names = self._graph.names
        hint = (
            f"its agents are {names[0]} to {names[-1]}" if name.isdigit() else suggest(name, names)
        )
        raise InputError(f"{where}: {self._graph.name} has no agent {name!r}; {hint}")

    def edges(self, links: Iterable[tuple[str, str]], where: str) -> frozenset[Edge]:
        """The edges of these links, each of which the graph must have."""
        found = set()
        for sender, receiver in links:
            edge = self.agent(sender, where), self.agent(receiver, where)
            if edge not in self._edges:
                raise InputError(
                    f"{where}: {self._graph.name} has no link {sender} → {receiver}; "
                    'a link is written [sender, receiver], or "sender->receiver"'
                )
            found.add(edge)
        return frozenset(found)

    def fault(self, table: FaultTable, where: str) -> Fault:
        """The fault that a [[faults]] entry describes, to be given to `with_repeats`."""
        nodes, links = table.nodes or [], table.links or []
        until = NEVER if table.until is None else table.until
        repeat = None
        if table.every:
            repeat = Repeat(table.every, until)
            until = min(table.at + (table.lasts or table.every), until)
        fault = KINDS[table.kind](
            at=table.at,
            until=until,
            nodes=frozenset(self.agent(name, where) for name in nodes),
            edges=self.edges(links, where),
            settings=self._rates.within(table.settings),
            named=(*nodes, *(f"{sender} → {receiver}" for sender, receiver in links)),
        )
        try:
            return replace(fault.placed(self._edges), source=where, repeat=repeat)
        except ValueError as error:
            raise InputError(f"{where}: {error}") from None
