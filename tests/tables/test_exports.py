"""Files as R, pandas, igraph, spreadsheets and public collections write them."""

import json
import tomllib
from pathlib import Path

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest

from netemu.data.dataset import Reading
from netemu.data.load import load
from netemu.errors import InputError
from netemu.scenario.load import load_scenario
from netemu.scenario.settings import parse_settings
from netemu.topology import load_graph

LATENCY = {"edge_value": "latency"}
NUMBERED = {("1", "2"): 5, ("2", "3"): 6, ("3", "1"): 7}
LETTERED = {("a", "b"): 5, ("b", "c"): 6, ("c", "a"): 7}


def delays(graph):
    """Each edge's latency in milliseconds, or None."""
    latencies = {edge: link["latency"] / 1e6 for edge, link in graph.links.items()}
    return {(graph.names[s], graph.names[r]): latencies.get((s, r)) for s, r in graph.edges}


def both_ways(edges):
    return edges | {(receiver, sender): value for (sender, receiver), value in edges.items()}


def headed(file, heading):
    return file(f'source,target,"{heading}"\na,b,0.5\nb,a,0.5\n')


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"from" "to" "latency"\n"1" "a" "b" 5\n"2" "b" "c" 6\n"3" "c" "a" 7\n', LETTERED),
        ("from to latency\n1 1 2 5\n2 2 3 6\n3 3 1 7\n", NUMBERED),
        ("V1 V2 V3\n1 a b 5\n2 b c 6\n3 c a 7\n", LETTERED),
        ("from to\n1 2 5\n2 3 6\n3 1 7\n", NUMBERED),
        ('"","V1","V2","V3"\n"1",0,5,0\n"2",0,0,6\n"3",7,0,0\n', NUMBERED),
        ("X1 X2 X3\n1 0 5 0\n2 0 0 6\n3 7 0 0\n", NUMBERED),
        ("0,1,2\na,b,5\nb,c,6\nc,a,7\n", LETTERED),
        ("# without #1\n#1 3 9\n1 2 5\n2 3 6\n3 1 7\n", NUMBERED),
        (",Unnamed: 0,u,v,w\n0,0,a,b,5\n1,1,b,c,6\n2,2,c,a,7\n", LETTERED),
        ("% sym posweighted\n% 3 3 3\n1 2 5\n2 3 6\n3 1 7\n", both_ways(NUMBERED)),
        ("% asym posweighted\n1 2 5\n2 3 6\n3 1 7\n", NUMBERED),
        ("# Undirected graph: x.txt\na\tb\t5\nb\tc\t6\nc\ta\t7\n", both_ways(LETTERED)),
        ("a -- b 5\nb -- c 6\nc -- a 7\n", both_ways(LETTERED)),
        ("a <-> b 5\nb <-> c 6\nc <-> a 7\n", both_ways(LETTERED)),
        ("from,to,w\n#a,b,5\nb,#a,6\n#b,c,1\n", {("#a", "b"): 5, ("b", "#a"): 6}),
    ],
)
def test_the_edges_and_their_latencies(file, text, expected):
    assert delays(load_graph(file(text), **LATENCY)) == expected


def test_a_square_list_of_edges_from_r_is_no_matrix(file):
    assert set(delays(load_graph(file('"","V1","V2"\n1,1,2\n2,2,3\n3,3,1\n')))) == set(NUMBERED)
    path = file('"","V1","V2","V3"\n1,1,2,5\n2,2,3,6\n3,3,1,7\n')
    with pytest.raises(InputError, match=r"topology\.columns"):
        load_graph(path, **LATENCY)
    assert delays(load_graph(path, columns=["source", "target", "latency"])) == NUMBERED


def test_row_names_that_are_also_nodes_make_no_edges(file):
    path = file('"from" "to"\n"1" 2 1\n"2" 3 2\n"3" 1 3\n"4" 1 2\n')
    assert set(delays(load_graph(path))) == {("2", "1"), ("3", "2"), ("1", "3"), ("1", "2")}


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("from to\n1 2 3\n2 3 1\n3 1 2\n", "g.txt", "2 headings for 3 columns"),
        ("a -> b\nb <-> c\nc -> a\n", "g.txt", "both one-way and two-way"),
        ("a pp b\nb pp c\nc pp a\n", "g.sif", "topology.columns=source,ignore,target$"),
        ('// ring\n{"nodes": [], "edges": []}', "g.json", "cannot be read as node-link JSON"),
        ('{"a": ["b"], "b": ["c"]}', "g.json", "every node for a key"),
    ],
)
def test_a_doubt_is_refused(file, text, name, message):
    with pytest.raises(InputError, match=message):
        load_graph(file(text, name))


def test_a_first_edge_that_could_number_the_columns_gets_a_note(file):
    graph = load_graph(file("0,1,2\n1,2,5\n2,3,6\n3,4,7\n4,0,8\n"), **LATENCY)
    assert delays(graph)["0", "1"] == 2
    assert any("numbers the columns" in note for note in graph.notes)


