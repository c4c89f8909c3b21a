"""Graph files that imitate faults met in public ones, and others of their kinds."""

import re
import tomllib
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

import netemu
from netemu.errors import InputError
from netemu.plan.topology import build_graph
from netemu.scenario.topology import TopologyTable
from netemu.topology import load_graph
from netemu.units import parse_duration, parse_rate

INPUTS = Path(__file__).parent / "inputs"
LATENCY = {"edge_value": "latency"}
RING = {("0", "1"), ("1", "2"), ("2", "3"), ("3", "0")}


def edges(graph):
    return {(graph.names[sender], graph.names[receiver]) for sender, receiver in graph.edges}


def latencies(graph):
    return [link["latency"] / 1e6 for _, link in sorted(graph.links.items())]


@pytest.mark.parametrize(
    ("name", "settings", "expected"),
    [
        ("exponent.gml", {}, [100, 20, 100, 0.5, 20, 0.5]),
        ("unit-in-heading-us.csv", LATENCY, [0.4, 0.8, 1.2]),
        ("blank-latency.csv", {}, [80]),
        ("other-attributes.gml", {"columns": {"distance": "latency"}}, [21.5, 21.5]),
        ("commas-in-names.txt", LATENCY, [7, 4, 2]),
        ("numpy2.edgelist", {}, [2.5, 3.5]),
        ("thousands.csv", {}, [1210.5, 80.5]),
        ("excel-cp1252.csv", LATENCY, [6, 5]),
    ],
)
def test_the_latencies(name, settings, expected):
    assert latencies(load_graph(INPUTS / name, **settings)) == expected


def test_an_index_is_no_end():
    path = INPUTS / "pandas-index.csv"
    frame = pd.read_csv(path, index_col=0)
    for source in (path, frame, pd.read_csv(path), frame.set_index(["u", "v"])):
        assert edges(load_graph(source)) == {(str(k), str(k % 5 + 1)) for k in range(1, 6)}


def test_a_header_of_any_words_is_no_edge():
    assert edges(load_graph(INPUTS / "uv-header.csv")) == {("a", "b"), ("b", "c"), ("c", "a")}


@pytest.mark.parametrize("settings", [{}, LATENCY, {"edge_value": "ignore", "two_way": True}])
def test_no_setting_makes_nodes_of_times(settings):
    with pytest.raises(InputError, match=r"columns 1 and 2 .*columns=ignore,source,target"):
        load_graph(INPUTS / "contacts-tij.txt", **settings)


def test_the_advice_on_the_ends_leads_to_the_graph():
    graph = load_graph(INPUTS / "contacts-tij.txt", columns=["ignore", "source", "target"])
    assert (graph.names, len(graph.edges)) == (("1", "2", "3", "4"), 7)
    assert graph.notes == ("left out 1 repeat(s) of an edge",)


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("blank-latency.csv", "take the latency of [links]"),
        ("other-attributes.gml", "distance, capacity; topology.columns"),
    ],
)
def test_what_is_not_used_gets_a_note(name, note):
    assert note in load_graph(INPUTS / name).notes[0]


def test_a_node_with_no_name():
    with pytest.raises(InputError, match="has no name"):
        load_graph(INPUTS / "empty-name.csv")


@pytest.mark.parametrize(
    ("heading", "milliseconds"),
    [
        ("RTT [usec]", 0.4),
        ("rttMicros", 0.4),
        ("one-way time in seconds", 400_000),
        ("latency_ns_mean", 0.0004),
        ("Latency (microseconds)", 0.4),
        ("delay/µs", 0.4),
        ("min_rtt", 400),
    ],
)
def test_a_unit_anywhere_in_a_heading(file, heading, milliseconds):
    path = file(f"from,to,{heading}\na,b,400\nb,a,400\n")
    for settings in (LATENCY, {"columns": {heading: "latency"}}):
        assert latencies(load_graph(path, **settings)) == [milliseconds] * 2
    matrix = file(f"{heading},us-1,b\nus-1,0,400\nb,400,0\n")
    assert latencies(load_graph(matrix, **LATENCY)) == [milliseconds] * 2


@pytest.mark.parametrize("heading", ["length_km", "lost (%)", "US latency", "rate_kbps"])
def test_a_unit_that_does_not_fit_is_refused(file, heading):
    path = file(f"from,to,{heading}\na,b,4\nb,a,4\n")
    with pytest.raises(InputError, match="has the unit"):
        load_graph(path, **LATENCY)
    assert latencies(load_graph(path, columns={heading: "latency_ms"})) == [4, 4]


