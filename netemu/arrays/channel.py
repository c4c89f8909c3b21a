"""One channel of all agents: `average` and `conserve` as agent/channel.py defines them.

A part of a message is a matrix with a row for each agent. Masks and weights have an entry for each
edge of the map, and an agent's own message is always in time. Of runs that are abreast, a part has
a matrix for each: its `layers`.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from netemu.agent.setup import Sums
from netemu.agent.sums import RunningSum
from netemu.arrays.backlog import Layers, NotAbreast, make_backlog
from netemu.arrays.fates import Block, LinkTable, Mask
from netemu.arrays.products import Product
from netemu.vectors import Indices, Vector
from netemu.weights import Map


class _Sharing:
    """Each agent's total weight, shared among its unused messages."""

    def __init__(self, edges: Map, weights: Vector) -> None:
        self._weights = weights
        self._starts = edges.row_starts
        self._degrees = np.bincount(edges.receivers)
        self._totals = np.add.reduceat(weights, self._starts)
        self._loops = edges.senders == edges.receivers

    def among(self, unused: Mask) -> Vector:
        """A row of weights for each row of `unused`."""
        shares = self._weights * unused
        totals = np.add.reduceat(shares, self._starts, axis=1)
        if not totals.all():  # an agent that gives itself no weight has heard nobody
            alone = totals == 0
            shares[:, self._loops] += alone
            totals += alone
        shares *= (self._totals / totals).repeat(self._degrees, axis=1)
        return shares


class Windows:
    """Which messages of a block of rounds come within their window, and which come later."""

    def __init__(self, links: LinkTable, block: Block, window: int) -> None:
        self.block = block
        self._late = block.arrived & (block.soonest > window)
        with_loop = np.ones((len(self._late), len(links) + 1), bool)
        np.not_equal(block.arrived, self._late, out=with_loop[:, :-1])
        self.in_time: Mask = with_loop.take(links.of_edges, axis=1)
        self.any_late: Any = self._late.any(axis=1).tolist()  # by round
        self._links = links
        self._shares: dict[_Sharing, Vector] = {}
        self._masked: dict[int, Vector] = {}

    def late(self, row: int) -> tuple[Indices, Indices]:
        """The edges of one round's late messages, and their delays."""
        [links] = self._late[row].nonzero()
        return self._links.edges[links], self.block.soonest[row][links]

    def shares(self, sharing: _Sharing) -> Vector:
        """For each round, the weights of the messages that are in time."""
        if sharing not in self._shares:
            self._shares[sharing] = sharing.among(self.in_time)
        return self._shares[sharing]

    def masked(self, weights: Vector) -> Vector:
        """For each round, these weights with 0 for the messages that are not in time."""
        if id(weights) not in self._masked:
            self._masked[id(weights)] = weights * self.in_time
        return self._masked[id(weights)]


class Round(NamedTuple):
    """One exchange under async pacing: its `row` of `windows`, and when it was sent and mixed."""

    windows: Windows
    row: int
    sent: int
    mixed: int


class Latecomers:
    """When late messages reach their receivers, whether or not a newer one has overtaken them."""

    def __init__(self, edges: Map) -> None:
        self._edges = edges
        self._receivers = self._arrivals = np.zeros(0, np.int64)

    def reached(self, now: Round) -> Mask | bool:
        """A column of the agents that one has reached since the last round, or False for none."""
        if now.windows.any_late[now.row]:
            edges, delays = now.windows.late(now.row)
            self._receivers = np.concatenate([self._receivers, self._edges.receivers[edges]])
            self._arrivals = np.concatenate([self._arrivals, now.sent + delays])
        if not len(self._arrivals):
            return False
        flying = self._arrivals > now.mixed
        reached = np.zeros((self._edges.size, 1), bool)
        reached[self._receivers[~flying]] = True
        self._receivers, self._arrivals = self._receivers[flying], self._arrivals[flying]
        return reached


class _Messages(NamedTuple):
    """Some late messages of one part, in the order of sending."""

    edges: Indices
    arrivals: Indices
    numbers: Vector

    def where(self, chosen: Mask | Indices) -> "_Messages":
        return _Messages(self.edges[chosen], self.arrivals[chosen], self.numbers[chosen])


