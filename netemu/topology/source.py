"""From whatever names a graph to a strongly connected `Graph`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from netemu.errors import InputError, suggest
from netemu.paths import user_path
from netemu.topology.columns import Columns, names_values
from netemu.topology.families import FAMILIES, build_family, is_drawn, is_family
from netemu.topology.graph import Graph, check_size, make_map, some
from netemu.topology.listing import EdgeValue, Listing
from netemu.topology.moving.history import History, replayed
from netemu.topology.parts import strong_parts


def load_graph(
    source: object,
    *,
    seed: int = 0,
    edge_value: EdgeValue | None = None,
    columns: Columns | None = None,
    min_delivery: float | None = None,
    largest_part: bool = False,
    two_way: bool = False,
    time_scale: float | None = None,
) -> Graph:
    """The graph of a family's name, a file, a NetworkX graph, a matrix or a data frame.

    The keywords are those of a scenario's [topology] table.
    """
    if isinstance(source, Graph):
        return _connected(_both_ways(source) if two_way else source, largest_part, "")
    if isinstance(source, str) and is_family(source):
        graph = build_family(source, seed)
        if isinstance(graph, History):
            graph = replayed(graph, time_scale or 1)
        graph = _both_ways(graph) if two_way else graph
        if is_drawn(graph.name):
            return _connected(graph, largest_part, ", or raise the last number of its name")
        return graph
    from netemu.topology.assemble import assemble

    name, listing = _listing(source, edge_value == "loss", columns)
    chosen = names_values(columns)
    graph = assemble(listing.name or name, listing, edge_value, min_delivery, two_way, chosen)
    advice = ", or lower topology.min_delivery" if min_delivery else ""
    if listing.assumed:
        advice += f"; but first check this: {listing.assumed}"
    return _connected(graph, largest_part, advice)


def _listing(source: Any, zeros: bool, columns: Columns | None) -> tuple[str, Listing]:
    """A name for messages, and the edges of a file or an object. See `read_listing` for `zeros`."""
    from netemu.topology import files, objects

    if isinstance(source, str | os.PathLike):
        path = user_path(source)
        if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a name that is too long)
            raise InputError(_not_found(path))
        return path.name, files.read_listing(path, zeros, columns)
    # Objects are told by their methods, so that NetworkX and pandas need not be imported.
    if hasattr(source, "is_directed"):
        name = str(source.name or "the graph")
        return name, objects.from_networkx(name, source, columns=columns)
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        from netemu.topology.files.tables import frame_listing

        return "the data frame", frame_listing("the data frame", source, zeros, columns)
    if isinstance(source, list | tuple) and all(isinstance(row, list) for row in source):
        source = np.array(source if len(set(map(len, source))) == 1 else [])
    if hasattr(source, "dtype") and hasattr(source, "shape"):
        return "the array", objects.from_array("the array", source, zeros, columns)
    raise InputError(
        f"a {type(source).__name__} is not a graph; give a name such as cycle:20, a file, "
        "a square matrix, or a NetworkX graph such as networkx.DiGraph(edges)"
    )


def _not_found(path: Path) -> str:
    if path.suffix and ":" not in path.name:
        return f"there is no graph file {str(path)!r}; check the path"
    return f"{path.name!r} is neither a file nor a built-in graph; {suggest(path.name, FAMILIES)}"


def _both_ways(graph: Graph) -> Graph:
    """The graph with the reverse of each edge that has none, with the same values."""
    old = graph.map
    senders, receivers = np.hstack([[old.senders, old.receivers], [old.receivers, old.senders]])
    new = make_map(old.size, senders, receivers, np.tile(old.mix, 2))
    check_size(graph.name, new.size, len(new.mix) - new.size)
    known = set(graph.edges) if graph.links else set()
    added = {(r, s): values for (s, r), values in graph.links.items() if (r, s) not in known}
    traces = {(r, s): trace for (s, r), trace in graph.traces.items()} | dict(graph.traces)
    return replace(graph, map=new, links={**graph.links, **added}, traces=traces)


def _connected(graph: Graph, largest_part: bool, advice: str) -> Graph:
    """The graph, or its largest part if that is allowed. Otherwise the error ends in `advice`."""
    edges = graph.map
    largest, *rest = strong_parts(edges.size, edges.senders, edges.receivers)
    if rest:
        outside = some([graph.names[node] for node in sorted(n for part in rest for n in part)])
        if not largest_part or len(largest) == 1:
            raise InputError(_not_connected(graph, len(largest), outside) + advice)
        note = f"left out the node(s) outside the largest part: {outside}"
        graph = replace(graph.restricted_to(largest), notes=(*graph.notes, note))
    if not graph.map.mix.any():
        raise InputError(f"{graph.name} has one node, with a mix of 0; give it a positive weight")
    return graph


def _not_connected(graph: Graph, kept: int, outside: str) -> str:
    edges = graph.map
    ends = np.hstack([[edges.senders, edges.receivers], [edges.receivers, edges.senders]])
    ways_out = []
    if kept > 1:
        ways_out.append(
            f"set topology.largest_part=true to keep the other {kept:,} of {edges.size:,}"
        )
    if len(strong_parts(edges.size, *ends)) == 1:
        ways_out.append("set topology.two_way=true if every link works both ways")
    return (
        f"{graph.name} is not strongly connected: no path leads both to and from node(s) "
        f"{outside}; {', or '.join(ways_out) or 'add links'}"
    )
