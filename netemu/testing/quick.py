"""A quick first run of a case, which can pass it and can never fail it.

Trials of the automatic step cost more than a small run does. So this run borrows the step that they
found for a like network, and adapts it to each map as for a fault that nobody foresaw. Nothing is
recorded. A case that does not arrive here gets an ordinary run, and only that can be a failure.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from threadpoolctl import threadpool_limits

from netemu.agent import Steps
from netemu.driver import Report, Sampling
from netemu.driver.reports import Ended
from netemu.engines.hooks import unhooked_generators
from netemu.engines.sim import simulate
from netemu.errors import InputError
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


class QuickRuns:
    """For one protocol, with the `fixed` settings laid over every case."""

    def __init__(self, fixed: Mapping[str, Any]) -> None:
        self._fixed = fixed
        self._steps: dict[str | None, Steps | None] = {}  # by the like network's graph

    def passing_plan(self, case: Case, scenario: Scenario, arrival: Arrival) -> Plan | None:
        """The plan of a run of the case's `scenario` that has arrived, if there is one."""
        with threadpool_limits(1), unhooked_generators():
            plan = self._plan(case, scenario)
            return plan if plan and _arrives(plan, arrival) else None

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

    def __init__(self, *, arrived: bool) -> None:
        self.arrived = arrived


def _arrives(plan: Plan, arrival: Arrival) -> bool:
    expected = plan.sampling.expected
    plan = replace(plan, sampling=Sampling(expected, expected // (2 * STAY), growth=expected))
    states = States(plan)
    fell_to, fell_at = math.inf, None

    def hear(report: Report) -> None:
        nonlocal fell_to, fell_at
        if isinstance(report, Ended):
            raise _Over(arrived=False)
        state = states.add(report)
        if state is None:
            return
        if arrival(plan, state):
            raise _Over(arrived=True)
        if arrival.error is None:
            return
        if fell_at is None or arrival.is_there or arrival.error <= fell_to / _LEAST_FALL:
            fell_to, fell_at = arrival.error, state.iteration
        elif state.iteration > fell_at + _PATIENCE:
            raise _Over(arrived=False)

    try:
        simulate(plan.bundles, hear)
    except _Over as over:
        return over.arrived
    return False
