"""A quick first run of a case, which can pass it and can never fail it.

Trials of the automatic step cost more than a small run does. So this run borrows the step that they
found for a like network, and adapts it to each map as for a fault that nobody foresaw. Nothing is
recorded. A case that does not arrive here gets an ordinary run, and only that can be a failure.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from enum import Enum, auto
from typing import Any

from netemu.agent import Steps
from netemu.driver import Report, Sampling
from netemu.driver.reports import Ended
from netemu.engines.hooks import unhooked_generators
from netemu.engines.sim import simulate
from netemu.errors import InputError
from netemu.host.blas import one_thread
from netemu.plan.plan import Plan
from netemu.plan.topology import graph_of
from netemu.prepare import make_plan
from netemu.scenario.model import Scenario
from netemu.testing.arrival import STAY, Arrival
from netemu.testing.runs import small_scenario
from netemu.testing.schedules import Case
from netemu.testing.state import States

_MOST_LIKE_AGENTS = 6
_LIKE_LINKS = {"links.loss": 0.2, "agents.pacing": "async"}
_LIKE_ITERATIONS = 600
_NEVER_DUE = "1000h"  # a fault's time. With one scheduled, the step follows the map.
# The error must fall by so much in so many iterations, or else the case's own step is cheaper.
_LEAST_FALL, _PATIENCE = 10, 400
_STILL, _RESTING = 1e-9, 100  # a run is at rest if its error moves by less, for so many iterations


class Ending(Enum):
    """What a quick run has shown."""

    ARRIVED = auto()
    AT_REST = auto()  # away from the optimum
    UNCLEAR = auto()


class QuickRuns:
    """For one protocol, with the `fixed` settings laid over every case."""

    def __init__(self, fixed: Mapping[str, Any]) -> None:
        self._fixed = fixed
        self._steps: dict[str | None, Steps | None] = {}  # by the like network's graph

    def run(self, case: Case, scenario: Scenario, arrival: Arrival) -> tuple[Ending, Plan | None]:
        """How a run of the case's `scenario` ends, and its plan, if it has one."""
        with one_thread(), unhooked_generators():
            plan = self._plan(case, scenario)
            return _ending(plan, arrival) if plan else Ending.UNCLEAR, plan

    def _plan(self, case: Case, scenario: Scenario) -> Plan | None:
        if scenario.protocol.step != "auto":
            return make_plan(scenario)
        like = _like(case.get("topology.graph"))
        if like not in self._steps:
            self._steps[like] = self._steps_on(like)
        steps = self._steps[like]
        if steps is None:
            return None
        protocol = scenario.protocol.model_copy(update={"step": steps.base})
        plan = make_plan(scenario.model_copy(update={"protocol": protocol}))
        if like and plan.size > _MOST_LIKE_AGENTS:  # where a map's own caution would be a crawl
            steps = Steps(steps.base * _MOST_LIKE_AGENTS / plan.size)
        return replace(plan, steps=steps)

    def _steps_on(self, graph: str | None) -> Steps | None:
        settings = {"iterations": _LIKE_ITERATIONS, **_LIKE_LINKS, **self._fixed}
        if graph:
            settings["topology.graph"] = graph
        try:
            agent = graph_of(small_scenario(None, settings)).names[0]
            settings["faults"] = [{"kind": "pause", "nodes": [agent], "at": _NEVER_DUE}]
            return make_plan(small_scenario(None, settings)).steps
        except InputError:
            return None


def _like(graph: str | None) -> str | None:
    """A small, still graph that is like a drawn one. None stands for one that is fixed."""
    drawn = re.fullmatch(r"([a-z]+):(\d+)(.*)", graph or "")
    if not drawn:
        return graph
    family, agents, rest = drawn.groups()
    size = min(int(agents), _MOST_LIKE_AGENTS)
    if family == "waypoint":
        return f"cycle:{size}"
    if family == "random" and size < int(agents):  # so few would be too sparse to be connected
        return f"exponential:{size}"
    return f"{family}:{size}{rest}"


class _Over(BaseException):
    """It ends the run. A driver would catch an `Exception`."""

    def __init__(self, ending: Ending) -> None:
        self.ending = ending


class _Progress:
    """Follows the error of a run that is not at the optimum, and gives up on it."""

    def __init__(self, error: float, iteration: int) -> None:
        self._fell_to = self._moved_to = error
        self._fell_at = self._moved_at = iteration

    def add(self, error: float, iteration: int) -> None:
        if error <= self._fell_to / _LEAST_FALL:
            self._fell_to, self._fell_at = error, iteration
        if not math.isclose(error, self._moved_to, rel_tol=_STILL):
            self._moved_to, self._moved_at = error, iteration
        if iteration > self._moved_at + _RESTING:
            raise _Over(Ending.AT_REST)
        if iteration > self._fell_at + _PATIENCE:
            raise _Over(Ending.UNCLEAR)


def _ending(plan: Plan, arrival: Arrival) -> Ending:
    expected = plan.sampling.expected
    plan = replace(plan, sampling=Sampling(expected, expected // (2 * STAY), growth=expected))
    states = States(plan)
    progress: _Progress | None = None

    def hear(report: Report) -> None:
        nonlocal progress
        if isinstance(report, Ended):
            raise _Over(Ending.UNCLEAR)
        state = states.add(report)
        if state is None:
            return
        if arrival(plan, state):
            raise _Over(Ending.ARRIVED)
        if arrival.error is None or arrival.is_there:
            progress = None
        elif progress:
            progress.add(arrival.error, state.iteration)
        else:
            progress = _Progress(arrival.error, state.iteration)

    try:
        simulate(plan.bundles, hear)
    except _Over as over:
        return over.ending
    return Ending.UNCLEAR
