"""A new W each iteration."""

from itertools import islice

import numpy as np
import pytest

import netemu
from netemu.topology import load_graph
from netemu.topology.varying import partners
from tests import recursions
from tests.quadratics import Quadratics

QUADRATICS = Quadratics(8)
KINDS = [("exponential:8", "one-peer"), ("cycle:8", "matching")]


def run(graph, kind, **settings):
    topology = {"graph": graph, "varying": kind}
    return netemu.run(topology=topology, problem=QUADRATICS.problem, **{"engine": "sim"} | settings)


@pytest.mark.parametrize(("graph", "kind"), KINDS)
def test_dsgt_follows_the_recursion_and_pays_only_for_the_links_in_use(graph, kind):
    if kind == "one-peer":
        heard = [(np.arange(8) - 2 ** (k % 3)) % 8 for k in range(30)]
    else:
        heard = partners(load_graph(graph), kind, 30, 0)[:30]
    iterates = recursions.dsgt(
        np.eye(8),
        np.zeros((8, 3)),
        QUADRATICS.gradients,
        lambda k: 0.05,
        matrices=lambda k: (np.eye(8) + np.eye(8)[heard[k]]) / 2,
    )
    result = run(graph, kind, protocol="dsgt", step=0.05, iterations=30)
    np.testing.assert_allclose(result.x, list(islice(iterates, 30))[-1], rtol=0, atol=1e-10)
    summary = result.summary
    used = (np.array(heard) != np.arange(8)).sum()
    assert summary["messages_sent"] - summary["discovery"]["messages"] == used


@pytest.mark.parametrize("protocol", ["dsgt", "ss-dsgt"])
@pytest.mark.parametrize(("graph", "kind"), KINDS)
@pytest.mark.slow
def test_it_is_exact_over_retransmitting_links_on_both_engines(graph, kind, protocol):
    settings = {"protocol": protocol, "iterations": 800, "loss": 0.2, "recovery": "retransmit"}
    result = run(graph, kind, **settings)
    assert np.abs(result.x - QUADRATICS.optimum).max() < 1e-8
    assert run(graph, kind, engine="processes", **settings).x.tobytes() == result.x.tobytes()


@pytest.mark.parametrize(("graph", "kind"), [("grid:6", "matching"), ("exponential:8", "one-peer")])
@pytest.mark.parametrize("read", ["before", "after"])
def test_the_row_of_a_node_is_that_of_its_exchange(graph, kind, read):
    @netemu.protocol(matrix="W", varying=True, averages=True)
    async def by_hand(node):
        x = node.x0
        while True:
            row = node.row
            heard = await node.broadcast(x) | {node.id: x}
            row = row if read == "before" else node.row
            assert row.keys() == heard.keys()
            x = sum(row[sender] * value for sender, value in heard.items())
            yield x

    @netemu.protocol(matrix="W", varying=True, averages=True)
    async def built_in(node):
        x = node.x0
        while True:
            x = await node.average(x)
            yield x

    usual = {"topology": graph, "varying": kind, "engine": "sim", "iterations": 7}
    ours, theirs = (netemu.run(protocol=rule, **usual).x for rule in (by_hand, built_in))
    np.testing.assert_allclose(ours, theirs, atol=1e-14)
