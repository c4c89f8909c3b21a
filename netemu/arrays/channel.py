"""One channel of all agents: `average` and `conserve` as agent/channel.py defines them.

A part of a message is a matrix with a row for each agent. Masks and weights have an entry for each
edge of the map, and an agent's own message is always in time.
"""

from functools import cached_property
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from netemu.agent.setup import Sums
from netemu.agent.sums import ExactGrowth, RunningSum
from netemu.arrays.fates import Block, LinkTable, Mask
from netemu.arrays.products import Product
from netemu.units import NEVER
from netemu.vectors import Indices, Vector
from netemu.weights import Map


class Windows:
    """Which messages of a block of rounds come within their window, and which come later."""

    def __init__(self, edges: Map, links: LinkTable, block: Block, window: int) -> None:
        self.block = block
        in_time = block.soonest <= window
        with_loop = np.hstack([in_time, np.ones((len(in_time), 1), bool)])
        self.in_time: Mask = with_loop.take(links.of_edges, axis=1)
        self._late = ~in_time & (block.soonest < NEVER)
        self.any_late: Any = self._late.any(axis=1).tolist()  # by round
        self._edges = edges
        self._links = links
        self._shares: dict[int, Vector] = {}

    def late(self, row: int) -> tuple[Indices, Indices]:
        """The edges of one round's late messages, and their delays."""
        [links] = self._late[row].nonzero()
        return self._links.edges[links], self.block.soonest[row][links]

    def shares(self, weights: Vector) -> Vector:
        """For each round, these weights shared among the messages that are in time."""
        if id(weights) not in self._shares:
            self._shares[id(weights)] = _shared(self._edges, weights, self.in_time)
        return self._shares[id(weights)]

    @cached_property
    def places(self) -> Indices:
        """For each round, where each edge's newest message is in the table of `_Newest`."""
        held = np.arange(len(self._edges.senders))
        places: Indices = self.in_time * (len(held) + self._edges.senders - held)
        places += held
        return places


class Round(NamedTuple):
    """One exchange under async pacing: its `row` of `windows`, and when it was sent and mixed."""

    windows: Windows
    row: int
    sent: int
    mixed: int


class _Messages(NamedTuple):
    """Some late messages of one part, in the order of sending."""

    edges: Indices
    arrivals: Indices
    numbers: Vector

    def where(self, chosen: Mask | Indices) -> "_Messages":
        return _Messages(self.edges[chosen], self.arrivals[chosen], self.numbers[chosen])


class _Late:
    """The messages that have missed their window, and that no newer one has overtaken."""

    def __init__(self, edges: Map) -> None:
        self.flying: _Messages | None = None
        self._senders = edges.senders

    def land(self, now: Round, offered: Vector) -> _Messages | None:
        """The newest that has come on each edge with none in time. Then add this round's."""
        landed = None
        if self.flying is not None:
            overtaken = now.windows.in_time[now.row][self.flying.edges]
            if overtaken.all():
                self.flying = None
            else:
                landed = self._newest_of(self.flying.where(~overtaken), now.mixed)
        if now.windows.any_late[now.row]:
            edges, delays = now.windows.late(now.row)
            new = _Messages(edges, now.sent + delays, offered[self._senders[edges]])
            if self.flying is not None:
                joined: Any = map(np.concatenate, zip(self.flying, new, strict=True))
                new = _Messages(*joined)
            self.flying = new
        return landed

    def _newest_of(self, flying: _Messages, time: int) -> _Messages:
        [arrived] = (flying.arrivals <= time).nonzero()
        newest = np.full(len(self._senders), -1)
        np.maximum.at(newest, flying.edges[arrived], arrived)
        newer = np.arange(len(flying.edges)) > newest[flying.edges]
        self.flying = flying.where(newer) if newer.any() else None
        return flying.where(newest[newest >= 0])


