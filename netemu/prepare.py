"""All that happens before a run: the graph, the problem, the draft and the step."""

from functools import partial

from netemu.arrays.support import require_support
from netemu.autostep import choose_steps
from netemu.plan.memory import require_room_for_agents, require_room_for_run
from netemu.plan.plan import Plan
from netemu.plan.planner import make_draft
from netemu.plan.sampling import plan_sampling
from netemu.plan.start import starting_rows
from netemu.plan.target import check_target
from netemu.plan.topology import graph_of
from netemu.problems.build import build_problem
from netemu.scenario.model import Scenario
from netemu.topology import Graph


def make_plan(scenario: Scenario, graph: Graph | None = None) -> Plan:
    """Raise InputError for whatever cannot run."""
    graph = graph or graph_of(scenario)
    require_room_for_agents(scenario.engine, graph.map.size)
    build = partial(build_problem, names=graph.names, seed=scenario.seed)
    draft, problem = make_draft(scenario, graph, build)
    if scenario.engine == "arrays":
        require_support(draft, problem.dimension)
    require_room_for_run(draft, problem)
    check_target(draft.scenario, problem)
    sampling = plan_sampling(draft, problem)
    start = None
    if scenario.start is not None:
        start = starting_rows(scenario.start, graph.names, draft.method.protocol, problem.dimension)
    steps = choose_steps(draft, problem)
    return Plan(draft, graph, problem, steps, sampling, start)
