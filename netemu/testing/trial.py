"""Running one case of the chaos search, and saying what is wrong with it, if anything."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from netemu.driver import Clock
from netemu.errors import InputError
from netemu.faults import change_times
from netemu.metrics.measures import measure
from netemu.plan.plan import Plan
from netemu.testing.assertions import shortfall
from netemu.testing.deck import card_of
from netemu.testing.invariants import Invariant
from netemu.testing.model import forgetful_restart
from netemu.testing.runs import small_scenario
from netemu.testing.schedules import STORM, Case
from netemu.testing.state import State
from netemu.testing.watched import Enough, Watched, watch
from netemu.units import SECOND

_LENGTHS = (10 * STORM, 40 * STORM, 160 * STORM)  # the most iterations; one that improves gets more


class Finding(NamedTuple):
    """What is wrong with a case.

    check: the one that it fails. Shrinking must not trade it for another.
    iterations: the length of the run that shows it.
    time: when it shows, in nanoseconds after T₀, unless that is only at the end.
    """

    check: str
    reason: str
    iterations: int
    time: int | None = None


@dataclass(frozen=True)
class Trial:
    """Runs drawn cases, with the `fixed` settings, by their dotted keys, laid over them."""

    fixed: Mapping[str, Any]
    tolerance: float
    invariants: tuple[Invariant, ...] = ()

    def examine(self, case: Case) -> Finding | None:
        """Raise InputError if the case cannot run."""
        card = card_of(case["seed"])
        for iterations in _LENGTHS:
            arrival = None if self._has_length else _Arrival(self.tolerance, card.least_iterations)
            run = self.run(case, iterations, enough=arrival)
            if run.violation:
                place, reason, state = run.violation
                return Finding(f"invariant {place}", reason, iterations, round(state.time * SECOND))
            missed = None if run.enough else shortfall(run.result, self.tolerance)
            if not missed:
                return _lost_model(run, iterations) if card.tests_model else None
            summary = run.result.summary
            if summary["status"] != "finished" or summary["verdict"] != "improving":
                break
            if self._has_length:
                break
        return Finding(
            "failure" if summary["status"] == "failed" else "optimum", missed, iterations
        )

    def examine_if_valid(self, case: Case) -> Finding | None:
        """For shrinking, where a case that is refused does not count."""
        try:
            return self.examine(case)
        except InputError:
            return None

    def run(
        self, case: Case, iterations: int, out: Path | None = None, enough: Enough | None = None
    ) -> Watched:
        """One run of the case, of at most so many iterations unless its length is fixed."""
        length = {} if self._has_length else {"iterations": iterations}
        settings = case | length | {"target": self.tolerance} | dict(self.fixed)
        return watch(small_scenario(None, settings), out, self.invariants, enough)

    @property
    def _has_length(self) -> bool:
        return "iterations" in self.fixed or "duration" in self.fixed


class _Arrival:
    """A run has had enough when it is at the optimum twice in a row, after its last change."""

    def __init__(self, tolerance: float, least_iterations: int) -> None:
        self._tolerance = tolerance
        self._least_iterations = least_iterations
        self._calm: float | None = None
        self._first: State | None = None  # of the latest states, which are all at the optimum

    def __call__(self, plan: Plan, state: State) -> bool:
        if self._calm is None:
            self._calm = _calm_from(plan) / SECOND
        if state.time < self._calm or not self._is_there(state):
            self._first = None
            return False
        if self._first is None or (self._first.epochs != state.epochs).any():
            self._first = state
        stayed = state.iteration >= plan.sampling.after(self._first.iteration)
        return stayed and state.iteration >= self._least_iterations

    def _is_there(self, state: State) -> bool:
        for part in state.parts:
            error = "grad_norm" if part.optimum is None else "distance"
            for value in measure(part, [error, "consensus_error"]).values():
                if value is None or not value <= self._tolerance:
                    return False
        return bool(state.parts)


def _calm_from(plan: Plan) -> int:
    """When every agent knows of the last fault. To notice and spread one takes about T₀."""
    changes = change_times(fault for fault in plan.network.faults if not fault.routine)
    return max(changes, default=0) + plan.timing.start


def _lost_model(run: Watched, iterations: int) -> Finding | None:
    if run.result.summary["epochs"] < 2 or run.plan.timing.clock is not Clock.VIRTUAL:
        return None
    restart = forgetful_restart(run.plan)
    if restart is None:
        return None
    reason = (
        f"agent {run.plan.graph.names[restart.agent]} throws its model away in the epoch that it "
        f"begins at {restart.time / SECOND:.6g} s: its x does not depend on node.x0"
    )
    return Finding("model", reason, iterations, restart.time)
