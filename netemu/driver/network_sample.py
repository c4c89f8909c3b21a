"""The whole network at one mark, as arrays with an entry for each agent or link."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netemu.driver.base import Counts
from netemu.vectors import Indices, Vector

EVERY_AGENT = -2  # the agent of a report that is made for all of them at once

# The fields of `LinkTraffic` and the "receiver", with NaN for a delay that is not known.
LinkColumns = dict[str, NDArray[Any]]


class AgentCounts(NamedTuple):
    """What each agent has done, over all its lives."""

    iterations: Indices
    exchanges: Indices
    gradients: NDArray[Any]  # integers, unless some agent has a fraction

    @classmethod
    def none(cls, agents: int) -> "AgentCounts":
        """Of agents that have not begun."""
        return cls(*np.zeros((len(cls._fields), agents), np.int64))

    def fastest(self) -> Counts:
        """Of the agent with the most iterations, and among equals with the most of the rest."""
        agent = np.lexsort(self[::-1])[-1]
        iterations, exchanges, gradients = self
        return Counts(iterations.item(agent), exchanges.item(agent), gradients.item(agent))


class NetworkSample(NamedTuple):
    """All agents' `Sample`s of one mark. `x` has a row for each, and the volumes are totals.

    traffic: works out the links' counts at this mark, where no driver reports them.
    logged: what the protocol has logged, as means over the agents.
    """

    mark: int
    time: int
    x: Vector
    work: AgentCounts
    messages: int
    volume: int
    flood_volume: int
    traffic: Callable[[], LinkColumns] | None = None
    logged: dict[str, float] | None = None
