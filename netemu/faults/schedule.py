"""The faults of a run, and what they make of each agent and link over time.

Where faults overlap, each property of an agent or a link goes to the strongest claim on it: a
crash beats a pause, the largest slowdown counts, a cut beats any setting, and of two faults that
give one setting, the later in the schedule wins. Rules on messages do not compete: all apply.

A timeline is built by a sweep over its times, with a heap of claims for each property. So n faults
take n log n steps, however they overlap.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from heapq import heappop, heappush
from typing import Any, NamedTuple, TypeVar

from netemu.faults.base import Fault
from netemu.network import Health, LinkModel
from netemu.network.rules import MessageRule
from netemu.units import NEVER
from netemu.vectors import Edge

T = TypeVar("T")
HealthChanges = tuple[tuple[int, Health], ...]
LinkChanges = tuple[tuple[int, LinkModel | None], ...]  # None is a cut

_SEVERITY = {"up": 0, "paused": 1, "crashed": 2}
_CUT = "cut"  # a property of a link, beside its settings
_DELAYING = {"latency", "jitter", "distribution", "bandwidth"}


class Schedule:
    """Faults in the order in which they were added, which need not be that of their times.

    Faults may be added and ended while a run goes on. The changes of their agents and links are
    then what `Timeline.revise` takes.
    """

    def __init__(self, faults: Iterable[Fault] = ()) -> None:
        self.reset(faults)

    def reset(self, faults: Iterable[Fault]) -> None:
        """Hold these faults in place of all others."""
        self._faults: list[Fault] = []
        self._of_agent: dict[int, list[Fault]] = {}
        self._of_edge: dict[Edge, list[int]] = {}  # places in `_faults`
        self._shared: dict[Hashable, Any] = {}
        for fault in faults:
            self.add(fault)

    def __iter__(self) -> Iterator[Fault]:
        return iter(self._faults)

    def __len__(self) -> int:
        return len(self._faults)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Schedule) and self._faults == other._faults

    def add(self, fault: Fault) -> int:
        """Schedule a fault, and return its number, which counts from 1."""
        self._faults.append(fault)
        for agent in fault.nodes:
            self._of_agent.setdefault(agent, []).append(fault)
        for edge in fault.edges:
            self._of_edge.setdefault(edge, []).append(len(self._faults) - 1)
        self._shared.clear()
        return len(self._faults)

    def numbered(self) -> Iterator[tuple[int, Fault]]:
        """Each fault, after its number."""
        return enumerate(self._faults, 1)

    @property
    def edges(self) -> Iterable[Edge]:
        """The links that some fault strikes."""
        return self._of_edge.keys()

    def health_changes(self, agent: int) -> HealthChanges:
        """An agent's health from each time at which one of its faults begins or ends."""
        faults = self._of_agent.get(agent)
        if not faults:
            return ()
        return tuple((time, Health(**won)) for time, won in _sweep(faults, _claims_on_agent))

    def link_changes(self, edge: Edge, usual: LinkModel) -> LinkChanges:
        """A link's model from each time at which one of its faults begins or ends."""
        if edge not in self._of_edge:
            return ()

        def changes() -> LinkChanges:
            faults = [self._faults[place] for place in self._of_edge[edge]]
            winners = _sweep(faults, _claims_on_link)
            return tuple((time, _model(usual, won)) for time, won in winners)

        return self.shared(edge, ("changes", usual), changes)

    def shared(self, edge: Edge, key: Hashable, work_out: Callable[[], T]) -> T:
        """What `work_out` gives, once for all the links that have this key and the same faults.

        A fault that repeats on all links would otherwise cost its turns times the links.
        """
        key = key, tuple(self._of_edge.get(edge, ()))
        if key not in self._shared:
            self._shared[key] = work_out()
        result: T = self._shared[key]
        return result


def active(faults: Iterable[Fault], time: int) -> list[Fault]:
    """The faults that are in force at this time."""
    return [fault for fault in faults if fault.at <= time < fault.until]


def change_times(faults: Iterable[Fault]) -> list[int]:
    """Each time at which a fault begins or ends, in order."""
    return sorted({time for fault in faults for time in (fault.at, fault.until)} - {NEVER})


class _Claim(NamedTuple):
    """One fault's value for one property. The least `rank` wins, as a heap has it."""

    rank: float
    position: int  # of the fault; no two tie, so values are never compared
    until: int
    value: Any


def _claims_on_agent(fault: Fault, position: int) -> dict[str, _Claim]:
    health = fault.on_agent()
    return {
        "state": _Claim(-_SEVERITY[health.state], position, fault.until, health.state),
        "slowdown": _Claim(-health.slowdown, position, fault.until, health.slowdown),
    }


def _claims_on_link(fault: Fault, position: int) -> dict[str, _Claim]:
    settings = fault.on_link()
    if settings is None:
        settings = {_CUT: True}
    rule = fault.on_messages()
    if rule:
        settings = {**settings, f"rule {position}": rule}
    return {key: _Claim(-position, position, fault.until, value) for key, value in settings.items()}


def _model(usual: LinkModel, won: dict[str, Any]) -> LinkModel | None:
    if _CUT in won:
        return None
    settings = {key: value for key, value in won.items() if not isinstance(value, MessageRule)}
    rules = tuple(value for key, value in won.items() if key not in settings)
    delays = bool(_DELAYING & settings.keys()) or any(rule.action == "delay" for rule in rules)
    return replace(usual, **settings, rules=rules, delayed_by_fault=delays)


def _sweep(
    faults: Sequence[Fault], claims_of: Callable[[Fault, int], dict[str, _Claim]]
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each time of change, and the winning value of every property that is claimed from then."""
    beginning = defaultdict(list)
    for position, fault in enumerate(faults):
        beginning[fault.at].append(position)
    heaps: dict[str, list[_Claim]] = defaultdict(list)
    for time in change_times(faults):
        for position in beginning.get(time, ()):
            for key, claim in claims_of(faults[position], position).items():
                heappush(heaps[key], claim)
        won = {}
        for key, heap in list(heaps.items()):
            # Lazy deletion: a claim that has ended stays in its heap until it would win.
            while heap and heap[0].until <= time:
                heappop(heap)
            if heap:
                won[key] = heap[0].value
            else:
                del heaps[key]
        yield time, won
