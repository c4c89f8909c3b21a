"""From a scenario to its draft: defaults, and the refusal of whatever cannot run."""

from collections.abc import Callable
from dataclasses import replace

from netemu.agent import Discovery, Pacing, Protocol, Setup, Steps
from netemu.errors import InputError, ProtocolError
from netemu.objectives import Problem
from netemu.plan.draft import Draft, Method
from netemu.plan.network import build_network
from netemu.plan.pacing import is_sync
from netemu.plan.protocol import find_protocol, options_for
from netemu.plan.rehearsal import rehearse
from netemu.protocols import PROTOCOLS
from netemu.scenario.model import DEFAULT_ITERATIONS, Scenario
from netemu.scenario.problem import ProblemTable
from netemu.topology import Graph
from netemu.topology.varying import partners, varying_gap

_REHEARSAL_STEP = 1e-3  # small enough for any protocol to stay finite for two iterations


def make_draft(
    scenario: Scenario, graph: Graph, build_problem: Callable[[ProblemTable], Problem]
) -> tuple[Draft, Problem]:
    """Raise InputError for whatever cannot run. The quick checks come before the data is read."""
    protocol = find_protocol(scenario.protocol.name)
    scenario = _with_problem_for(protocol, scenario)
    _check_clock(scenario)
    network = build_network(scenario, graph)
    method = _method(scenario, protocol, graph)
    if method.partners is None and protocol.matrix != "psd-W" and graph.map.periodic:
        raise InputError(
            f"on {graph.name} no agent gives itself any weight, and values would go round for "
            "ever without mixing; give a self-loop a mix above 0"
        )
    pacing = Pacing.SYNC if is_sync(scenario, protocol, network) else Pacing.ASYNC
    problem = build_problem(scenario.problem)
    alone = Setup(
        id=0,
        seed=scenario.seed,
        objective=problem.objectives[0],
        protocol=protocol,
        options=method.options,
        steps=Steps(_REHEARSAL_STEP),
        discovery=Discovery("row", period=1, hello=0, start=0),
        pacing=Pacing.SYNC,
        renormalise=True,
        spectral_gap=method.spectral_gap,
    )
    try:
        rehearsal = rehearse(alone, graph.map)
    except ProtocolError as error:
        raise InputError(f"{protocol.name} cannot run on {graph.name}: {error}") from None
    return Draft(scenario, network, method, rehearsal, pacing), problem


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
    if scenario.clock == "wall" and scenario.engine == "sim":
        raise InputError("the sim engine has only the virtual clock; use --engine processes")
    if scenario.clock == "virtual" and not scenario.links.inject:
        raise InputError("links.inject=false leaves delays to a real network; use --clock wall")


def _method(scenario: Scenario, protocol: Protocol, graph: Graph) -> Method:
    method = Method(protocol, options_for(protocol, scenario.protocol))
    if not (kind := scenario.topology.varying):
        return method
    if not protocol.varying:
        able = " or ".join(name for name, other in PROTOCOLS.items() if other.varying)
        raise InputError(f"{protocol.name} needs fixed weights; topology.varying works with {able}")
    rounds = partners(graph, kind, scenario.iterations or DEFAULT_ITERATIONS, scenario.seed)
    return replace(method, partners=rounds, spectral_gap=varying_gap(rounds))
