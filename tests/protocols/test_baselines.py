"""What the standard baselines promise beyond the contract, against independent oracles."""

import networkx as nx
import numpy as np
import pytest

import netemu
from netemu.compressors import expand, quantise, random_k, top_k
from netemu.errors import ProtocolError
from netemu.prepare import make_plan
from netemu.scenario.load import load_scenario

ENVELOPE = 40  # bytes: the frame's 32, and the channel's tag


def regression(rows=90, columns=8):
    rng = np.random.default_rng(0)
    features = rng.standard_normal((rows, columns))
    weights = rng.standard_normal(columns) * (np.arange(columns) % 2)
    return features, features @ weights + 0.3 * rng.standard_normal(rows)


def run(**settings):
    return netemu.run(**{"engine": "sim"} | settings)


@pytest.mark.parametrize("step", [0.05, pytest.param("auto", marks=pytest.mark.slow)])
def test_gt_saga_is_exact_with_minibatches_under_loss_where_dsgt_is_not(step):
    features, labels = regression(rows=93)  # so the blocks are uneven
    optimum = np.linalg.solve(features.T @ features / 93 + 0.01 * np.eye(8), labels @ features / 93)
    usual = {"topology": "ring:4", "problem": "least-squares", "data": (features, labels)}
    usual |= {"batch": 5, "loss": 0.2, "iterations": 1200}
    saga = run(protocol="gt-saga", step=step, **usual)
    assert np.abs(saga.x - optimum).max() < 1e-8
    assert saga.metrics.gradients.iloc[-1] <= 1201
    assert np.abs(run(protocol="dsgt", step=0.05, **usual).x - optimum).max() > 1e-3


def test_gt_saga_follows_its_recursion_with_several_blocks():
    features, labels = regression(rows=21, columns=3)
    own = list(zip(np.split(features, 3), np.split(labels, 3), strict=True))
    settings = {"problem": "least-squares", "data": own, "l2": 0, "batch": 3, "step": 0.05}
    result = run(protocol="gt-saga", topology="ring:3", iterations=30, **settings)
    plan = make_plan(load_scenario(None, settings | {"topology": "ring:3"}))
    held = [(f.loss.features, f.loss.labels) for f in plan.problem.objectives]  # as shuffled
    draws = [np.random.default_rng([0, 3, agent, 0]) for agent in range(3)]
    blocks, table = [[0, 1, 2], [3, 4], [5, 6]], np.zeros((3, 3, 3))

    def estimates(x):
        g = np.zeros((3, 3))
        for i, (z, y) in enumerate(held):
            j = draws[i].integers(3)
            rows = blocks[j]
            fresh = 3 / 7 * (z[rows] @ x[i] - y[rows]) @ z[rows]
            g[i] = fresh - table[i, j] + table[i].mean(0)
            table[i, j] = fresh
        return g

    w, x = (np.eye(3) + np.roll(np.eye(3), 1, axis=0)) / 2, np.zeros((3, 3))
    s = g = estimates(x)
    for _ in range(30):
        x = w @ (x - 0.05 * s)
        g, previous = estimates(x), g
        s = w @ s + g - previous
    np.testing.assert_allclose(result.x, x, atol=1e-12)


def test_admm_tracking_is_charged_one_message_a_link():
    result = run(protocol="admm-tracking", topology="complete:10", step=0.1, iterations=20)
    a_message = result.summary["bytes"] / (90 * 20)
    assert 2 * 10 * 8 + ENVELOPE <= a_message <= 2 * 10 * 8 + ENVELOPE + 16
    assert set(result.links.sent) == {1 + 20}  # one hello


