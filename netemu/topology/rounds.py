"""`topology.varying` as a list of graphs or a function: a graph for each iteration, in a cycle."""

import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from netemu import limits
from netemu.errors import InputError
from netemu.tables.files import read_text
from netemu.topology.assemble import in_order
from netemu.topology.graph import Graph, Rounds, make_map, some
from netemu.topology.parts import strong_parts
from netemu.topology.source import Options, called, load_snapshot
from netemu.weights import Map

_MOST_CALLS = 1_000_000


def graph_of_list(sources: Sequence[object], options: Options) -> Graph:
    """The union of these graphs, with their `rounds`. Each may be any one graph, or its edges."""

    def load(number: int, source: object) -> Graph:
        try:
            return load_snapshot(source, options)
        except InputError as error:
            raise InputError(f"topology.varying[{number}]: {error}") from None

    graphs = (load(number, source) for number, source in enumerate(sources, 1))
    return _union(f"{len(sources):,} graphs in turn", graphs)


def graph_of_function(
    function: Callable[[int], object], iterations: int | None, options: Options
) -> Graph:
    """The same, for a function that gives the graph of each iteration, from 0."""
    if iterations is None or iterations > _MOST_CALLS:
        raise InputError(
            f"topology.varying is called for each iteration before the run, so it needs at most "
            f"{_MOST_CALLS:,} iterations, and no duration; or give a list of graphs, which repeats"
        )
    name = getattr(function, "__name__", "the function")
    graphs = (called(function, k, options, f"{name}({k})") for k in range(iterations))
    return _union(f"{name}(k)", graphs)


def rounds_text(graph: Graph) -> str:
    """JSON that `saved_graph` reads back as the same rounds, to the bit."""
    assert graph.rounds
    maps = [[m.senders.tolist(), m.receivers.tolist(), m.mix.tolist()] for m in graph.rounds.maps]
    saved = {"name": graph.name, "names": graph.names, "maps": maps, "order": graph.rounds.order}
    return json.dumps(saved) + "\n"


def saved_graph(path: Path) -> Graph:
    """The rounds that a run folder keeps."""
    text = read_text(path, limits.GRAPH_FILE_BYTES)
    try:
        saved = json.loads(text)
        names = tuple(map(str, saved["names"]))
        graphs = [Graph("", names, make_map(len(names), *columns)) for columns in saved["maps"]]
        return _union(str(saved["name"]), (graphs[place] for place in saved["order"]))
    except (ValueError, KeyError, TypeError, IndexError):
        raise InputError(
            f"{path.name} is not the varying.json of a run folder; give a list of graphs"
        ) from None


def _union(name: str, graphs: Iterable[Graph]) -> Graph:
    """An agent that one of the graphs lacks is alone in it."""
    distinct: list[Graph] = []
    places: dict[tuple[tuple[str, ...], str], int] = {}
    order = []
    for graph in graphs:
        if graph.links or graph.uplinks or graph.downlinks:
            raise InputError(
                f"topology.varying changes who is heard, and {graph.name} also sets its links' "
                "delays, losses or rates; give those in [links], or make the graph a trace"
            )
        place = places.setdefault((graph.names, graph.map.fingerprint), len(distinct))
        if place == len(distinct):
            distinct.append(graph)
        order.append(place)
    names = sorted({node for graph in distinct for node in graph.names}, key=in_order)
    if not names:
        raise InputError("topology.varying gives no graph with a node")
    numbers = {node: i for i, node in enumerate(names)}
    maps = [_renumbered(graph, numbers) for graph in distinct]
    senders = np.concatenate([one.senders for one in maps])
    receivers = np.concatenate([one.receivers for one in maps])
    whole = make_map(len(names), senders, receivers)
    _, *apart = strong_parts(whole.size, whole.senders, whole.receivers)
    if apart:
        outside = some([names[node] for part in apart for node in part])
        raise InputError(
            f"the graphs of topology.varying are not strongly connected even together: no path "
            f"leads both to and from node(s) {outside}; add links"
        )
    return Graph(name, tuple(names), whole, rounds=Rounds(maps, order))


def _renumbered(graph: Graph, numbers: dict[str, int]) -> Map:
    if not graph.names:
        return make_map(len(numbers), [], [])
    new = np.array([numbers[node] for node in graph.names])
    return make_map(len(numbers), new[graph.map.senders], new[graph.map.receivers], graph.map.mix)
