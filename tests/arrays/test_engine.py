"""What the engine refuses, how it ends, and what it keeps exact and small."""

import signal
import tracemalloc
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
import pandas as pd
import pytest

import netemu
from netemu.agent import Node
from netemu.arrays.node import StackedNode
from netemu.arrays.support import obstacle
from netemu.plan.network import Network
from netemu.prepare import make_plan
from netemu.protocols import PROTOCOLS
from netemu.scenario.load import load_scenario
from netemu.testing import assert_same_bits
from netemu.topology import load_graph
from netemu.topology.hops import most_hops
from tests.arrays.same import on_both


def run(**settings):
    usual = {"engine": "arrays", "topology": "cycle:6+3", "step": 0.05, "iterations": 50}
    return netemu.run(**usual | settings)


def descent_with(change, **traits):
    @netemu.protocol(**{"stacks": True} | traits)
    async def descent(node):
        x = node.x0
        for k in count():
            x = await node.average(x - node.step(k) * change(node, x, node.gradient(x)))
            yield x

    return descent


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"bandwidth": "1Mbit/s"}, "links.bandwidth"),
        ({"mtu": 100, "loss": 0.1}, "links.mtu"),
        ({"links": {"override": [{"links": ["0 -> 1"], "mtu": 50}]}}, "a link's mtu"),
        ({"faults": [{"kind": "crash", "nodes": [1], "at": "5ms"}]}, "faults"),
        ({"timeout": "20ms", "loss": 0.1}, "agents.timeout"),
        ({"trace": True}, "trace"),
        ({"protocol": "gt-saga"}, "gt-saga is not declared with stacks=True"),
    ],
)
def test_what_it_cannot_do_is_refused_in_favour_of_sim(settings, cause):
    with pytest.raises(netemu.InputError, match=f"{cause}; use --engine sim$"):
        run(**settings)


def test_too_many_agents_for_the_diagonals_are_refused_before_the_run(monkeypatch):
    monkeypatch.setattr("netemu.arrays.support.MOST_DIAGONALS", 5)
    with pytest.raises(netemu.InputError, match="pull-sum-gt need no diagonal"):
        run(protocol="pull-diag-gt", topology="cycle:6")


def test_the_wall_clock_is_refused():
    with pytest.raises(netemu.InputError, match="use --engine processes"):
        run(clock="wall")


def test_a_property_of_the_network_that_it_has_not_heard_of_is_refused():
    @dataclass(frozen=True)
    class Stormy(Network):
        weather: str = "fair"

    draft = make_plan(load_scenario(None, {"step": 0.1})).draft
    for weather, cause in [("fair", None), ("foul", "it does not emulate the network's weather")]:
        network = Stormy(draft.network.map, draft.network.models, weather=weather)
        stormy = type(draft)(draft.scenario, network, draft.method, draft.rehearsal, draft.pacing)
        assert obstacle(stormy, 10) == cause


