"""The step that an agent takes on the map that it has found."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from netemu.weights import Map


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
