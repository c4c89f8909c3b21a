"""All that an agent knows before its first message. None of it names another agent."""

from collections.abc import AsyncIterator, Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, Literal
from typing import Protocol as Interface

import numpy as np

from netemu.agent.protocol import Protocol
from netemu.weights import Map, Vector


class LocalObjective(Interface):
    @property
    def x0(self) -> Vector: ...

    def sampler(self, rng: np.random.Generator) -> Callable[[Vector], Vector]: ...


@dataclass(frozen=True)
class Discovery:
    """Times are on the agent's clock: nanoseconds, or rounds under sync pacing.

    depth: what must be learnt: the agent's own "row", its "neighbours"' rows, or the whole "map".
    period: a protocol starts only at a multiple of this, which keeps neighbours in phase.
    hello: how long to count senders before the row stands.
    start: T₀, the earliest start of the protocol.
    patience: the silence after which a sender leaves the row; None if none can leave.
    lossy: frames can be lost, so rows are repeated.
    page: the most bytes of the map to repeat in one frame; None for all of it.
    """

    depth: Literal["row", "neighbours", "map"]
    period: int
    hello: int
    start: int
    patience: int | None = None
    lossy: bool = False
    page: int | None = None


@dataclass(frozen=True)
class Steps:
    """The step for each map. With no `difficulty`, it is `base` on all of them."""

    base: float
    decay_after: float | None = None
    foreseen: Mapping[str, float] = field(default_factory=dict)  # by the map's fingerprint
    difficulty: float | None = None  # of the map that `base` suits

    def on(self, found: Map | None) -> float:
        if found is None or self.difficulty is None:
            return self.base
        if found.fingerprint in self.foreseen:
            return self.foreseen[found.fingerprint]
        # Nobody has tried this map, so err on the slow side.
        return min(self.foreseen.values()) * min(1, self.difficulty / difficulty(found))


def difficulty(found: Map) -> float:
    """Roughly how much a map lowers the stable step: its mixing time by its skewness."""
    return max(found.diameter, 1) ** 2 * float(found.perron.max() / found.perron.min())


@dataclass(frozen=True)
class Setup:
    id: int
    seed: int
    objective: LocalObjective
    protocol: Protocol
    options: Mapping[str, Any]
    steps: Steps
    discovery: Discovery
    self_mix: float = 1.0
    x0: Vector | None = None  # where to start, if not at the objective's x0
    renormalise: bool = False  # `conserve` keeps no running sums, and acts as `average`
    spectral_gap: float | None = None  # of a varying W, which no map shows

    def iterates(self, node: object) -> AsyncIterator[Vector]:
        """Start the protocol, with options of its own, since agents may share a process."""
        return self.protocol.rule(node, **deepcopy(self.options))
