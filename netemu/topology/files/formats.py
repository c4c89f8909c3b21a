"""One function a format that NetworkX reads. Each is handed NetworkX, which loads slowly."""

import io
import itertools
import json
import re
from typing import Any

from netemu.topology.files.neighbours import adjacency_rows

GML_START = re.compile(r"^[ \t]*graph\s*\[", re.MULTILINE)
EDGE_WITH_DICT = re.compile(r"^[^#{\n]+?(?P<mark>[ \t,;|])\{.*\}[ \t]*$", re.MULTILINE)
NETWORKX_ADJACENCY = r"\A#.*\n# GMT "

_GML_ODD_NUMBER = re.compile(r'"[^"]*"|(?<=\s)(?P<number>[-+]?(?:\d+[eE][-+]?\d+|Inf|NaN))\b')
_NUMPY_SCALAR = re.compile(r"np\.\w+\(([^()]*)\)|np\.(True|False)_")
_NOT_FINITE = re.compile(r"(?<=: )(?:nan|inf)(?=[,}])")
_TUPLE = re.compile(r"\(-?\d+(?:, -?\d+)+\)")
_PAJEK_EMPTY_SECTION = re.compile(r"^\*(?:arcs|edges)\w*\s*(?=^\*|\Z)", re.MULTILINE | re.I)
_PAJEK_SECTION = re.compile(r"^\*(?:arcs|edges|matrix)\w*", re.MULTILINE | re.I)


def gml(networkx: Any, text: str) -> Any:
    """GML, in which published files have parallel edges without saying so."""
    if re.search(r"\s[-+]?(?:\d+[eE]|Inf|NaN)", text):
        text = _GML_ODD_NUMBER.sub(_gml_number, text)
    return networkx.parse_gml(GML_START.sub("graph [ multigraph 1 ", text, count=1), label=None)


def _gml_number(match: re.Match[str]) -> str:
    """igraph writes 1e+02, which NetworkX would take for 1 and an attribute e."""
    if not match["number"]:
        return match[0]
    number = float(match["number"])
    return str(int(number)) if number.is_integer() else f"{number:.17e}".upper()


def xml(networkx: Any, text: str) -> Any:
    """GEXF or GraphML."""
    if "<gexf" in text:
        return networkx.read_gexf(io.StringIO(text.lstrip()))
    return networkx.parse_graphml(text.lstrip(), force_multigraph=True)


def json_graph(networkx: Any, text: str) -> Any:
    """Node-link JSON, or NetworkX's adjacency, Cytoscape, tree and dict forms."""
    data = json.loads(text)
    keys = set(data) if isinstance(data, dict) else set()
    if "adjacency" in keys:
        for node in itertools.chain(data["nodes"], *data["adjacency"]):
            node["id"] = _hashable(node["id"])
        return networkx.adjacency_graph(data)
    if "elements" in keys:
        return _cytoscape(networkx, data)
    if "children" in keys:
        return networkx.tree_graph(data)
    if keys and not {"nodes", "edges", "links"} & keys:
        return _from_dicts(networkx, data)
    if not {"edges", "links"} & keys:
        raise ValueError('it needs an object with "nodes" and "edges" (or "links")')
    key = "edges" if "edges" in data else "links"
    if not isinstance(data.get("directed", False), bool):
        raise ValueError('"directed" has to be true or false, with no quotes')
    graph = networkx.node_link_graph({"nodes": []} | data | {"multigraph": True}, edges=key)
    if data.get("nodes") and len(graph) > len(data["nodes"]):
        stray = list(graph)[len(data["nodes"])]
        raise ValueError(f'an edge ends at {stray!r}, which is the id of none of its "nodes"')
    graph.graph = graph.graph if isinstance(graph.graph, dict) else {}
    return graph


def _from_dicts(networkx: Any, data: dict[str, Any]) -> Any:
    """Each node's receivers, as a list or with their attributes. JSON has made the keys text."""
    graph = networkx.MultiDiGraph()
    graph.add_nodes_from(data)
    for sender, receivers in data.items():
        if not isinstance(receivers, list | dict) or not all(str(r) in data for r in receivers):
            raise ValueError(
                'it needs an object with "nodes" and "edges" (or "links"), or one that has every '
                "node for a key, with its receivers"
            )
        for receiver in receivers:
            values = receivers[receiver] if isinstance(receivers, dict) else {}
            values = values if isinstance(values, dict) else {"weight": values}
            if any(isinstance(value, dict) for value in values.values()):
                raise ValueError("it has parallel edges; save it with networkx.node_link_data")
            graph.add_edges_from([(sender, str(receiver), None, values)])
    return graph


def _cytoscape(networkx: Any, data: dict[str, Any]) -> Any:
    for node in data["elements"]["nodes"]:
        name = node["data"].get("value", node["data"]["id"])
        node["data"]["value"] = _hashable(name)
    for edge in data["elements"]["edges"]:
        edge["data"] |= {end: _hashable(edge["data"][end]) for end in ("source", "target")}
    return networkx.cytoscape_graph({"data": []} | data)


