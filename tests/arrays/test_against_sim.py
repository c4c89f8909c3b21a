"""The engine gives the runs of sim, whose drivers play every message through."""

from itertools import count

import numpy as np
import pytest
from scipy import sparse

import netemu
from tests.arrays.same import on_both

SLOW = {"latency": "5ms", "jitter": "3ms"}
SINGLE = [
    {"links": ["0 -> 1"], "latency": "9ms", "loss": 0.4, "burst": 3},
    {"links": ["2 -> 1"], "jitter": "1ms", "distribution": "exponential", "duplicate": 0.3},
]
LINKS = {
    "perfect": {},
    "latency": {"latency": "5ms"},
    "async": {"latency": "5ms", "pacing": "async"},
    "loss": {"loss": 0.3},
    "bursts": {"loss": 0.3, "burst": 5},
    "short-bursts": {"loss": 0.4, "burst": 1},
    "corruption": {"loss": 0.2, "burst": 3, "corrupt": 0.2},
    "duplicates": {"loss": 0.1, "duplicate": 0.5, "window": "4ms", **SLOW},
    "normal": {"loss": 0.1, "distribution": "normal", "window": "6ms", **SLOW},
    "exponential": {"distribution": "exponential", **SLOW},
    "pareto": {"loss": 0.2, "distribution": "pareto", "window": "6ms", **SLOW},
    "always-late": {"latency": "20ms", "jitter": "10ms", "window": "2ms"},
    "steadily-late": {"latency": "7ms", "window": "2ms"},
    "no-recovery": {"loss": 0.2, "recovery": "none", "window": "6ms", **SLOW},
    "retransmit": {"loss": 0.3, "burst": 4, "corrupt": 0.1, "recovery": "retransmit", **SLOW},
    "async-retransmit": {"loss": 0.3, "recovery": "retransmit", "window": "9ms", **SLOW},
    "single-links": {"links": {"latency": "2ms", "override": SINGLE}},
    "single-links-sync": {"links": {"recovery": "retransmit", "override": SINGLE}},
}


@netemu.protocol(tolerates_loss=True, matrix="W", local=True, stacks=True)
async def local_steps(node):
    x = node.x0
    for k in count():
        x = x - node.step(k) * node.gradient(x)
        if k % 4 == 3:
            x = await node.average(x)
        yield x


@pytest.mark.parametrize("links", LINKS)
def test_every_kind_of_link(links):
    on_both(**LINKS[links])


@pytest.mark.parametrize("protocol", ["dsgt", "pull-sum"])
def test_late_messages_with_two_parts_or_with_low_words(protocol):
    stacked, _ = on_both(protocol=protocol, **LINKS["pareto"])
    assert stacked.summary["messages_late"] > 100


@pytest.mark.parametrize("links", ["loss", "pareto", "always-late"])
def test_long_messages_of_which_only_the_missed_are_held(links):
    on_both(protocol="push-sum", dimension=300, iterations=40, **LINKS[links])


@pytest.mark.parametrize("links", ["bursts", "retransmit"])
def test_fates_and_delays_carry_on_from_block_to_block(links):
    on_both(topology="ring:3", protocol="dgd", iterations=2500, **SLOW | LINKS[links])


@pytest.mark.parametrize("links", [{}, {"loss": 0.2, "latency": "3ms", "jitter": "2ms"}])
def test_long_messages_are_mixed_by_sparse_products_on_a_small_graph_too(links):
    long = {"kind": "least-squares", "dimension": 2500, "rows": 1}
    on_both(topology="cycle:80", protocol="dsgt", problem=long, step=1e-4, iterations=8, **links)


@pytest.mark.slow
def test_a_graph_that_is_mixed_by_sparse_products():
    on_both(topology="exponential:160", protocol="dsgt", iterations=8, **LINKS["pareto"])


@pytest.mark.parametrize("links", ["perfect", "loss", "retransmit"])
def test_bytes_are_exact_where_no_map_is_flooded(links):
    stacked, simulated = on_both(topology="cycle:5", protocol="dsgt", **LINKS[links])
    assert stacked.summary["discovery"] == simulated.summary["discovery"]
    assert stacked.metrics.bytes.tolist() == simulated.metrics.bytes.tolist()
    assert stacked.links.bytes.tolist() == simulated.links.bytes.tolist()
    assert stacked.event_rows == simulated.event_rows


