"""Measured traces. The Grenoble and workplace runs take minutes, and are whole with NETEMU_FULL."""

import pytest

import netemu
from netemu.topology import load_graph
from tests.faults.bench import FULL
from tests.moving.networks import epoch_times

CONTACTS = "traces/workplace_InVS_tij.dat.zip"
COLUMNS = ["time", "source", "target"]


def test_the_workplace_contacts_are_read_whole(shared):
    graph = load_graph(shared / CONTACTS, columns=COLUMNS)
    assert (len(graph.names), len(graph.edges)) == (92, 2 * 755)
    slots = 0
    for trace in graph.traces.values():
        ends = [*trace.times[1:], trace.period]
        slots += sum(e - t for t, e, up in zip(trace.times, ends, trace.up, strict=True) if up)
    assert slots == 2 * 9827 * 20 * 10**9


@pytest.mark.slow
def test_the_grenoble_radios_reach_the_optimum_on_banknote(shared):
    target = 1e-6 if FULL else 0.2
    result = netemu.run(
        topology={"graph": shared / "traces/grenoble.k7.gz", "time_scale": 86_400},
        problem={"kind": "logistic", "data": shared / "datasets/data_banknote_authentication.txt"},
        iterations=70_000 if FULL else 1500,
        target=target,
        stop_at_target=True,
        engine="sim",
    )
    print(result)
    assert (len(result.nodes), len(result.links)) == (50, 477)
    assert result.summary["distance"] <= target


@pytest.mark.slow
def test_on_the_workplace_contacts_the_error_keeps_falling(shared):
    topology = {"graph": shared / CONTACTS, "columns": COLUMNS, "time_scale": 400_000}
    iterations = 100_000 if FULL else 2200
    result = netemu.run(topology=topology, protocol="dsgt", iterations=iterations, engine="sim")
    print(result)
    curve = result.metrics
    error, share = ("distance", 0.8) if FULL else ("mean_distance", 0.5)
    assert curve[error].iloc[-1] < curve[curve.iteration <= share * iterations][error].iloc[-1]


@pytest.mark.slow
def test_the_four_second_gap_of_the_lte_trace_starts_no_epoch(shared):
    lte = shared / "traces/ATT-LTE-driving-2016.up"
    result = netemu.run(topology="ring:3", bandwidth=lte, duration="26s", engine="sim", trace=True)
    print(epoch_times(result).tolist())
    assert result.trace.arrived.sort_values().diff().max() == pytest.approx(4.061, abs=0.01)
    assert epoch_times(result).max() < 20  # the gap is from 20.8 s to 24.9 s
    assert result.summary["distance"] < 1e-6
