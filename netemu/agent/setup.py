"""All that an agent knows before its first message. None of it names another agent."""

from collections.abc import AsyncIterator, Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Literal
from typing import Protocol as Interface

import numpy as np

from netemu.agent.protocol import Protocol
from netemu.agent.steps import Steps
from netemu.vectors import Vector


class LocalObjective(Interface):
    @property
    def x0(self) -> Vector: ...

    def sampler(self, rng: np.random.Generator) -> Callable[[Vector], Vector]: ...


class Pacing(StrEnum):
    """When an agent mixes."""

    SYNC = "sync"  # once every message of the exchange has come, so none is ever missed
    ASYNC = "async"  # after listening for one window, with whatever has come


@dataclass(frozen=True)
class Discovery:
    """How an agent finds its row and the map. Times are nanoseconds on the agent's own clock.

    depth: what must be learnt: the agent's own "row", its "neighbours"' rows, or the whole "map".
    period: a protocol starts only at a multiple of this, which keeps neighbours in phase.
    hello: how long to count senders before the row stands.
    start: T₀, the earliest start of the protocol.
    patience: the silence after which a sender leaves the row; None if none can leave.
    page: the most bytes of the map to repeat in one frame; None for all of it.
    """

    depth: Literal["row", "neighbours", "map"]
    period: int
    hello: int
    start: int
    patience: int | None = None
    page: int | None = None


@dataclass(frozen=True)
class Setup:
    id: int
    seed: int
    objective: LocalObjective
    protocol: Protocol
    options: Mapping[str, Any]
    steps: Steps
    discovery: Discovery
    pacing: Pacing
    self_mix: float = 1.0
    x0: Vector | None = None  # where to start, if not at the objective's x0
    renormalise: bool = False  # `conserve` keeps no running sums, and acts as `average`
    spectral_gap: float | None = None  # of a varying W, which no map shows

    def iterates(self, node: object) -> AsyncIterator[Vector]:
        """Start the protocol, with options of its own, since agents may share a process."""
        return self.protocol.rule(node, **deepcopy(self.options))
