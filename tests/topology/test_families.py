import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from netemu.errors import InputError
from netemu.topology import FAMILIES, load_graph, parts, strong_parts

SIZED = sorted({usage.split(":")[0] for usage in FAMILIES if ":" in usage})


def numbered(graph):
    return nx.convert_node_labels_to_integers(graph, ordering="sorted").to_directed()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ring:7", nx.cycle_graph(7, nx.DiGraph)),
        ("cycle:7", nx.cycle_graph(7)),
        ("Complete: 5", nx.complete_graph(5)),
        ("star:6", nx.star_graph(5)),
        ("grid:3x4", nx.grid_2d_graph(3, 4)),
        ("grid:12", nx.grid_2d_graph(3, 4)),
        ("torus:3x5", nx.grid_2d_graph(3, 5, periodic=True)),
        ("torus:2x2", nx.grid_2d_graph(2, 2)),
        ("exponential:8", nx.DiGraph((i, (i + d) % 8) for i in range(8) for d in (1, 2, 4))),
        ("random:6:1", nx.complete_graph(6)),
        ("geometric:6:1.5", nx.complete_graph(6)),
        ("cycle:6+18", nx.complete_graph(6)),
    ],
)
def test_a_family_has_the_edges_of_networkx(name, expected):
    assert sorted(load_graph(name).edges) == sorted(numbered(expected).edges)


@pytest.mark.parametrize("kind", SIZED)
@pytest.mark.parametrize("n", [1, 2, 3, 17])
def test_every_family_is_a_well_formed_map_at_any_size(kind, n):
    graph = load_graph(f"{kind}:{n}")
    pairs = list(zip(graph.map.receivers.tolist(), graph.map.senders.tolist(), strict=True))
    assert graph.names == tuple(map(str, range(n)))
    assert pairs == sorted(set(pairs) | {(i, i) for i in range(n)})
    assert nx.is_strongly_connected(nx.DiGraph(pairs))
    assert np.allclose(graph.map.dense(graph.map.a).sum(axis=1), 1)


def test_the_cycle_carries_its_weights():
    edges, pair = load_graph("cycle:5").map, load_graph("cycle:2").map
    assert edges.dense(edges.a)[0].tolist() == [0.5, 0.25, 0, 0, 0.25]
    assert pair.a.tolist() == [0.5] * 4


@pytest.mark.parametrize("n", [1, 2, 6])
def test_skewed_is_the_papers_matrix(n):
    expected = np.zeros((n, n))
    for i in range(n):
        expected[i, 0] += 0.5
        expected[i, (i + 1) % n] += 0.5
    edges = load_graph(f"skewed:{n}").map
    assert np.array_equal(edges.dense(edges.a), expected)


@pytest.mark.parametrize("name", ["random:30", "geometric:30", "cycle:30+9"])
def test_the_seed_decides_a_random_graph(name):
    assert load_graph(name, seed=1).edges == load_graph(name, seed=1).edges
    assert load_graph(name, seed=1).edges != load_graph(name, seed=2).edges
    assert not load_graph(name).map.two_way


def test_random_families_follow_their_parameters():
    assert len(load_graph("cycle:20+20").edges) == 60
    assert len(load_graph("random:200:0.1").edges) == pytest.approx(0.1 * 200 * 199, rel=0.05)
    graph = load_graph("geometric:80:0.2")
    gaps = np.linalg.norm(graph.positions[:, None] - graph.positions, axis=2)
    linked = graph.map.dense(graph.map.mix) > 0
    assert linked[gaps <= 0.2].all() and not linked[gaps > 0.3].any()


def test_two_way_adds_the_reverse_edges():
    assert load_graph("ring:6", two_way=True).edges == load_graph("cycle:6").edges


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("complete:1000000", "limit of 100,000"),
        ("complete:50000", "limit of 5,000,000"),
        ("random:50000:0.5", "limit of 5,000,000"),
        ("geometric:50000:0.5", "limit of 5,000,000"),
        ("grid:1000x1000", "limit of 100,000"),
        ("skewed:5000", "at most skewed:1000"),
        ("cycle", "as in cycle:20"),
        ("ring:0", "at least one node"),
        ("ring:-3", "ring:N"),
        ("grid:3x0", "no nodes"),
        ("paper-ring3:40", "always has 20 nodes"),
        ("random:9:2", "from 0 to 1"),
        ("random:30:0.001", "not strongly connected.*raise the last number"),
        ("cycle:4+5", "room for 4"),
        ("cylce:20", "did you mean cycle:N"),
        ("missing.gml", "no graph file 'missing.gml'"),
    ],
)
def test_a_bad_name_is_refused_with_the_way_out(name, message):
    with pytest.raises(InputError, match=message):
        load_graph(name)


def test_families_need_no_heavy_library():
    code = (
        "import sys; from netemu.topology import load_graph, varying\n"
        f"for kind in {SIZED}: load_graph(kind + ':30')\n"
        "varying.varying_gap(varying.partners(load_graph('cycle:9'), 'matching', 9, 0))\n"
        "print({'scipy', 'networkx', 'pandas', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), max_size=30), st.booleans())
def test_strong_parts_agree_with_networkx(edges, with_scipy):
    graph = nx.empty_graph(12, nx.DiGraph)
    graph.add_edges_from(edges)
    expected = sorted(map(sorted, nx.strongly_connected_components(graph)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parts, "_WORTH_SCIPY", -1 if with_scipy else 100)
        found = strong_parts(12, [s for s, _ in edges], [r for _, r in edges])
    assert found == sorted(expected, key=len, reverse=True)
