"""The step that an agent takes on the map that it has found."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from netemu.agent.epoch import Epoch
from netemu.weights import Map


@dataclass(frozen=True)
class Origin:
    """What is known of the whole network, from which a step is carried over to another map.

    evenness: the agents' mean curvature as a share of the largest.
    """

    size: int
    difficulty: float
    evenness: float

    def caution(self, found: Map) -> float:
        """The share of a step that is safe on a map that nobody has tried."""
        harder = min(1, self.difficulty / difficulty(found))
        # At worst, the agents that are left are those whose objectives bend most.
        steeper = min(1, max(found.size / self.size, self.evenness))
        return harder * steeper


@dataclass(frozen=True)
class Steps:
    """The step for each map. With no `origin`, it is `base` on all of them.

    foreseen: the steps that were found by trials, by the fingerprint of their epoch.
    tried_on: the engine of the whole network's trials, if there were any.
    """

    base: float
    foreseen: Mapping[str, float] = field(default_factory=dict)
    origin: Origin | None = None
    tried_on: str | None = None

    def on(self, epoch: Epoch) -> float:
        """The step in this epoch, which has no map for an agent that has skipped the flood."""
        if epoch.map is None or self.origin is None:
            return self.base
        if epoch.fingerprint in self.foreseen:
            return self.foreseen[epoch.fingerprint]
        return self.base * self.origin.caution(epoch.map)


def difficulty(found: Map) -> float:
    """Roughly how much a map lowers the stable step: its mixing time by its skewness."""
    return max(found.rough_diameter, 1) ** 2 * float(found.perron.max() / found.perron.min())