@pytest.mark.parametrize(
    ("options", "content"),
    [
        ({"compressor": "top-k", "keep": 0.1}, 100 * (8 + 2)),
        ({"compressor": "random-k", "keep": 0.1}, 100 * 8 + 4),
        ({"compressor": "quantise", "bits": 3}, 1000 * 3 // 8 + 8),
    ],
)
def test_choco_sgd_is_charged_what_its_compressor_keeps(options, content):
    usual = {"topology": "cycle:4", "dimension": 1000, "rows": 5, "step": 0.01, "iterations": 5}
    plain, choco = (
        run(protocol=protocol, **usual).summary["bytes"] / (8 * 5)
        for protocol in ("dgd", {"name": "choco-sgd"} | options)
    )
    assert plain == 8000 + ENVELOPE
    assert content + ENVELOPE <= choco <= content + ENVELOPE + 32  # msgpack's own headers


@pytest.mark.parametrize(
    "protocol",
    [
        {"name": "sgp"},
        {"name": "choco-sgd"},
        {"name": "choco-sgd", "compressor": "random-k"},
        {"name": "choco-sgd", "compressor": "quantise", "bits": 2},
    ],
)
@pytest.mark.slow
def test_a_biased_baseline_nears_the_optimum_as_its_step_decays(protocol):
    usual = {"topology": "cycle:4", "l2": 0.5, "step": 0.5, "decay_after": 6, "iterations": 1500}
    errors = run(protocol=protocol, **usual).metrics.distance
    assert errors.iloc[-1] < errors.iloc[0] / 20


@pytest.mark.parametrize("length", [1, 7, 300])
def test_compressors_keep_what_they_say(length):
    rng = np.random.default_rng(length)
    v = rng.standard_normal(length)
    count = max(round(0.3 * length), 1)
    largest = np.abs(v) >= np.sort(np.abs(v))[-count]
    np.testing.assert_array_equal(expand(top_k(v, 0.3)), v * largest)
    some = expand(random_k(v, 0.3, rng))
    assert np.count_nonzero(some) == np.sum(some == v) == count
    for bits in (2, 5, 32):
        spacing = np.abs(v).max() / (2 ** (bits - 1) - 1)
        assert np.abs(expand(quantise(v, bits)) - v).max() <= spacing / 2 * (1 + 1e-6)
    assert not expand(quantise(0 * v, 4)).any()


@pytest.mark.parametrize("compress", [lambda v: top_k(v, 0.5), lambda v: quantise(v, 4)])
def test_a_compressor_refuses_a_matrix(compress):
    with pytest.raises(ProtocolError, match="one vector"):
        compress(np.ones((2, 2)))


def test_rows_may_come_as_a_tuple():
    async def descend(node):
        while True:
            np.testing.assert_array_equal(*(node.gradient(node.x0, r) for r in ((0, 2), [0, 2])))
            yield await node.average(node.x0)

    usual = {"topology": "ring:3", "problem": "least-squares", "data": regression(), "step": 0.1}
    assert run(protocol=descend, iterations=2, **usual).summary["status"] == "finished"


@pytest.mark.parametrize(("at", "timeout"), [("100ms", "150ms"), ("10ms", "never")])
def test_sgp_does_not_leap_while_a_dead_agent_drains_its_weight(at, timeout):
    crash = {"kind": "crash", "nodes": [0], "at": at}
    usual = {"problem": "least-squares", "data": regression(), "topology": "cycle:8", "step": 0.6}
    usual |= {"iterations": 400, "set": {"agents.timeout": timeout}}
    result = run(protocol="sgp", **usual, faults=[crash])
    assert result.metrics.objective.max() == result.metrics.objective[0]


def test_sgp_weighs_an_agent_with_lossy_links_like_the_others():
    centres = np.array([[0.0], [0.0], [3.0]])
    links = {"links.override": [{"links": [[0, 2], [1, 2]], "loss": 0.9}]}

    def bowl(x, agent):
        return (x - centres[agent]) @ (x - centres[agent]) / 2, x - centres[agent]

    usual = {"problem": bowl, "topology": "complete:3", "step": 0.01, "iterations": 1500}
    result = run(protocol="sgp", **usual, set=links | {"problem.dimension": 1})
    np.testing.assert_allclose(result.x, 1, atol=0.1)


def test_push_sum_is_exact_where_an_agents_weight_is_tiny():
    """Each agent of the path passes on only a third of what it gets."""
    edges = [(i, i + 1) for i in range(17)] + [(i, 0) for i in range(1, 18)]
    result = run(protocol="push-sum", topology=nx.DiGraph(edges), loss=0.2, iterations=700)
    assert result.summary["distance"] < 1e-12


@pytest.mark.slow
def test_push_diging_does_not_drift_as_its_weights_sum_grows():
    result = run(protocol="push-diging", topology="ring:3", step=0.3, loss=0.3, iterations=10_000)
    assert result.summary["distance"] < 1e-13


@pytest.mark.parametrize("name", ["extra", "nids", "choco-sgd", "admm-tracking"])
def test_a_one_way_graph_is_refused(name):
    with pytest.raises(netemu.InputError, match="two-way graph"):
        run(protocol=name, topology="ring:4")


@pytest.mark.parametrize("name", ["extra", "nids"])
def test_one_that_declares_no_tolerance_is_indeed_biased_by_loss(name):
    usual = {"protocol": name, "topology": "cycle:4", "step": 0.3, "iterations": 600, "loss": 0.2}
    with pytest.raises(netemu.InputError, match="retransmit"):
        run(**usual)
    assert run(recovery="none", **usual).summary["distance"] > 1e-3


@pytest.mark.parametrize(
    ("protocol", "cause"),
    [
        ({"name": "choco-sgd", "compressor": "topk"}, "top-k"),
        ({"name": "choco-sgd", "keep": 1.5}, "keep must be"),
        ({"name": "choco-sgd", "compressor": "quantise", "bits": 1}, "bits must be"),
        ({"name": "k-gt", "local_steps": 0}, "local_steps must be"),
        ({"name": "admm-tracking", "relaxation": 1}, "relaxation < 1"),
    ],
)
def test_a_bad_key_is_refused(protocol, cause):
    with pytest.raises(netemu.InputError, match=cause):
        run(protocol=protocol, topology="cycle:4")


def test_push_diging_keeps_its_step_while_a_crash_drains_the_weights():
    crash = [{"kind": "crash", "nodes": [3], "at": "20ms"}]
    usual = {"topology": "cycle:5", "problem": "least-squares", "timeout": "200ms", "step": 0.1}
    result = run(protocol="push-diging", faults=crash, iterations=700, **usual)
    assert result.metrics.distance.max() < 2 * result.metrics.distance[0]
    assert result.summary["verdict"] == "converged"
