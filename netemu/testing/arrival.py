"""When a run of the chaos search has shown enough: it is at the optimum after its last change."""

import math

from netemu.faults import Fault
from netemu.metrics.measures import measure
from netemu.plan.plan import Plan
from netemu.testing.state import State
from netemu.units import NEVER, SECOND

STAY = 8  # iterations at the optimum, with no new epoch, since a run may also swing through it


class Arrival:
    """Give it each state of one run. It says whether the run can end there.

    error: the latest state's, or None while a fault may still be unknown to some agent.
    """

    def __init__(self, tolerance: float, least_iterations: int) -> None:
        self.error: float | None = None
        self._tolerance = tolerance
        self._least_iterations = least_iterations
        self._calm: float | None = None
        self._first: State | None = None  # of the latest states, which are all at the optimum

    @property
    def is_there(self) -> bool:
        """Whether the latest state is at the optimum."""
        return self._first is not None

    def __call__(self, plan: Plan, state: State) -> bool:
        if self._calm is None:
            self._calm = calm_from(plan) / SECOND
        if state.time < self._calm:
            return False
        self.error = _error(state)
        if not self.error <= self._tolerance:
            self._first = None
            return False
        if self._first is None or (self._first.epochs != state.epochs).any():
            self._first = state
        return state.iteration >= max(self._first.iteration + STAY, self._least_iterations)


def calm_from(plan: Plan) -> int:
    """The time by which the last fault has done all it will. A row spreads within T₀."""
    timeouts = [link.terms.timeout for bundle in plan.bundles for link in bundle.links]
    noticing = max((timeout for timeout in timeouts if timeout != NEVER), default=0)
    faults = [fault for fault in plan.network.faults if not fault.routine]
    # A message that is held up for longer than the run is as good as lost.
    longest_wait = plan.timing.pace.end_of(plan.draft.expected_iterations)
    effects = [_last_effect(fault, noticing, longest_wait) for fault in faults]
    return max(effects, default=0) + plan.timing.start


def _last_effect(fault: Fault, noticing: int, longest_wait: int) -> int:
    """When a lasting fault is noticed, or the last message that another held up has come."""
    rule = fault.on_messages()
    delay: int = rule.delay if rule else (fault.on_link() or {}).get("latency", 0)
    wait = delay if delay <= longest_wait else 0
    if fault.until == NEVER:
        return fault.at + max(noticing, wait)
    return fault.until + wait


def _error(state: State) -> float:
    """The largest of the measures that `assert_reaches_optimum` holds to its tolerance."""
    errors: list[float | None] = []
    for part in state.parts:
        name = "grad_norm" if part.optimum is None else "distance"
        errors += measure(part, [name, "consensus_error"]).values()
    known = [math.inf if error is None or math.isnan(error) else error for error in errors]
    return max(known, default=math.inf)
