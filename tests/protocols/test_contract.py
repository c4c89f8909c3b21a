"""What every protocol must do, on one-way and two-way graphs, with and without loss."""

from itertools import islice

import networkx as nx
import numpy as np
import pytest

import netemu
from netemu import weights
from netemu.protocols import PROTOCOLS
from tests import recursions
from tests.arrays.same import assert_same_run
from tests.dense import right_perron
from tests.quadratics import Quadratics

N = 6
ONE_WAY = [(i, (i + 1) % N) for i in range(N)] + [(0, 3), (0, 2), (4, 1)]
TWO_WAY = sorted({*ONE_WAY, *((b, a) for a, b in ONE_WAY)})
BIASED = ("gossip", "dgd", "sgp", "choco-sgd")
EXACT = [name for name in PROTOCOLS if name not in BIASED]
STACKED = [name for name, protocol in PROTOCOLS.items() if protocol.stacks]
QUADRATICS = Quadratics(N)


def edges_for(name):
    return TWO_WAY if PROTOCOLS[name].matrix in weights.TWO_WAY else ONE_WAY


def run(name, edges=None, **settings):
    averages = PROTOCOLS[name].averages
    return netemu.run(
        topology=nx.DiGraph(edges or edges_for(name)),
        problem=QUADRATICS.averaging if averages else QUADRATICS.problem,
        **{"protocol": name, "engine": "sim"} | settings,
    )


def recursion(name, edges, iterations, step=lambda k: 0.01, **options):
    iterates = getattr(recursions, name.replace("-", "_"))(
        recursions.a_of(N, edges),
        QUADRATICS.c if PROTOCOLS[name].averages else np.zeros((N, 3)),
        grad=QUADRATICS.gradients,
        step=step,
        coins=np.random.default_rng([0, 1]),
        **options,
    )
    return np.array(list(islice(iterates, iterations)))


def lossy(name, loss):
    return {"loss": loss, "recovery": "sums" if PROTOCOLS[name].tolerates_loss else "retransmit"}


def assert_follows(result, expected):
    """The last iterate entry by entry, and each earlier one through two of its measures."""
    np.testing.assert_allclose(result.x, expected[-1], rtol=0, atol=1e-10)
    expected = expected[result.metrics.iteration[1:] - 1]
    spread = np.sqrt(((expected - expected.mean(1, keepdims=True)) ** 2).sum(2).mean(1))
    np.testing.assert_allclose(result.metrics.consensus_error[1:], spread, rtol=0, atol=1e-10)
    averaging = result.summary["step"] is None
    optimum = QUADRATICS.c.mean(0) if averaging else QUADRATICS.optimum
    furthest = np.linalg.norm(expected - optimum, axis=2).max(1)
    np.testing.assert_allclose(result.metrics.distance[1:], furthest, rtol=0, atol=1e-10)


@pytest.mark.parametrize("two_way", [False, True])
@pytest.mark.parametrize("name", PROTOCOLS)
def test_iterates_equal_the_matrix_recursion(name, two_way):
    edges = TWO_WAY if two_way else edges_for(name)
    result = run(name, edges, step=0.01, iterations=60, latency="5ms", jitter="3ms")
    assert result.summary["pacing"] == "sync"
    assert_follows(result, recursion(name, edges, 60))


@pytest.mark.parametrize("name", [name for name in PROTOCOLS if PROTOCOLS[name].tolerates_loss])
def test_async_pacing_gives_the_same_iterates_when_nothing_is_lost(name):
    result = run(name, step=0.01, iterations=60, latency="5ms", pacing="async")
    assert_follows(result, recursion(name, edges_for(name), 60))


@pytest.mark.parametrize("name", PROTOCOLS)
def test_recovery_none_changes_nothing_when_nothing_is_lost(name):
    result = run(name, step=0.01, iterations=20, recovery="none")
    assert_follows(result, recursion(name, edges_for(name), 20))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("pull-sum-gt", {"warmup": 5}),
        ("mg-pull-sum-gt", {"gossips": 2, "warmup": 3}),
        ("frozen", {"momentum": 0.3}),
        ("frsd", {"feedback": 0.03}),
        ("ss-dsgt", {"probability": 0.5}),
        ("mg-pull-diag-gt", {"gossips": 2}),
        ("k-gt", {"local_steps": 2}),
        ("admm-tracking", {"penalty": 0.5, "relaxation": 0.7, "consensus_step": 0.2}),
        ("choco-sgd", {"keep": 0.6, "consensus_step": 0.5}),
    ],
)
def test_options_and_a_decaying_step_follow_the_recursion(name, options):
    settings = {"name": name, "step": 0.02, "decay_after": 10} | options
    expected = recursion(name, edges_for(name), 40, lambda k: 0.02 / (1 + k / 10), **options)
    assert_follows(run(name, protocol=settings, iterations=40), expected)


@pytest.mark.parametrize("name", PROTOCOLS)
def test_both_engines_give_the_same_bits(name):
    settings = {"step": 0.01, "iterations": 80, "latency": "5ms", "jitter": "3ms"} | lossy(
        name, 0.2
    )
    simulated, real = (run(name, engine=engine, **settings) for engine in ("sim", "processes"))
    assert simulated.x.tobytes() == real.x.tobytes()
    assert simulated.metric_rows == real.metric_rows
    assert simulated.link_rows == real.link_rows
    assert real.summary["messages_lost"] > 0


@pytest.mark.parametrize("name", STACKED)
def test_arrays_equals_the_matrix_recursion(name):
    result = run(name, step=0.01, iterations=60, engine="arrays")
    assert_follows(result, recursion(name, edges_for(name), 60))


