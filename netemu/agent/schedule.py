"""How the step changes over a run. Every protocol gets it through `Node.step`, on every engine."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from netemu.errors import ProtocolError


@dataclass(frozen=True)
class Schedule:
    """The product of the factors that are set. With none, the step is constant.

    warm_up: the iterations over which the step rises, in a straight line.
    decay_after: the iteration by which it has halved, falling as 1/k.
    cosine: the iteration by which it has fallen along half a cosine, from the warm-up's end.
    function: a user's share of the step, from the iteration.
    """

    warm_up: int = 0
    decay_after: float | None = None
    cosine: int | None = None
    function: Callable[[int], float] | None = None

    def apply(self, step: float, iteration: int) -> float:
        """The step of this iteration, which counts from 0 and over all epochs.

        The built-in factors never reach zero, since some protocols divide by the step.
        """
        if iteration < self.warm_up:
            step *= (iteration + 1) / self.warm_up
        elif self.cosine is not None:
            fallen = min(iteration, self.cosine - 1) - self.warm_up
            step *= math.cos(math.pi / 2 * fallen / (self.cosine - self.warm_up)) ** 2
        if self.decay_after is not None:
            step /= 1 + iteration / self.decay_after
        if self.function is not None:
            step *= _checked_share(self.function, iteration)
        return step

    def share(self, iteration: int) -> float:
        """This iteration's step, as a share of `protocol.step`."""
        return self.apply(1.0, iteration)


CONSTANT = Schedule()


def _checked_share(function: Callable[[int], float], iteration: int) -> float:
    try:
        share = float(function(iteration))
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise ProtocolError(
            f"protocol.schedule failed at iteration {iteration}: {cause}"
        ) from error
    if not 0 <= share < math.inf:
        raise ProtocolError(
            f"protocol.schedule gave {share} at iteration {iteration}; "
            "it must give the share of the step, a number from 0 up"
        )
    return share
