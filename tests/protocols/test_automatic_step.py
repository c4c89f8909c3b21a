"""The automatic step on real runs: it arrives, and no other step is much better."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

import netemu
from netemu import InputError, protocol, testing
from netemu.agent.epoch import Epoch
from netemu.prepare import make_plan
from netemu.protocols import PROTOCOLS
from netemu.scenario.load import load_scenario
from tests.protocols.test_step_for_bias import tracking
from tests.quadratics import Quadratics
from tests.testing.broken import starts_at_zero


def run(**settings):
    return netemu.run(engine="sim", **settings)


def steps(**settings):
    return make_plan(load_scenario(None, settings)).steps


def gap(result):
    """The objective's mean height above its minimum, over the run's last tenth."""
    rows = result.metrics
    last = rows[rows.iteration > 0.9 * rows.iteration.max()]
    return last.objective.mean() - result.summary["optimum_objective"]


@pytest.fixture
def banknote(shared):
    return shared / "datasets/data_banknote_authentication.txt"


def banknote_optimum(path, l2):
    table = np.loadtxt(path, delimiter=",")
    rows = table[:, :-1] * (2 * table[:, -1:] - 1)

    def f(x):
        value = np.logaddexp(0, -rows @ x).mean() + l2 / 2 * x @ x
        return value, l2 * x - expit(-rows @ x) @ rows / len(rows)

    return minimize(f, np.zeros(4), jac=True, tol=1e-12).x


def test_unscaled_columns_with_minibatches_do_not_stand_still():
    usual = {"topology": "cycle:8", "data": "breast-cancer", "batch": 32}
    assert run(**usual).summary["objective"] < run(**usual, step=5e-6).summary["objective"] < 0.27


@pytest.mark.slow
def test_a_flat_direction_does_not_make_the_step_tiny(shared):
    usual = {"topology": "exponential:8", "data": shared / "datasets/a9a", "batch": 32, "l2": 1e-4}
    assert run(**usual).summary["objective"] < run(**usual, step=0.1).summary["objective"] < 0.33


def test_a_small_batch_is_stiffer_than_its_data():
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((2000, 20))
    labels = rows @ rng.standard_normal(20) + 0.1 * rng.standard_normal(2000)
    optimum = np.linalg.solve(rows.T @ rows / 2000 + 0.01 * np.eye(20), rows.T @ labels / 2000)
    usual = {"topology": "cycle:8", "problem": "least-squares", "data": (rows, labels), "batch": 4}
    result = run(**usual)
    assert np.abs(result.x - optimum).max() < 0.01
    assert gap(result) < gap(run(**usual, step=0.02))


@pytest.mark.slow
def test_a_bounded_oscillation_is_not_taken_for_stability(banknote):
    result = run(topology="cycle:40+20", data=banknote, l2=0.1, split="dirichlet:0.1", seed=237)
    assert np.abs(result.x - banknote_optimum(banknote, 0.1)).max() < 1e-4


@pytest.mark.parametrize(
    ("loss", "reach"), [(0.6, 2e-3), pytest.param(0.9, 0.3, marks=pytest.mark.slow)]
)
def test_heavy_loss_does_not_make_it_oscillate(banknote, loss, reach):
    result = run(
        topology="cycle:8", protocol="pull-diag-gt", data=banknote, split="label", loss=loss
    )
    assert np.abs(result.x - banknote_optimum(banknote, 0.01)).max() < reach
    distances = result.metrics.set_index("iteration").distance
    assert distances.loc[1800:].max() < 0.8 * distances.loc[900:1100].min()


@pytest.mark.parametrize(
    ("name", "links"),
    [
        ("dsgt", {"latency": "10ms"}),
        pytest.param("pull-sum-gt", {"latency": "30ms"}, marks=pytest.mark.slow),
        pytest.param("dsgt", {"bandwidth": "100kbit/s", "queue": 8}, marks=pytest.mark.slow),
        pytest.param("dsgt", {"mtu": 64, "loss": 0.6}, marks=pytest.mark.slow),
    ],
    ids=["late", "very late", "queued", "in packets"],
)
def test_it_allows_for_what_the_links_do_to_messages(name, links):
    usual = {"protocol": name, "window": "1ms", "iterations": 2000, **links}
    automatic = testing.run(**usual).summary
    usual["iterations"] //= 2
    for factor in (0.25, 0.5, 2, 4):
        other = testing.run(**usual, step=factor * automatic["step"]).summary
        assert other["status"] == "diverged" or other["distance"] > automatic["distance"]


@pytest.mark.parametrize(
    ("name", "graph", "problem"),
    [
        ("pull-sum-gt", "ring:6", {"kind": "logistic"}),
        ("pull-diag-gt", "exponential:8", {"kind": "least-squares"}),
        ("dsgt", "cycle:8", {"data": "breast-cancer", "standardize": True, "split": "label"}),
    ],
)
def test_no_step_on_a_grid_is_twice_as_fast(name, graph, problem):
    usual = {"protocol": name, "topology": graph, "problem": problem, "target": 1e-4}
    automatic = run(**usual, iterations=1000).summary
    half = automatic["target"]["iterations"] // 2
    for factor in (0.25, 0.5, 1.4, 2, 3, 4, 8):
        other = testing.run(**usual, iterations=half, step=factor * automatic["step"])
        assert not other.summary["target"]["reached"]


def test_with_noise_a_longer_run_gets_a_smaller_step_unless_the_step_decays():
    usual = {"protocol": "dsgt", "topology": "complete:4", "batch": 2}
    short, long = steps(**usual, iterations=200), steps(**usual, iterations=200_000)
    assert long.base < short.base / 20
    assert steps(**usual, iterations=200_000, decay_after=100).base > 10 * long.base


def test_the_units_of_the_data_scale_the_step_and_nothing_else():
    rng = np.random.default_rng(1)
    rows, labels = rng.standard_normal((60, 3)), rng.standard_normal(60)
    usual = {"topology": "ring:4", "problem": "least-squares", "l2": 0, "iterations": 200}
    plain, huge = (steps(**usual, data=(rows * unit, labels)).base for unit in (1, 2**30))
    assert huge * 2**60 == pytest.approx(plain, rel=0.06)


def test_a_scenario_always_gets_the_same_step():
    usual = {"topology": "cycle:5+2", "batch": 3, "loss": 0.3, "iterations": 200}
    assert steps(**usual) == steps(**usual)


def test_a_protocol_that_is_not_separable_gets_about_its_twins_step():
    usual = {"topology": "cycle:5", "problem": "least-squares", "iterations": 200}
    own = replace(PROTOCOLS["dsgt"], separable=False)
    assert 0.6 < steps(protocol=own, **usual).base / steps(protocol="dsgt", **usual).base < 1.7


def test_a_protocol_may_depend_on_the_layout_of_x():
    @protocol
    async def by_blocks(node):
        x = node.x0
        y = g = node.gradient(x)
        while True:
            blocks = (x - node.step(0) * y).reshape(2, 3)
            blocks, y = await node.exchange(average=blocks, conserve=y)
            x = blocks.ravel()
            g, previous = node.gradient(x), g
            y = y + g - previous
            yield x

    quadratics = Quadratics(4, dimension=6)
    result = run(protocol=by_blocks, topology="cycle:4", problem=quadratics.problem, iterations=150)
    assert np.abs(result.x - quadratics.optimum).max() < 1e-8


def test_stability_is_not_taken_to_be_monotone():
    @protocol
    async def fickle(node):
        """Gradient descent, but uphill for a band of steps below the good ones."""
        x, step = node.x0, node.step(0)
        while True:
            x = await node.average(x - (-step if 1e-4 < step < 0.05 else step) * node.gradient(x))
            yield x

    quadratics = Quadratics(3)
    result = run(protocol=fickle, topology="complete:3", problem=quadratics.problem, iterations=60)
    assert np.abs(result.x - quadratics.optimum).max() < 1e-8


def test_a_protocol_that_no_step_suits_is_refused():
    @protocol(separable=True)
    async def runaway(node):
        x = node.x0
        while True:
            x = await node.average(2 * x + 1 - node.step(0) * node.gradient(x) * 0)
            yield x

    with pytest.raises(InputError, match="unstable on this network at every step"):
        run(protocol=runaway, topology="ring:3", iterations=50)


def test_what_a_protocol_raises_in_the_trials_is_named():
    @protocol
    async def brittle(node):
        for _ in range(5):
            yield await node.average(node.x0)
        raise KeyError("lost")

    with pytest.raises(InputError, match=r"failed while steps were being tried \(KeyError"):
        run(protocol=brittle, topology="ring:3")


def test_a_network_with_no_optimum_learns_as_well_as_on_a_grid():
    usual = {"topology": "cycle:4", "data": "digits", "batch": 16, "iterations": 100}
    usual["problem"] = {"kind": "mlp", "hidden": [16]}
    best = min(testing.run(**usual, step=step).summary["objective"] for step in (0.003, 0.01, 0.03))
    assert run(**usual).summary["objective"] < 1.5 * best


def test_each_side_of_a_partition_gets_a_step_for_its_own_objectives():
    quadratics = Quadratics(5)
    quadratics.h[:2] *= 30
    split = {"kind": "partition", "nodes": [0, 1], "at": "20ms"}
    result = run(topology="complete:5", problem=quadratics.problem, faults=[split], iterations=250)
    for side in (slice(2), slice(2, 5)):
        h, c = quadratics.h[side], quadratics.c[side]
        assert np.abs(result.x[side] - (h * c).sum(0) / h.sum(0)).max() < 1e-6


def test_a_part_that_was_not_tried_takes_no_step_from_a_flatter_one_of_its_shape():
    quadratics = Quadratics(10)
    quadratics.h[:] = 1
    quadratics.h[7] = 20
    cut = {"kind": "cut", "links": [[9, 0]], "at": "5ms"}  # it leaves ten parts of one agent
    result = run(topology="ring:10", problem=quadratics.problem, faults=[cut], iterations=500)
    assert np.abs(result.x - quadratics.c).max() < 1e-6


def test_a_flat_part_does_not_take_the_step_of_a_stiff_one_of_its_shape():
    quadratics = Quadratics(6)
    quadratics.h[:3] *= 1000
    halves = {"kind": "partition", "nodes": [0, 1, 2], "at": "5ms"}
    result = run(topology="complete:6", problem=quadratics.problem, faults=[halves], iterations=400)
    h, c = quadratics.h[3:], quadratics.c[3:]
    assert np.abs(result.x[3:] - (h * c).sum(axis=0) / h.sum(axis=0)).max() < 1e-6


def test_trials_from_the_start_alone_are_ranked_by_their_arrival_and_not_by_rounding():
    result = run(protocol="admm-tracking", topology="cycle:8", target=1e-8, iterations=200)
    free = run(protocol="admm-tracking", topology="cycle:8", iterations=2000).metrics
    assert free[free.distance < 1e-8].iteration.min() < 1.5 * result.summary["target"]["iterations"]


def test_a_map_that_nobody_foresaw_gets_a_step_that_its_stiffest_agent_can_take():
    quadratics = Quadratics(6)
    quadratics.h[0] *= 100
    late = {"kind": "partition", "nodes": [0], "at": "1000s"}
    usual = {"topology": "complete:6", "problem": quadratics.problem, "iterations": 100}
    plan = make_plan(load_scenario(None, usual | {"faults": [late]}))
    alone = Epoch(members=(0,), map=plan.network.frozen([], [0]).map)
    assert alone.fingerprint not in plan.steps.foreseen
    assert 0.01 < plan.steps.on(alone) * quadratics.h[0].max() < 2


def test_a_long_schedule_is_not_tried_map_by_map():
    links = [[i, j] for i in range(6) for j in range(6) if i != j]
    faults = [
        {"kind": "cut", "links": [links[k % 30]], "at": f"{k}ms", "until": f"{k + 3}ms"}
        for k in range(300)
    ]
    assert len(steps(topology="complete:6", faults=faults, iterations=200).foreseen) <= 6


def test_a_longer_noisy_run_does_not_neglect_the_slow_directions():
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((300, 5))
    labels = rows @ np.ones(5) + 0.1 * rng.standard_normal(300)
    rows[:, 0] *= 100
    usual = {"topology": "grid:2x3", "data": (rows, labels), "problem": "least-squares", "batch": 4}
    short, long = (steps(**usual, l2=0, iterations=length).base for length in (600, 6000))
    assert long > short / 2  # both end far above the noise floor, so progress is all that counts


def test_the_cost_of_a_target_does_not_depend_on_the_cap():
    usual = {"topology": "cycle:4", "batch": 8, "target": 0.2, "stop_at_target": True}
    near, far = (run(**usual, iterations=cap).summary for cap in (5000, 10**7))
    assert near["verdict"] == "converged"
    assert near["iterations"] == far["iterations"] < 2500


def test_noise_that_fades_is_no_floor_above_the_target(shared):
    usual = {"data": shared / "tables/heart_scale", "split": "label", "topology": "cycle:6"}
    usual |= {"protocol": "gt-saga", "batch": 4, "loss": 0.2, "iterations": 10**6}
    assert run(**usual, target=1e-3, stop_at_target=True).summary["iterations"] < 1000


@pytest.mark.parametrize("scale", [1e-35, 1e35, 1e60])
def test_the_labels_units_do_not_change_the_step(scale):
    rng = np.random.default_rng(0)
    rows, labels = rng.standard_normal((200, 4)), rng.standard_normal(200)
    usual = {"topology": "cycle:4", "problem": "least-squares", "l2": 0, "iterations": 300}
    assert steps(**usual, data=(rows, scale * labels)) == steps(**usual, data=(rows, labels))


def test_a_protocol_that_is_right_only_from_a_cold_start_gets_a_useful_step():
    result = run(protocol=starts_at_zero, topology="random:5:0.4", iterations=600)
    assert result.summary["verdict"] == "converged"


@pytest.mark.slow
def test_stale_messages_get_a_safe_step_once_the_run_is_long_enough_to_blow_up(shared):
    links = {"override": [{"links": [[0, 1]], "latency": "300ms"}]}
    usual = {"topology": "grid:2x3", "data": shared / "tables/heart_scale"}
    usual |= {"links": links, "window": "1us"}
    assert steps(**usual, iterations=6000).base > 1  # it is still falling at the end
    assert 0.005 < steps(**usual, iterations=200_000).base <= 0.02  # 0.04 oscillates


@pytest.mark.slow
def test_a_lasting_delay_leaves_no_growing_oscillation_in_a_run_of_middling_length(shared):
    delay = {"kind": "degrade", "links": [[0, 1]], "latency": "300ms", "at": "100ms"}
    usual = {"topology": "grid:2x3", "data": shared / "tables/heart_scale", "faults": [delay]}
    distances = run(**usual, iterations=14_000).metrics.set_index("iteration").distance
    assert distances.loc[12_000:].max() < 0.97 * distances.loc[9000:11_000].max()


def test_momentum_does_not_blow_up_where_agents_often_hear_nobody():
    usual = {"protocol": "ass-dsgt", "topology": "cycle:20", "loss": 0.9, "step": 1e-4}
    rows = netemu.run(**usual, engine="arrays", iterations=1500).metrics
    assert rows.distance.iloc[-1] < rows.distance.iloc[0]


def test_nor_does_it_with_the_balanced_weights_that_a_crash_leaves():
    usual = {"protocol": "ass-dsgt", "topology": "cycle:16", "loss": 0.9, "step": 1e-4}
    crash = {"kind": "crash", "at": "50ms", "nodes": [3]}
    assert run(**usual, faults=[crash], iterations=1200).summary["consensus_error"] < 1e-3


def test_trials_of_hardly_a_lap_of_a_one_way_ring_do_not_mislead(shared):
    usual = {"data": shared / "tables/heart_scale", "topology": "ring:14", "engine": "sim"}
    distances = netemu.run(protocol=tracking, **usual).metrics.distance
    assert distances.iloc[-1] < distances[0] / 2
