import numpy as np
import pytest

from netemu.errors import InputError
from netemu.topology import load_graph
from netemu.topology.assemble import assemble
from netemu.topology.files import read_listing

RADIO = {"edge_value": "delivery", "largest_part": True}


@pytest.mark.parametrize(
    ("name", "settings", "nodes", "edges"),
    [
        ("36_nodes.edges", {}, 36, 218),
        ("Abilene.gml", {}, 11, 2 * 14),
        ("Abilene.json", {}, 11, 2 * 14),
        ("Airtel.gml", {}, 16, 2 * 26),
        ("Geant2012.graphml", {}, 40, 2 * 61),
        ("network_directed_lossy.gml", {}, 7, 42),
        ("aws-latencies.csv", {"edge_value": "latency"}, 13, 156),
        ("intel_lab_connectivity.txt", RADIO | {"min_delivery": 0.1}, 53, 969),
    ],
)
def test_the_counts(shared, name, settings, nodes, edges):
    graph = load_graph(shared / "topologies" / name, **settings)
    assert (len(graph.names), len(graph.edges)) == (nodes, edges)


def test_the_advice_leads_to_the_radio_network(shared):
    path = shared / "topologies" / "intel_lab_connectivity.txt"
    with pytest.raises(InputError, match=r"column 3.*topology.edge_value"):
        load_graph(path)
    with pytest.raises(InputError, match=r"0, 5; set topology.largest_part=true.*53 of 55"):
        load_graph(path, edge_value="delivery")
    losses = [link["loss"] for link in load_graph(path, **RADIO, min_delivery=0.1).links.values()]
    assert np.mean(losses) == pytest.approx(0.68, abs=0.005)


def test_the_whole_radio_network(shared):
    listing = read_listing(shared / "topologies" / "intel_lab_connectivity.txt", zeros=False)
    graph = assemble("radios", listing, "delivery", min_delivery=None, two_way=False)
    assert (len(graph.names), len(graph.edges)) == (55, 2458)


def test_the_advice_leads_to_the_largest_part(shared):
    path = shared / "topologies" / "hartford_drug.edgelist"
    with pytest.raises(InputError, match=r"largest_part=true.*27 of 212"):
        load_graph(path)
    assert len(load_graph(path, largest_part=True).names) == 27


def test_the_row_of_a_latency_matrix_sends(shared):
    graph = load_graph(shared / "topologies" / "aws-latencies.csv", edge_value="latency")
    tokyo, seoul = map(graph.names.index, ("Tokyo", "Seoul"))
    assert graph.links[tokyo, seoul] == {"latency": 16_000_000}
    assert graph.links[seoul, tokyo] == {"latency": 17_000_000}
