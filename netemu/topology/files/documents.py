"""Files that NetworkX reads: which format a text is in, and its listing."""

import json
import re
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

from netemu.tables.files import parsing
from netemu.topology.columns import Columns
from netemu.topology.files import formats
from netemu.topology.graph import Graph
from netemu.topology.listing import Listing
from netemu.topology.objects import from_networkx
from netemu.units import format_duration

_SAVED_NAME = "netemu_name"
_NO_SIGN = r"(?!)"  # matches nothing
_HEAD_CHARACTERS = 10_000  # in which a format shows itself, below any comments


class _Format(NamedTuple):
    """A text is in this format if its start has the `sign`, or its file one of the `suffixes`."""

    title: str
    parse: Callable[[Any, str], Any]
    sign: str
    suffixes: tuple[str, ...] = ()


_FORMATS = (
    _Format("GraphML or GEXF", formats.xml, r"\A<"),
    _Format("node-link JSON", formats.json_graph, r"\A[{\[]", (".json",)),
    _Format("DOT", formats.dot, r"^(?:strict +)?(?:di)?graph\b[^\n\[]*\s*\{", (".dot", ".gv")),
    _Format("GML", formats.gml, formats.GML_START.pattern),
    _Format("Pajek", formats.pajek, r"^\*(?i:vertices)\s"),
    _Format("graph6", formats.graph6, r"\A>>(?:graph|sparse)6<<", (".g6", ".s6")),
    _Format("LGL", formats.lgl, _NO_SIGN, (".lgl",)),
    _Format("DIMACS", formats.dimacs, r"^p [a-z]+ +\d+ +\d+\s*$(?s:.*)^[ae]\s"),
    _Format(
        "an adjacency list",
        formats.adjacency_list,
        formats.NETWORKX_ADJACENCY,
        (".adjlist", ".multiline_adjlist"),
    ),
    _Format("a NetworkX edge list", formats.edges_with_dicts, formats.EDGE_WITH_DICT.pattern),
)


def read_document(name: str, suffix: str, text: str, columns: Columns | None) -> Listing | None:
    """The listing, or None if the text is in none of these formats."""
    if not text or text.isspace():
        return None
    head = text[:_HEAD_CHARACTERS].lstrip()
    for form in _FORMATS:
        if suffix in form.suffixes or re.search(form.sign, head, re.MULTILINE):
            graph = _parsed(name, form, text)
            listing = from_networkx(name, graph, labelled=True, columns=columns)
            listing.name = graph.graph.get(_SAVED_NAME)
            listing.read_as = form.title
            return listing
    return None


def node_link_text(graph: Graph) -> str:
    """Node-link JSON that reads back as the same graph, to the bit."""
    nodes: list[dict[str, object]] = [{"id": name} for name in graph.names]
    if graph.positions is not None:
        for node, point in zip(nodes, graph.positions.tolist(), strict=True):
            node["pos"] = point
    for way, rates in (("up", graph.uplinks), ("down", graph.downlinks)):
        for agent, rate in rates.items():
            nodes[agent][f"host_bandwidth_{way}"] = _written("bandwidth", rate)
    edges = []
    columns = graph.map.senders.tolist(), graph.map.receivers.tolist(), graph.map.mix.tolist()
    for sender, receiver, mix in zip(*columns, strict=True):
        values = {k: _written(k, v) for k, v in graph.links.get((sender, receiver), {}).items()}
        if mix != 1:
            values["mix"] = mix
        if values or sender != receiver:
            edges.append({"source": graph.names[sender], "target": graph.names[receiver]} | values)
    document = {"directed": True, "multigraph": False, "graph": {_SAVED_NAME: graph.name}}
    return json.dumps(document | {"nodes": nodes, "edges": edges}) + "\n"


def _written(quantity: str, value: float) -> object:
    """A link's setting, with the unit that makes it read back exactly."""
    if quantity == "loss":
        return value
    return f"{value!r}bit/s" if quantity == "bandwidth" else format_duration(int(value))


def _parsed(name: str, form: _Format, text: str) -> Any:
    import networkx

    with parsing(name, form.title, "dot"), warnings.catch_warnings(action="ignore"):
        return form.parse(networkx, text)