@pytest.mark.parametrize("name", STACKED)
def test_arrays_equals_sim_and_loses_the_same_messages(name):
    links = {"latency": "5ms", "jitter": "3ms", "duplicate": 0.1} | lossy(name, 0.2)
    settings = {"step": 0.01, "iterations": 80} | links
    simulated, stacked = (run(name, engine=engine, **settings) for engine in ("sim", "arrays"))
    assert_same_run(stacked, simulated)
    assert stacked.summary["messages_lost"] > 0


def test_every_protocol_that_only_averages_and_conserves_stacks():
    assert set(PROTOCOLS) - set(STACKED) == {"admm-tracking", "choco-sgd", "gt-saga"}


@pytest.mark.parametrize("loss", [0, 0.1, 0.3])
@pytest.mark.parametrize("name", EXACT)
def test_exact_methods_reach_the_optimum_under_loss(name, loss):
    result = run(name, iterations=1500, **lossy(name, loss))
    optimum = QUADRATICS.c.mean(0) if PROTOCOLS[name].averages else QUADRATICS.optimum
    assert np.abs(result.x - optimum).max() < 1e-8
    assert result.summary["verdict"] == "converged"


@pytest.mark.parametrize("name", ["pull-sum-gt", "pull-diag-gt", "dsgt"])
def test_without_recovery_loss_leaves_a_bias_and_the_verdict_says_so(name):
    result = run(name, iterations=1500, loss=0.1, recovery="none")
    assert np.abs(result.x - QUADRATICS.optimum).max() > 0.01
    assert result.summary["verdict"] == "stalled"


def test_gossip_reaches_the_perron_weighted_mean():
    pi = right_perron(recursions.a_of(N, ONE_WAY).T)
    result = run("gossip", iterations=300)
    np.testing.assert_allclose(result.x, np.tile(pi @ QUADRATICS.c, (N, 1)), atol=1e-10)
    assert result.summary["distance"] > 0.1
    assert result.summary["verdict"] == "stalled"


def test_dgd_settles_on_its_biased_fixed_point():
    w = recursions.w_of(recursions.a_of(N, ONE_WAY))
    h, c = QUADRATICS.h[:, 0], QUADRATICS.c[:, 0]
    fixed = np.linalg.solve(np.eye(N) - w * (1 - 0.1 * h), w @ (0.1 * h * c))
    result = run("dgd", step=0.1, iterations=600)
    np.testing.assert_allclose(result.x[:, 0], fixed, atol=1e-10)
    assert result.summary["distance"] > 0.1
    assert result.summary["verdict"] == "stalled"


def test_two_nodes_meet_at_a_half_where_the_printed_algorithm_gives_two_thirds(tmp_path):
    (tmp_path / "a.csv").write_text("0.5,0.5\n0.25,0.75\n")
    result = netemu.run(
        topology={"graph": tmp_path / "a.csv", "edge_value": "mix"},
        problem={
            "kind": lambda x, agent: ((x[0] - agent) ** 2 / 2, x - agent),
            "parameters": 1,
            "l2": 0,
        },
        step=0.1,
        iterations=500,
    )
    np.testing.assert_allclose(result.x, 0.5, atol=1e-12)


def test_a_constant_offer_does_not_drift_as_its_running_sum_grows():
    result = run("pull-sum", [(0, 1), (1, 2), (2, 3), (3, 4), (4, 5), (5, 0)], iterations=30_000)
    assert np.abs(result.x - QUADRATICS.c.mean(0)).max() < 1e-10


def test_frost_is_pull_diag_gt():
    assert run("pull-diag-gt", protocol="frost", iterations=5).summary["protocol"] == "pull-diag-gt"


@pytest.mark.parametrize("name", ["pull-sum-gt", "dsgt"])
def test_long_messages_are_mixed_as_short_ones_are(name):
    """A problem repeated 25,000 times over has the same iterates in each copy."""
    wide = Quadratics(N)
    wide.h, wide.c = np.tile(wide.h, 25_000), np.tile(wide.c, 25_000)
    settings = {"protocol": name, "step": 0.05, "iterations": 20, "loss": 0.2}
    usual = {"topology": nx.DiGraph(ONE_WAY), "problem": wide.problem | {"convex": False}}
    long = netemu.run(engine="sim", **usual, **settings).x
    np.testing.assert_allclose(long, np.tile(run(name, **settings).x, 25_000), rtol=0, atol=1e-12)
    assert netemu.run(**usual, **settings).x.tobytes() == long.tobytes()


def test_pull_sum_is_exact_on_a_very_skewed_graph():
    result = netemu.run(protocol="pull-sum", topology="skewed:60", iterations=400, engine="sim")
    assert result.summary["distance"] < 1e-12


def test_a_periodic_graph_is_refused_and_one_with_no_self_weight_need_not_be():
    def run_on(a):
        topology = {"graph": np.array(a), "edge_value": "mix"}
        return netemu.run(topology=topology, protocol="pull-sum", iterations=200, engine="sim")

    with pytest.raises(netemu.InputError, match="give a self-loop a mix"):
        run_on([[0, 1, 0], [0, 0, 1], [1, 0, 0]])
    assert run_on([[0, 1, 1], [0, 0, 1], [1, 0, 0]]).summary["verdict"] == "converged"


def test_a_part_with_no_known_optimum_is_judged_too():
    alone = [{"kind": "partition", "nodes": [0], "at": "5ms"}]
    result = netemu.run(topology="complete:12", l2=0, rows=12, step=1, faults=alone, engine="sim")
    assert [part["distance"] is None for part in result.summary["parts"]] == [False, True]
    assert result.summary["verdict"] == "improving"
