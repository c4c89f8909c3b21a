"""From the [topology] table to the graph of a run."""

from netemu.scenario.topology import TopologyTable
from netemu.topology import Graph, load_graph


def build_graph(table: TopologyTable, seed: int) -> Graph:
    """Read or generate the graph of the run with this seed. Raise InputError if it cannot be."""
    return load_graph(
        table.graph,
        seed=table.seed_or(seed),
        edge_value=table.edge_value,
        columns=table.columns,
        min_delivery=table.min_delivery,
        largest_part=table.largest_part,
        two_way=table.two_way,
        time_scale=table.time_scale,
    )