def test_the_units_of_tc_and_shadow():
    for text in ("2msec", "2 msecs", "2000usec", "2 milliseconds", "0.002 second"):
        assert parse_duration(text) == 2_000_000
    for text in ("8mbit", "8 megabit", "8000 kilobits", "8 Mbps", "1 megabyte/s"):
        assert parse_rate(text) == 8e6


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("4 4\n0 1\n1 2\n2 3\n3 0\n", "counts.txt"),
        ("4\n4\n0 1\n1 2\n2 3\n3 0\n", "counts.txt"),
        ("4 4 4\n0 1 1\n1 2 1\n2 3 1\n3 0 1\n", "counts.txt"),
        ("c a ring\np sp 4 4\na 0 1 1\na 1 2 1\na 2 3 1\na 3 0 1\n", "ring.gr"),
        ("0 1\n1 2\n2 3\n3 0\n".encode("utf-16"), "ring.txt"),
        ("%%MatrixMarket matrix coordinate pattern general\n4 4 4\n1 2\n2 3\n3 4\n4 1\n", "r.txt"),
        ("digraph {\n0 -> 1 -> 2 -> 3;\n3 -> 0;\n}\n", "ring.txt"),
    ],
)
def test_counts_and_keywords_are_no_nodes(file, text, name):
    assert edges(load_graph(file(text, name))) == RING


def test_an_adjacency_list_is_told_how_to_be_read(file):
    text = "0 1 2\n1 2 3\n2 3 4\n3 4 0\n4 0 1\n"
    for spelling in (text, re.sub(r"(?m)^\d", r"\g<0>:", text)):
        for settings in ({}, {"edge_value": "ignore"}):
            with pytest.raises(InputError, match=r"\.adjlist"):
                load_graph(file(spelling), **settings)
        assert len(load_graph(file(spelling, "graph.adjlist")).edges) == 10


@pytest.mark.parametrize(
    ("text", "milliseconds"),
    [
        ("# latency in us\na b 5\nb a 5", 0.005),
        ("# u v delay_us\na b 5\nb a 5", 0.005),
        ("#u,v,owd_us\na,b,5\nb,a,5", 0.005),
        ("Round trips (s)\nfrom,to,delay\na,b,5\nb,a,5", 5000),
        ("Delays (us),,\n,a,b\na,0,5\nb,5,0", 0.005),
        ("Bob's US site(s),,\n,a,b\na,0,5\nb,5,0", 5),
        ("from,to,delay,jitter (us)\na,b,5,1\nb,a,5,1", 5),
        (";a;b\na;0,0;1.200\nb;1 200,0;0", 1200),
    ],
)
def test_a_title_may_give_the_unit(file, text, milliseconds):
    assert latencies(load_graph(file(text), **LATENCY)) == [milliseconds] * 2


def as_json(form):
    return lambda graph, path: path.write_text(pd.io.json.ujson_dumps(form(graph)))


WRITERS = {
    "adjlist": nx.write_adjlist,
    "multiline": nx.write_multiline_adjlist,
    "edgelist": nx.write_edgelist,
    "commas": lambda graph, path: nx.write_edgelist(graph, path, delimiter=","),
    "bare": lambda graph, path: nx.write_edgelist(graph, path, data=False),
    "gexf": nx.write_gexf,
    "pajek": nx.write_pajek,
    "graph6": nx.write_graph6,
    "sparse6": nx.write_sparse6,
    "dot": nx.nx_pydot.write_dot,
    "adjacency": as_json(nx.adjacency_data),
    "cytoscape": as_json(nx.cytoscape_data),
}


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("written", [nx.petersen_graph(), nx.grid_2d_graph(3, 4)])
def test_whatever_networkx_writes(tmp_path, writer, written):
    WRITERS[writer](written, tmp_path / "graph")
    graph = load_graph(tmp_path / "graph", two_way=True)
    assert nx.is_isomorphic(nx.Graph(graph.edges), written)


@pytest.mark.parametrize("name", ["g.mtx", "g.mat", "g.npz", "g.xlsx", "g.parquet"])
def test_a_matrix_in_a_binary_file(tmp_path, name):
    matrix, path = np.roll(np.diag([1.5, 2, 3, 4]), 1, axis=1), tmp_path / name
    if name == "g.parquet":
        pytest.importorskip("pyarrow")
    {
        "g.mtx": lambda: io.mmwrite(path, sparse.coo_array(matrix)),
        "g.mat": lambda: io.savemat(path, {"Problem": {"A": sparse.csc_array(matrix), "id": 7}}),
        "g.npz": lambda: sparse.save_npz(path, sparse.csr_array(matrix)),
        "g.xlsx": lambda: pd.DataFrame(matrix).to_excel(path, startrow=2, startcol=1),
        "g.parquet": lambda: pd.DataFrame(matrix).rename(columns=str).to_parquet(path),
    }[name]()
    graph = load_graph(path, **LATENCY)
    assert (edges(graph), latencies(graph)) == (RING, [1.5, 2, 3, 4])


def test_a_data_frame_keeps_its_names_and_times():
    names, times = ["#1", "x, y", "NA"], pd.to_timedelta([1, 2, 3], "ms")
    graph = load_graph(pd.DataFrame({"u": names, "v": np.roll(names, 1), "latency": times}))
    assert (graph.names, latencies(graph)) == (("#1", "NA", "x, y"), [1, 3, 2])


def test_columns_reach_a_run_and_its_saved_scenario(tmp_path):
    graph, columns = INPUTS / "other-attributes.gml", {"distance": "latency"}
    netemu.run(graph=graph, columns=columns, engine="sim", iterations=2, out=tmp_path / "run")
    saved = tomllib.loads((tmp_path / "run" / "scenario.toml").read_text())["topology"]
    assert latencies(build_graph(TopologyTable(**saved), 0)) == [21.5, 21.5]
