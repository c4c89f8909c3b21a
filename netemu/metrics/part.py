"""One part of the network, at one moment or at several, as the metrics see it."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netemu.vectors import Vector

if TYPE_CHECKING:  # reading a run folder needs the metrics' names, and no objective
    from netemu.metrics.estimate import Estimate
    from netemu.objectives import Problem


class _Evaluation(NamedTuple):
    value: Vector | None = None
    gradient: Vector | None = None


class PartState:
    """What a metric may read of one part of the network.

    `x` has a row for each of its living agents. It may also have a first axis for several moments,
    at which the same agents live. All that is worked out of it then has that axis too, and each
    moment has the bits that it would have alone.

    Whatever takes a pass over the data is worked out when it is first read, and only once: exactly,
    or else by the `estimate`.
    """

    def __init__(
        self, problem: Problem, agents: list[int], x: Vector, estimate: Estimate | None = None
    ) -> None:
        self.problem = problem
        self.agents = agents
        alive = are_alive(x[0] if x.ndim > 2 else x)
        # In C order, since the order of a sum follows that of memory.
        self.x: Vector = np.ascontiguousarray(x) if alive.all() else x.compress(alive, axis=-2)
        self._data = estimate or problem

    @property
    def living(self) -> int:
        """The number of its agents that have an x."""
        return int(self.x.shape[-2])

    @property
    def moments(self) -> tuple[int, ...]:
        """The shape of a measure: () for one moment."""
        return self.x.shape[:-2]

    @cached_property
    def mean(self) -> Vector:
        """x̄."""
        mean: Vector = self.x.sum(axis=-2) / self.living
        return mean

    @cached_property
    def optimum(self) -> Vector | None:
        """The part's own x*, if that is known."""
        return self.problem.optimum(self.agents)

    @property
    def value(self) -> Vector | None:
        """f(x̄), unless the rows stay on the agents' hosts."""
        return self._evaluation.value

    @property
    def gradient(self) -> Vector | None:
        """∇f(x̄), or with l1 its mapping, unless the rows stay on the agents' hosts."""
        return self._evaluation.gradient

    @cached_property
    def accuracy(self) -> Vector | None:
        """Of x̄, if there are test rows."""
        shares = [self._data.accuracy(mean) for mean in np.atleast_2d(self.mean)]
        if shares[0] is None:
            return None
        return np.array(shares).reshape(self.moments)

    @cached_property
    def _evaluation(self) -> _Evaluation:
        if not self.problem.known:
            return _Evaluation()
        at = np.atleast_2d(self.mean)
        values, gradients = self.problem.with_l1(at, self._data.evaluate(at, self.agents))
        return _Evaluation(values.reshape(self.moments), gradients.reshape(self.mean.shape))


def are_alive(x: Vector) -> NDArray[np.bool_]:
    """For each agent's row. That of a dead one is NaN."""
    alive: NDArray[np.bool_] = ~np.isnan(x[:, 0])
    return alive
