"""The networks that get a step of their own: the whole one, and those that faults leave of it."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from netemu.agent import Pacing
from netemu.agent.epoch import Epoch
from netemu.autostep.moving import from_start, typical_stretch
from netemu.errors import ProtocolError
from netemu.faults import Schedule
from netemu.plan.draft import Draft
from netemu.plan.network import Network, active, change_times
from netemu.units import NEVER

# Trials share one budget, so more agents would each be tried too briefly. The other parts get the
# step of a lookalike, or the cautious one of a map that nobody foresaw.
_MOST_NETWORKS = 6  # the agents of all tried parts, as a multiple of the whole network's
_MOST_PARTS = 48  # since each has to be set up, however small
_MOST_PHASES = 16  # each costs a search of the graph, and any further one is under 1/16 of the run
_LEAST_SHARE = 0.3  # a short phase may last longer in the agents' maps, and can still blow up
_BRIEF = 200  # iterations. A run that loses so few to a cautious step loses little.


@dataclass(eq=False)
class Part:
    """Some agents, their network, in which they are numbered from 0, and its share of the run.

    onset: when its slow agents and degraded links begin, if the protocol runs on through that.
    on_arrays: whether its trials need no drivers.
    """

    agents: list[int]
    network: Network
    share: float = 0.0
    onset: int = 0
    on_arrays: bool = False

    @cached_property
    def fingerprint(self) -> str:
        """By which its agents look up their step."""
        return self.fingerprint_with(self.agents)

    def fingerprint_with(self, agents: list[int]) -> str:
        """That of other agents, whose map has the same shape."""
        return Epoch(members=tuple(agents), map=self.network.map).fingerprint

    @property
    def weight(self) -> float:
        """Its claim on the budget."""
        return len(self.agents) * max(self.share, _LEAST_SHARE)

    def is_brief(self, iterations: int) -> bool:
        """Whether it is a short episode in a run of so many iterations."""
        return self.share < _LEAST_SHARE and self.share * iterations <= _BRIEF


class _Phase(NamedTuple):
    """A stretch of the run in which no fault begins or ends."""

    start: int
    share: float  # of the run


class Parts(NamedTuple):
    """Those that get trials, and the agents of the others that the same phases have."""

    tried: list[Part]
    untried: list[list[int]]


def find_parts(draft: Draft) -> Parts:
    """The whole network first, and then the largest parts of the longest phases."""
    whole = draft.network
    everyone = list(range(whole.map.size))
    if draft.pacing is Pacing.SYNC:  # where a fault or a trace only makes the rounds longer
        return Parts([Part(everyone, Network(whole.map, whole.models), share=1)], [])
    parts = [Part(everyone, _ordinary(whole))]
    # Where links come and go, nobody can foresee the very map that a fault will leave.
    if not whole.faults or typical_stretch(whole).joining_time:
        parts[0].share = 1
        return Parts(parts, [])
    untried = []
    for phase in _longest_phases(draft):
        faults = active(whole.faults, phase.start)
        groups = whole.parts(faults)
        untried += groups[_MOST_PARTS:]
        for agents in groups[:_MOST_PARTS]:
            part = Part(agents, whole.frozen(faults, agents), phase.share)
            if len(part.network.models) == len(whole.models):  # so no new epoch begins
                part.onset = phase.start
            known = next((other for other in parts if _same(part, other)), None)
            if known:
                known.share += phase.share
            elif _has_room([*parts, part]) and _usable(draft, part.network):
                parts.append(part)
            else:
                untried.append(agents)
    return Parts(_without_the_unreal(parts, whole), untried)


def _has_room(parts: list[Part]) -> bool:
    agents = sum(len(part.agents) for part in parts)
    return len(parts) <= _MOST_PARTS and agents <= _MOST_NETWORKS * len(parts[0].agents)


def _without_the_unreal(parts: list[Part], whole: Network) -> list[Part]:
    """Where agents are slow or links degraded throughout, the faultless network caps no step."""
    faultless, *others = parts
    never_occurs = any(fault.at == 0 and fault.until == NEVER for fault in whole.faults)
    same_map = [part for part in others if part.fingerprint == faultless.fingerprint]
    if not (never_occurs and same_map):
        return parts
    return same_map + [part for part in others if part not in same_map]


def _ordinary(whole: Network) -> Network:
    """The whole network in its ordinary life, from the start of a typical stretch of it."""
    routine = [fault for fault in whole.faults if fault.routine]
    if not (routine or whole.traces or whole.hardware.has_rates or whole.hardware.slowdowns):
        return Network(whole.map, whole.models)
    network = whole.frozen([], range(whole.map.size))
    start = typical_stretch(whole).start
    return replace(
        network,
        faults=Schedule([*network.faults, *routine]),
        traces={edge: from_start(trace, start) for edge, trace in network.traces.items()},
        inject=True,
    )


def _longest_phases(draft: Draft) -> list[_Phase]:
    end = draft.timing.pace.end_of(draft.expected_iterations)
    phases = [
        _Phase(start, (min(until, end) - start) / end)
        for start, until in pairwise(sorted({0, *change_times(draft.network.faults), NEVER}))
        if start < end
    ]
    return sorted(phases, key=lambda phase: -phase.share)[:_MOST_PHASES]


def _same(one: Part, other: Part) -> bool:
    return (
        one.agents == other.agents
        and one.network.models == other.network.models
        and one.network.faults == other.network.faults
    )


def _usable(draft: Draft, network: Network) -> bool:
    try:
        network.map.matrices(draft.method.protocol.matrix)
    except ProtocolError:
        return False  # the agents will say so, if the map lasts
    return True
