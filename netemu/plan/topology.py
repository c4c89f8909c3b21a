"""From the [topology] table to the graph of a run, and back to a table that repeats it."""

from pathlib import Path

from netemu.scenario.topology import TopologyTable
from netemu.topology import Graph, load_graph


def build_graph(table: TopologyTable, seed: int) -> Graph:
    """Read or generate the graph. Raise InputError if it cannot be."""
    return load_graph(
        table.graph,
        seed=seed,
        edge_value=table.edge_value,
        min_delivery=table.min_delivery,
        largest_part=table.largest_part,
        two_way=table.two_way,
    )


def saved(table: TopologyTable, graph: Graph, folder: Path) -> TopologyTable:
    """A table that TOML can hold. A graph given in memory is written to `folder` for it."""
    if isinstance(table.graph, str):
        return table.relative_to(Path.cwd())
    from netemu.topology.files.documents import node_link_text

    path = folder.absolute() / "graph.json"
    path.write_text(node_link_text(graph), encoding="utf-8")
    return TopologyTable(graph=str(path), varying=table.varying)