@pytest.mark.parametrize("links", ["perfect", "latency", "retransmit"])
@pytest.mark.parametrize(
    ("varying", "graph"), [("matching", "cycle:7"), ("one-peer", "exponential:8")]
)
def test_varying_weights(varying, graph, links):
    on_both(topology={"graph": graph, "varying": varying}, protocol="ss-dsgt", **LINKS[links])


@pytest.mark.parametrize("links", ["perfect", "retransmit"])
@pytest.mark.parametrize("protocol", ["push-pull", "dgd"])
def test_a_list_of_graphs(protocol, links):
    ring = np.roll(np.eye(5), 1, axis=1)
    graphs = [ring, ring @ ring, ring + ring.T, ring]
    on_both(topology={"varying": graphs}, protocol=protocol, **LINKS[links])


@pytest.mark.parametrize("length", [{"iterations": 122}, {"duration": "0.7s"}])
@pytest.mark.parametrize("protocol", ["mg-pull-sum-gt", local_steps])
@pytest.mark.parametrize(
    "links",
    [
        LINKS["pareto"],
        LINKS["latency"] | {"pacing": "sync"},
        LINKS["retransmit"] | {"pacing": "sync"},
    ],
)
def test_a_run_ends_where_its_drivers_would(links, protocol, length):
    on_both(protocol=protocol, **links, **length)


@pytest.mark.parametrize(
    "problem",
    [
        {"batch": 8},
        {"batch": 8, "noise": 0.1, "nonconvex": 0.1, "iterations": 270},
        {"problem": "least-squares", "batch": 8},
        {"rows": 100, "dimension": 80, "batch": 60},
        {"problem": "least-squares", "rows": 100, "dimension": 80, "batch": 60, "step": 0.01},
        {"problem": "least-squares", "split": "dirichlet:5"},
        {"split": "dirichlet:0.05"},
        {"split": "dirichlet:0.05", "batch": 8},
        {"problem": "average", "noise": 0.1, "rows": 3},
        {"problem": "mlp", "hidden": [4], "batch": 8, "iterations": 30},
        {"problem": "mlp", "hidden": [4], "protocol": "dsgt", "loss": 0.2, "iterations": 30},
        {"problem": "mlp", "hidden": [5, 3], "split": "dirichlet:1", "noise": 0.1, "iterations": 9},
        {"protocol": "nids", "topology": "cycle:5", "schedule": "cosine"},
        {"topology": "ring:1"},
    ],
    ids=str,
)
def test_every_kind_of_problem(problem):
    on_both(**problem)


def test_sparse_rows():
    features = sparse.random_array((70, 1200), density=0.02, rng=0, format="csr")
    on_both(data=(features, np.arange(70) % 2), iterations=20)


def test_a_start_from_an_earlier_run():
    earlier, _ = on_both(iterations=10)
    later, _ = on_both(iterations=10, start=earlier)
    assert later.summary["distance"] < earlier.summary["distance"]


@pytest.mark.parametrize("stop", [False, True])
@pytest.mark.parametrize("problem", [{}, {"nonconvex": 0.01}])
def test_a_target_costs_the_same(problem, stop):
    settings = {"topology": "cycle:5", "protocol": "dsgt", "step": 0.5, "iterations": 400}
    stacked, simulated = on_both(target=1e-3, stop_at_target=stop, loss=0.2, **settings, **problem)
    assert stacked.summary["target"] == simulated.summary["target"]
    assert stacked.summary["target"]["reached"]
    assert (stacked.summary["iterations"] < 400) == stop


def test_a_run_diverges_in_the_same_iteration():
    settings = {"problem": "least-squares", "topology": "complete:4", "step": 50}
    with pytest.warns(RuntimeWarning, match="diverged"):
        stacked, simulated = (netemu.run(engine=e, **settings).summary for e in ("arrays", "sim"))
    assert stacked["status"] == "diverged"
    assert stacked["reason"] == simulated["reason"]
