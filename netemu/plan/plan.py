"""The plan: a checked scenario, its bundles, and what the observer needs to judge the run."""

from collections.abc import Collection
from dataclasses import dataclass

from netemu.agent import Pacing, Steps
from netemu.driver import Bundle, Timing
from netemu.objectives import Problem
from netemu.plan.draft import Method
from netemu.plan.network import Network
from netemu.scenario.model import Scenario
from netemu.topology import Graph
from netemu.units import NEVER

_FOR_GOOD = NEVER - 1  # only a fault with no `until` outlasts it


@dataclass(frozen=True)
class Plan:
    """All that is settled before a run starts. An engine needs only `bundles`, one an agent."""

    scenario: Scenario
    graph: Graph
    problem: Problem
    network: Network
    method: Method
    steps: Steps
    bundles: list[Bundle]

    @property
    def timing(self) -> Timing:
        """The run's pacing, clock and length, which all agents share."""
        return self.bundles[0].timing

    @property
    def horizon(self) -> int:
        """The time after T₀ that a fault must outlast to split the network while a run goes on.

        What a target costs must not depend on the run's length, so there it must never end.
        """
        if self.scenario.target is not None:
            return _FOR_GOOD
        return min(self.timing.duration, _FOR_GOOD)

    def parts(self, time: int, end: int, dead: Collection[int] = ()) -> list[list[int]]:
        """The groups left by the faults that have begun by `time` and outlast `end`.

        Both count from T₀. Under sync pacing every fault ends before the run can.
        """
        if self.timing.pacing is Pacing.SYNC:
            return self.network.parts([], dead)
        lasting = [fault for fault in self.network.faults if fault.at <= time and fault.until > end]
        return self.network.parts(lasting, dead)
