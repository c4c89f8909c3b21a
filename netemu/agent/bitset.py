"""Sets of agents as integers, in which bit i stands for agent i."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator

Agents = int


def set_of(agents: Iterable[int]) -> Agents:
    """The agents must be distinct."""
    return sum(1 << agent for agent in agents)


def each(agents: Agents) -> Iterator[int]:
    """In order."""
    digits = f"{agents:b}"[::-1]
    agent = digits.find("1")
    while agent >= 0:
        yield agent
        agent = digits.find("1", agent + 1)


def below(agents: Agents, end: int) -> Agents:
    """Those whose number is less than `end`."""
    return agents & (1 << end) - 1


def first(agents: Agents, count: int) -> Agents:
    """So many of the lowest numbers, or all if there are no more."""
    if agents.bit_count() <= count:
        return agents
    end = (agents & -agents).bit_length() - 1 + count
    if below(agents, end).bit_count() < count:  # they are not consecutive
        ends = range(agents.bit_length())
        end = bisect_left(ends, count, lo=end, key=lambda end: below(agents, end).bit_count())
    return below(agents, end)