class Averaged:
    """A part that is mixed over the senders whose message is unused."""

    def __init__(self, edges: Map, weights: Vector, width: int) -> None:
        self.numbers = width  # in each message
        self._edges = edges
        self._weights = weights
        self._product = Product(edges, weights)
        self._late = _Late(edges)

    def mix(self, offered: Vector, now: Round | None) -> Vector:
        """`now` is None in a run whose messages are all in time."""
        if now is None:
            return self._product.dot(offered)
        if self._late.flying is not None or now.windows.any_late[now.row]:
            landed = self._late.land(now, offered)
            if landed is not None:
                return self._with_late(offered, now.windows.in_time[now.row], landed)
        self._product.reweigh(now.windows.shares(self._weights)[now.row])
        return self._product.dot(offered)

    def _with_late(self, offered: Vector, in_time: Mask, landed: _Messages) -> Vector:
        unused = in_time.copy()
        unused[landed.edges] = True
        [shares] = _shared(self._edges, self._weights, unused[None])
        self._product.reweigh(shares * in_time)
        mixed = self._product.dot(offered)
        late_shares = shares[landed.edges, None] * landed.numbers
        np.add.at(mixed, self._edges.receivers[landed.edges], late_shares)
        return mixed


class _Newest:
    """The newest message on each edge, `held`, and then in the same table the agents' `own`.

    There are two such tables, and each round's is gathered from the last's.
    """

    def __init__(self, edges: Map, width: int) -> None:
        count = len(edges.senders)
        tables = np.zeros((2, count + edges.size, width))
        self._tables = cycle([(table, table[:count], table[count:]) for table in tables])
        self._table, self.held, self.own = next(self._tables)
        self._all_in_time = count + edges.senders
        self._late = _Late(edges)

    def update(self, now: Round | None) -> None:
        """Let the agents' own messages travel. `held` and `own` are then other arrays."""
        last, offered = self._table, self.own
        self._table, self.held, self.own = next(self._tables)
        places = self._all_in_time if now is None else now.windows.places[now.row]
        last.take(places, 0, self.held, "clip")  # any other mode would copy it once more
        if now and (self._late.flying is not None or now.windows.any_late[now.row]):
            landed = self._late.land(now, offered)
            if landed is not None:
                self.held[landed.edges] = landed.numbers


class Conserved:
    """A part that travels as running sums. All agents begin to send low words together."""

    def __init__(self, edges: Map, weights: Vector, width: int, sums: Sums) -> None:
        self.numbers = width  # in each message
        self._edges = edges
        self._weights = weights
        self._sum = RunningSum((edges.size, width))
        self._highs = _Newest(edges, width)
        self._product = Product(edges, weights, np.arange(len(weights)))
        self._returned: Vector = np.zeros((edges.size, width))  # by all exchanges so far
        self._exact: _StackedGrowth | None = None
        if sums is Sums.DOUBLE_DOUBLE:
            self._send_low_words()

    def mix(self, offered: Vector, now: Round | None) -> Vector:
        """What each agent's weighted sum of its senders' σ has grown by."""
        highs, exact = self._highs, self._exact
        if exact:
            self._sum.add_exactly(offered, highs.own)
            exact.newest_lows.own[...] = self._sum.low
            highs.update(now)
            exact.newest_lows.update(now)
            exact.lows = exact.newest_lows.held
            return exact.take(highs.held)
        self._sum.add(offered, highs.own)
        highs.update(now)
        before, self._returned = self._returned, self._product.dot(highs.held)
        return self._returned - before

    def review_precision(self, at_rest: Mask) -> None:
        """A sum that goes on growing while its agent is `at_rest` is a mass's."""
        if not self._exact and (self._sum.has_grown(axis=1) & at_rest).any():
            self._send_low_words()

    def _send_low_words(self) -> None:
        self._exact = _StackedGrowth(self._edges, self._weights, self._returned)
        self.numbers *= 2


class _StackedGrowth(ExactGrowth):
    """Of all receivers, with a row of the senders' words for each edge."""

    def __init__(self, edges: Map, weights: Vector, returned: Vector) -> None:
        self._edges = edges
        super().__init__(weights, returned)
        self.newest_lows = _Newest(edges, returned.shape[1])

    def _as_matrix(self, weights: Vector) -> Any:
        return Product(self._edges, weights, np.arange(len(weights)))

    def _largest(self, sizes: Vector) -> Vector:
        return np.maximum.reduceat(sizes, self._edges.row_starts).take(self._edges.receivers, 0)


def _shared(edges: Map, weights: Vector, unused: Mask) -> Vector:
    """For each row of `unused`, every agent's total weight shared among its unused messages."""
    shares = weights * unused
    totals = np.add.reduceat(shares, edges.row_starts, axis=1)
    if not totals.all():  # an agent that gives itself no weight has heard nobody
        alone = totals == 0
        shares[:, edges.senders == edges.receivers] += alone
        totals += alone
    shares *= (np.add.reduceat(weights, edges.row_starts) / totals).take(edges.receivers, axis=1)
    return shares
