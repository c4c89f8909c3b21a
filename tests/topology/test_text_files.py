import gzip
from pathlib import Path

import numpy as np
import pytest

from netemu import limits
from netemu.errors import InputError
from netemu.topology import load_graph

RING = [(3, 0), (0, 1), (1, 2), (2, 3)]
MS = 1_000_000


@pytest.mark.parametrize(
    "text",
    [
        "0 1\n1 2\n2 3\n3 0",
        "\ufeff# a ring\r\n\r\n0\t1\r\n1\t2  # the second\r\n2 3\r\n3\t0\r\n",
        "4\n0 1\n1 2\n2 3\n3 0\n",
        "0, 1\n1, 2\n2, 3\n3, 0\n,\n",
        "A ring\n\nu v\n0 1\n1 2\n2 3\n3 0\n",
        "Our ring;;\n;;\n;To;From\n;1;0\n;2;1\n;3;2\n;0;3\n",
        "# receiver sender\n1 0\n2 1\n3 2\n0 3\n",
        ",source,target,note\n0,0,1,new\n1,1,2,\n2,2,3,old\n3,3,0,\n",
        "0 1\n0 1\n1 1\n1 2\n2 3\n3 0\n",
        "0.0 1.0\n1.0e+00 2E+00\n2 3\n3 0\n",
        "0 -> 1\n1->2\n2 -> 3\n3 -> 0\n",
        "0 1 1\n1 2 1\n2 3 1.0\n3 0 1\n",
        "0 1 {}\n1 2 {}\n2 3 {}\n3 0 {}\n",
        "0 1 0 0\n0 0 1 0\n0 0 0 1\n1 0 0 0\n",
        "0,1,2,3\n0,1,0,0\n0,0,1,0\n0,0,0,1\n1,0,0,0\n",
        ",3,2,1,0\n0,,,1,\n1,,1,,\n2,1,,,\n3,,,,1\n",
    ],
)
def test_one_ring_however_it_is_written(read, text):
    graph = read(text)
    assert (graph.names, graph.edges) == (("0", "1", "2", "3"), RING)
    assert not graph.links and not graph.map.weighted


@pytest.mark.parametrize(
    "text",
    [
        "a b 1.5\nb c 20\nc a 3",
        "a b 1,5\nb c 20\nc a 3",
        "a;b;1,5\nb;c;20\nc;a;3",
        'a,b,"1,5"\nb,c,0.02 s\nc,a,3000us',
        "u,v,latency,note\na,b,1.5,x\nb,c,20,y\nc,a,3,z",
        "x y cost\na b 1.5\nb c 20\nc a 3",
        "src,dst,Delay (us)\na,b,1500\nb,c,20000\nc,a,3000",
        "a b {'weight': 1.5}\nb c {'weight': 20}\nc a {'weight': 3}",
        "from/to,A,B,C\na,0,1.5,0\nb,-,0,20\nc,3,inf,0",
        "Delays\n\n  a b c\na 0 1.5 0\nb 0 0 20\nc 3 0 0",
        "c,b,a,from,note\n0,1.5,0,a,checked\n20,0,0,b,\n0,0,3,c,old",
        "a,b,c\n0,1.5,0\n0,0,20\n3,0,0",
        "a,0,1.5,0\nb,0,0,20\nc,3,0,0",
    ],
)
def test_latencies_however_they_are_written(read, text):
    graph = read(text, edge_value="latency")
    assert graph.names == ("a", "b", "c")
    expected = {(0, 1): 1_500_000, (1, 2): 20 * MS, (2, 0): 3 * MS}
    assert graph.links == {edge: {"latency": time} for edge, time in expected.items()}


def test_named_columns_need_no_setting(read):
    graph = read(
        "SENDER,RECEIVER,latency,jitter_us,loss %,BANDWIDTH_KBPS,mix\n"
        "a,b,5,250,12.5,64,3\nb,a,,,,,\na,a,9,,,,0.5\n"
    )
    values = {"latency": 5 * MS, "jitter": 250_000, "loss": 0.125, "bandwidth": 64_000}
    assert graph.links == {(0, 1): values}
    assert graph.map.dense(graph.map.mix).tolist() == [[0.5, 1], [3, 1]]


def test_names_are_ordered_by_number_and_then_as_text(read):
    graph = read("10,9\n9,Zoë\nZoe\u0308,New York\nNew York,NA\nNA,2\n2,10\n")
    assert graph.names == ("2", "9", "10", "NA", "New York", "Zoë")


def test_a_matrix_of_mix_is_a_itself(read):
    graph = read("1/2 1/2 0\n0 0 1\n0.25 0 0.75\n", edge_value="mix")
    assert graph.map.dense(graph.map.a).tolist() == [[0.5, 0.5, 0], [0, 0, 1], [0.25, 0, 0.75]]


def test_in_a_matrix_of_losses_zero_is_a_perfect_link_and_one_is_none(read):
    graph = read("0 0 1\n1 0 0.5\n0.1 1 0\n", edge_value="loss")
    assert graph.links == {(0, 1): {"loss": 0}, (1, 2): {"loss": 0.5}, (2, 0): {"loss": 0.1}}


def test_three_edges_with_values_are_not_a_matrix(read):
    assert read("0 1 5\n1 2 6\n2 0 7\n", edge_value="latency").edges == [(2, 0), (0, 1), (1, 2)]


