"""A run with everything settled but its objectives and its step, which the bundles add."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from netemu.agent import Discovery, LinkTerms, Pacing, Protocol, Setup, Steps
from netemu.agent.schedule import CONSTANT, Schedule
from netemu.agent.setup import Depth, LocalObjective, Sums
from netemu.driver import Bundle, Clock, Sampling, Timing
from netemu.network import InLink, LinkModel
from netemu.network.link import Uplink
from netemu.plan.discovery import AsyncListening
from netemu.plan.network import InForce, Network
from netemu.plan.packets import datagram_bytes, slice_room
from netemu.plan.rehearsal import Rehearsal
from netemu.plan.timing import plan_timing
from netemu.plan.varying import Cycle, partnered_row
from netemu.protocols import EXACT_IN_PLACE_OF, PROTOCOLS, VARIANCE_REDUCED
from netemu.scenario.model import Scenario
from netemu.topology.varying import Partners
from netemu.units import NEVER
from netemu.vectors import FloatType

_FRAME_ALLOWANCE = 16 * 2**20  # bytes, for the map and for broadcasts of varying length
_UNTOUCHED = LinkModel()


@dataclass(frozen=True)
class Method:
    """A protocol as this run uses it.

    A varying matrix has a `spectral_gap`, and either `partners` or a `cycle`.
    """

    protocol: Protocol
    options: Mapping[str, Any]
    partners: Partners | None = None
    spectral_gap: float = 0.0
    schedule: Schedule = CONSTANT
    cycle: Cycle | None = None
    dtype: FloatType = np.float64

    @property
    def is_built_in(self) -> bool:
        """Whether it is one of netemu's, and not a user's of the same name."""
        return PROTOCOLS.get(self.protocol.name) == self.protocol

    @property
    def is_biased(self) -> bool:
        """Whether it is known to rest off the optimum. Of a user's, nothing is known."""
        return self.is_built_in and self.protocol.name in EXACT_IN_PLACE_OF

    @property
    def reduces_variance(self) -> bool:
        """Whether it is known to have no noise floor with minibatches."""
        return self.is_built_in and self.protocol.name in VARIANCE_REDUCED

    @property
    def varies(self) -> bool:
        """Whether its matrix changes."""
        return self.partners is not None or self.cycle is not None

    def setup(
        self,
        scenario: Scenario,
        pacing: Pacing,
        discovery: Discovery,
        steps: Steps,
        me: int,
        objective: LocalObjective,
    ) -> Setup:
        varying = None
        if self.partners is not None:
            varying = partnered_row(self.partners, me, self.spectral_gap)
        elif self.cycle:
            varying = self.cycle.row_of(me, self.spectral_gap)
        return Setup(
            me,
            scenario.seed,
            objective,
            self.protocol,
            self.options,
            steps,
            discovery,
            pacing,
            self.sums(scenario, pacing),
            varying=varying,
            schedule=self.schedule,
            dtype=self.dtype,
        )

    def sums(self, scenario: Scenario, pacing: Pacing) -> Sums:
        # Where nothing can be lost, running sums would only add rounding.
        if pacing is Pacing.SYNC or scenario.links.recovery == "none":
            return Sums.NONE
        # What an averaging protocol conserves is a mass, whose rounding no gradient corrects.
        return Sums.DOUBLE_DOUBLE if self.protocol.averages else Sums.DOUBLE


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
        timing, _ = self._times
        return timing

    @property
    def discovery(self) -> Discovery:
        _, discovery = self._times
        return discovery

    @property
    def expected_iterations(self) -> int:
        """Those asked for, or a first guess at how many fit into the duration."""
        return self.timing.sampling.expected

    @property
    def spaces_late_messages(self) -> bool:
        """Only if the step is automatic, and a message that is left out is made up for.

        Plain averaging and plain descent have no tracker, and bear stale messages.
        """
        scenario, method = self.scenario, self.method
        if scenario.protocol.step != "auto" or method.protocol.averages or method.is_biased:
            return False
        return method.sums(scenario, self.pacing) is not Sums.NONE

    def bundles(
        self,
        names: Sequence[str],
        objectives: Sequence[LocalObjective],
        steps: Steps,
        sampling: Sampling,
    ) -> list[Bundle]:
        """One for each agent of the network, with these names and objectives."""
        scenario, network = self.scenario, self.network
        timing = replace(self.timing, sampling=sampling)
        # Partners average half and half, whatever weights the graph has.
        mix = network.map.mix if self.method.partners is None else np.ones(len(network.map.mix))
        loops = network.map.senders == network.map.receivers
        links: list[list[InLink]] = [[] for _ in names]
        listeners: list[list[int]] = [[] for _ in names]
        for edge, link in zip(network.models, self._links(mix[~loops].tolist()), strict=True):
            sender, receiver = edge
            links[receiver].append(link)
            listeners[sender].append(receiver)
        parts = max(map(len, listeners)) if self.rehearsal.addresses else 1  # of one frame
        room = slice_room(scenario, network, self.method.protocol, self.pacing)
        datagram = datagram_bytes(scenario, network, self.pacing)
        spaces = self.spaces_late_messages
        stamps = scenario.trace or network.needs_stamps
        setup = partial(self.method.setup, scenario, self.pacing, self.discovery, steps)
        return [
            Bundle(
                names[i],
                replace(setup(i, objectives[i]), self_mix=self_mix, slice_room=room),
                timing,
                tuple(links[i]),
                tuple(listeners[i]),
                frame_limit=4 * self.rehearsal.size * parts + _FRAME_ALLOWANCE,
                health=network.health_changes(i),
                retransmit=scenario.links.recovery == "retransmit",
                trace=scenario.trace,
                stamps=stamps,
                datagram_bytes=datagram,
                # On the wall clock a process may be killed at any time.
                traffic_with_samples=scenario.stop_at_target or timing.clock is Clock.WALL,
                downlink=network.hardware.downlinks.get(i) if network.inject else None,
                radio=network.hardware.radio,
                spaces_late_messages=spaces,
            )
            for i, self_mix in enumerate(mix[loops].tolist())
        ]

    def _links(self, weights: Sequence[float]) -> Iterator[InLink]:
        """In the order of the network's models."""
        network, terms = self.network, cache(self._terms)
        uplink_of = cache(self._uplink)
        plain = not (network.faults or network.hardware.has_rates)
        for (edge, model), weight in zip(network.models.items(), weights, strict=True):
            sender, _ = edge
            in_force = [InForce(model, NEVER)] if plain else network.models_of(edge)
            changes = network.link_changes(edge) if network.faults else ()
            injected = model if self.scenario.links.inject else _UNTOUCHED
            uplink = uplink_of(sender)
            trace = network.traces.get(edge)
            yield InLink(sender, terms(weight, *in_force), injected, changes, trace, uplink)

    def _uplink(self, sender: int) -> Uplink | None:
        uplink = self.network.uplink_of(sender) if self.network.inject else None
        if uplink is None or self.network.hardware.radio or not self.method.varies:
            return uplink
        if self.method.cycle:
            return uplink._replace(turns=self.method.cycle.listeners_of(sender))
        return uplink._replace(copies=1)  # for its one partner

    def _terms(self, weight: float, *in_force: InForce) -> LinkTerms:
        asked, timing = self.scenario.agents.timeout, self.timing
        if self.pacing is Pacing.SYNC or asked == "never":
            return LinkTerms(weight, NEVER)
        if asked != "auto":
            return LinkTerms(weight, asked, adaptive=False)
        listening = AsyncListening(self.network, self.rehearsal, timing.pace.period, timing.clock)
        return LinkTerms(weight, listening.timeout(in_force, self.discovery.page))

    @cached_property
    def _times(self) -> tuple[Timing, Discovery]:
        return plan_timing(self.scenario, self.network, self.rehearsal, self._depth, self.pacing)

    @property
    def _depth(self) -> Depth:
        """Only a network that cannot change lets agents do without the map."""
        protocol, found = self.method.protocol, self.network.map
        if self.method.varies:
            return "row"
        may_time_out = self.pacing is Pacing.ASYNC and isinstance(self.scenario.agents.timeout, int)
        may_change = self.network.may_change or self.scenario.clock == Clock.WALL or may_time_out
        if may_change or not protocol.local:
            return "map"
        plain_w = protocol.matrix in ("W", "symmetric-W")
        if protocol.matrix in ("A", "two-way") or (plain_w and found.doubly_stochastic):
            return "row"
        metropolis = plain_w and found.two_way and not found.weighted
        return "neighbours" if metropolis else "map"
