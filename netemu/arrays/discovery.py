"""What finding the map would have cost, in closed form.

The time and the messages are exact: every agent sends one frame in each period before T₀. The bytes
of the map's rows are those of a flood that meets no loss, and are the same on every link.
"""

from dataclasses import dataclass

import numpy as np

from netemu.agent import Discovery, Pacing
from netemu.agent.flood import REPEATS, WHOLE_MAP_EVERY, WHOLE_MAP_EVERY_IDLE
from netemu.agent.payload import MixingRow, pack_records, pack_row
from netemu.topology.hops import most_hops
from netemu.weights import Map

_ROWS_PACKED = 128  # of a larger map, so many evenly spaced rows stand for all


@dataclass(frozen=True)
class FloodCost:
    """Of one link. Bytes are those of the map's rows alone.

    frames, volume: before T₀.
    repeated: the bytes that every `WHOLE_MAP_EVERY`th frame carries after that.
    """

    frames: int
    volume: int
    repeated: int = 0

    def in_frame(self, frame: int) -> int:
        """The bytes in a frame, counted from 0. Those before T₀ share theirs evenly."""
        if frame < self.frames:
            return self.volume * (frame + 1) // self.frames - self.volume * frame // self.frames
        return 0 if (frame + 1) % WHOLE_MAP_EVERY else self.repeated


def flood_cost(edges: Map, discovery: Discovery, pacing: Pacing) -> FloodCost:
    """A row that is passed on crosses each link once, or more often where frames can be lost."""
    frames = discovery.start // discovery.period
    if discovery.depth == "row":
        return FloodCost(frames, 0)
    rows, hops = round(_row_bytes(edges)), 0
    if discovery.depth == "map":
        rows, hops = round(_row_bytes(edges) * edges.size), most_hops(edges)
    if pacing is Pacing.SYNC:
        return FloodCost(frames, rows + hops)
    # A frame with all the rows that are held takes the place of one with the new rows.
    flooding = frames - discovery.hello // discovery.period
    whole_maps = max(flooding - hops / 2, 0) / WHOLE_MAP_EVERY_IDLE
    as_news = (1 + REPEATS) * (1 - 1 / WHOLE_MAP_EVERY_IDLE)
    return FloodCost(frames, round(rows * (as_news + whole_maps)), repeated=rows)


def _row_bytes(edges: Map) -> float:
    """The mean, over the agents."""
    records = {}
    for agent in np.linspace(0, edges.size - 1, min(edges.size, _ROWS_PACKED), dtype=int).tolist():
        row = edges.row(agent)
        mixing = MixingRow(tuple(edges.senders[row].tolist()), tuple(edges.mix[row].tolist()))
        records[agent] = pack_row(0, mixing)
    return len(pack_records(records)) / len(records)
