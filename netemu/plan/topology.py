"""From the [topology] table to the graph of a run."""

from netemu.scenario.topology import TopologyTable
from netemu.topology import Graph, load_graph


def build_graph(table: TopologyTable, seed: int) -> Graph:
    """Read or generate the graph of the run with this seed. Raise InputError if it cannot be."""
    options = {key: value for key, value in table if key not in ("graph", "varying")}
    return load_graph(table.graph, **options | {"seed": table.seed_or(seed)})
