"""Files that list each node's neighbours give the right graph, or the true cause."""

import networkx as nx
import pytest

from netemu.errors import InputError

KITE = nx.Graph([(1, 2), (1, 3), (2, 3), (3, 4), (4, 5), (2, 4)])
CITIES = nx.relabel_nodes(
    KITE, {1: "New York", 2: "Los Angeles", 3: "Reno", 4: "San Jose", 5: "Ely"}
)


def links(graph):
    return {(graph.names[sender], graph.names[receiver]) for sender, receiver in graph.edges}


def both_ways(graph):
    return {(str(sender), str(receiver)) for sender, receiver in graph.to_directed().edges}


def lines(graph, form, mark):
    return "".join(form.format(node, mark.join(map(str, graph[node]))) + "\n" for node in graph)


@pytest.mark.parametrize("name", ["kite.graph", "kite.txt"])
def test_metis(read, name):
    assert links(read("% a kite\n5 6\n" + lines(KITE, "{1}", " "), name)) == both_ways(KITE)


def test_metis_with_weights(read):
    graph = read("3 2 011\n9 2 5\n9 1 5 3 7\n9 2 7\n", "path.graph", edge_value="latency")
    delays = {edge: values["latency"] / 1e6 for edge, values in graph.links.items()}
    assert delays == {(0, 1): 5, (1, 0): 5, (1, 2): 7, (2, 1): 7}


def test_metis_that_is_cut_short(read):
    with pytest.raises(InputError, match="METIS: it counts 5 nodes and 6 edges, but has 2 lines"):
        read("5 6\n2 3\n1 3 4\n", "kite.graph")


def test_an_edge_list_may_be_called_graph(read):
    assert links(read("1 2\n2 3\n3 1\n", "ring.graph")) == {("1", "2"), ("2", "3"), ("3", "1")}


@pytest.mark.parametrize("header", ["", "node,neighbours\n", "source,target\n"])
@pytest.mark.parametrize("graph", [KITE, CITIES])
@pytest.mark.parametrize(("form", "mark"), [('{},"{}"', ","), ('{},"[{}]"', ", "), ("{},{}", ";")])
def test_a_cell_of_neighbours(read, header, graph, form, mark):
    assert links(read(header + lines(graph, form, mark), "g.csv")) == both_ways(graph)


@pytest.mark.parametrize(
    ("form", "mark"),
    [("{},{}", ","), ("{}\t{}", "\t"), ("{}: {}", ", "), ('"{}" "{}"', '" "'), ("{}\t{}", ",")],
)
def test_names_with_spaces(read, form, mark):
    assert links(read(lines(CITIES, form, mark), "g.adjlist")) == both_ways(CITIES)


def test_spaces_within_names_and_between_them(read, tmp_path):
    nx.write_adjlist(CITIES, tmp_path / "written")
    for text in ((tmp_path / "written").read_text(), lines(CITIES, "{} {}", " ")):
        with pytest.raises(InputError, match="'New York' seem to have spaces"):
            read(text, "g.adjlist", two_way=True, largest_part=True)


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("a b\nb a\nb c", r"columns 1 and 2 \(for example, line 1, edge 'a' → 'b'"),
        (
            "to,from\na,b\nb,a\nb,c",
            r"columns 'from' and 'to' \(for example, line 2, edge 'b' → 'a'",
        ),
        ('{"a": ["b"], "b": ["a", "c"], "c": []}', r"JSON \(for example, edge 'a' → 'b'"),
    ],
)
def test_the_advice_says_how_the_file_was_read(read, text, reading):
    with pytest.raises(InputError, match=f"largest_part=true.*{reading}"):
        read(text)


def test_lists_that_have_each_edge_once(read):
    graph = read('node,children\na,"b,c"\nb,"d,e"\n', "tree.csv", two_way=True)
    assert links(graph) == both_ways(nx.Graph(["ab", "ac", "bd", "be"]))


def test_lists_in_the_first_column(read):
    text = "neighbours,node\n" + lines(KITE, '"{1}",{0}', ",")
    with pytest.raises(InputError, match=r"is a list of nodes.*columns=target,source"):
        read(text, "g.csv", two_way=True)
    assert links(read(text, "g.csv", columns=["target", "source"])) == both_ways(KITE)