def _hashable(name: Any) -> Any:
    return tuple(name) if isinstance(name, list) else name


def edges_with_dicts(networkx: Any, text: str) -> Any:
    """An edge list in which each line ends in a dict of attributes."""
    text = _plain_python(text)
    mark = next(EDGE_WITH_DICT.finditer(text))["mark"]
    if mark == "," and text.startswith("("):
        text, mark = text.replace("),(", ") (").replace("),{", ") {"), " "
    aligned = mark == " " or (mark == "\t" and "\t\t" in text)
    return networkx.parse_edgelist(
        text.splitlines(), delimiter=None if aligned else mark, create_using=networkx.MultiDiGraph
    )


def adjacency_list(networkx: Any, text: str) -> Any:
    """A node and its neighbours on each line, or the form with a line for each neighbour."""
    text = _plain_python(text)
    lines = [line for line in text.splitlines() if line.partition("#")[0].strip()]
    if any(line.rstrip().endswith("}") for line in lines):
        mark = re.search(r"([\t;,|])\d+$", lines[0])  # before the first node's degree
        return networkx.parse_multiline_adjlist(
            iter(lines), delimiter=mark and mark[1], create_using=networkx.MultiDiGraph
        )
    by_networkx = bool(re.match(NETWORKX_ADJACENCY, text))
    rows = adjacency_rows([line.partition("#")[0] for line in lines], complete=by_networkx)
    graph = networkx.MultiDiGraph()
    for node, *neighbours in rows:
        graph.add_node(node)
        graph.add_edges_from((node, neighbour) for neighbour in neighbours)
    return graph


def _plain_python(text: str) -> str:
    """Without NumPy's wrappers round numbers, and the spaces in a lattice's names."""
    if "np." in text:
        text = _NUMPY_SCALAR.sub(r"\1\2", text)
    if "nan" in text or "inf" in text:
        text = _NOT_FINITE.sub(r"'\g<0>'", text)
    return joined_tuples(text)


def joined_tuples(text: str) -> str:
    """The text with a lattice's node (0, 1) as (0,1), so that spaces part only the cells."""
    return _TUPLE.sub(lambda match: match[0].replace(" ", ""), text) if "(" in text else text


def pajek(networkx: Any, text: str) -> Any:
    """Pajek, of whose sections NetworkX tells apart only the first."""
    text = _PAJEK_EMPTY_SECTION.sub("", text)
    sections = _PAJEK_SECTION.findall(text)
    if len(sections) > 1 or any(section.lower().endswith("list") for section in sections):
        raise ValueError(f"it has {' and '.join(sections)}; list all links under one *Arcs")
    return networkx.parse_pajek([line for line in text.splitlines() if line.strip()])


def graph6(networkx: Any, text: str) -> Any:
    """graph6 or sparse6."""
    code = text.strip().encode()
    sparse = code.startswith((b":", b">>sparse6"))
    return networkx.from_sparse6_bytes(code) if sparse else networkx.from_graph6_bytes(code)


def dot(networkx: Any, text: str) -> Any:
    """Graphviz's DOT, whose values keep their quotation marks in NetworkX."""
    if re.search(r"\bsubgraph\b|(?:->|--)\s*\{|\}\s*(?:->|--)", text):
        raise ValueError("it has subgraphs; list each edge at the top level")
    graph = networkx.nx_pydot.read_dot(io.StringIO(text))
    graph.remove_nodes_from(["\\n"])
    for _, _, data in graph.edges(data=True):
        for key, value in (graph.graph.get("edge", {}) | data).items():
            data[key] = str(value).strip('"')
    return graph


def lgl(networkx: Any, text: str) -> Any:
    """LGL, as igraph writes it: "# node", and then a line for each receiver and any weight."""
    blocks = [block.splitlines() for block in re.split(r"(?m)^#", text)[1:]]
    edges = [f"{sender} {line}" for sender, *lines in blocks for line in lines]
    graph = networkx.parse_edgelist(
        edges, create_using=networkx.MultiDiGraph, data=[("weight", float)]
    )
    graph.add_nodes_from(sender.strip() for sender, *_ in blocks)
    return graph


def dimacs(networkx: Any, text: str) -> Any:
    """DIMACS: "a" before a one-way arc, and "e" before a two-way edge."""
    lines = text.splitlines()
    arcs = [line[2:] for line in lines if line.startswith(("a ", "a\t"))]
    edges = [line[2:] for line in lines if line.startswith(("e ", "e\t"))]
    if arcs and edges:
        raise ValueError("it has both arcs and edges; list each direction as an arc")
    kind = networkx.MultiDiGraph if arcs else networkx.MultiGraph
    return networkx.parse_edgelist(arcs or edges, create_using=kind, data=[("weight", float)])
