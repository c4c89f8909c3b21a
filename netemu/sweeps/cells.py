"""From a design to its cells. Every scenario is checked here, before any of them runs."""

import inspect
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, Self

from netemu.agent import Protocol
from netemu.arrays.support import may_serve
from netemu.driver import Clock
from netemu.errors import InputError, suggest
from netemu.metrics.measures import NAMES
from netemu.plan.protocol import find_protocol, options_for
from netemu.protocols import PROTOCOLS
from netemu.result import Result, load
from netemu.scenario.load import load_scenario
from netemu.scenario.model import ProtocolTable, Scenario
from netemu.sweeps.axes import Shown, Value
from netemu.sweeps.design import Design

ShownSettings = dict[str, Shown]  # by dotted key
_STEP = "protocol.step"


@dataclass(frozen=True)
class Outcome:
    """The status is a run's, or "refused", or "skipped" for a cell that never began."""

    status: str = "skipped"
    reason: str | None = None
    summary: dict[str, Any] = field(default_factory=dict)
    result: Result | None = None  # where there is no folder to read it from

    @classmethod
    def of(cls, summary: dict[str, Any], result: Result | None = None) -> Self:
        """That of a cell whose run has this summary."""
        return cls(summary["status"], summary["reason"], summary, result)


@dataclass(eq=False)
class Cell:
    """One run of a sweep. `settings` has its values of the varied keys."""

    settings: ShownSettings
    recovery: str | None  # None where a folder of format 1 does not say
    folder: Path | None = None
    outcome: Outcome = field(default_factory=Outcome, repr=False)

    @property
    def status(self) -> str:
        """Its run's status, or "refused", or "skipped" if it never began."""
        return self.outcome.status

    @property
    def summary(self) -> dict[str, Any]:
        """Its run's summary, which is empty if there was no run."""
        return self.outcome.summary

    @property
    def result(self) -> Result | None:
        """The whole run, unless the cell was refused or skipped, or its process died."""
        return load(self.folder) if self.folder and self.summary else self.outcome.result


@dataclass(eq=False, kw_only=True)
class PlannedCell(Cell):
    """A cell that can be run, as one that was read from a folder cannot.

    tries_arrays: it runs on the arrays engine if that can serve, and only else on its scenario's.
    series: a number that it shares with the cells that differ from it only in a given step.
    """

    scenario: Scenario = field(repr=False)
    tries_arrays: bool = False
    series: int | None = None


def last_measures(summary: dict[str, Any]) -> dict[str, Any]:
    """Where a run ended, by every metric and by what its protocol logged."""
    return {name: summary.get(name) for name in NAMES} | dict(summary.get("logged", {}))


def logged_in(cells: Iterable[Cell]) -> list[str]:
    """The names that any of their protocols logged."""
    return list(dict.fromkeys(name for cell in cells for name in cell.summary.get("logged", ())))


def make_cells(design: Design) -> list[PlannedCell]:
    """The distinct cells of every grid, in order."""
    protocols = _Protocols()
    cells: dict[frozenset[tuple[str, Shown]], PlannedCell] = {}
    series: dict[object, int] = {}
    for grid, values in _combinations(design):
        given = {key: value.given for key, value in values.items()}
        in_file = [key for key, value in values.items() if value.in_file]
        scenario = load_scenario(design.source, design.settings | given, in_file)
        table, dropped = protocols.fit(scenario.protocol)
        shown = {key: value.shown for key, value in values.items() if key not in dropped}
        update = {"protocol": table, "engine": _engine(scenario)}
        named = "engine" in scenario.model_fields_set
        cell = PlannedCell(
            shown,
            scenario.links.recovery,
            scenario=scenario.model_copy(update=update),
            tries_arrays=not named and may_serve(scenario, protocols.find(table)),
        )
        if _STEP in shown and table.step != "auto":
            others = frozenset(item for item in shown.items() if item[0] != _STEP)
            cell.series = series.setdefault((grid, others), len(series))
        cells.setdefault(frozenset(shown.items()), cell)
    protocols.refuse_unused()
    if design.measure and design.measure not in NAMES and not protocols.may_log():
        raise InputError(f"unknown measure {design.measure!r}; {suggest(design.measure, NAMES)}")
    if design.best_by and not any(cell.scenario.target for cell in cells.values()):
        raise InputError(
            f"best_by compares the {design.best_by.name} spent on reaching a target, "
            "and there is none; give one, as in --target 1e-3"
        )
    return list(cells.values())


def _combinations(design: Design) -> Iterator[tuple[int, dict[str, Value]]]:
    """Each with the number of its grid."""
    for number, grid in enumerate(design.grids):
        for values in product(*grid.values()):
            yield number, dict(zip(grid, values, strict=True))


def _engine(scenario: Scenario) -> str:
    """Engines with drivers give the same bits on the virtual clock, and sim is the cheapest."""
    named = "engine" in scenario.model_fields_set
    return scenario.engine if named or scenario.clock == Clock.WALL else "sim"


class _Protocols:
    """An option such as `gossips` goes to the protocols that take it, and one of them must."""

    def __init__(self) -> None:
        self._found: dict[object, Protocol] = {}
        self._taken: set[str] = set()
        self._dropped: set[str] = set()

    def find(self, table: ProtocolTable) -> Protocol:
        """A user's file is run only once."""
        identity = table.name if isinstance(table.name, str) else id(table.name)
        if identity not in self._found:
            self._found[identity] = find_protocol(table.name)
        return self._found[identity]

    def fit(self, table: ProtocolTable) -> tuple[ProtocolTable, list[str]]:
        """The table without the options of other protocols, and their dotted names."""
        protocol = self.find(table)
        dropped = [key for key in table.model_extra or () if not _takes(protocol, key)]
        fitted = ProtocolTable.model_validate({k: v for k, v in table if k not in dropped})
        self._taken.update(options_for(protocol, fitted))
        self._dropped.update(dropped)
        return fitted, [f"protocol.{key}" for key in dropped]

    def may_log(self) -> bool:
        """Whether any is a user's own, since what that logs shows only when it runs."""
        return any(found not in PROTOCOLS.values() for found in self._found.values())

    def refuse_unused(self) -> None:
        if unused := sorted(self._dropped - self._taken):
            hint = suggest(unused[0], [*ProtocolTable.model_fields, *sorted(self._taken)])
            raise InputError(f"no protocol in this sweep takes protocol.{unused[0]}; {hint}")


def _takes(protocol: Protocol, option: str) -> bool:
    try:
        inspect.signature(protocol.rule).bind_partial(None, **{option: None})
    except TypeError:
        return False
    return True
