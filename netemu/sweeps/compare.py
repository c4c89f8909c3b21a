"""Cells that differ only in their seed form a group. Groups are chosen and ranked in panels."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple, TypeVar

from netemu.sweeps.cells import Cell, ShownSettings
from netemu.sweeps.design import Design

COSTS = ("iterations", "exchanges", "seconds", "bytes")
_Item = TypeVar("_Item")


class Spread(NamedTuple):
    median: float
    least: float
    most: float


@dataclass(eq=False)
class Group:
    settings: ShownSettings
    cells: list[Cell]
    place: int = 0  # in the grid's order, which keeps a method's colour from panel to panel
    ranks: dict[str, int] = field(default_factory=dict)  # by cost
    edges: list[str] = field(default_factory=list)  # keys whose best value is at their grid's end

    @property
    def finished(self) -> list[Cell]:
        return [cell for cell in self.cells if cell.status == "finished"]

    @property
    def status(self) -> str:
        return tally(self.cells) if self._mixed else self.cells[0].status

    @property
    def reached(self) -> int:
        """How many of its cells got within the target."""
        return sum(bool((c.summary["target"] or {}).get("reached")) for c in self.finished)

    @property
    def strayed(self) -> bool:
        """Whether most of its cells ended outside the target, after getting within it."""
        targets = [(cell.summary, cell.summary["target"]) for cell in self.finished]
        outside = [t["reached"] and (s[t["measure"]] or 0) > t["value"] for s, t in targets if t]
        return 2 * sum(outside) > len(self.cells)

    def last(self, measure: str) -> Spread | None:
        return _spread(cell.summary[measure] for cell in self.finished)

    def cost(self, name: str) -> Spread | None:
        """What the target took, if every seed reached it."""
        if self.reached < len(self.cells):
            return None
        return _spread(cell.summary["target"][name] for cell in self.cells)

    @property
    def _mixed(self) -> bool:
        return len({cell.status for cell in self.cells}) > 1


def tally(cells: Iterable[Cell]) -> str:
    counts = Counter(cell.status for cell in cells)
    return ", ".join(f"{count:,} {status}" for status, count in counts.most_common())


def choose_measure(cells: Sequence[Cell]) -> str:
    """The one that the target refers to, or else the most telling one that every run has."""
    summaries = [cell.summary for cell in cells if cell.status == "finished"]
    aimed = any(cell.scenario.target for cell in cells)
    choices = ("distance",) if aimed else ("distance", "test_accuracy")
    shared = (name for name in choices if all(s[name] is not None for s in summaries))
    return next(shared, "grad_norm")


def compare(design: Design, cells: Sequence[Cell], measure: str) -> list[list[Group]]:
    """The groups of each panel: only the best over `best_of`, and the first to the target first."""
    groups = [
        Group(_without(same[0].settings, ["seed"]), same)
        for same in _gather(cells, lambda c: frozenset(_without(c.settings, ["seed"]).items()))
    ]
    rivals = _gather(groups, lambda g: frozenset(_without(g.settings, design.best_of).items()))
    chosen = [_best(same, design.best_of, measure) for same in rivals]
    for place, group in enumerate(chosen):
        group.place = place
    panels = _gather(chosen, lambda g: tuple(g.settings.get(key) for key in design.panels))
    for panel in panels:
        _rank(panel)
        if any(group.ranks for group in panel):
            panel.sort(key=lambda g: (g.ranks.get("iterations", math.inf), _badness(g, measure)))
    return panels


def _best(rivals: list[Group], keys: Sequence[str], measure: str) -> Group:
    best = min(rivals, key=lambda group: _badness(group, measure))
    for key in keys if best.finished else ():
        tried = {v for group in rivals if isinstance(v := group.settings.get(key), int | float)}
        if len(tried) > 1 and best.settings.get(key) in (min(tried), max(tried)):
            best.edges.append(key)
    return best


def _badness(group: Group, measure: str) -> tuple[float, ...]:
    """Seeds that did not finish, then iterations to the target, then the last measure.

    A step that is just unstable often touches the target first, so staying there counts for more.
    """
    cost, last = group.cost("iterations"), group.last(measure)
    sign = -1 if measure == "test_accuracy" else 1
    return (
        1 - len(group.finished) / len(group.cells),
        not cost or group.strayed,
        cost.median if cost else math.inf,
        sign * last.median if last else math.inf,
    )


def _rank(panel: list[Group]) -> None:
    """Equal costs share a rank."""
    for name in COSTS:
        costs = {group: cost.median for group in panel if (cost := group.cost(name))}
        places: dict[float, int] = {}
        for place, value in enumerate(sorted(costs.values()), 1):
            places.setdefault(value, place)
        for group, value in costs.items():
            group.ranks[name] = places[value]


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
