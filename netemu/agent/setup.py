"""All that an agent knows before its first message.

On a fixed graph none of it names another agent, or depends on the agent's place. The start time T₀
is the same for all, and reveals the graph's diameter.
"""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import Any, Literal
from typing import Protocol as Interface

import numpy as np

from netemu.agent.epoch import Epoch, Weights
from netemu.agent.protocol import Protocol
from netemu.agent.schedule import CONSTANT, Schedule
from netemu.agent.steps import Steps
from netemu.vectors import FloatType, Vector

Depth = Literal["row", "neighbours", "map"]


class LocalObjective(Interface):
    """The agent's own f_i."""

    @property
    def x0(self) -> Vector: ...

    def sampler(self, rng: np.random.Generator) -> Callable[[Vector], Vector]:
        """The stochastic gradient, which draws from `rng`."""


class Pacing(StrEnum):
    """When an agent mixes."""

    SYNC = "sync"  # once every message of the exchange has come, so none is ever missed
    ASYNC = "async"  # after listening for one window, with whatever has come


class Sums(Enum):
    """How `conserve` sends its numbers."""

    NONE = auto()  # as they are, so that it acts as `average`
    DOUBLE = auto()  # as running sums, which change to double-double if they turn out to need it
    DOUBLE_DOUBLE = auto()  # as running sums with their low words, from the start


@dataclass(frozen=True)
class Discovery:
    """How an agent finds its row and the map. Times are nanoseconds on the agent's own clock.

    depth: what must be learnt: the agent's own "row", its "neighbours"' rows, or the whole "map".
    period: a protocol starts only at a multiple of this, which keeps neighbours in phase.
    hello: how long to count senders before the row stands.
    start: T₀, the earliest start of the protocol.
    page: the most bytes of the map to repeat in one frame; None for all of it.
    """

    depth: Depth
    period: int
    hello: int
    start: int
    page: int | None = None


@dataclass(frozen=True)
class VaryingRow:
    """The agent's own row of a matrix that changes.

    rows, order: its distinct rows, and which of them each turn of a cycle has.
    spectral_gap: θ of the whole cycle, which no map shows.
    exchanges: that one turn lasts.
    """

    rows: Sequence[Weights]
    order: Sequence[int]
    spectral_gap: float
    exchanges: int = 1

    def turn(self, exchange: int) -> int:
        """The place of this exchange in the cycle."""
        return exchange // self.exchanges % len(self.order)

    def at(self, exchange: int) -> Weights:
        """The row of this exchange."""
        return self.rows[self.order[self.turn(exchange)]]


@dataclass(frozen=True)
class Setup:
    """`self_mix` is the raw weight that the agent gives itself. `x0` replaces the objective's.

    epoch: a map that the agent is handed, in a trial of a step. In a run it finds its own.
    slice_room: the bytes of numbers that fit a packet, if longer messages travel in slices.
    dtype: in which the model is computed, and so in which it travels.
    """

    id: int
    seed: int
    objective: LocalObjective
    protocol: Protocol
    options: Mapping[str, Any]
    steps: Steps
    discovery: Discovery
    pacing: Pacing
    sums: Sums = Sums.DOUBLE
    self_mix: float = 1.0
    x0: Vector | None = None
    varying: VaryingRow | None = None
    slice_room: int = 0
    schedule: Schedule = CONSTANT
    epoch: Epoch | None = None
    dtype: FloatType = np.float64

    def iterates(self, node: object) -> AsyncIterator[Vector]:
        """Start the protocol, with options of its own, since agents may share a process."""
        return self.protocol.rule(node, **deepcopy(self.options))