def test_no_member_of_node_is_lost_in_silence():
    assert {name for name in vars(Node) if not name.startswith("_")} <= set(dir(StackedNode))
    with pytest.raises(netemu.InputError, match=r"node\.row, which has no stacked form"):
        run(protocol=descent_with(lambda node, x, g: g * len(node.row)))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda node, x, g: g / np.linalg.norm(g), "x is wrong from iteration 1"),
        (lambda node, x, g: g * min(1, 1e4 / np.abs(g).max()), "x is wrong"),
        (lambda node, x, g: g * (np.linalg.norm(g) > 0.003), "x is wrong"),
        (lambda node, x, g: g - g.mean() * (node.iteration > 40), "x is wrong from iteration 42"),
        (lambda node, x, g: g * np.sqrt(g @ g), "when stacked it fails: ValueError"),
        (lambda node, x, g: g + node.rng.normal(), r"node\.rng"),
        (lambda node, x, g: node.gradient(x, [0]), r"node\.gradient\(x, rows\)"),
    ],
)
def test_a_protocol_that_is_wrong_when_stacked_is_caught_before_the_run(change, cause, tmp_path):
    with pytest.raises(netemu.InputError, match=f"{cause}.*use --engine sim"):
        run(protocol=descent_with(change), out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("dimension", [5, 6])
def test_a_mix_up_of_the_axes_is_caught_in_any_dimension(dimension):
    with pytest.raises(netemu.InputError, match="x is wrong from iteration 1"):
        run(protocol=descent_with(lambda node, x, g: g / len(x)), dimension=dimension)


def test_a_logged_value_that_is_wrong_when_stacked_is_caught():
    def change(node, x, g):
        node.log(merit=node.value(x) + np.linalg.norm(g))
        return g

    with pytest.raises(netemu.InputError, match="logged merit is wrong from iteration 1"):
        run(protocol=descent_with(change))


def test_a_protocol_that_is_right_when_stacked_runs():
    def change(node, x, g):
        node.log(f=node.value(x), rounding=((x + g) - x - g).sum(axis=-1))
        clipped = g / np.maximum(np.linalg.norm(g, axis=-1, keepdims=True), 0.1)
        return node.prox(clipped, 0.1) * (1 + node.id) / (1 + node.value(x))

    on_both(protocol=descent_with(change, tolerates_loss=True), loss=0.2)


def test_it_repeats_itself_to_the_bit_and_its_folder_reads_back(tmp_path):
    settings = {"loss": 0.2, "latency": "5ms", "jitter": "3ms", "batch": 8}
    first = run(out=tmp_path / "arrays", **settings)
    assert_same_bits(first, netemu.run(tmp_path / "arrays" / "scenario.toml"))
    loaded = netemu.load(tmp_path / "arrays")
    assert_same_bits(first, loaded)
    pd.testing.assert_frame_equal(first.agents, loaded.agents)
    run(out=tmp_path / "sim", **settings | {"engine": "sim"})
    files = [sorted(path.name for path in folder.iterdir()) for folder in tmp_path.iterdir()]
    assert files[0] == files[1]


def test_taking_the_agents_in_groups_changes_no_bit(monkeypatch):
    def x_with(cache_bytes):
        monkeypatch.setattr("netemu.objectives.stacked._CACHE_BYTES", cache_bytes)
        return run(topology="exponential:400", iterations=3).x

    np.testing.assert_array_equal(x_with(2**16), x_with(2**30))


def test_names_stay_text_in_its_tables(tmp_path):
    names = ["=1+1", 'a,"b"', "c\nd"]
    graph = pd.DataFrame({"source": names, "target": names[1:] + names[:1]})
    run(topology=graph, out=tmp_path / "run")
    assert "\n'=1+1," in (tmp_path / "run" / "links.csv").read_text()
    assert sorted(netemu.load(tmp_path / "run").links.sender) == sorted(names)


@pytest.mark.parametrize("links", [{}, {"loss": 0.2}, {"latency": "3ms", "jitter": "1ms"}])
def test_an_interrupt_keeps_what_was_measured(links, tmp_path):
    def change(node, x, g):
        if node.iteration == 100:
            signal.raise_signal(signal.SIGINT)
        return g

    protocol = descent_with(change, tolerates_loss=True)
    with pytest.raises(KeyboardInterrupt):
        run(protocol=protocol, iterations=10**6, out=tmp_path / "run", **links)
    result = netemu.load(tmp_path / "run")
    assert (result.summary["status"], result.summary["iterations"]) == ("interrupted", 100)
    assert np.isfinite(result.x).all()
    assert result.links.sent.min() >= 100


@pytest.mark.filterwarnings("ignore:the run failed")
def test_a_protocol_that_raises_fails_the_run():
    result = run(
        protocol=descent_with(lambda node, x, g: g + 0 / (node.iteration - 90)), iterations=99
    )
    assert result.summary["status"] == "failed"
    assert result.summary["reason"].startswith("ZeroDivisionError")


@pytest.mark.parametrize("protocol", ["pull-sum", "push-diging"])
def test_a_mass_does_not_drift_as_its_running_sum_grows(protocol):
    """In float64 alone, the error after so many offers would be about 1e-12."""
    result = run(protocol=protocol, topology="ring:3", step=0.5, loss=0.2, iterations=8000)
    assert result.summary["distance"] < 2e-14


@pytest.mark.slow
def test_memory_is_in_proportion_to_the_edges():
    def peak(agents):
        tracemalloc.start()
        result = run(topology=f"exponential:{agents}", iterations=3, rows=1, dimension=2)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most / len(result.link_rows)

    peak(5000)  # which imports SciPy
    assert peak(10_000) < 400


@pytest.mark.parametrize(
    ("graph", "diameter", "slack"),
    [("ring:5000", 4999, 1), ("exponential:8192", 13, 1), ("grid:70x70", 138, 2)],
)
def test_a_large_graph_has_its_diameter_or_a_close_bound(graph, diameter, slack):
    assert diameter <= most_hops(load_graph(graph).map) <= slack * diameter


def test_a_sweep_uses_it_wherever_it_can_serve(tmp_path):
    narrow = tmp_path / "narrow.csv"
    narrow.write_text("source,target,bandwidth\n0,1,1Mbit/s\n1,0,1Mbit/s\n")
    vary = {"topology": ["ring:2", narrow], "protocol": ["dsgt", "gt-saga"]}
    sweep = netemu.sweep(vary=vary, step=0.1, iterations=5, jobs=1, out=tmp_path / "sweep")
    assert [cell.summary["engine"] for cell in sweep.cells] == ["arrays", "sim", "sim", "sim"]
    assert 'engine = "arrays"' in sweep.cells[0].result.scenario


def test_a_cell_whose_agents_do_not_all_start_together_is_that_of_sim():
    settings = {"topology": "ring:4", "loss": 0.9, "step": 0.05, "iterations": 20}
    sweep = netemu.sweep(vary={"seed": list(range(6))}, jobs=1, **settings)
    assert {cell.summary["engine"] for cell in sweep.cells} == {"arrays", "sim"}
    for cell in sweep.cells:
        simulated = netemu.run(engine="sim", **settings, **cell.settings)
        np.testing.assert_allclose(cell.result.x, simulated.x, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    "settings",
    [
        {"loss": 0.2, "batch": 8, "noise": 0.01},
        pytest.param({"protocol": "nids", "topology": "cycle:4"}, marks=pytest.mark.slow),
        pytest.param({"problem": "mlp", "hidden": [3]}, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_the_automatic_step_is_tried_on_it_and_is_that_of_sim(settings, monkeypatch):
    def steps(engine):
        usual = {"topology": "ring:3", "iterations": 60, "engine": engine}
        return make_plan(load_scenario(None, usual | settings)).steps

    stacked = steps("processes")
    assert stacked == steps("arrays")
    assert stacked.tried_on == "arrays"
    monkeypatch.setattr("netemu.autostep.on_arrays.plain_obstacle", lambda *_: "none")
    simulated = steps("processes")
    assert (simulated.tried_on, simulated.base) == ("sim", stacked.base)


def test_a_users_stacked_protocol_is_checked_once_for_all_the_parts(monkeypatch):
    checks = []
    monkeypatch.setattr(
        "netemu.autostep.on_arrays.mistake_when_stacked", lambda *_: checks.append(1)
    )
    own = replace(PROTOCOLS["dsgt"], local=False)
    halves = {"kind": "partition", "nodes": [0, 1], "at": "5ms"}
    settings = {"protocol": own, "topology": "complete:4", "iterations": 60, "faults": [halves]}
    steps = make_plan(load_scenario(None, settings)).steps
    assert (len(steps.foreseen), steps.tried_on, len(checks)) == (3, "arrays", 1)


def test_the_summary_says_where_the_step_was_tried():
    assert run(step="auto", engine="sim").summary["step_tried_on"] == "arrays"
    assert run().summary["step_tried_on"] is None
