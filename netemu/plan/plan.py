"""The plan: a checked scenario, its bundles, and what the observer needs to judge the run."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

from netemu.agent import Pacing, Steps
from netemu.driver import Bundle, Sampling, Timing
from netemu.objectives import Problem
from netemu.plan.draft import Draft, Method
from netemu.plan.network import Network
from netemu.scenario.model import Scenario
from netemu.topology import Graph
from netemu.units import NEVER
from netemu.vectors import Vector

_FOR_GOOD = NEVER - 1  # only a fault with no `until` outlasts it


@dataclass(frozen=True)
class Plan:
    """All that is settled before a run starts. An engine of drivers needs only `bundles`.

    start: a row for each agent, in place of its objective's x0.
    """

    draft: Draft
    graph: Graph
    problem: Problem
    steps: Steps
    sampling: Sampling
    start: Vector | None = None

    @property
    def scenario(self) -> Scenario:
        """As it is run, with the problem that its protocol implies."""
        return self.draft.scenario

    @property
    def network(self) -> Network:
        """The links, and their faults."""
        return self.draft.network

    @property
    def method(self) -> Method:
        """The protocol, as this run uses it."""
        return self.draft.method

    @property
    def size(self) -> int:
        """The number of agents."""
        return self.graph.map.size

    @cached_property
    def timing(self) -> Timing:
        """The run's pacing, clock and length, which all agents share."""
        return replace(self.draft.timing, sampling=self.sampling)

    @cached_property
    def bundles(self) -> list[Bundle]:
        """One for each agent. They are made when they are first asked for."""
        objectives = self.problem.objectives
        bundles = self.draft.bundles(self.graph.names, objectives, self.steps, self.sampling)
        if self.start is None:
            return bundles
        return [
            replace(bundle, setup=replace(bundle.setup, x0=x0.copy()))
            for bundle, x0 in zip(bundles, self.start, strict=True)
        ]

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
        return self.network.parts([fault for fault in lasting if not fault.routine], dead)
