"""What finding the map would have cost, in closed form.

The time and the messages are exact: every agent sends one frame in each period before T₀. The bytes
of the map's rows are those of a flood that meets no loss, and are the same on every link.
"""

import math
from dataclasses import dataclass

import numpy as np

from netemu.agent import Discovery, Pacing
from netemu.agent.flood import (
    MOST_NEWS,
    PAGE_EVERY,
    PAGE_EVERY_AMID_NEWS,
    PAGE_EVERY_IDLE,
    PAGE_ROWS,
    REPEATS,
)
from netemu.agent.payload import MixingRow, pack_records, pack_row
from netemu.topology.hops import most_hops
from netemu.vectors import Indices
from netemu.weights import Map

_ROWS_PACKED = 128  # of the longest rows, and as many again that stand for all the others


@dataclass(frozen=True)
class FloodCost:
    """Of one link. Bytes are those of the map's rows alone.

    frames, volume: before T₀.
    repeated: the bytes that every `PAGE_EVERY`th frame carries after that.
    """

    frames: int
    volume: int
    repeated: int = 0

    def in_frame(self, frame: int) -> int:
        """The bytes in a frame, counted from 0. Those before T₀ share theirs evenly."""
        if frame < self.frames:
            return self.volume * (frame + 1) // self.frames - self.volume * frame // self.frames
        return 0 if (frame + 1) % PAGE_EVERY else self.repeated


def flood_cost(edges: Map, discovery: Discovery, pacing: Pacing) -> FloodCost:
    """A row that is passed on crosses each link once, or more often where frames can be lost."""
    frames = discovery.start // discovery.period
    if discovery.depth == "row":
        return FloodCost(frames, 0)
    agents, hops = 1, 0
    if discovery.depth == "map":
        agents, hops = edges.size, most_hops(edges)
    rows = round(_row_bytes(edges) * agents)
    if pacing is Pacing.SYNC:
        return FloodCost(frames, rows + hops)
    flooding = frames - discovery.hello // discovery.period
    page = min(PAGE_ROWS / agents, 1)  # as a share of the map
    # A page is half full, on average, until so many rows have come.
    filling = page * hops
    with_news = min(hops + REPEATS + (1 + REPEATS) * agents // MOST_NEWS, flooding)
    seldom = with_news - filling if page < 1 else 0
    pages = (
        max(flooding - seldom - filling / 2, 0) / PAGE_EVERY_IDLE + seldom / PAGE_EVERY_AMID_NEWS
    )
    # A page takes in those of its rows that are news.
    as_news = (1 + REPEATS) * (1 - page / PAGE_EVERY_IDLE)
    return FloodCost(frames, round(rows * (as_news + page * pages)), repeated=round(rows * page))


def _row_bytes(edges: Map) -> float:
    """The mean, over the agents."""
    by_length = np.argsort(-np.bincount(edges.receivers), kind="stable")
    longest, others = by_length[:_ROWS_PACKED], by_length[_ROWS_PACKED:]
    total: float = _packed_bytes(edges, longest)
    if len(others):
        sample = others[:: math.ceil(len(others) / _ROWS_PACKED)]
        total += _packed_bytes(edges, sample) * len(others) / len(sample)
    return total / edges.size


def _packed_bytes(edges: Map, agents: Indices) -> int:
    records = {}
    for agent in agents.tolist():
        row = edges.row(agent)
        mixing = MixingRow(tuple(edges.senders[row].tolist()), tuple(edges.mix[row].tolist()))
        records[agent] = pack_row(0, mixing)
    return len(pack_records(records))
