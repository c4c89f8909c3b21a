"""All links of a run: each round's fates, and the counts of links.csv.

A count is worked out only when it is asked for. What `traffic` returns never changes afterwards,
so a run that is cut back to its target can still give the counts as they were then.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import mul
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netemu.arrays.fates import Block, Fates, LinkTable, Mask
from netemu.arrays.varying import Turns
from netemu.driver.network_sample import LinkColumns
from netemu.driver.reports import COUNTS
from netemu.network.delays import KEPT, PERCENTS
from netemu.units import NEVER
from netemu.vectors import Indices

_BLOCK_MESSAGES = 2**18  # enough rounds, even of many links, to hide the cost of counting a block
_FEWEST_ROUNDS, _MOST_ROUNDS = 4, 512  # of a block
_MOST_DELAYS = 2**22  # that are kept for the quantiles, over all links
_QUANTILES = ("delay_p05", "delay_median", "delay_p95")
_NONE = np.zeros(1, np.int64)  # a count of every link


class Totals(NamedTuple):
    """Of all links so far. `flood_volume` is the part of `volume` that was rows of the map."""

    messages: int = 0
    volume: int = 0
    flood_volume: int = 0


class SteadyLinks:
    """Links that all deliver every message once, after the same `latency`."""

    def __init__(self, table: LinkTable) -> None:
        self.latency = table.models[0].latency if table.models else 0
        self._table = table
        self._rounds = self._bytes = self._flood_bytes = 0  # of one link

    def carry(self, size: int, flood: int = 0) -> None:
        """One round of messages with `size` bytes, and `flood` more of the map."""
        self._rounds += 1
        self._bytes += size
        self._flood_bytes += flood

    def end_discovery(self) -> None:
        """There are no streams to start afresh."""

    def totals(self) -> Totals:
        links, flood = len(self._table), self._flood_bytes
        return Totals(links * self._rounds, links * (self._bytes + flood), links * flood)

    def traffic(self) -> Callable[[], LinkColumns]:
        """A function that gives the counts as they are now."""
        return partial(self._columns, self._rounds, self._bytes + self._flood_bytes)

    def _columns(self, rounds: int, volume: int) -> LinkColumns:
        delays = dict.fromkeys(("delay_mean", *_QUANTILES), float(self.latency))
        values = dict.fromkeys(COUNTS, 0) | {"sent": rounds, "bytes": volume} | delays
        return _with_ends(self._table, values)


class _Delays(NamedTuple):
    """Of the messages of some rounds. Only those that have `arrived` have a time."""

    times: Indices
    arrived: Mask


@dataclass(frozen=True)
class _Tally:
    """Each link's counts, and the delays of its latest rounds."""

    counts: dict[str, NDArray[Any]] = field(default_factory=dict)
    latest: tuple[_Delays, ...] = ()


