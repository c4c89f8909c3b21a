"""Trials on a network that keeps changing: one for all its changes, on a typical stretch of them.

Agents that hold their rows still work on the union of the links, so that is a trial's map. What
takes the place of a mixing time is the joining time: how long it takes until the links that have
been up join all the agents (the B of a B-strongly connected sequence of graphs).
"""

from array import array
from bisect import bisect_left, bisect_right
from dataclasses import replace
from statistics import median_low
from typing import Any, NamedTuple

import numpy as np

from netemu.network import LinkModel
from netemu.network.trace import LinkTrace
from netemu.plan.network import Network
from netemu.topology import strong_parts

_STARTS = 9  # evenly spaced over a trace, from which its joining time is taken
_BY_SIZE = ("bandwidth", "mtu")  # the settings that treat a longer message otherwise


class Stretch(NamedTuple):
    """A time in the traces, and how long they take from then on to join the agents."""

    joining_time: int
    start: int


def typical_stretch(network: Network) -> Stretch:
    """That of the median joining time. Agents that come and go take their usual absence."""
    absences = [fault.until - fault.at for fault in network.faults if fault.routine]
    away = median_low(absences or [0])
    period = next((trace.period for trace in network.traces.values()), 0)
    if not period:
        return Stretch(away, 0)
    starts = [period * k // _STARTS for k in range(_STARTS)]
    typical = median_low(Stretch(_joining_time(network, start), start) for start in starts)
    return Stretch(max(typical.joining_time, away), typical.start)


def from_start(trace: LinkTrace, start: int) -> LinkTrace:
    """The same loop, begun at another time."""
    first = bisect_right(trace.times, start)
    # The row in force then, the later ones, the wait before the first, and the earlier ones.
    rows = [first - 1, *range(first, len(trace.times)), -1, *range(first)]
    times = [start, *trace.times[first:], trace.period]
    times += [trace.period + time for time in trace.times[:first]]
    kept = bisect_left(times, start + trace.period)
    return LinkTrace(
        trace.period,
        array("q", [time - start for time in times[:kept]]),
        [row >= 0 and trace.up[row] for row in rows[:kept]],
        {key: [values[row] for row in rows[:kept]] for key, values in trace.settings.items()},
    )


def for_a_trial(trace: LinkTrace, usual: LinkModel, stacked: int) -> LinkTrace:
    """For messages that are `stacked` times as long, and perfect at time 0, for the hello."""

    def value(key: str, given: Any) -> Any:
        if given is None:
            return getattr(usual, key)
        return given * stacked if key in _BY_SIZE else given

    return replace(
        trace,
        times=array("q", [0, *(max(time, 1) for time in trace.times)]),
        up=[True, *trace.up],
        settings={
            key: [None, *(value(key, given) for given in values)]
            for key, values in trace.settings.items()
        },
    )


def _joining_time(network: Network, start: int) -> int:
    senders, receivers = np.array(list(network.traces)).T
    waits = np.array([_wait(trace, start) for trace in network.traces.values()])
    lengths = np.unique(waits).tolist()

    def joins(length: int) -> bool:
        seen = waits <= length
        return len(strong_parts(network.map.size, senders[seen], receivers[seen])) == 1

    return int(lengths[min(bisect_left(lengths, True, key=joins), len(lengths) - 1)])


def _wait(trace: LinkTrace, start: int) -> int:
    """From this time until the link is up."""
    try:
        row = trace.up.index(True, max(bisect_right(trace.times, start) - 1, 0))
    except ValueError:
        return trace.period - start + trace.times[trace.up.index(True)]
    return max(trace.times[row] - start, 0)
