"""From the [topology] table to the graph of a run."""

from pathlib import Path

from netemu.errors import InputError
from netemu.scenario.model import DEFAULT_ITERATIONS, Scenario
from netemu.scenario.topology import TopologyTable
from netemu.topology import Graph, load_graph
from netemu.topology.source import Options

_NOT_FOR_ROUNDS = ("graph", "largest_part", "time_scale", "range", "sample_every", "loop_after")


def graph_of(scenario: Scenario) -> Graph:
    """Read or generate the scenario's graph. Raise InputError if it cannot be."""
    iterations = None if scenario.duration else scenario.iterations or DEFAULT_ITERATIONS
    return build_graph(scenario.topology, scenario.seed, iterations)


def build_graph(table: TopologyTable, seed: int, iterations: int | None = None) -> Graph:
    """The graph of the run with this seed, and with so many iterations if it counts them."""
    keywords = {key: value for key, value in table if key not in ("graph", "varying")}
    keywords["seed"] = table.seed_or(seed)
    if not table.lists_graphs:
        return load_graph(table.graph, **keywords)
    from netemu.topology import rounds

    for key in _NOT_FOR_ROUNDS:
        value, default = getattr(table, key), TopologyTable.model_fields[key].default
        if type(value) is not type(default) or value != default:
            raise InputError(f"topology.varying gives the graphs; leave out topology.{key}")
    if isinstance(table.varying, str):
        return rounds.saved_graph(Path(table.varying))
    if callable(table.varying):
        return rounds.graph_of_function(table.varying, iterations, Options(**keywords))
    return rounds.graph_of_list(table.varying, Options(**keywords))
