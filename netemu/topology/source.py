"""From whatever names a graph to a strongly connected `Graph`."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from netemu.errors import InputError, suggest
from netemu.paths import user_path
from netemu.topology.columns import Columns, names_values
from netemu.topology.families import FAMILIES, build_family, is_drawn, is_family
from netemu.topology.graph import Graph, check_size, make_map, some
from netemu.topology.listing import EdgeValue, Entry, Listing
from netemu.topology.moving.history import History, replayed
from netemu.topology.parts import strong_parts

NO_NODES = Graph("no graph", (), make_map(1, [], []))  # a map cannot be empty


@dataclass(frozen=True)
class Options:
    """The keys of a scenario's [topology] table that say how to take its graph."""

    seed: int = 0
    edge_value: EdgeValue | None = None
    columns: Columns | None = None
    min_delivery: float | None = None
    largest_part: bool = False
    two_way: bool = False
    time_scale: float | None = None
    range: float | None = None
    sample_every: int | None = None
    loop_after: int | None = None


class _Read(NamedTuple):
    """What a source holds, and what to add to the refusal if it is not connected."""

    content: Graph | History
    advice: str = ""


def load_graph(source: object, **keywords: Any) -> Graph:
    """The graph of a family's name, a file, a NetworkX graph, a matrix, a frame or a function.

    The keywords are the fields of `Options`.
    """
    options = Options(**keywords)
    graph, advice = _read(source, options)
    _refuse_idle_keys(source, graph, options)
    if isinstance(graph, History):
        history = replace(graph, period=options.loop_after or graph.period)
        graph = replayed(history, options.time_scale or 1)
        graph = _both_ways(graph) if options.two_way else graph
    if isinstance(source, str) and is_family(source) and not is_drawn(graph.name):
        return graph
    return _connected(graph, options.largest_part, advice)


def load_snapshot(source: object, options: Options) -> Graph:
    """One of many graphs, which need not be connected. It may be (sender, receiver) tuples."""
    if isinstance(source, list | tuple | set) and all(isinstance(e, tuple) for e in source):
        if any(len(edge) != len(("sender", "receiver")) for edge in source):
            raise InputError("an edge is a pair, (sender, receiver)")
        listing = Listing([Entry(str(sender), str(receiver), {}) for sender, receiver in source])
        return _assembled("the edges", listing, options) if source else NO_NODES
    if hasattr(source, "is_directed") and not source:
        return NO_NODES
    graph = None if callable(source) else _read(source, options).content
    if not isinstance(graph, Graph):
        raise InputError("a graph of one moment cannot itself change over time")
    return graph


def _read(source: object, options: Options) -> _Read:
    if isinstance(source, Graph):
        return _Read(_both_ways(source) if options.two_way else source)
    if isinstance(source, str) and is_family(source):
        graph = build_family(source, options.seed)
        if options.two_way and isinstance(graph, Graph):
            graph = _both_ways(graph)
        return _Read(graph, ", or raise the last number of its name")
    if callable(source):
        return _Read(_sampled(source, options))
    name, listing = _listing(source, options.edge_value == "loss", options.columns)
    advice = ", or lower topology.min_delivery" if options.min_delivery else ""
    if listing.timed:
        from netemu.topology.moving.tables import Reading, history_of_table

        reading = Reading(
            options.columns,
            options.edge_value,
            options.min_delivery,
            options.range,
            options.time_scale or 1,
            options.two_way,
        )
        if options.range is not None:
            advice = ", or raise topology.range"
        return _Read(history_of_table(listing.timed, reading), advice + _how_read(listing))
    return _Read(_assembled(name, listing, options), advice + _how_read(listing))


def _how_read(listing: Listing) -> str:
    """A misread file is seldom connected, so advice on connecting one shows how it was read."""
    start = "; but first check that it was rightly read as"
    if listing.timed:
        header = ", ".join(listing.timed.header)[:80]
        row = ", ".join(listing.timed.cells.iloc[0].dropna())[:80]
        return f"{start} a table over time, with rows such as ({row}) under ({header})"
    form = "a matrix" if listing.matrix else listing.read_as or "a NetworkX graph"
    sample = next((entry for entry in listing.entries if not entry.is_loop), None)
    shown = f" (for example, {sample.place[:120]})" if sample else ""
    assumed = f"; {listing.assumed}" if listing.assumed else ""
    return f"{start} {form}{shown}{assumed}"


def _assembled(name: str, listing: Listing, options: Options) -> Graph:
    from netemu.topology.assemble import assemble

    return assemble(
        listing.name or name,
        listing,
        options.edge_value,
        options.min_delivery,
        options.two_way,
        names_values(options.columns),
    )


def _sampled(function: Callable[[float], object], options: Options) -> History:
    from netemu.topology.moving.sampled import USUAL_INTERVAL, USUAL_LENGTH, history_of_function

    name = f"{getattr(function, '__name__', 'the function')}(t)"

    def graph_at(time: float) -> Graph:
        return called(function, time, options, f"{name} at t = {time:g}")

    # The defaults are in emulated time, and the function's own time may pass faster.
    scale = options.time_scale or 1
    interval = options.sample_every or max(round(USUAL_INTERVAL * scale), 1)
    period = options.loop_after or max(round(USUAL_LENGTH * scale), interval)
    return history_of_function(name, graph_at, interval, period)


def called(function: Callable[[Any], object], when: float, options: Options, place: str) -> Graph:
    """The graph that a user's function gives. Whatever goes wrong is an InputError at `place`."""
    try:
        given = function(when)
    except Exception as error:
        raise InputError(f"{place} raised {type(error).__name__}: {error}") from error
    try:
        return load_snapshot(given, options)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def _refuse_idle_keys(source: object, graph: Graph | History, options: Options) -> None:
    if options.sample_every and not callable(source):
        raise InputError("topology.sample_every is for a function of time; leave it out")
    if isinstance(graph, History):
        return
    for key in ("time_scale", "range", "loop_after"):
        if getattr(options, key) is not None:
            raise InputError(
                f"topology.{key} is for a graph that changes, and {graph.name} has no column of "
                "times; leave it out, or name that column with topology.columns"
            )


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
    """The graph with the reverse of each edge that has none at the time, with the same values."""
    old = graph.map
    senders, receivers = np.hstack([[old.senders, old.receivers], [old.receivers, old.senders]])
    new = make_map(old.size, senders, receivers, np.tile(old.mix, 2))
    check_size(graph.name, new.size, len(new.mix) - new.size)
    known = set(graph.edges) if graph.links else set()
    added = {(r, s): values for (s, r), values in graph.links.items() if (r, s) not in known}
    traces = {(r, s): trace for (s, r), trace in graph.traces.items()}
    for edge, trace in graph.traces.items():
        traces[edge] = trace.or_else(traces[edge]) if edge in traces else trace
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
