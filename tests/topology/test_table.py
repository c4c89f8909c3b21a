import tomllib
from datetime import timedelta
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import tomli_w
from scipy import sparse

from netemu.errors import InputError
from netemu.plan.topology import build_graph
from netemu.recording.resolved import saved_topology
from netemu.scenario.topology import TopologyTable

RING = np.roll(np.eye(4), 1, axis=1)


def built(graph, **settings):
    return build_graph(TopologyTable(graph=graph, **settings), seed=0)


@pytest.mark.parametrize(
    "graph",
    [
        nx.DiGraph(RING),
        nx.MultiDiGraph([(0, 1), (0, 1), (1, 2), (2, 3), (3, 0), (3, 3)]),
        RING,
        RING.astype(bool),
        RING.tolist(),
        sparse.csr_array(RING),
        pd.DataFrame(RING),
        pd.DataFrame({"source": [0, 1, 2, 3], "target": [1, 2, 3, 0]}),
        built("ring:4"),
    ],
    ids=type,
)
def test_python_objects_are_graphs(graph):
    assert built(graph).edges == [(3, 0), (0, 1), (1, 2), (2, 3)]


def test_one_node_alone_is_a_graph():
    assert built(nx.empty_graph(["solo"])).names == ("solo",)
    assert built(np.ones((1, 1))).map.a.tolist() == [1]


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (nx.karate_club_graph(), "'weight' could mean"),
        (nx.Graph([(1, "1")]), "name them apart"),
        (nx.Graph(), "no nodes"),
        (np.ones((3, 2)), "not a square matrix"),
        ([(0, 1), (1, 0)], r"networkx.DiGraph\(edges\)"),
        (np.ones((3000, 3000), bool), "past the limit"),
    ],
)
def test_a_doubtful_object_is_refused(graph, message):
    with pytest.raises(InputError, match=message):
        built(graph)


def test_a_saved_graph_is_the_same_to_the_bit(tmp_path):
    rng = np.random.default_rng(0)
    source = nx.grid_2d_graph(3, 3).to_directed()
    for _, _, data in source.edges(data=True):
        data.update(weight=rng.random(), delivery=rng.random(), jitter=rng.random())
        data.update(latency=timedelta(seconds=rng.random()), bandwidth=f"{rng.random()}Mbit/s")
    source.add_edge((0, 0), (0, 0), weight=0)
    source.add_edge((0, 0), "stray")
    table = TopologyTable(graph=source, edge_value="mix", largest_part=True, varying="matching")
    graph = build_graph(table, 0)
    text = tomli_w.dumps(saved_topology(table, graph, tmp_path).model_dump(exclude_none=True))
    reread = TopologyTable(**tomllib.loads(text))
    again = build_graph(reread, 0)
    assert (again.name, again.names, again.links) == (graph.name, graph.names, graph.links)
    assert again.map.fingerprint == graph.map.fingerprint
    assert reread.varying == "matching"


def test_only_paths_are_made_absolute():
    folder = Path("/scenarios")
    assert TopologyTable(graph="a/b.gml").relative_to(folder).graph == "/scenarios/a/b.gml"
    for graph in ("cycle:20", "ring3", "/elsewhere.gml", RING):
        assert np.array_equal(TopologyTable(graph=graph).relative_to(folder).graph, graph)
