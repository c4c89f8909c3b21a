"""The part of a trace that a message diagram shows: a stretch of time, and some of the agents.

What the user leaves open is chosen round the focus: the first fault, or else the first message that
was lost, late or duplicated, or else the start of the run.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import pandas as pd

from netemu.errors import InputError, suggest
from netemu.report.series import Episode, episodes
from netemu.runfolder.record import RunRecord
from netemu.runfolder.trace import TIMES, is_traced, trace_blocks
from netemu.units import MILLISECOND, SECOND, parse_duration

Time = float | str  # seconds after T₀, or a time with its unit

_MOST_AGENTS = 12
_USUAL_MESSAGES = 400  # which set the exchanges that are shown, between these bounds
_FEWEST_EXCHANGES, _MOST_EXCHANGES = 6, 24
_LEAD = 0.2  # the share of the stretch that comes before the focus
_ROUNDING = 0.5 / SECOND
_ON_MESSAGES = ("drop", "delay", "duplicate")  # faults that may begin long before they strike


@dataclass(frozen=True)
class Excerpt:
    """Times are in seconds after T₀.

    exchange: the mean time from one exchange to the next.
    messages: rows of the trace, with the column `late`.
    """

    start: float
    end: float
    exchange: float
    agents: list[str]
    messages: Any
    episodes: list[Episode]


class _Focus(NamedTuple):
    time: float
    agents: list[str]


def excerpt_of(
    run: RunRecord,
    start: Time | None = None,
    end: Time | None = None,
    agents: Iterable[object] | None = None,
) -> Excerpt:
    """Raise InputError if the run has no trace, or no such time or agents."""
    if not is_traced(run):
        raise InputError("this run kept no messages; if it sent any, run it again with trace=True")
    first, last = _seconds(start, "start"), _seconds(end, "end")
    _check_stretch(run, first, last)
    named = None if agents is None else _known_agents(run, agents)
    happened = [one for one in episodes(run.event_rows) if one.kind not in _ON_MESSAGES]
    focus = _find_focus(run, happened, first, last, named)
    shown = named or _agents_near(run, focus.agents)
    exchange = _exchange_time(run)
    length = exchange * _exchanges_to_show(run, shown)
    if first is None and last is not None:
        first = last - length
    elif first is None:
        latest = run.summary["emulated_seconds"] + exchange - length
        first = max(min(focus.time - _LEAD * length, latest), -exchange / 2)
    if last is None:
        last = min(first + length, run.summary["emulated_seconds"] + exchange)
    messages = pd.concat(
        _on_their_way(_among(block, shown), first, last) for block in _messages(run)
    )
    during = [one for one in happened if one.start <= last and one.lasts_until(first)]
    return Excerpt(first, last, exchange, shown, messages, during)


def _seconds(time: Time | None, name: str) -> float | None:
    if time is None:
        return None
    if isinstance(time, Real) and math.isfinite(time):
        return float(time)
    try:
        return parse_duration(time) / SECOND
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None


def _check_stretch(run: RunRecord, start: float | None, end: float | None) -> None:
    if start is not None and end is not None and end <= start:
        raise InputError("end must be later than start")
    length = run.summary["emulated_seconds"]
    if start is not None and start > length:
        raise InputError(f"start is {start:g} s, and the run ended at {length:g} s")


def _known_agents(run: RunRecord, agents: Iterable[object]) -> list[str]:
    if isinstance(agents, str) or not isinstance(agents, Iterable):
        raise InputError(f"agents takes a list of names, as in [0, 1], not {agents!r:.60}")
    names = list(dict.fromkeys(map(str, agents)))
    if not names:
        raise InputError("agents names nobody; leave it out, or name some as in [0, 1]")
    for name in names:
        if name not in run.nodes:
            raise InputError(f"this run has no agent {name!r}; {suggest(name, run.nodes)}")
    return names


def _messages(run: RunRecord) -> Iterator[Any]:
    """The trace, a block at a time, on one clock and with the column `late`."""
    window = run.summary["window_seconds"]
    if window:
        for block in trace_blocks(run):
            yield block.assign(late=block.arrived - block.sent > window + _ROUNDING)
        return
    # Sync pacing has no window to miss, so only what a fault has held up is late.
    head_starts = _head_starts(run)
    for block in trace_blocks(run):
        block[TIMES] = block[TIMES].sub(block.receiver.map(head_starts), axis="index")
        yield block.assign(late=block.struck_by.str.contains("drop|delay"))


def _head_starts(run: RunRecord) -> Any:
    """Under sync pacing, how long before the last agent's T₀ each one's came.

    The trace counts from the receiver's. The first hellos show it, since all were sent at once.
    """
    firsts = pd.concat(block.groupby("receiver").sent.min() for block in trace_blocks(run))
    hellos = firsts.groupby(level=0).min()
    return hellos - hellos.min()


def _among(messages: Any, agents: list[str]) -> Any:
    return messages[messages.sender.isin(agents) & messages.receiver.isin(agents)]


def _on_their_way(messages: Any, start: float, end: float) -> Any:
    last_seen = messages.last_arrived.fillna(messages.sent)
    return messages[(messages.sent <= end) & (last_seen >= start)]


def _find_focus(
    run: RunRecord,
    happened: list[Episode],
    start: float | None,
    end: float | None,
    agents: list[str] | None,
) -> _Focus:
    """Within as much as the user has chosen."""
    earliest = 0.0 if start is None else start
    latest = math.inf if end is None else end
    faults = [
        _Focus(one.start, [name for name in run.nodes if one.names(name)])
        for one in happened
        if earliest <= one.start <= latest
    ]
    mishaps = []
    for block in _messages(run):
        chosen = _among(block, agents or run.nodes)
        # Under sync pacing, a message of iteration 0 may be sent before its receiver's T₀.
        begun = (chosen.sent >= earliest) | ((start is None) & chosen.iteration.notna())
        chosen = chosen[begun & (chosen.sent <= latest)]
        faults += _first_of(chosen[chosen.struck_by != ""])
        mishaps += _first_of(chosen[chosen.late | (chosen.fate != "delivered")])
    return min(faults or mishaps, default=_Focus(earliest, []))


def _first_of(messages: Any) -> list[_Focus]:
    """The order of the rows differs from engine to engine, so names break ties."""
    first = messages[messages.sent == messages.sent.min()]
    tied = [_Focus(row.sent, [row.sender, row.receiver]) for row in first.itertuples()]
    return sorted(tied)[:1]


def _agents_near(run: RunRecord, centre: list[str]) -> list[str]:
    """By a breadth-first search along links of either direction. They keep the run's order."""
    if len(run.nodes) <= _MOST_AGENTS:
        return list(run.nodes)
    neighbours = defaultdict(list)
    for link in run.link_rows:
        neighbours[link["sender"]].append(link["receiver"])
        neighbours[link["receiver"]].append(link["sender"])
    found = centre[: _MOST_AGENTS // 2] or run.nodes[:1]
    for agent in found:
        unseen = [name for name in dict.fromkeys(neighbours[agent]) if name not in found]
        found += unseen[: _MOST_AGENTS - len(found)]
    # A run that was killed may have no row of links.csv.
    found += [name for name in run.nodes if name not in found][: _MOST_AGENTS - len(found)]
    return [name for name in run.nodes if name in found]


def _exchange_time(run: RunRecord) -> float:
    """A run that took no time, or made no exchange, is given the usual time of a gradient."""
    exchanges = run.metric_rows[-1]["exchanges"] if run.metric_rows else 0
    length: float = run.summary["emulated_seconds"]
    return length / int(exchanges) if length > 0 and exchanges else MILLISECOND / SECOND


def _exchanges_to_show(run: RunRecord, agents: list[str]) -> int:
    shown = set(agents)
    links = sum(link["sender"] in shown and link["receiver"] in shown for link in run.link_rows)
    return min(max(_USUAL_MESSAGES // max(links, 1), _FEWEST_EXCHANGES), _MOST_EXCHANGES)
