"""A run that a test watches as it goes: it checks the invariants, and may end the run early.

The watch stands between the engine and the observer. It changes when the agents are sampled, and
never what they do, so the scenario alone replays the run.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from netemu.driver import Bundle, Clock, Report
from netemu.driver.reports import Ended, Sample
from netemu.driver.timing import LAST
from netemu.engines.registry import make_engine
from netemu.errors import InputError, suggest
from netemu.plan.plan import Plan
from netemu.result import Result
from netemu.runner import execute
from netemu.scenario.model import Scenario
from netemu.testing.invariants import Invariant, Violation, first_violation
from netemu.testing.state import State, States

Enough = Callable[[Plan, State], bool]  # whether the run can end at this state


@dataclass(frozen=True)
class Watched:
    """How it went.

    enough: the state at which the run was ended, if it was.
    failed_at: when after T₀ an agent raised an error, if one did.
    """

    plan: Plan
    result: Result
    violation: Violation | None
    enough: State | None
    failed_at: int | None


def watch(
    scenario: Scenario,
    out: Path | None = None,
    invariants: Sequence[Invariant] = (),
    enough: Enough | None = None,
) -> Watched:
    """Run the scenario until it ends, an invariant is broken, or there has been `enough`."""
    can_watch = scenario.clock == Clock.VIRTUAL and scenario.engine != "arrays"
    if invariants and not can_watch:
        raise InputError('invariants need the virtual clock, and an engine with agents, as "sim"')
    engine = _WatchedEngine(make_engine(scenario.engine), invariants, enough if can_watch else None)
    result = execute(scenario, out, engine=engine, check=engine.prepare)
    if engine.mistake:
        raise engine.mistake
    if result.summary["status"] == "interrupted" or engine.was_interrupted:
        raise KeyboardInterrupt
    if not engine.violation and engine.failed_at is None:
        engine.require_awaited_names()
    return Watched(engine.plan, result, engine.violation, engine.ended_at, engine.failed_at)


class _WatchedEngine:
    """An `Engine` that runs another, and looks at each state on its way to the observer."""

    plan: Plan

    def __init__(self, engine: Any, invariants: Sequence[Invariant], enough: Enough | None) -> None:
        self.violation: Violation | None = None
        self.mistake: InputError | None = None  # in an invariant
        self.ended_at: State | None = None
        self.failed_at: int | None = None
        self._engine = engine
        self._invariants = invariants
        self._enough = enough
        self._awaited: set[str] = set()  # names that invariants have read too early
        self._logged: set[str] = set()

    @property
    def was_interrupted(self) -> bool:
        """By a signal, which the status does not tell once the watch has ended the run."""
        return bool((self.violation or self.ended_at) and self._observer.interrupted)

    def require_awaited_names(self) -> None:
        """Raise InputError if an invariant was passed over for a name that never came."""
        for name in sorted(self._awaited - self._logged):
            hint = suggest(name, sorted(self._logged)) if self._logged else "it logs nothing"
            raise InputError(f"an invariant reads {name!r}, which the protocol never logs; {hint}")

    def prepare(self, plan: Plan) -> None:
        self.plan = plan
        self._states = States(plan)
        self._marks = [0] * plan.size  # of the next sample that the observer expects of each

    def check(self, agents: int, degree: int) -> None:
        self._engine.check(agents, degree)

    def run(self, bundles: Sequence[Bundle], watcher: Any) -> None:
        self._observer = watcher
        if self._invariants:
            bundles = [_sampled_each_iteration(bundle) for bundle in bundles]
        if self._invariants or self._enough:
            watcher = _Tapped(watcher, self._hear)
        self._engine.run(bundles, watcher)

    def close(self) -> None:
        self._engine.close()

    def _hear(self, report: Report) -> None:
        if not isinstance(report, Sample) or report.mark == LAST:
            self._observer.hear(report)
        elif report.mark == self._marks[report.agent]:
            self._marks[report.agent] = self.plan.sampling.after(report.mark)
            self._observer.hear(report)
        if self.violation or self.mistake or self.ended_at:
            return
        if isinstance(report, Ended) and report.how == "failed" and self.failed_at is None:
            self.failed_at = max(report.time - self.plan.timing.start, 0)
        if isinstance(report, Sample) and report.logged:
            self._logged.update(report.logged)
        state = self._states.add(report)
        if state and not _repeats(state):
            self._look_at(state)

    def _look_at(self, state: State) -> None:
        try:
            self.violation = first_violation(self._invariants, state, self._awaited)
        except InputError as error:  # which a driver would take for its agent's
            self.mistake = error
            self._observer.fail(str(error))
            return
        if self.violation:
            self._observer.fail(self.violation.reason)
        elif self._enough and self._enough(self.plan, state):
            self.ended_at = state
            self._observer.fail("the test has seen enough")


class _Tapped:
    """The watcher, with another `hear`."""

    def __init__(self, watcher: Any, hear: Callable[[Report], None]) -> None:
        self.hear = hear
        self._watcher = watcher

    @property
    def stopping(self) -> bool:
        """It is read at every step, for which `__getattr__` is slow."""
        return bool(self._watcher.stopping)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._watcher, name)


def _sampled_each_iteration(bundle: Bundle) -> Bundle:
    sampling = replace(bundle.timing.sampling, growth=0)
    return replace(bundle, timing=replace(bundle.timing, sampling=sampling))


def _repeats(state: State) -> bool:
    """The agents' last samples may be of the same moment as those before."""
    return state.previous is not None and state.time == state.previous.time > 0
