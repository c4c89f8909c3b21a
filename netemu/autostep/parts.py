"""The networks that get a step of their own: the whole one, and those that faults leave of it."""

from itertools import pairwise
from typing import NamedTuple

from netemu.agent import Pacing
from netemu.errors import ProtocolError
from netemu.plan.draft import Draft
from netemu.plan.network import Network, active, change_times
from netemu.units import NEVER

# Trials share one budget, so more parts would each be tried too briefly. The others get the
# cautious step of a map that nobody foresaw.
_MOST_PARTS = 6
_MOST_PHASES = 16


class Part(NamedTuple):
    """Some agents, and their network, in which they are numbered from 0."""

    agents: list[int]
    network: Network


class _Phase(NamedTuple):
    """A stretch of the run in which no fault begins or ends."""

    start: int
    length: int


def parts_to_try(draft: Draft) -> list[Part]:
    """The whole network first, and then the largest parts of the longest phases."""
    whole = draft.network
    parts = [Part(list(range(whole.map.size)), Network(whole.map, whole.models))]
    if draft.pacing is Pacing.SYNC:
        return parts  # there a fault only makes the rounds longer
    for phase in _longest_phases(draft):
        faults = active(whole.faults, phase.start)
        for agents in whole.parts(faults):
            part = Part(agents, whole.frozen(faults, agents))
            if not any(_same(part, other) for other in parts) and _usable(draft, part.network):
                parts.append(part)
            if len(parts) == _MOST_PARTS:
                return parts
    return parts


def _longest_phases(draft: Draft) -> list[_Phase]:
    end = draft.timing.rhythm.end_of(draft.expected_iterations)
    phases = [
        _Phase(start, min(until, end) - start)
        for start, until in pairwise([*change_times(draft.network.faults), NEVER])
        if start < end
    ]
    return sorted(phases, key=lambda phase: -phase.length)[:_MOST_PHASES]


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
