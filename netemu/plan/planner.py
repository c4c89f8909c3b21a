"""From a scenario to its draft: defaults, and the refusal of whatever cannot run."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from netemu.agent import Discovery, Pacing, Protocol, Steps
from netemu.driver import Clock
from netemu.errors import InputError
from netemu.faults import Schedule
from netemu.host.system import require_posix
from netemu.objectives import Problem
from netemu.plan.churn import churn_faults
from netemu.plan.draft import Draft, Method
from netemu.plan.network import build_network
from netemu.plan.pacing import is_sync
from netemu.plan.packets import slice_room, with_transport_defaults
from netemu.plan.precision import refuse_extreme_skew
from netemu.plan.protocol import find_protocol, options_for, with_chosen_matrix
from netemu.plan.rehearsal import rehearse
from netemu.plan.repeats import with_repeats
from netemu.plan.schedule import make_schedule
from netemu.plan.varying import cycle_of
from netemu.protocols import PROTOCOLS
from netemu.scenario.model import DEFAULT_ITERATIONS, Scenario
from netemu.scenario.problem import ProblemTable
from netemu.topology import Graph
from netemu.topology.varying import partners, varying_gap

_REHEARSAL_STEP = 1e-9  # small enough to stay finite for two iterations, even on unscaled data
_NO_DISCOVERY = Discovery("map", period=1, hello=0, start=0)


def make_draft(
    scenario: Scenario, graph: Graph, build_problem: Callable[[ProblemTable], Problem]
) -> tuple[Draft, Problem]:
    """Raise InputError for whatever cannot run. The quick checks come before the data is read."""
    protocol = find_protocol(scenario.protocol.name)
    scenario = with_transport_defaults(_with_problem_for(protocol, scenario))
    _check_clock(scenario)
    network = build_network(scenario, graph)
    method = _method(scenario, protocol, graph)
    if not method.varies and method.protocol.matrix != "psd-W" and graph.map.periodic:
        raise InputError(
            f"on {graph.name} no agent gives itself any weight, and values would go round for "
            "ever without mixing; give a self-loop a mix above 0"
        )
    pacing = Pacing.SYNC if is_sync(scenario, protocol, network) else Pacing.ASYNC
    room = slice_room(scenario, network, protocol, pacing)
    problem = build_problem(scenario.problem)
    method = replace(method, dtype=problem.whole.loss.dtype)
    step = scenario.protocol.step
    steps = Steps(_REHEARSAL_STEP if step == "auto" else step)
    setup = partial(method.setup, scenario, pacing, _NO_DISCOVERY, steps)
    rehearsal = rehearse(
        lambda agent: replace(setup(agent, problem.objectives[agent]), slice_room=room), graph
    )
    if problem.whole.l1 and rehearsal.smooth_only and not protocol.proximal:
        raise InputError(
            f"{protocol.name} has no proximal step, so it would ignore problem.l1; use nids, or in "
            "your own protocol call node.prox (and declare proximal=True if it does so only later)"
        )
    if method.cycle:  # each graph holds for all the exchanges of one iteration
        method = replace(method, cycle=replace(method.cycle, exchanges=rehearsal.exchanges))
    draft = Draft(scenario, network, method, rehearsal, pacing)
    if network.faults or scenario.agents.churn:  # repeats and churn need the draft's pace
        faults = Schedule([*with_repeats(network.faults, draft), *churn_faults(draft, graph)])
        draft = replace(draft, network=replace(network, faults=faults))
    refuse_extreme_skew(draft, graph.name)
    return draft, problem


def _with_problem_for(protocol: Protocol, scenario: Scenario) -> Scenario:
    problem = scenario.problem
    if not protocol.averages or problem.kind == "average":
        return scenario
    if "kind" in problem.model_fields_set:
        raise InputError(
            f"{protocol.name} averages vectors and takes no gradient; use --problem average, "
            "or a protocol such as pull-sum-gt"
        )
    return scenario.model_copy(update={"problem": problem.model_copy(update={"kind": "average"})})


def _check_clock(scenario: Scenario) -> None:
    if scenario.clock == Clock.WALL and scenario.engine == "sim":
        require_posix("the wall clock", "use the virtual one, or run it in WSL")
        raise InputError("the sim engine has only the virtual clock; use --engine processes")
    if scenario.clock == Clock.VIRTUAL and not scenario.links.inject:
        raise InputError("links.inject=false leaves delays to a real network; use --clock wall")


def _method(scenario: Scenario, protocol: Protocol, graph: Graph) -> Method:
    options = options_for(protocol, scenario.protocol)
    schedule = make_schedule(scenario, options)
    method = Method(with_chosen_matrix(protocol, options), options, schedule=schedule)
    kind = scenario.topology.varying
    if not kind:
        return method
    if not protocol.varying:
        able = ", ".join(name for name, other in PROTOCOLS.items() if other.varying)
        raise InputError(f"{protocol.name} needs fixed weights; topology.varying works with {able}")
    if graph.traces:
        raise InputError(f"{graph.name} changes by itself; leave out topology.varying")
    if graph.rounds:
        cycle = cycle_of(graph, method.protocol.matrix, protocol.name)
        return replace(method, cycle=cycle, spectral_gap=cycle.gap())
    seed = scenario.topology.seed_or(scenario.seed)
    rounds = partners(graph, kind, scenario.iterations or DEFAULT_ITERATIONS, seed)
    return replace(method, partners=rounds, spectral_gap=varying_gap(rounds))
