"""The content of network.json: the graph, and what ails its agents and links at one moment."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from netemu.faults import Fault, active
from netemu.network.trace import LinkTrace
from netemu.recording.observer import Observer
from netemu.topology.layout import is_drawable
from netemu.units import SECOND
from netemu.vectors import Edge

# A driver calls a link silent after a second, which says nothing if iterations take as long.
_LONGEST_PERIOD = SECOND // 4


class Condition(NamedTuple):
    """One thing that is amiss. Several may name one agent or link.

    state: of agents, crashed, paused, slow or unheard; of links, cut, down, silent or degraded.
    """

    state: str
    cause: str
    agents: Iterable[int] = ()
    links: Iterable[Edge] = ()


def network_state(seen: Observer, seconds: float, progress: float) -> dict[str, Any]:
    """As plain values, `seconds` after T₀. Agents go by their numbers."""
    graph = seen.plan.graph
    state: dict[str, Any] = {"time": seconds, "progress": progress, "graph": None, "conditions": []}
    links = graph.map.senders != graph.map.receivers
    if not is_drawable(graph.map.size, int(links.sum())):
        return state
    state["graph"] = {
        "names": graph.names,
        "senders": graph.map.senders[links].tolist(),
        "receivers": graph.map.receivers[links].tolist(),
        "positions": None if graph.positions is None else graph.positions.tolist(),
    }
    state["conditions"] = [
        one._asdict() | {"agents": sorted(one.agents), "links": sorted(one.links)}
        for one in _conditions(seen, round(seconds * SECOND))
        if one.agents or one.links
    ]
    return state


def _conditions(seen: Observer, now: int) -> Iterator[Condition]:
    network, joiner = seen.plan.network, seen.curve.joiner
    for fault in active(network.faults, now):
        yield from _of_fault(fault)
    yield Condition("crashed", "its process died", agents=joiner.dead)
    yield Condition("unheard", "out of the observer's reach", agents=joiner.unheard)
    down = [edge for edge, trace in network.traces.items() if not _is_up(trace, now)]
    yield Condition("down", "by the graph's trace", links=down)
    if seen.plan.timing.pace.period > _LONGEST_PERIOD:
        return
    latest = {agent: report for (agent, _), report in sorted(seen.traffic.items())}
    silent = [(sender, agent) for agent, report in latest.items() for sender in report.silent]
    yield Condition("silent", "nothing has come lately", links=silent)


def _of_fault(fault: Fault) -> Iterator[Condition]:
    cause = f"{fault.kind} {fault.detail}".strip()
    health = fault.on_agent()
    if not health.up:
        yield Condition(health.state, cause, agents=fault.nodes)
    elif health.slowdown != 1:
        yield Condition("slow", cause, agents=fault.nodes)
    yield Condition("cut" if fault.on_link() is None else "degraded", cause, links=fault.edges)


def _is_up(trace: LinkTrace, now: int) -> bool:
    row = bisect_right(trace.times, now % trace.period) - 1
    return row >= 0 and trace.up[row]
