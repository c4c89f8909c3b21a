"""The formats that NetworkX reads: GML, GraphML, node-link JSON and its own edge lists."""

import json
import re
import warnings
from collections.abc import Callable
from typing import Any

from netemu.errors import InputError
from netemu.topology.graph import Graph
from netemu.topology.listing import Listing
from netemu.topology.objects import from_networkx
from netemu.units import format_duration

_GML_START = re.compile(r"^[ \t]*graph\s*\[", re.MULTILINE)
_EDGE_WITH_DICT = re.compile(r"^\S+[ \t]+\S+[ \t]+\{.*\}[ \t]*$", re.MULTILINE)
_SAVED_NAME = "netemu_name"


def read_document(name: str, text: str) -> Listing | None:
    """The listing, or None if the text is in none of these formats."""
    head = text[:10_000].lstrip()
    if head.startswith("<"):
        return _parsed(name, "GraphML", _graphml, text)
    if head.startswith(("{", "[")):
        return _parsed(name, "node-link JSON", _node_link, text)
    if _GML_START.search(head):
        return _parsed(name, "GML", _gml, text)
    if _EDGE_WITH_DICT.search(head):
        return _parsed(name, "a NetworkX edge list", _edges_with_dicts, text)
    return None


def node_link_text(graph: Graph) -> str:
    """Node-link JSON that reads back as the same graph, to the bit."""
    nodes: list[dict[str, object]] = [{"id": name} for name in graph.names]
    if graph.positions is not None:
        for node, point in zip(nodes, graph.positions.tolist(), strict=True):
            node["pos"] = point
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


def _parsed(name: str, form: str, parse: Callable[[Any, str], Any], text: str) -> Listing:
    """The listing that `parse` finds in the text. It is handed NetworkX, which loads slowly."""
    import networkx

    try:
        with warnings.catch_warnings(action="ignore"):
            graph = parse(networkx, text)
    except Exception as error:  # the parsers raise whatever a malformed file leads them into
        reason = f"it has no {error}" if isinstance(error, KeyError) else str(error)
        reason = " ".join(reason.split())[:200]
        raise InputError(f"{name} cannot be read as {form}: {reason}") from None
    listing = from_networkx(name, graph, labelled=True)
    listing.name = graph.graph.get(_SAVED_NAME)
    return listing


def _gml(networkx: Any, text: str) -> Any:
    # Published files have parallel edges without saying so.
    return networkx.parse_gml(_GML_START.sub("graph [ multigraph 1 ", text, count=1), label=None)


def _graphml(networkx: Any, text: str) -> Any:
    return networkx.parse_graphml(text.lstrip(), force_multigraph=True)


def _node_link(networkx: Any, text: str) -> Any:
    data = json.loads(text)
    if not isinstance(data, dict) or not {"edges", "links"} & set(data):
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


def _edges_with_dicts(networkx: Any, text: str) -> Any:
    return networkx.parse_edgelist(text.splitlines(), create_using=networkx.MultiDiGraph)
