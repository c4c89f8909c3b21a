"""A run with everything settled but its objectives and its step, which the bundles add."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from netemu.agent import Discovery, Protocol, Setup, Steps
from netemu.agent.setup import LocalObjective
from netemu.host import Bundle
from netemu.network import InLink, LinkModel
from netemu.plan.network import Network
from netemu.plan.rehearsal import Rhythm
from netemu.plan.timing import Depth, Timing, plan_timing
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

    def setup(
        self, scenario: Scenario, me: int, objective: LocalObjective, steps: Steps, how: Discovery
    ) -> Setup:
        return Setup(
            me,
            scenario.seed,
            objective,
            self.protocol,
            self.options,
            steps,
            how,
            # Where nothing can be lost, running sums would only add rounding.
            renormalise=not how.lossy or scenario.links.recovery == "none",
            spectral_gap=self.spectral_gap,
        )


@dataclass(frozen=True)
class Draft:
    scenario: Scenario
    network: Network
    method: Method
    rhythm: Rhythm
    sync: bool

    @cached_property
    def outline(self) -> Timing:
        """The timing apart from its samples: the length, the window and the period."""
        return self.timing(1)

    def timing(self, samples: int) -> Timing:
        return plan_timing(
            self.scenario, self.network, self.rhythm, self._depth, self.sync, samples
        )

    def bundles(
        self, names: Sequence[str], objectives: Sequence[LocalObjective], steps: Steps, when: Timing
    ) -> list[Bundle]:
        scenario, network, partners = self.scenario, self.network, self.method.partners
        mix = network.map.mix if partners is None else np.ones(len(network.map.mix))
        loops = network.map.senders == network.map.receivers
        links: list[list[InLink]] = [[] for _ in names]
        listeners: list[list[int]] = [[] for _ in names]
        for (edge, model), weight in zip(network.models.items(), mix[~loops].tolist(), strict=True):
            changes = network.link_changes(edge) if network.faults else ()
            injected = model if scenario.links.inject else _UNTOUCHED
            links[edge[1]].append(InLink(edge[0], weight, injected, changes))
            listeners[edge[0]].append(edge[1])
        checksums = any(model.corrupt for model in network.possible_models)
        return [
            Bundle(
                names[i],
                replace(
                    self.method.setup(scenario, i, objectives[i], steps, when.discovery),
                    self_mix=self_mix,
                ),
                when.pacing,
                tuple(links[i]),
                tuple(listeners[i]),
                frame_limit=4 * self.rhythm.size + _FRAME_ALLOWANCE,
                health=network.health_changes(i),
                partners=None if partners is None else tuple(partners[:, i].tolist()),
                retransmit=scenario.links.recovery == "retransmit",
                checksums=checksums,
                trace=scenario.trace,
            )
            for i, self_mix in enumerate(mix[loops].tolist())
        ]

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
