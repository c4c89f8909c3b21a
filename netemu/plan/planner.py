"""The plan: a checked scenario, its bundles, and what the observer needs to judge the run."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from netemu.agent import Discovery, Protocol, Steps
from netemu.errors import InputError, ProtocolError
from netemu.host import Bundle
from netemu.objectives import KINDS, Problem
from netemu.plan.draft import Draft, Method
from netemu.plan.network import Network, build_network
from netemu.plan.pacing import is_sync
from netemu.plan.problem import build_problem
from netemu.plan.protocol import find_protocol, options_for
from netemu.plan.rehearsal import rehearse
from netemu.plan.start import with_start
from netemu.plan.step import automatic_steps
from netemu.plan.timing import Timing
from netemu.plan.topology import build_graph
from netemu.protocols import PROTOCOLS
from netemu.scenario.model import DEFAULT_ITERATIONS, Scenario
from netemu.topology import Graph
from netemu.topology.varying import partners, varying_gap

_SAMPLES = 200
_LEAST_SAMPLES = 12
_SAMPLED_NUMBERS = 50_000_000
_NUMBERS_A_REPORT = 2400  # that cost as much as the report itself
_MEASURING_WORK = 300_000_000_000  # multiplications


@dataclass(frozen=True)
class Plan:
    scenario: Scenario
    graph: Graph
    problem: Problem
    network: Network
    method: Method
    timing: Timing
    steps: Steps
    bundles: list[Bundle]

    def parts(self, time: int, dead: Collection[int] = ()) -> list[list[int]]:
        """The groups that are left for good by what has happened `time` after T₀."""
        if self.timing.pacing.window is None:
            return self.network.parts([], dead)
        lasting = [f for f in self.network.faults if f.at <= time and f.until > self.timing.length]
        return self.network.parts(lasting, dead)


def make_plan(scenario: Scenario, graph: Graph | None = None) -> Plan:
    """Raise InputError for whatever cannot run, the quick checks first."""
    protocol = find_protocol(scenario.protocol.name)
    scenario = _with_problem_for(protocol, scenario)
    _check_clock(scenario)
    graph = graph or build_graph(scenario.topology, scenario.seed)
    network = build_network(scenario, graph)
    method = _method(scenario, protocol, graph)
    if method.partners is None and protocol.matrix != "psd-W" and graph.map.periodic:
        raise InputError(
            f"on {graph.name} no agent gives itself any weight, and values would go round for "
            "ever without mixing; give a self-loop a mix above 0"
        )
    sync = is_sync(scenario, protocol, network)
    problem = build_problem(scenario.problem, graph.names, scenario.seed)
    alone = Discovery("row", 1, 0, 0)
    try:
        setup = method.setup(scenario, 0, problem.objectives[0], Steps(1e-3), alone)
        draft = Draft(scenario, network, method, rehearse(setup, graph.map), sync)
    except ProtocolError as error:
        raise InputError(f"{protocol.name} cannot run on {graph.name}: {error}") from None
    timing = draft.timing(_samples(problem, draft.outline.iterations))
    step = scenario.protocol.step
    automatic = step == "auto" and not protocol.averages
    _study(problem, curvatures=automatic)
    if automatic:
        steps = automatic_steps(draft, problem)
    else:
        steps = Steps(1.0 if isinstance(step, str) else step, scenario.protocol.decay_after)
    bundles = draft.bundles(graph.names, problem.objectives, steps, timing)
    if scenario.start:
        bundles = with_start(bundles, scenario.start)
    return Plan(scenario, graph, problem, network, method, timing, steps, bundles)


def _study(problem: Problem, *, curvatures: bool) -> None:
    """Solve it now, so that what a user's objective raises on the way is reported as input."""
    try:
        problem.curvatures() if curvatures else problem.optimum()
    except Exception as error:
        if problem.kind in KINDS:
            raise
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"the objective failed away from its starting point: {cause}") from error


def _samples(problem: Problem, iterations: int) -> int:
    """Fewer are taken of very many agents, of a very large x, or of a very costly objective."""
    numbers = (problem.dimension + _NUMBERS_A_REPORT) * len(problem.objectives)
    sendable = max(_SAMPLED_NUMBERS // numbers, iterations // 64)
    affordable = min(sendable, _MEASURING_WORK // max(problem.work, 1))
    return min(max(affordable, _LEAST_SAMPLES), _SAMPLES)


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
