"""What agents differ in: their speed, and the uplink and downlink that each one's links share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from netemu.network.settings import FileName
from netemu.scenario.model import Scenario
from netemu.topology import Graph
from netemu.topology.moving.mahimahi import Rates


@dataclass(frozen=True)
class Hardware:
    """By agent. One that is left out has the nominal speed, or no limit.

    slowdowns: how many times as long its gradients take as those of the fastest.
    radio: one transmission reaches every listener.
    """

    slowdowns: Mapping[int, float] = field(default_factory=dict)
    uplinks: Mapping[int, float] = field(default_factory=dict)
    downlinks: Mapping[int, float] = field(default_factory=dict)
    radio: bool = False

    @property
    def has_rates(self) -> bool:
        """Whether any agent's links share a rate."""
        return bool(self.uplinks or self.downlinks)


def build_hardware(
    scenario: Scenario, graph: Graph, number_of: Callable[[str, str], int], rates: Rates
) -> Hardware:
    """[agents] sets every agent; the graph's file, and then the overrides, set single ones."""
    table, size = scenario.agents, graph.map.size

    def by_agent(key: str, known: Mapping[int, float]) -> dict[int, float | FileName]:
        usual = getattr(table, key)
        values = dict.fromkeys(range(size), usual) if usual else {}
        values |= known
        for override in table.override:
            if getattr(override, key) is not None:
                agents = [number_of(name, "agents.override") for name in override.nodes]
                values |= dict.fromkeys(agents, getattr(override, key))
        return values

    def rates_of(key: str, known: Mapping[int, float]) -> dict[int, float]:
        return {agent: rates.of(rate) for agent, rate in by_agent(key, known).items()}

    fastest = table.least_compute
    computes = by_agent("compute", _spread_computes(scenario, size))
    return Hardware(
        {agent: float(time) / fastest for agent, time in computes.items() if time != fastest},
        rates_of("uplink", graph.uplinks),
        rates_of("downlink", graph.downlinks),
        radio=scenario.links.medium == "radio",
    )


def _spread_computes(scenario: Scenario, size: int) -> dict[int, float]:
    """Each agent's own, drawn log-uniformly."""
    table = scenario.agents
    if table.compute_spread == 1:
        return {}
    draws = np.random.default_rng([scenario.seed, *b"compute"]).random(size)
    return dict(enumerate((table.compute * table.compute_spread**draws).tolist()))
