import networkx as nx
import pytest
from matplotlib.figure import Figure

from netemu.topology import load_graph
from netemu.topology.picture import draw


def drawn(graph, **values):
    figure = Figure()
    axes = figure.add_subplot()
    draw(load_graph(graph), axes, **values)
    figure.draw_without_rendering()
    return axes


@pytest.mark.parametrize(
    "name",
    [
        "ring:2",
        "paper-ring3",
        "star:9",
        "torus:3x4",
        pytest.param("random:120", marks=pytest.mark.slow),
    ],
)
def test_every_link_and_node_is_drawn(name):
    graph, axes = load_graph(name), drawn(name)
    assert len(axes.collections[0].get_segments()) == len(graph.edges)
    assert len(axes.collections[-1].get_paths()) == len(graph.names)


def test_names_are_plain_text():
    axes = drawn(nx.path_graph(["$\\nosuch{$", "<b>", "a_b"]))
    assert {text.get_text() for text in axes.texts} == {"$\\nosuch{$", "<b>", "a_b"}
    assert [text.get_text() for text in drawn("ring:1").texts] == ["0"]


def test_links_show_their_loss_and_delay():
    axes = drawn("ring:3", loss={(0, 1): 0.25, (1, 2): 0.0}, delay={(0, 1): 12_000_000})
    assert "25%\n12 ms" in [text.get_text() for text in axes.texts]
    assert len({tuple(colour) for colour in axes.collections[0].get_colors()}) == 3


def test_a_very_large_graph_is_sampled_and_says_so():
    assert [t.get_text() for t in drawn("exponential:1000").texts] == [
        "5,000 of 10,000 links are drawn"
    ]
