"""How long agents listen: for their senders at first, and before they give up on one.

These times come from what the scenario declares of its links. An agent lengthens a timeout by
itself if a link turns out to be more silent than that.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from netemu.agent import Discovery
from netemu.agent.flood import MOST_NEWS, PAGE_EVERY_IDLE, PAGE_ROWS, REPEATS
from netemu.agent.setup import Depth
from netemu.driver import Clock
from netemu.errors import InputError
from netemu.network import LinkModel
from netemu.plan.network import InForce, Network
from netemu.plan.rehearsal import Rehearsal
from netemu.topology.hops import most_hops
from netemu.units import MILLISECOND, NEVER, SECOND

_NEGLIGIBLE = 1e-12  # the chance of missing a link, or of giving up on a live one
_DELAYED = 1e-3  # the share of messages that may take longer than a hop
_ROW_MISSED = 0.05  # the share of hops at which T₀ does not allow for a row's repeats
_SPARE_PERIODS = 8  # in a timeout, for a sender that is out of phase or starting an epoch
_GUESSED_ROW = 16  # senders, in a row of a network that moves
# Past either of these, discovery alone would take longer than most runs.
_HOPELESS_LOSS = 0.9995
_LONGEST_HELLO = 100_000  # periods
# The operating system has delays of its own.
_WALL_HELLO = 300 * MILLISECOND
_WALL_TIMEOUT = SECOND


def refuse_hopeless_links(network: Network, size: int) -> None:
    """A link must deliver messages of `size` bytes often enough to be told from a cut."""
    for model in network.possible_models:
        lost = model.failure(size)
        if lost > _HOPELESS_LOSS or model.longest_gap(size, _NEGLIGIBLE) > _LONGEST_HELLO:
            raise InputError(
                f"a link would lose {lost:.2%} of these {size:,}-byte messages, in "
                "runs too long to tell from a cut; lower its loss or burst, raise its mtu, or "
                "leave it out with topology.min_delivery=0.1 (only a separable protocol's messages "
                "travel in slices, which need an mtu with room for their headers)"
            )


def map_bytes(network: Network) -> int:
    """About the most that one frame carries of the map."""
    agents = network.map.size
    return _whole_map_bytes(network) * min(agents, MOST_NEWS + PAGE_ROWS) // agents


def _whole_map_bytes(network: Network) -> int:
    """Each row's version, and each sender and weight."""
    bytes_an_edge = 12 if network.map.weighted else 3
    edges = len(network.map.mix)
    if network.traces:  # of which no time that an agent is given may tell
        edges = network.map.size * min(network.map.size, _GUESSED_ROW)
    return 16 * network.map.size + bytes_an_edge * edges


def sync_discovery(network: Network, depth: Depth, period: int) -> Discovery:
    """Nothing is lost, so one round finds the senders, and each further one is a hop."""
    rounds = 1 + _hops(network, depth) + _backlog(network, depth, sendings=1)
    return Discovery(depth, period, hello=period, start=rounds * period)


@dataclass(frozen=True)
class AsyncListening:
    """The times of one run under async pacing, in which an agent has a `period`."""

    network: Network
    rehearsal: Rehearsal
    period: int
    clock: Clock

    def discovery(self, depth: Depth) -> Discovery:
        models = self.network.distinct_models or {LinkModel()}
        size, hops, page = self.rehearsal.size, _hops(self.network, depth), self.page()
        hello = max(self._silence(model, size) for model in models)
        if self.clock is Clock.WALL:
            hello = max(hello, math.ceil(_WALL_HELLO / self.period))
        missed = fmean(self._gap(model, page or 0, _ROW_MISSED) for model in models)
        flood = hops * (max(self._hop(model, size) for model in models) + missed)
        if hops:  # a row that a link misses altogether comes with its page
            packets = math.ceil(_whole_map_bytes(self.network) / page) if page else 1
            flood += max(PAGE_EVERY_IDLE, packets) * missed
        if depth == "map" and not page:
            flood += fmean(map(self._wait_for_pages, models))
        start = hello + math.ceil(flood) + _backlog(self.network, depth, 1 + REPEATS)
        return Discovery(depth, self.period, hello * self.period, start * self.period, page)

    def page(self) -> int | None:
        """The bytes of the map that fit one packet, if the whole would be lost more often."""
        models: Collection[LinkModel] = self.network.possible_models
        packet = min((model.mtu for model in models if model.mtu and model.loss), default=None)
        return packet if packet and packet < _whole_map_bytes(self.network) else None

    def timeout(self, in_force: Sequence[InForce], page: int | None) -> int:
        """The longest silence that one link's models can explain, its usual one first."""
        size = self.rehearsal.size + (page or 0)
        usual, *degraded = (self._busy_silence(each.model, size) for each in in_force)
        # A degraded link is no dead one, but explains no more silence than its faults last.
        lasting = sum(each.duration for each in in_force[1:]) // self.period
        silence = min(max([usual, *degraded]), usual + lasting)
        least = _WALL_TIMEOUT if self.clock is Clock.WALL else 0
        return min(max((silence + _SPARE_PERIODS) * self.period, least), NEVER)

    def _wait_for_pages(self, model: LinkModel) -> int:
        """The periods in which the pages of a large map bring what all of an agent's links missed.

        That is seldom anything, unless the agent has few senders.
        """
        found, lost = self.network.map, model.failure(self.rehearsal.whole)
        pages = math.ceil(found.size / PAGE_ROWS)
        if pages == 1 or not lost or self.network.traces:
            return 0
        senders = int(np.bincount(found.receivers).min()) - 1
        chance = (_ROW_MISSED / (found.size * pages)) ** (1 / senders)  # that each link may fail
        beyond_repeats = self._gap(model, 0, chance) - (1 + REPEATS)
        turns = min(beyond_repeats, math.ceil(math.log(chance, lost)))  # a turn outlasts a burst
        return max(turns, 0) * pages * PAGE_EVERY_IDLE

    def _busy_silence(self, model: LinkModel, size: int) -> int:
        """As `_silence`, where the link may pass fewer messages than the protocol sends."""
        spacing = max(math.ceil(model.transmission(size) / self.period), 1)
        return self._silence(model, size, spacing)

    def _silence(self, model: LinkModel, size: int, spacing: int = 1) -> int:
        """The periods in which a link is heard, but for a negligible chance.

        It passes one message every `spacing` periods.
        """
        lost = self._gap(model, size - self.rehearsal.size, _NEGLIGIBLE)
        delayed = round(math.log(_NEGLIGIBLE, _DELAYED)) if model.jitter else 0
        return (lost + delayed) * spacing + self._hop(model, size)

    def _gap(self, model: LinkModel, rows: int, chance: float) -> int:
        """As `longest_gap`, for messages that also carry so many bytes of `rows`."""
        return model.longest_gap(self.rehearsal.whole + rows, chance)

    def _hop(self, model: LinkModel, size: int) -> int:
        """The periods from sending a message to using it."""
        return 1 + (model.delay(1 - _DELAYED) + model.transmission(size)) // self.period


def _hops(network: Network, depth: Depth) -> int:
    """How far a row has to travel."""
    if network.traces:
        return 1  # agents start when their maps close, however late that is
    if depth == "map":
        return most_hops(network.map)
    return 1 if depth == "neighbours" else 0


def _backlog(network: Network, depth: Depth, sendings: int) -> int:
    """The most frames that a row waits behind others, on its whole way.

    Floods pipeline: each other row holds it up at one hop at most.
    """
    agents = network.map.size
    if depth != "map" or agents <= MOST_NEWS:
        return 0
    return sendings * (agents - 1) // MOST_NEWS
