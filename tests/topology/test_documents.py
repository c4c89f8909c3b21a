import json

import networkx as nx
import pytest

from netemu.errors import InputError

WRITERS = {
    "gml": lambda graph: "\n".join(nx.generate_gml(graph)),
    "graphml": lambda graph: "\n".join(nx.generate_graphml(graph)),
    "edges": lambda graph: json.dumps(nx.node_link_data(graph, edges="edges")),
    "links": lambda graph: json.dumps(nx.node_link_data(graph, edges="links")),
}


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_what_networkx_writes_is_read_back(read, write):
    graph = nx.DiGraph()
    graph.add_edge("Åre", "b", latency=2.5, packet_loss=0.25, dist=900)
    graph.add_edge("b", "c", bandwidth="1 Mbit/s", mix=2.0)
    graph.add_edge("c", "Åre", delivery=0.75)
    found = read(write(graph))
    assert found.names == ("b", "c", "Åre")
    assert found.links == {
        (2, 0): {"latency": 2_500_000, "loss": 0.25},
        (0, 1): {"bandwidth": 1e6},
        (1, 2): {"loss": 0.25},
    }
    assert found.map.dense(found.map.mix)[1, 0] == 2
    assert len(read(write(nx.path_graph(4))).edges) == 6


def test_gml_with_parallel_edges_and_repeated_labels(read):
    graph = read(
        'graph [ node [ id 4 label "x" ] node [ id 7 label "x" ]\n'
        "edge [ source 4 target 7 ] edge [ source 7 target 4 ] edge [ source 4 target 4 ] ]"
    )
    assert (graph.names, graph.edges) == (("4", "7"), [(1, 0), (0, 1)])


def test_shadows_hosts_give_the_rates_that_their_links_share(read):
    graph = read(
        'graph [ node [ id 0 host_bandwidth_up "1 Mbit" host_bandwidth_down "8 Mbit" ]\n'
        'node [ id 1 host_bandwidth_up "9 Mbit" host_bandwidth_down "9 Mbit" ]\n'
        'edge [ source 0 target 1 latency "70 us" jitter "0 ms" ] ]'
    )
    times = {"latency": 70_000, "jitter": 0}
    assert graph.links == {(0, 1): times, (1, 0): times}
    assert (graph.uplinks, graph.downlinks) == ({0: 1e6, 1: 9e6}, {0: 8e6, 1: 9e6})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("graph [ node [ id 0 ", "cannot be read as GML"),
        ("<html></html>", "cannot be read as GraphML"),
        ('{"a": ["b"]}', '"nodes" and "edges"'),
        ('{"nodes": [{"id": 1}], "edges": [{"source": 1}]}', "no 'target'"),
        ('{"nodes": [{"id": 1}], "edges": [{"source": 1, "target": "1"}]}', "ends at '1'"),
        ('{"edges": [{"source": 1, "target": 2, "weight": 4}]}', "'weight' could mean"),
    ],
)
def test_a_malformed_document_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
