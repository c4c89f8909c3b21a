"""The rows of uptime.csv: when each link that was ever down was up.

However many changes there were, a link has a bounded number of rows, each the share of one window.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby

import numpy as np

from netemu.network.trace import LinkTrace
from netemu.plan.network import Network
from netemu.plan.plan import Plan
from netemu.runfolder.tables import TableRow
from netemu.units import SECOND
from netemu.vectors import Edge, Vector

_MOST_WINDOWS = 400  # about the width of a picture
_FEWEST_WINDOWS = 10
_MOST_ROWS = 100_000
_DIGITS = 4


def uptime_rows(plan: Plan, length: float) -> list[TableRow]:
    """For a run of `length` seconds. Neighbouring windows with one share make one row."""
    network = plan.network
    if not network.may_change or length <= 0:
        return []
    struck = {agent for fault in network.faults for agent in fault.nodes}
    edges = {*network.traces, *network.faults.edges}
    if struck:
        edges |= {edge for edge in network.models if not struck.isdisjoint(edge)}
    windows = min(max(_MOST_ROWS // max(len(edges), 1), _FEWEST_WINDOWS), _MOST_WINDOWS)
    bounds = np.linspace(0, length * SECOND, windows + 1)

    @cache
    def of_agent(agent: int) -> Vector:
        changes = network.health_changes(agent)
        return _shares_from_up([(time, health.up) for time, health in changes], bounds)

    rows: list[TableRow] = []
    for edge in sorted(edges):
        sender, receiver = edge
        shares = np.round(
            _of_link(network, edge, bounds) * of_agent(sender) * of_agent(receiver), _DIGITS
        )
        if (shares < 1).any():
            ends = {"sender": plan.graph.names[sender], "receiver": plan.graph.names[receiver]}
            rows += (ends | span for span in _spans(shares, bounds / SECOND))
    return rows


def _of_link(network: Network, edge: Edge, bounds: Vector) -> Vector:
    changes = [(time, model is not None) for time, model in network.link_changes(edge)]
    shares = _shares_from_up(changes, bounds)
    if edge in network.traces:
        shares *= _shares_of_trace(network.traces[edge], bounds)
    return shares


def _shares_from_up(changes: Sequence[tuple[int, bool]], bounds: Vector) -> Vector:
    """Of something that is up until the first of its changes."""
    within = [change for change in changes if change[0] < bounds[-1]]
    times, up = zip((0, True), *within, strict=True)
    return np.diff(_time_up(times, up, bounds[-1], bounds)) / np.diff(bounds)


def _shares_of_trace(trace: LinkTrace, bounds: Vector) -> Vector:
    loops, phases = np.divmod(bounds, trace.period)
    so_far = _time_up(trace.times, trace.up, trace.period, np.append(phases, trace.period))
    shares: Vector = np.diff(loops * so_far[-1] + so_far[:-1]) / np.diff(bounds)
    return shares


def _time_up(times: Sequence[int], up: Sequence[bool], end: float, moments: Vector) -> Vector:
    """In all, before each of these moments."""
    corners = np.append(times, end)
    totals = np.append(0, np.cumsum(np.diff(corners) * np.array(up)))
    return np.asarray(np.interp(moments, corners, totals))


def _spans(shares: Vector, seconds: Vector) -> Iterator[TableRow]:
    first = 0
    for share, equal in groupby(shares.tolist()):
        end = first + len(list(equal))
        yield {"start": float(seconds[first]), "end": float(seconds[end]), "up": abs(share)}
        first = end