@pytest.mark.parametrize(("meaning", "weak", "good"), [("delivery", 0.3, 0.9), ("loss", 0.7, 0.1)])
def test_min_delivery_leaves_out_links_no_better(read, meaning, weak, good):
    text = f"a b {good}\nb c {good}\nc a {good}\na c {weak}\n"
    graph = read(text, edge_value=meaning, min_delivery=0.3)
    assert graph.links == {edge: {"loss": 0.1} for edge in [(0, 1), (1, 2), (2, 0)]}
    assert graph.notes == ("left out 1 link(s) no better than topology.min_delivery",)


def test_two_way_copies_values_only_where_the_file_gives_none(read):
    graph = read("a b 1\nb a 2\nb c 3\na b 9\n", edge_value="latency", two_way=True)
    times = {edge: values["latency"] / MS for edge, values in graph.links.items()}
    assert times == {(0, 1): 1, (1, 0): 2, (1, 2): 3, (2, 1): 3}
    assert "parallel" in graph.notes[0]


def test_gephi_says_itself_that_it_is_undirected(read):
    assert len(read("Source,Target,Type,Id\na,b,Undirected,0\nb,c,Undirected,1\n").edges) == 4


def test_the_largest_part_keeps_its_links(read):
    graph = read("a b 1\nb c 2\nc b 3\nc d 4\n", edge_value="latency", largest_part=True)
    assert graph.names == ("b", "c")
    assert graph.links == {(0, 1): {"latency": 2 * MS}, (1, 0): {"latency": 3 * MS}}


def test_compressed_and_numpy_files(read, tmp_path):
    assert read(gzip.compress(b"0 1\n1 2\n2 3\n3 0\n"), "ring.txt.gz").edges == RING
    np.save(tmp_path / "ring.npy", np.roll(np.eye(4), 1, axis=1))
    assert load_graph(tmp_path / "ring.npy").edges == RING


@pytest.mark.parametrize("suffix", ["dot", "g6", "json", "lgl", "adjlist"])
def test_a_blank_file_has_no_nodes_whatever_its_name(read, suffix):
    with pytest.raises(InputError, match="no nodes"):
        read(b"\n", f"blank.{suffix}")


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("", {}, "no nodes"),
        ("a b\nb a\nb c", {}, r"node\(s\) c; set topology.largest_part=true.*topology.two_way"),
        ("a b\nb c", {"largest_part": True}, "b, c; set topology.two_way=true"),
        ("a b 2\nb a 3", {}, "column 3 could mean.*topology.edge_value"),
        ("from,to,loss,rtt\na,b,0,2\nb,a,0,3", {}, "column 'rtt' could mean"),
        ("a b 2 1\nb a 3 1", {"edge_value": "latency"}, "column 3, column 4"),
        ("a b 20\nb a 0.1", {"edge_value": "loss"}, "line 1.*not a share"),
        ("a b 2\nb a -1", {"edge_value": "latency"}, "line 2.*negative"),
        ("a;b;1,500\nb;a;2", {"edge_value": "latency"}, "could be 1500 or 1.500"),
        ("from,to,bandwidth\na,b,100\nb,a,100", {}, "no unit"),
        ("from,to,loss,delivery\na,b,0.1,0.9\nb,a,0.1,0.9", {}, "keep one"),
        ("to,latency,loss\na,1,0\nb,2,0", {}, "headed sender"),
        ("a b\nb a", {"min_delivery": 0.1}, "no link's loss or delivery"),
        ("0 1\n1\n1 0\n1 2\n2 0", {}, "line 2.*not a sender and a receiver"),
        ("0,1\n1,0\n#DIV/0!,1", {}, "#DIV/0!"),
        ("New York Boston\nBoston New York", {}, "quote names"),
        ("5\n0 1\n1 2\n2 0", {}, "counting 5 nodes.*join 3"),
        ("2 1 1\n1 2 1\n1 1 2", {"edge_value": "mix"}, "could be a matrix or 3 edges"),
        (",a,b,c,d\na,0,1,1,1\nb,1,0,1,1\nc,1,1,0,1\nx,1,1,1,0", {}, "not both, for d, x"),
        ("0 1 1 1\n1 0 1\n1 1 0 1\n1 1 1 0", {}, "line 2.*3 values"),
        ("0 1 1 1\n1 0 x 1\n1 1 0 1\n1 1 1 0", {}, "'x' on line 2"),
        (b"\x00\x01\x02" * 9, {}, "not text in UTF-8"),
        ("a b", {"name": "graph.yaml"}, "save it as an edge list"),
        ("a b", {"name": "graph.xlsx"}, "cannot be read as a .xlsx file"),
        ("a b", {"name": "graph.gz"}, "cannot read"),
    ],
)
def test_a_doubtful_file_gets_one_line_with_the_cause(read, text, settings, message):
    with pytest.raises(InputError, match=message) as refusal:
        read(text, **settings)
    assert "\n" not in str(refusal.value)


def test_a_file_past_the_limit_is_refused_even_when_compressed(read, monkeypatch):
    monkeypatch.setattr(limits, "GRAPH_FILE_BYTES", 100)
    with pytest.raises(InputError, match="past the limit"):
        read(gzip.compress(b"0 1\n1 0\n" * 100), "large.gz")


@pytest.mark.parametrize(
    ("name", "settings", "nodes", "edges"),
    [
        ("triangle-and-tail.edges", {}, 5, 6),
        ("field-radios.csv", {}, 6, 10),
        ("regions-latency.csv", {"edge_value": "latency"}, 5, 20),
    ],
)
def test_the_example_files(name, settings, nodes, edges):
    graph = load_graph(Path(__file__).parents[2] / "topologies" / name, **settings)
    assert (len(graph.names), len(graph.edges)) == (nodes, edges)
