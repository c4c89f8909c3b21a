"""What all links of a network did over time, and the graph that replays it.

The graph's map is the union of the links that are ever up. It wires the drivers together, and no
agent is told of it.
"""

from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from netemu.errors import InputError
from netemu.network.trace import LinkTrace
from netemu.topology.graph import Graph, check_size, make_map
from netemu.units import NEVER
from netemu.vectors import Indices, Vector

Flags = NDArray[np.bool_]
Cells = NDArray[np.object_]


@dataclass(frozen=True)
class History:
    """Rows in any order, as arrays. Of two rows for one link and time, the later counts.

    period: when it begins again. It and `times` are nanoseconds of the trace, from 0.
    settings: for each key of `LinkModel`, its value in each row, or None for the usual one.
    """

    name: str
    names: Sequence[str]
    period: int
    times: Indices
    senders: Indices
    receivers: Indices
    up: Flags
    settings: Mapping[str, Cells] = field(default_factory=dict)
    positions: Vector | None = None  # at the start
    notes: tuple[str, ...] = ()

    def taking(self, rows: Indices) -> Self:
        """The history of just these rows, in this order."""
        return replace(
            self,
            times=self.times[rows],
            senders=self.senders[rows],
            receivers=self.receivers[rows],
            up=self.up[rows],
            settings={key: cells[rows] for key, cells in self.settings.items()},
        )


def replayed(history: History, time_scale: float = 1.0) -> Graph:
    """The graph of a history, of which `time_scale` seconds pass in one emulated second."""
    name, size = history.name, len(history.names)
    period = int(_scaled(np.array([history.period]), time_scale, name)[0])
    if not period:
        raise InputError(f"{name} would pass in under a nanosecond; lower topology.time_scale")
    keys = history.receivers * size + history.senders
    order = np.lexsort((history.times, keys))
    kept = (history.senders != history.receivers) & (history.times < history.period)
    order = order[kept[order]]
    superseded = (np.diff(keys[order]) == 0) & (np.diff(history.times[order]) == 0)
    order = np.delete(order, np.flatnonzero(superseded))
    rows = history.taking(order)
    times = _scaled(rows.times, time_scale, name)
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    check_size(name, size, len(firsts))
    traces = {}
    for first, end in pairwise([*firsts.tolist(), len(order)]):
        up = rows.up[first:end].tolist()
        if any(up):
            settings = {key: cells[first:end].tolist() for key, cells in rows.settings.items()}
            edge = int(rows.senders[first]), int(rows.receivers[first])
            traces[edge] = LinkTrace(period, array("q", times[first:end].tobytes()), up, settings)
    senders, receivers = np.array(list(traces), np.int64).reshape(-1, 2).T
    return Graph(
        name,
        tuple(history.names),
        make_map(size, senders, receivers),
        positions=history.positions,
        notes=history.notes,
        traces=traces,
    )


def joined(columns: Sequence[Any], dtype: type) -> Any:
    """One array of the pieces of a column, of which there may be none."""
    return np.concatenate([np.zeros(0, dtype), *columns]).astype(dtype, copy=False)


def _scaled(times: Indices, time_scale: float, name: str) -> Indices:
    if time_scale == 1:
        return times.astype(np.int64)
    scaled = np.round(times / time_scale)
    if scaled.max(initial=0) > NEVER // 2:
        raise InputError(f"{name} would last for over 70 years; raise topology.time_scale")
    return scaled.astype(np.int64)
