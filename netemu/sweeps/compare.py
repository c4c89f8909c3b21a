"""Cells that differ only in their seed form a group. Groups are chosen and ranked in panels."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple, TypeVar

from netemu.sweeps.cells import Cell, ShownSettings, last_measures
from netemu.sweeps.costs import COSTS, Cost
from netemu.sweeps.design import SEEDS, Comparison

_Item = TypeVar("_Item")


class Spread(NamedTuple):
    """One figure, over the seeds."""

    median: float
    least: float
    most: float


class _Badness(NamedTuple):
    """Groups are compared by these, in order, and the least is the best."""

    unfinished: float  # the share of its seeds
    misses_target: bool  # a step that is just unstable touches it first, so it must hold as well
    cost: float
    last_measure: float


@dataclass(eq=False)
class Group:
    """The cells that differ only in their seed: one row of the table."""

    settings: ShownSettings
    cells: list[Cell]
    place: int = 0  # in the grid's order, which keeps a method's colour from panel to panel
    ranks: dict[str, int] = field(default_factory=dict)  # by the cost's name
    edges: list[str] = field(default_factory=list)  # keys whose best value is at their grid's end

    @property
    def finished(self) -> list[Cell]:
        """Its cells that ran to their end."""
        return [cell for cell in self.cells if cell.status == "finished"]

    @property
    def status(self) -> str:
        """That of all its cells, or else their tally."""
        statuses = {cell.status for cell in self.cells}
        return statuses.pop() if len(statuses) == 1 else tally(self.cells)

    @property
    def reached(self) -> int:
        """How many of its cells got within the target."""
        return sum(bool((c.summary["target"] or {}).get("reached")) for c in self.finished)

    @property
    def strayed(self) -> bool:
        """Whether most of its cells ended outside the target, after getting within it."""
        targets = [cell.summary["target"] for cell in self.finished if cell.summary["target"]]
        outside = sum(target["reached"] and not target["held"] for target in targets)
        return bool(2 * outside > len(self.cells))

    def last(self, measure: str) -> Spread | None:
        """The measure's value at the end of the runs that finished."""
        return _spread(last_measures(cell.summary).get(measure) for cell in self.finished)

    def cost(self, cost: Cost) -> Spread | None:
        """What the target took after discovery, if every seed reached it."""
        if self.reached < len(self.cells):
            return None
        return _spread(cost.of_target(cell.summary) for cell in self.cells)

    def discovery(self, cost: Cost) -> Spread | None:
        """What discovery took, in the runs that finished."""
        return _spread(cost.of_discovery(cell.summary) for cell in self.finished)


def tally(cells: Iterable[Cell]) -> str:
    """Such as "5 finished, 1 diverged"."""
    counts = Counter(cell.status for cell in cells)
    return ", ".join(f"{count:,} {status}" for status, count in counts.most_common())


def is_aimed(cells: Iterable[Cell]) -> bool:
    """Whether any of these runs had a target."""
    return any(cell.summary.get("target") for cell in cells)


def choose_measure(cells: Sequence[Cell]) -> str:
    """The one that the target refers to, or else the most telling one that every run has."""
    summaries = [cell.summary for cell in cells if cell.status == "finished"]
    aims = {summary["target"]["measure"] for summary in summaries if summary["target"]}
    choices = [name for name in ("distance", "test_accuracy") if name in aims or not aims]
    shared = (name for name in choices if all(s[name] is not None for s in summaries))
    return next(shared, "grad_norm")


def compare(comparison: Comparison, cells: Sequence[Cell], measure: str) -> list[list[Group]]:
    """The groups of each panel: only the best over `best_of`, and the first to the target first."""
    groups = [
        Group(_without(same[0].settings, SEEDS), same)
        for same in _gather(cells, lambda c: frozenset(_without(c.settings, SEEDS).items()))
    ]
    rivals = _gather(groups, lambda g: frozenset(_without(g.settings, comparison.best_of).items()))
    chosen = [_best(same, comparison, measure) for same in rivals]
    for place, group in enumerate(chosen):
        group.place = place
    panels = _gather(chosen, lambda g: tuple(g.settings.get(key) for key in comparison.panels))
    for panel in panels:
        _rank(panel)
        if any(group.ranks for group in panel):
            panel.sort(key=lambda g: _order(g, comparison.cost, measure))
    return panels


def _best(rivals: list[Group], comparison: Comparison, measure: str) -> Group:
    best = min(rivals, key=lambda group: _badness(group, comparison.cost, measure))
    if best.finished:
        best.edges = [key for key in comparison.best_of if _is_at_edge(best, rivals, key)]
    return best


def _is_at_edge(best: Group, rivals: list[Group], key: str) -> bool:
    values = (group.settings.get(key) for group in rivals)
    tried = {value for value in values if isinstance(value, int | float)}
    return len(tried) > 1 and best.settings.get(key) in (min(tried), max(tried))


def _order(group: Group, cost: Cost, measure: str) -> tuple[float, _Badness]:
    return group.ranks.get(cost.name, math.inf), _badness(group, cost, measure)


def _badness(group: Group, cost: Cost, measure: str) -> _Badness:
    spent, last = group.cost(cost), group.last(measure)
    sign = -1 if measure == "test_accuracy" else 1
    return _Badness(
        unfinished=1 - len(group.finished) / len(group.cells),
        misses_target=not spent or group.strayed,
        cost=spent.median if spent else math.inf,
        last_measure=sign * last.median if last else math.inf,
    )


def _rank(panel: list[Group]) -> None:
    """A rank is one more than the number of groups that are cheaper."""
    for cost in COSTS.values():
        spreads = {group: group.cost(cost) for group in panel}
        medians = {group: spread.median for group, spread in spreads.items() if spread}
        in_order = sorted(medians.values())
        for group, value in medians.items():
            group.ranks[cost.name] = bisect_left(in_order, value) + 1


def _spread(values: Iterable[float | None]) -> Spread | None:
    known = [value for value in values if value is not None]
    return Spread(median(known), min(known), max(known)) if known else None


def _without(settings: ShownSettings, keys: Sequence[str]) -> ShownSettings:
    return {key: value for key, value in settings.items() if key not in keys}


def _gather(items: Iterable[_Item], key: Callable[[_Item], Hashable]) -> list[list[_Item]]:
    gathered = defaultdict(list)
    for item in items:
        gathered[key(item)].append(item)
    return list(gathered.values())
