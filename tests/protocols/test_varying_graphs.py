"""`topology.varying` as a list of graphs or a function, against matrix recursions."""

import networkx as nx
import numpy as np
import pytest

import netemu
from netemu import InputError
from tests.quadratics import Quadratics

QUADRATICS = Quadratics(4)
PATH, PAIR, STAR = nx.path_graph(3), nx.Graph([(2, 3)]), nx.star_graph(3)
ARROWS = [[(0, 1), (0, 2)], [(1, 3), (2, 3)], [(3, 0)]]


def run(varying, **settings):
    usual = {"problem": QUADRATICS.problem, "engine": "sim", "step": 0.05, "iterations": 20}
    return netemu.run(varying=varying, **usual | settings)


def metropolis(graph):
    w = np.zeros((4, 4))
    for i, j in graph.edges:
        w[i, j] = w[j, i] = 1 / (1 + max(graph.degree[i], graph.degree[j]))
    return w + np.diag(1 - w.sum(1))


def hearing(arrows):
    hears = np.eye(4)
    for sender, receiver in arrows:
        hears[receiver, sender] = 1
    return hears


def descent(graph_of):
    x = np.zeros((4, 3))
    for k in range(20):
        x = metropolis(graph_of(k)) @ (x - 0.05 * QUADRATICS.gradients(x))
    return x


@netemu.protocol(matrix="W")
async def own_descent(node):
    x = node.x0
    while True:
        x = await node.average(x - node.step(0) * node.gradient(x))
        yield x


@pytest.mark.parametrize("protocol", ["dgd", own_descent])
def test_descent_takes_the_graphs_of_a_list_in_turn(protocol):
    graphs = [PATH, PAIR, STAR]
    result = run(graphs, protocol=protocol)
    np.testing.assert_allclose(result.x, descent(lambda k: graphs[k % 3]), atol=1e-13)
    used = sum(2 * len(graphs[k % 3].edges) for k in range(20))
    assert result.summary["messages_sent"] - result.summary["discovery"]["messages"] == used


def test_a_function_gives_each_iterations_graph_and_its_folder_repeats_the_run(tmp_path):
    def graph_of(k):
        return [PATH, PAIR, nx.Graph()][k * k % 7 % 3]

    result = run(graph_of, protocol="dgd", out=tmp_path / "run")
    np.testing.assert_allclose(result.x, descent(graph_of), atol=1e-13)
    again = netemu.run(tmp_path / "run/scenario.toml", engine="processes")
    assert again.x.tobytes() == result.x.tobytes()


def test_both_exchanges_of_push_pull_use_their_iterations_one_way_graph():
    x = np.zeros((4, 3))
    y = g = QUADRATICS.gradients(x)
    for k in range(20):
        hears = hearing(ARROWS[k % 3])
        x = hears / hears.sum(1, keepdims=True) @ (x - 0.05 * y)
        g, previous = QUADRATICS.gradients(x), g
        y = hears / hears.sum(0) @ (y + g - previous)
    np.testing.assert_allclose(run(ARROWS, protocol="push-pull").x, x, atol=1e-13)


def test_sgp_pushes_along_each_iterations_one_way_graph():
    x, u, v = np.zeros((4, 3)), np.zeros((4, 3)), np.ones((4, 1))
    for k in range(20):
        hears = hearing(ARROWS[k % 3])
        pushes = hears / hears.sum(0)
        u, v = pushes @ (u - 0.05 * QUADRATICS.gradients(x)), pushes @ v
        x = u / v
    np.testing.assert_allclose(run(ARROWS, protocol="sgp").x, x, atol=1e-13)


def test_push_diging_is_exact_on_one_way_graphs_that_change():
    result = run(ARROWS, protocol="push-diging", step="auto", iterations=1000)
    assert np.abs(result.x - QUADRATICS.optimum).max() < 1e-8


def test_dsgt_is_exact_with_the_automatic_step():
    result = run([PATH, PAIR], protocol="dsgt", step="auto", iterations=700)
    assert np.abs(result.x - QUADRATICS.optimum).max() < 1e-8


def test_an_uplink_carries_copies_for_the_listeners_of_each_turn_alone():
    def seconds(varying):
        result = run(varying, protocol="dgd", uplink="1kbit/s", compute=0)
        return result.summary["emulated_seconds"]

    pairs = [nx.Graph([(0, 1), (2, 3)]), nx.Graph([(0, 2), (1, 3)]), nx.Graph([(0, 3), (1, 2)])]
    assert seconds(["complete:4"]) == pytest.approx(3 * seconds(pairs))


@pytest.mark.parametrize(
    ("varying", "settings", "message"),
    [
        (ARROWS, {"protocol": "dsgt"}, "iteration 0: it needs a doubly stochastic W"),
        ([PATH, PAIR], {"protocol": "extra"}, "extra needs fixed weights"),
        ([nx.Graph([(0, 1)]), PAIR], {}, "not strongly connected even together"),
        ([PATH, 7], {}, r"varying\[2\]: a int is not a graph"),
        (lambda k: [STAR][k], {}, r"<lambda>\(1\) raised IndexError"),
        ([STAR], {"graph": "ring:4"}, "leave out topology.graph"),
        ([], {}, "a list of graphs or a function"),
    ],
)
def test_what_cannot_run_is_refused(varying, settings, message):
    with pytest.raises(InputError, match=message):
        run(varying, **{"protocol": "dgd"} | settings)