def test_the_numbers_that_pandas_puts_above_columns_are_no_edge(file):
    ring = [(k, (k + 1) % 6) for k in range(6)]
    graph = load_graph(file(pd.DataFrame(ring).to_csv()))
    assert set(delays(graph)) == {(str(sender), str(receiver)) for sender, receiver in ring}


def test_lgl_and_dicts_of_receivers(file):
    lgl = file("# a\nb 5\n# b\nc 6\n# c\na 7\n", "g.lgl")
    assert delays(load_graph(lgl, **LATENCY)) == LETTERED
    ring = nx.DiGraph((int(s), int(r), {"latency": ms}) for (s, r), ms in NUMBERED.items())
    assert delays(load_graph(file(json.dumps(nx.to_dict_of_dicts(ring))))) == NUMBERED
    assert set(delays(load_graph(file(json.dumps(nx.to_dict_of_lists(ring)))))) == set(NUMBERED)


@pytest.mark.parametrize(
    "heading",
    ["latency (1/100 s)", "rtt (10us)", "rtt [x1000 us]", "latency_cs", "Latenz (Sek.)", "t (TU)"],
)
def test_a_scaled_or_unknown_unit_is_refused_until_it_is_stated(file, heading):
    path = headed(file, heading)
    with pytest.raises(InputError, match="has the unit"):
        load_graph(path, **LATENCY)
    assert delays(load_graph(path, columns={"3": "latency_s"}))["a", "b"] == 500


@pytest.mark.parametrize(
    ("heading", "meaning", "expected"),
    [
        ("rtt (avg)", "latency", 500_000),
        ("rtt (p99, us)", "latency", 500),
        ("rtt (95th percentile, us)", "latency", 500),
        ("Latency..us.", "latency", 500),
        ("lost (0-1)", "loss", 0.5),
        ("Bandwidth..Mbit.s.", "bandwidth", 500_000),
        ("bandwidth_MiB_s", "bandwidth", 2**22),
    ],
)
def test_a_remark_is_no_unit_and_a_mangled_unit_is_obeyed(file, heading, meaning, expected):
    settings = {} if meaning == "bandwidth" else {"edge_value": meaning}
    assert load_graph(headed(file, heading), **settings).links[0, 1][meaning] == expected


def test_a_percent_sign_that_r_has_made_dots_is_not_dropped(file):
    path = headed(file, "loss....")
    with pytest.raises(InputError, match="loss_pct"):
        load_graph(path, edge_value="loss")
    assert load_graph(path, columns={"3": "loss_pct"}).links[0, 1]["loss"] == 0.005


def test_a_workbook_s_percentages_are_not_divided_twice(tmp_path):
    def workbook(heading, loss):
        book = openpyxl.Workbook()
        for row in (["source", "target", heading], ["a", "b", loss], ["b", "a", loss]):
            book.active.append(row)
        book.save(tmp_path / "links.xlsx")
        return tmp_path / "links.xlsx"

    with pytest.raises(InputError, match="formatted as percentages"):
        load_graph(workbook("loss (%)", 0.05))
    for heading, loss in (("loss (%)", 5), ("loss", 0.05), ("loss (%)", "5%")):
        assert load_graph(workbook(heading, loss)).links[0, 1]["loss"] == 0.05


def test_no_round_trip_through_pandas_adds_a_feature(tmp_path):
    rows = np.array([[0.5, 1.5, 0], [2.5, 0.25, 1], [1.5, 3, 0]])
    path = tmp_path / "rows.csv"
    pd.DataFrame(rows, columns=["a", "b", "y"]).to_csv(path)
    for _ in range(2):
        pd.read_csv(path).to_csv(path)
        assert np.array_equal(load(path, Reading()).features, rows[:, :2])


def test_another_encoding_is_refused_with_the_way_out(file):
    path = file("表、,b,y\n1,2,陽性\n3,4,陰性\n".encode("shift_jis"))
    with pytest.raises(InputError, match="iconv -f SHIFT_JIS -t UTF-8"):
        load(path, Reading())


def test_the_tests_have_the_library_of_every_reader():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())
    extras = project["project"]["optional-dependencies"]
    needed = {line.partition(">")[0] for key in ("dot", "excel", "parquet") for line in extras[key]}
    assert needed <= set(extras["dev"])


def test_a_column_s_role_is_a_setting_of_its_own(file):
    settings = parse_settings(["topology.columns.distance=latency", "columns.p.lost=loss"])
    scenario = load_scenario({"topology": {"columns": {"w": "mix"}}}, settings)
    assert scenario.topology.columns == {"w": "mix", "distance": "latency", "p.lost": "loss"}
    with pytest.raises(InputError, match="is a list already"):
        load_scenario({"topology": {"columns": ["source", "target"]}}, settings)
