"""A run with everything settled but its objectives and its step, which the bundles add."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from netemu.agent import Discovery, Pacing, Protocol, Setup, Steps
from netemu.agent.setup import LocalObjective
from netemu.driver import Bundle, Clock, Sampling, Timing
from netemu.network import InLink, LinkModel
from netemu.plan.network import Network
from netemu.plan.rehearsal import Rehearsal
from netemu.plan.timing import Depth, plan_timing
from netemu.scenario.model import Scenario
from netemu.topology.varying import Partners

_FRAME_ALLOWANCE = 16 * 2**20  # bytes, for the map and for broadcasts of varying length
_UNTOUCHED = LinkModel()


@dataclass(frozen=True)
class Method:
    """A protocol as this run uses it."""

    protocol: Protocol
    options: Mapping[str, Any]
    partners: Partners | None = None
    spectral_gap: float | None = None


@dataclass(frozen=True)
class Draft:
    """`dataclasses.replace` gives the draft of the same protocol on another network or length."""

    scenario: Scenario
    network: Network
    method: Method
    rehearsal: Rehearsal
    pacing: Pacing

    @property
    def timing(self) -> Timing:
        """Apart from its samples, which `bundles` is given."""
        return self._times[0]

    @property
    def discovery(self) -> Discovery:
        return self._times[1]

    @property
    def expected_iterations(self) -> int:
        """Those asked for, or a first guess at how many fit into the duration."""
        return self.timing.sampling.expected

    def bundles(
        self,
        names: Sequence[str],
        objectives: Sequence[LocalObjective],
        steps: Steps,
        sampling: Sampling,
    ) -> list[Bundle]:
        scenario, network, partners = self.scenario, self.network, self.method.partners
        timing = replace(self.timing, sampling=sampling)
        mix = network.map.mix if partners is None else np.ones(len(network.map.mix))
        loops = network.map.senders == network.map.receivers
        links: list[list[InLink]] = [[] for _ in names]
        listeners: list[list[int]] = [[] for _ in names]
        for (edge, model), weight in zip(network.models.items(), mix[~loops].tolist(), strict=True):
            sender, receiver = edge
            changes = network.link_changes(edge) if network.faults else ()
            injected = model if scenario.links.inject else _UNTOUCHED
            links[receiver].append(InLink(sender, weight, injected, changes))
            listeners[sender].append(receiver)
        return [
            Bundle(
                names[i],
                self._setup(i, objectives[i], steps, self_mix),
                timing,
                tuple(links[i]),
                tuple(listeners[i]),
                frame_limit=4 * self.rehearsal.size + _FRAME_ALLOWANCE,
                health=network.health_changes(i),
                partners=None if partners is None else tuple(partners[:, i].tolist()),
                retransmit=scenario.links.recovery == "retransmit",
                trace=scenario.trace,
                # On the wall clock a process may be killed at any time.
                traffic_with_samples=scenario.stop_at_target or timing.clock is Clock.WALL,
            )
            for i, self_mix in enumerate(mix[loops].tolist())
        ]

    def _setup(self, me: int, objective: LocalObjective, steps: Steps, self_mix: float) -> Setup:
        return Setup(
            me,
            self.scenario.seed,
            objective,
            self.method.protocol,
            self.method.options,
            steps,
            self.discovery,
            self.pacing,
            self_mix,
            # Where nothing can be lost, running sums would only add rounding.
            renormalise=self.pacing is Pacing.SYNC or self.scenario.links.recovery == "none",
            spectral_gap=self.method.spectral_gap,
        )

    @cached_property
    def _times(self) -> tuple[Timing, Discovery]:
        return plan_timing(self.scenario, self.network, self.rehearsal, self._depth, self.pacing)

    @property
    def _depth(self) -> Depth:
        """Only a network that cannot change lets agents do without the map."""
        protocol, found = self.method.protocol, self.network.map
        if self.method.partners is not None:
            return "row"
        if not protocol.local or self.network.faults or self.scenario.clock == "wall":
            return "map"
        if protocol.matrix == "A" or (protocol.matrix == "W" and found.doubly_stochastic):
            return "row"
        metropolis = protocol.matrix == "W" and found.two_way and not found.weighted
        return "neighbours" if metropolis else "map"
