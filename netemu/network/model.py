"""The settings of one link, and the distributions that they stand for."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

from netemu.units import MILLISECOND, SECOND

_PARETO_SHAPE = 2.5
_NORMAL = NormalDist()

# Each is the quantile function of the delay beyond the latency, in units of the jitter.
_SPREADS: dict[str, Callable[[float], float]] = {
    "uniform": lambda q: 2 * q - 1,
    "normal": lambda q: _NORMAL.inv_cdf(q or 0.5),
    "exponential": lambda q: -math.log1p(-q),
    "pareto": lambda q: (_PARETO_SHAPE - 1) * ((1 - q) ** (-1 / _PARETO_SHAPE) - 1),
}


@dataclass(frozen=True, slots=True)
class LinkModel:
    latency: int = 0
    jitter: int = 0
    distribution: str = "uniform"
    loss: float = 0.0
    burst: float | None = None
    duplicate: float = 0.0
    corrupt: float = 0.0
    mtu: int | None = None
    bandwidth: float | None = None
    queue: int = 64

    @property
    def steady(self) -> bool:
        """Whether every message arrives once, after exactly the latency."""
        return not (self.jitter or self.loss or self.duplicate or self.corrupt or self.bandwidth)

    @property
    def retry(self) -> int:
        """How long a retransmitting link waits before it sends again: one round trip."""
        return max(2 * self.latency + 4 * self.jitter, MILLISECOND)

    def delay(self, quantile: float) -> int:
        delay = self.latency + int(self.jitter * _SPREADS[self.distribution](quantile))
        return delay if delay > 0 else 0

    def transmission(self, size: int) -> int:
        return math.ceil(8 * size * SECOND / self.bandwidth) if self.bandwidth else 0

    def loss_of(self, size: int) -> float:
        """A message is lost with any of its packets."""
        return 1 - (1 - self.loss) ** math.ceil(size / self.mtu) if self.mtu else self.loss

    def loss_after(self, size: int, *, lost: bool) -> float:
        """The chance of losing a message, given the fate of the last (Gilbert and Elliott)."""
        loss = self.loss_of(size)
        if self.burst is None or loss in (0, 1):
            return loss
        # Bursts are parted by at least one delivery, so a high loss needs long ones.
        recovery = min(1 / self.burst, (1 - loss) / loss)
        return 1 - recovery if lost else recovery * loss / (1 - loss)

    def failure(self, size: int) -> float:
        """The share of messages that are lost or corrupted."""
        return 1 - (1 - self.loss_of(size)) * (1 - self.corrupt)

    def longest_gap(self, size: int, chance: float) -> int:
        """A run of failed messages that is longer only by this chance."""
        if not self.failure(size):
            return 0
        again = max(self.loss_after(size, lost=True), self.loss_of(size))
        return math.ceil(math.log(chance) / math.log(1 - (1 - again) * (1 - self.corrupt)))
