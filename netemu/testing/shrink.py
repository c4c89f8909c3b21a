"""Making a failing case as plain as it can be while it still fails."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from netemu.testing.schedules import Case
from netemu.units import format_duration, parse_duration

_GRAPH = "topology.graph"
_OF_RADIOS = ("topology.time_scale", "topology.two_way")
_FEWEST_AGENTS = 3  # which every family can have


def shrink(case: Case, first_failing: Callable[[list[Case]], Case | None]) -> Case:
    """A case that fails, and from which no single step of simplifying does."""
    while simpler := first_failing(list(_simpler(case))):
        case = simpler
    return case


def _simpler(case: Case) -> Iterator[Case]:
    """The boldest steps come first, since each one that fails too saves many others."""
    faults = case["faults"]
    links = [key for key in case if key.startswith("links.")]
    if len(faults) > 1:
        yield case | {"faults": []}
    if len(links) > 1:
        yield _without(case, *links)
    yield from _stiller(case)
    for i in range(len(faults)):
        yield case | {"faults": faults[:i] + faults[i + 1 :]}
    for dropped in links:
        yield _without(case, dropped)
    for i, fault in enumerate(faults):
        for plainer in _plainer(fault):
            yield case | {"faults": [*faults[:i], plainer, *faults[i + 1 :]]}
    yield from _smaller(case)


def _stiller(case: Case) -> Iterator[Case]:
    if "agents.churn" in case:
        yield _without(case, "agents.churn")
    radios = re.match(r"waypoint:(\d+)", case.get(_GRAPH, ""))
    if radios:
        yield _without(case, *_OF_RADIOS) | {_GRAPH: f"complete:{radios[1]}"}


def _smaller(case: Case) -> Iterator[Case]:
    """The same family with fewer agents. One that lacks a fault's agent or link will be refused."""
    graph = re.fullmatch(r"([a-z]+):(\d+)(.*)", case.get(_GRAPH, ""))
    if graph:
        family, agents, rest = graph.groups()
        for fewer in range(_FEWEST_AGENTS, int(agents)):
            yield case | {_GRAPH: f"{family}:{fewer}{rest}"}


def _plainer(fault: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for key in ("nodes", "links"):
        struck = fault.get(key, [])
        if len(struck) > 2:
            yield fault | {key: struck[: len(struck) // 2]}
            yield fault | {key: struck[len(struck) // 2 :]}
        if len(struck) > 1:
            for dropped in struck:
                yield fault | {key: [other for other in struck if other != dropped]}
    if len(fault.get("nodes", [])) == 1 and fault["nodes"] != ["0"]:
        yield fault | {"nodes": ["0"]}  # whom a smaller graph has too
    at = parse_duration(fault["at"])
    if "every" in fault:
        once = _without(fault, "every", "lasts")
        yield once | {"until": format_duration(at + parse_duration(fault["lasts"]))}
        yield once
    if at and "until" in fault:
        yield fault | {"at": "0ms", "until": format_duration(parse_duration(fault["until"]) - at)}
    elif at:
        yield fault | {"at": "0ms"}


def _without(case: Case, *keys: str) -> Case:
    return {key: value for key, value in case.items() if key not in keys}