class DrawnLinks:
    """Links whose messages each have a fate. That of the last round is `row` of `block`.

    window: a message is late if it takes longer.
    turns: of a varying matrix, under which only some links carry in each exchange.
    """

    def __init__(
        self, table: LinkTable, seed: int, window: int, turns: Turns | None, *, reliable: bool
    ) -> None:
        self.table = table
        self._fates_for = partial(Fates, table, seed, reliable=reliable)
        self._fates = self._fates_for(discovery=True)
        self._reliable = reliable
        self._window = window
        self._turns = turns
        self._exchanges: int | None = None  # that have been drawn since T₀
        self._rounds = min(max(_BLOCK_MESSAGES // len(table), _FEWEST_ROUNDS), _MOST_ROUNDS)
        # Twice the rounds in which the worst link delivers the messages that its quantiles need.
        delivery = min(1 - model.failure(1) for model in table.models)
        needed = math.inf if turns else 2 * KEPT / delivery
        self._rounds_kept = min(needed, _MOST_DELAYS / len(table))
        self._tally, self._totals = _Tally(), Totals()
        self._sizes: list[int] = []  # of the rounds of this block so far
        self._floods: list[int] = []
        self._rounds_totalled = 0  # of those
        self.block, self.row = self._draw(), -1

    def carry(self, size: int, flood: int = 0) -> None:
        """One round of messages with `size` bytes, and `flood` more of the map."""
        if self.row + 1 == self._rounds:
            self._next_block()
        self.row += 1
        self._sizes.append(size + flood)
        self._floods.append(flood)

    def withhold(self, links: Mask) -> None:
        """Take back these links' messages of the last round."""
        self.block.carried[self.row] &= ~links

    def end_discovery(self) -> None:
        """Later rounds are the protocol's."""
        self._fates, self._exchanges = self._fates_for(discovery=False), 0
        self._next_block()

    def totals(self) -> Totals:
        """It adds only the rounds since the last call."""
        new = slice(self._rounds_totalled, len(self._sizes))
        attempts = self._attempts(self.block, new)
        links_a_column = len(self.table) // attempts.shape[1]
        by_round = attempts.sum(axis=1).tolist()
        so_far = self._totals
        self._totals = Totals(
            so_far.messages + links_a_column * sum(by_round),
            so_far.volume + links_a_column * sum(map(mul, by_round, self._sizes[new])),
            so_far.flood_volume + links_a_column * sum(map(mul, by_round, self._floods[new])),
        )
        self._rounds_totalled = new.stop
        return self._totals

    def traffic(self) -> Callable[[], LinkColumns]:
        """A function that gives the counts as they are now."""
        return partial(self._columns, self._tally, self.block, tuple(self._sizes))

    def _next_block(self) -> None:
        self.totals()
        self._rounds_totalled = 0
        self._tally = self._added(self._tally, self.block, self._sizes)
        self._sizes, self._floods = [], []
        self.block, self.row = self._draw(), -1

    def _draw(self) -> Block:
        if self._turns is None or self._exchanges is None:
            return self._fates.next(self._rounds)
        exchanges = self._exchanges + np.arange(self._rounds)
        self._exchanges += self._rounds
        return self._fates.next(self._rounds, self._turns.carried(self.table, exchanges))

    def _attempts(self, block: Block, rounds: slice) -> NDArray[Any]:
        """At each message of these rounds. Where all links are alike, there is one column."""
        carried = block.carried[rounds]
        if self._reliable and block.failures:
            return np.where(carried, 1 + block.failures.lost[rounds], 0)
        if carried.all():
            return np.ones((len(carried), 1), np.int64)
        return carried

    def _added(self, tally: _Tally, block: Block, sizes: Sequence[int]) -> _Tally:
        """The tally after the block's first rounds, which had messages of these sizes."""
        rounds = len(sizes)
        if not rounds:
            return tally
        carried, arrived = block.carried[:rounds], block.arrived[:rounds]
        delays = block.delays[:rounds]
        events = block.failures._asdict() if block.failures else {}
        if block.duplicated is not None:
            events["duplicated"] = block.duplicated
        events = {name: happened[:rounds] for name, happened in events.items()}
        if not carried.all():
            events = {name: happened * carried for name, happened in events.items()}
            arrived = arrived & carried
        events |= {"arrived": arrived, "late": arrived & (delays > self._window)}
        new = {name: _count(happened) for name, happened in events.items() if happened.any()}
        new["delay"] = np.einsum("ij,ij->j", delays, arrived).astype(float)
        attempts = self._attempts(block, slice(rounds))
        new["sent"], new["bytes"] = attempts.sum(axis=0), np.array(sizes) @ attempts
        counts = tally.counts | {name: tally.counts.get(name, _NONE) + new[name] for name in new}
        blocks_kept = 1 + int(self._rounds_kept / self._rounds)
        return _Tally(counts, (*tally.latest[-blocks_kept:], _Delays(delays, arrived)))

    def _columns(self, tally: _Tally, block: Block, sizes: Sequence[int]) -> LinkColumns:
        tally = self._added(tally, block, sizes)
        counts = tally.counts
        values = {name: counts.get(name, _NONE) for name in (*COUNTS, "bytes")}
        with np.errstate(invalid="ignore"):
            mean = counts["delay"] / counts.get("arrived", _NONE)
        latest = np.vstack([np.where(some.arrived, some.times, NEVER) for some in tally.latest])
        quantiles = _quantiles(latest.T.copy(), otherwise=mean)
        return _with_ends(self.table, values | {"delay_mean": mean} | quantiles)


def _count(happened: NDArray[Any]) -> NDArray[Any]:
    """The sum over a block's rounds. That of a mask fits 16 bits, which are quicker to add."""
    narrow = np.uint16 if happened.dtype == bool else None
    counts: NDArray[Any] = happened.sum(axis=0, dtype=narrow)
    return counts


def _quantiles(delays: Indices, otherwise: NDArray[Any]) -> LinkColumns:
    """As `DelayRecord.summary`, of each row's latest delays. It sorts them in place."""
    if delays.shape[1] > KEPT:
        newest_first = delays[:, ::-1]
        newest_first[(newest_first < NEVER).cumsum(axis=1) > KEPT] = NEVER
    delays.sort(axis=1)
    links, kept = np.arange(len(delays)), (delays < NEVER).sum(axis=1)
    return {
        name: np.where(kept, delays[links, kept * percent // 100], otherwise)
        for name, percent in zip(_QUANTILES, PERCENTS, strict=True)
    }


def _with_ends(table: LinkTable, values: dict[str, Any]) -> LinkColumns:
    columns = {name: np.broadcast_to(value, len(table)) for name, value in values.items()}
    return {"sender": table.senders, "receiver": table.receivers} | columns
