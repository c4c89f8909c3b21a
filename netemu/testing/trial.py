"""Running one case of the chaos search, and saying what is wrong with it, if anything."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from netemu.errors import InputError
from netemu.metrics.evidence import error_name
from netemu.plan.plan import Plan
from netemu.result import Result
from netemu.scenario.model import Scenario
from netemu.testing.arrival import Arrival, calm_from
from netemu.testing.assertions import shortfall
from netemu.testing.deck import Card, card_of
from netemu.testing.invariants import Invariant
from netemu.testing.model import forgetful_restart
from netemu.testing.quick import Ending, QuickRuns
from netemu.testing.runs import small_scenario
from netemu.testing.schedules import Case
from netemu.testing.watched import watch
from netemu.units import SECOND

_LENGTHS = (3000, 12_000, 48_000)  # the most iterations; one that improves gets more
_SHORT = 800  # iterations, which confirm that a run is at rest in the wrong place
_MOST_FAULTS_WITHOUT_HOLD = 3
_LEAST_CHANGE = 1e-3  # of the error, over the last half of a run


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


class Trial:
    """Runs drawn cases, with the `fixed` settings, by their dotted keys, laid over them."""

    def __init__(
        self, fixed: Mapping[str, Any], tolerance: float, invariants: Sequence[Invariant] = ()
    ) -> None:
        self.fixed = fixed
        self.tolerance = tolerance
        self.invariants = invariants
        self.ordinary_runs = 0
        self._has_length = "iterations" in fixed or "duration" in fixed
        self._lengths = _LENGTHS[:1] if self._has_length else _LENGTHS
        self._quick_runs = QuickRuns(fixed)

    def examine(self, case: Case) -> Finding | None:
        """Raise InputError if the case cannot run."""
        card = card_of(case["seed"])
        lengths = self._lengths if card.ordinary else self._lengths_after_quick_run(case, card)
        if not lengths:
            return None
        self.ordinary_runs += 1
        for iterations in lengths:
            arrival = None if self._has_length else Arrival(self.tolerance, card.least_iterations)
            run = watch(self.scenario(case, iterations), None, self.invariants, arrival)
            if run.violation:
                place, reason, state = run.violation
                return Finding(f"invariant {place}", reason, iterations, round(state.time * SECOND))
            missed = None if run.enough else shortfall(run.result, self.tolerance)
            if not missed:
                return _lost_model(run.plan, iterations) if card.tests_model else None
            status = run.result.summary["status"]
            if status != "finished" or not _has_moved(run.result):
                break
            if iterations != _SHORT and run.result.summary["verdict"] != "improving":
                break
        assert missed
        check = "failure" if status == "failed" else "optimum"
        return Finding(check, missed, iterations, run.failed_at)

    def examine_if_valid(self, case: Case) -> Finding | None:
        """For shrinking, where a case that is refused does not count."""
        try:
            return self.examine(case)
        except InputError:
            return None

    def is_suspect(self, case: Case) -> bool:
        """Whether it can run, and its quick run does not pass it: a cheap guess that it fails."""
        try:
            return bool(self._lengths_after_quick_run(case, card_of(case["seed"])))
        except InputError:
            return False

    @property
    def has_quick_runs(self) -> bool:
        """Invariants must see the very run that a failure's file replays."""
        on_sim = self.fixed.get("engine", "sim") == "sim" and "clock" not in self.fixed
        return on_sim and not self.invariants and not self._has_length

    def scenario(self, case: Case, iterations: int) -> Scenario:
        """That of the case, with so many iterations unless its length is fixed."""
        length = {} if self._has_length else {"iterations": iterations}
        return small_scenario(None, case | length | {"target": self.tolerance} | dict(self.fixed))

    def _lengths_after_quick_run(self, case: Case, card: Card) -> tuple[int, ...]:
        """Those of the ordinary runs that the case needs: none if its quick run passes it."""
        if not self.has_quick_runs:
            return self._lengths
        arrival = Arrival(self.tolerance, card.least_iterations)
        ending, plan = self._quick_runs.run(case, self.scenario(case, _LENGTHS[0]), arrival)
        if plan and ending is Ending.ARRIVED:
            return _LENGTHS if card.tests_model and forgetful_restart(plan) else ()
        if plan and ending is Ending.AT_REST and _settles_early(plan):
            return _SHORT, *_LENGTHS
        return _LENGTHS


def _settles_early(plan: Plan) -> bool:
    """Whether the maps are final within a quarter of a short run. Many changes may begin a hold."""
    network = plan.network
    if network.traces or len(network.faults) > _MOST_FAULTS_WITHOUT_HOLD:
        return False
    return calm_from(plan) < plan.timing.pace.end_of(_SHORT // 4)


def _has_moved(result: Result) -> bool:
    """Whether the error has, lately. The verdict alone is kind to a run that ends amid changes."""
    rows = result.metric_rows
    name, half = error_name(rows), rows[-1]["iteration"] / 2
    errors = [row[name] for row in rows if row["iteration"] >= half and row[name] is not None]
    return bool(errors) and min(errors) < (1 - _LEAST_CHANGE) * max(errors)


def _lost_model(plan: Plan, iterations: int) -> Finding | None:
    restart = forgetful_restart(plan)
    if restart is None:
        return None
    reason = (
        f"agent {plan.graph.names[restart.agent]} throws its model away in the epoch that it "
        f"begins at {restart.time / SECOND:.6g} s: its x does not depend on node.x0"
    )
    return Finding("model", reason, iterations, restart.time)