class _Late:
    """The messages that have missed their window, and that no newer one has overtaken.

    Those of a `cumulative` part each include the earlier ones of their edge.
    """

    def __init__(self, edges: Map, *, cumulative: bool = False) -> None:
        self.flying: _Messages | None = None
        self._cumulative = cumulative
        self._newest = np.full(len(edges.senders), -1)  # between calls, it is -1 throughout

    def land(self, now: Round) -> _Messages | None:
        """The newest that has come on each edge with none in time."""
        flying, self.flying = self.flying, None
        if flying is None:
            return None
        overtaken = now.windows.in_time[now.row][flying.edges]
        if overtaken.all():
            return None
        flying = flying.where(~overtaken)
        [arrived] = (flying.arrivals <= now.mixed).nonzero()
        np.maximum.at(self._newest, flying.edges[arrived], arrived)
        newest, order = self._newest[flying.edges], np.arange(len(flying.edges))
        self._newest[flying.edges] = -1
        newer = order > newest
        if newer.any():
            if self._cumulative:
                follows = newer & (newest >= 0)
                flying.numbers[follows] -= flying.numbers[newest[follows]]
            self.flying = flying.where(newer)
        return flying.where(order == newest)

    def send(self, now: Round, numbers_on: Callable[[Indices], Vector]) -> None:
        """Add this round's late messages."""
        edges, delays = now.windows.late(now.row)
        new = _Messages(edges, now.sent + delays, numbers_on(edges))
        if self.flying is not None:
            joined: Any = map(np.concatenate, zip(self.flying, new, strict=True))
            new = _Messages(*joined)
        self.flying = new


class Averaged:
    """A part that is mixed over the senders whose message is unused."""

    def __init__(self, edges: Map, weights: Vector, width: int, layers: Layers) -> None:
        self.numbers = width  # in each message
        self._edges = edges
        self._weights = weights
        self._product = Product(edges, weights, width=width, layered=bool(layers))

    @cached_property
    def _late(self) -> _Late:
        return _Late(self._edges)

    @cached_property
    def _sharing(self) -> _Sharing:
        return _Sharing(self._edges, self._weights)

    def mix(self, offered: Vector, now: Round | None) -> Vector:
        """`now` is None in a run whose messages are all in time."""
        if now is None:
            return self._product.dot(offered)
        landed = self._late.land(now)
        if now.windows.any_late[now.row]:
            self._late.send(now, lambda edges: offered.swapaxes(0, -2)[self._edges.senders[edges]])
        if landed is not None:
            return self._with_late(offered, now.windows.in_time[now.row], landed)
        self._product.reweigh(now.windows.shares(self._sharing)[now.row])
        return self._product.dot(offered)

    def _with_late(self, offered: Vector, in_time: Mask, landed: _Messages) -> Vector:
        unused = in_time.copy()
        unused[landed.edges] = True
        [shares] = self._sharing.among(unused[None])
        late_shares = shares[landed.edges]
        shares[landed.edges] = 0
        self._product.reweigh(shares)
        return _with_landed(self._product.dot(offered), self._edges, late_shares, landed)


class Conserved:
    """A part that travels as running sums. All agents begin to send low words together."""

    def __init__(self, edges: Map, weights: Vector, width: int, layers: Layers, sums: Sums) -> None:
        self._edges = edges
        self._weights = weights
        self._backlog = make_backlog(edges, width, layers)
        self._late = _Late(edges, cumulative=True)
        self._all_in_time = np.ones(len(weights), bool)
        # Low words only cost bytes here, and the sums are kept only to tell when they are due.
        plain = sums is not Sums.DOUBLE_DOUBLE
        self._sum = RunningSum((*layers, edges.size, width)) if plain else None
        self.numbers = width if plain else 2 * width  # in each message

    def mix(self, offered: Vector, now: Round | None) -> Vector:
        """What each agent's weighted sum of its senders' σ has grown by."""
        backlog = self._backlog
        if self._sum:
            self._sum.low += offered
        if now is None:
            return backlog.settle(offered, self._all_in_time, self._weights)
        windows, row = now.windows, now.row
        mixed = backlog.settle(offered, windows.in_time[row], windows.masked(self._weights)[row])
        landed = self._late.land(now)
        if landed is not None:
            backlog.owed[backlog.places(landed.edges)] -= landed.numbers
            mixed = _with_landed(mixed, self._edges, self._weights[landed.edges], landed)
        if windows.any_late[row]:
            self._late.send(now, lambda edges: backlog.owed[backlog.places(edges)])
        return mixed

    def review_precision(self, at_rest: Mask) -> None:
        """A sum that goes on growing while its agent is `at_rest` is a mass's."""
        if self._sum and (self._sum.has_grown(axis=-1) & at_rest).any():
            if at_rest.ndim > 1:
                raise NotAbreast("their messages would differ in size")
            self._sum = None
            self.numbers *= 2


def _with_landed(mixed: Vector, edges: Map, weights: Vector, landed: _Messages) -> Vector:
    """Add these late messages, each with its weight, in place."""
    weighted = (landed.numbers.T * weights).T
    np.add.at(mixed.swapaxes(0, -2), edges.receivers[landed.edges], weighted)
    return mixed
