"""A trial shows what a real run with that step does."""

from itertools import count

import numpy as np
import pytest

import netemu
from netemu.autostep.bench import Bench
from netemu.autostep.judge import is_stable
from netemu.autostep.landscape import Landscape
from netemu.autostep.on_arrays import place_on_arrays
from netemu.autostep.parts import Part
from netemu.plan.planner import make_draft
from netemu.plan.topology import build_graph
from netemu.problems.build import build_problem
from netemu.protocols import PROTOCOLS
from netemu.scenario.load import load_scenario

SEPARABLE = [name for name, rule in PROTOCOLS.items() if rule.separable and name != "frost"]


def bench_of(**settings):
    scenario = load_scenario(None, settings)
    graph = build_graph(scenario.topology, scenario.seed)
    draft, problem = make_draft(scenario, graph, lambda t: build_problem(t, graph.names, 0))
    landscape = Landscape(problem, range(graph.map.size))
    part = Part(list(range(graph.map.size)), draft.network)
    place_on_arrays(draft, [part], problem.dimension)
    return Bench(draft, part, landscape), landscape


def try_steps(steps, iterations, **settings):
    bench, landscape = bench_of(**settings)
    with np.errstate(all="ignore"):
        return bench.try_steps(steps, iterations, 16), landscape


@pytest.mark.parametrize("name", SEPARABLE)
@pytest.mark.parametrize("kind", ["logistic", "least-squares"])
def test_a_stacked_trial_is_the_real_run_though_its_neighbour_blows_up(name, kind):
    usual = {"protocol": name, "topology": "grid:2x3", "problem": kind, "batch": 5, "noise": 0.01}
    (wild, trial), landscape = try_steps([1e9, 0.002], 40, **usual)
    x = netemu.run(**usual, engine="sim", step=0.002, iterations=40).x
    mean = x.mean(axis=0)
    (error,) = landscape.errors(mean[None], np.mean(np.sum((x - mean) ** 2, axis=1)))
    assert trial.errors[-1] == pytest.approx(error, rel=1e-4)
    assert not is_stable(wild)


def test_a_protocol_at_rest_is_seen_to_be_so_though_its_agents_have_unequal_rows():
    rng = np.random.default_rng(0)
    data = [(rng.standard_normal((n, 3)), rng.standard_normal(n)) for n in (300, 40, 90)]
    bench, _ = bench_of(topology="cycle:3", problem="least-squares", data=data)
    assert not bench.drop_restless_trials(0.01, 50)


def test_stability_ends_where_gradient_descents_does_though_the_error_stays_bounded():
    rng = np.random.default_rng(0)
    rows, signs = rng.standard_normal((200, 2)), rng.choice([-1, 1], 200)
    signs[rows[:, 0] > 0.5] = 1
    usual = {"protocol": "dgd", "topology": "complete:2", "data": (rows, signs), "l2": 0.01}
    optimum = try_steps([1], 8, **usual)[1].optimum
    chances = 1 / (1 + np.exp(rows @ optimum))
    limit = 2 / (np.linalg.eigvalsh(rows.T * chances * (1 - chances) @ rows / 200)[-1] + 0.01)
    (below, above), _ = try_steps([0.97 * limit, 1.03 * limit], 300, **usual)
    assert is_stable(below)
    assert above.errors[-1] < above.errors[0]
    assert not is_stable(above)


@pytest.mark.parametrize("l1", [0, 0.01])
def test_a_protocol_whose_state_begins_at_zero_still_shows_what_becomes_of_a_nudge(l1):
    @netemu.protocol(separable=True, proximal=True)
    async def moves_from_zero(node):
        x, memory = node.x0, 0 * node.x0
        for k in count():
            ahead = node.prox(x - node.step(k) * node.gradient(x), node.step(k))
            x = memory = await node.average((ahead + memory) / 2)
            yield x

    problem = {"problem": "least-squares", "problem.l1": l1}
    (good, bad), _ = try_steps([0.5, 9], 80, protocol=moves_from_zero, topology="ring:3", **problem)
    assert good.rest_distances[-1] < 1e-3 * good.rest_distances[0]
    assert bad.rest_distances[-1] > 1e3 * bad.rest_distances[0]
