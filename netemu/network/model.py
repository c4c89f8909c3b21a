"""The settings of one link, and the distributions that they stand for.

`LinkModel` is the one declaration of these settings. The keys of [links], of its overrides and of
a degrade fault are all made from its fields.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from statistics import NormalDist
from typing import Annotated, Any, Literal

import numpy as np

from netemu.network.capacity import sending_time
from netemu.network.rules import MessageRule
from netemu.network.settings import (
    BitsASecond,
    Count,
    Loss,
    Nanoseconds,
    Probability,
    Rule,
    Setting,
)
from netemu.units import MILLISECOND
from netemu.vectors import Vector

Distribution = Literal["uniform", "normal", "exponential", "pareto"]

_PARETO_SHAPE = 2.5  # a heavy tail, whose variance is still finite
_NORMAL = NormalDist()

# Each is the quantile function of the delay beyond the latency, in units of the jitter.
_SPREADS: dict[Distribution, Callable[[float], float]] = {
    "uniform": lambda q: 2 * q - 1,
    "normal": lambda q: _NORMAL.inv_cdf(q or 0.5),  # a draw of exactly 0 has no quantile
    "exponential": lambda q: -math.log1p(-q),
    "pareto": lambda q: (_PARETO_SHAPE - 1) * ((1 - q) ** (-1 / _PARETO_SHAPE) - 1),
}


def spreads(distribution: Distribution, quantiles: Vector) -> Vector:
    """The delays beyond the latency, in units of the jitter, at all these quantiles."""
    spread: Any = _SPREADS[distribution]  # plain arithmetic takes arrays as well
    if distribution == "normal":
        from scipy.special import ndtri  # no agent's process comes here

        return np.asarray(ndtri(np.where(quantiles, quantiles, 0.5)))
    if distribution == "exponential":
        return -np.log1p(-quantiles)
    return np.asarray(spread(quantiles))


@dataclass(frozen=True, slots=True)
class LinkModel:
    """What a link does to messages. The default does nothing. Every `size` is in bytes."""

    latency: Nanoseconds = 0
    jitter: Nanoseconds = 0
    distribution: Distribution = "uniform"
    loss: Loss = 0.0
    burst: Annotated[float, Rule(least=1)] | None = None  # the mean length of a run of losses
    duplicate: Probability = 0.0
    corrupt: Loss = 0.0
    mtu: Count | None = None  # bytes in a packet; with it, `loss` applies to each packet
    bandwidth: BitsASecond | None = None
    queue: Count = 64  # the messages that may wait for bandwidth
    rules: tuple[MessageRule, ...] = ()  # no setting: those of the faults that choose messages
    delayed_by_fault: bool = False  # no setting either

    @property
    def steady(self) -> bool:
        """Whether every message arrives once, after exactly the latency."""
        return not (self.jitter or self.loss or self.duplicate or self.corrupt or self.bandwidth)

    @property
    def retry(self) -> int:
        """How long a retransmitting link waits before it sends again.

        It is a round trip and four times the spread, as TCP's timeout is (RFC 6298).
        """
        return max(2 * self.latency + 4 * self.jitter, MILLISECOND)

    def delay(self, quantile: float) -> int:
        """The delay that this share of messages stay within. A uniform draw gives a sample."""
        delay = self.latency + int(self.jitter * _SPREADS[self.distribution](quantile))
        return delay if delay > 0 else 0

    def transmission(self, size: int) -> int:
        """How long a message occupies the link."""
        return sending_time(size, self.bandwidth)

    def loss_of(self, size: int) -> float:
        """The share of messages lost. A message is lost with any of its packets."""
        if not self.mtu:
            return self.loss
        packets = math.ceil(size / self.mtu)
        return 1 - (1 - self.loss) ** packets

    def loss_after(self, size: int, *, lost: bool) -> float:
        """The chance of losing a message, given the fate of the last (Gilbert and Elliott)."""
        loss = self.loss_of(size)
        if self.burst is None or loss in (0, 1):
            return loss
        # Bursts are parted by at least one delivery, so a high loss needs long ones.
        recovery = min(1 / self.burst, (1 - loss) / loss)
        if lost:
            return 1 - recovery
        return recovery * loss / (1 - loss)

    def failure(self, size: int) -> float:
        """The share of messages that are lost or corrupted."""
        return 1 - (1 - self.loss_of(size)) * (1 - self.corrupt)

    def longest_gap(self, size: int, chance: float) -> int:
        """A run of failed messages that is longer only by this chance."""
        if not self.failure(size):
            return 0
        lost_again = max(self.loss_after(size, lost=True), self.loss_of(size))
        failed_again = 1 - (1 - lost_again) * (1 - self.corrupt)
        return math.ceil(math.log(chance) / math.log(failed_again))

    def without_rules(self) -> "LinkModel":
        """What messages usually meet, for sizing timeouts and steps.

        A delay with no count and no iteration is latency. Other rules strike too few to matter.
        """
        if not self.rules:
            return self
        lasting = [rule for rule in self.rules if not (rule.count or rule.iterations)]
        delay = max((rule.delay for rule in lasting if rule.action == "delay"), default=0)
        return replace(self, latency=self.latency + delay, rules=())

    def followed_by(self, other: "LinkModel") -> "LinkModel":
        """About what a message meets on this link and then on the other, for sizing timeouts.

        Delays add, and losses compound. Of the settings that cannot be combined, the worse holds.
        """
        both = (self, other)
        return LinkModel(
            latency=self.latency + other.latency,
            jitter=self.jitter + other.jitter,
            distribution=max(both, key=lambda link: link.jitter).distribution,
            loss=_either(self.loss, other.loss),
            burst=max((link.burst for link in both if link.burst), default=None),
            duplicate=_either(self.duplicate, other.duplicate),
            corrupt=_either(self.corrupt, other.corrupt),
            mtu=min((link.mtu for link in both if link.mtu), default=None),
            bandwidth=min((link.bandwidth for link in both if link.bandwidth), default=None),
            queue=min((link.queue for link in both if link.bandwidth), default=self.queue),
            delayed_by_fault=self.delayed_by_fault or other.delayed_by_fault,
        )


def _either(chance: float, other: float) -> float:
    """The chance that one or both of two independent things happen."""
    return chance + other - chance * other


LINK_SETTINGS = {
    field.name: Setting.of(field.type)
    for field in fields(LinkModel)
    if field.name not in ("rules", "delayed_by_fault")
}
