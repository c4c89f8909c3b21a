"""Making a failing case as plain as it can be while it still fails."""

from collections.abc import Callable, Iterator
from typing import Any

from netemu.testing.schedules import Case
from netemu.units import format_duration, parse_duration


def shrink(case: Case, fails: Callable[[Case], bool]) -> Case:
    """A case that `fails`, and from which no single step of simplifying does."""
    while simpler := next(filter(fails, _simpler(case)), None):
        case = simpler
    return case


def _simpler(case: Case) -> Iterator[Case]:
    faults = case["faults"]
    links = [key for key in case if key.startswith("links.")]
    if len(faults) > 1:
        yield case | {"faults": []}
    if len(links) > 1:
        yield {key: value for key, value in case.items() if key not in links}
    for i in range(len(faults)):
        yield case | {"faults": faults[:i] + faults[i + 1 :]}
    for dropped in links:
        yield {key: value for key, value in case.items() if key != dropped}
    for i, fault in enumerate(faults):
        for plainer in _plainer(fault):
            yield case | {"faults": [*faults[:i], plainer, *faults[i + 1 :]]}


def _plainer(fault: dict[str, Any]) -> Iterator[dict[str, Any]]:
    key = "nodes" if "nodes" in fault else "links"
    if len(fault[key]) > 1:
        for dropped in fault[key]:
            yield fault | {key: [other for other in fault[key] if other != dropped]}
    at = parse_duration(fault["at"])
    if at:
        yield fault | {"at": "0ms", "until": format_duration(parse_duration(fault["until"]) - at)}
