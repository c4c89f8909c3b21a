"""One part of the network at one moment, as the metrics see it."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from netemu.vectors import Vector

if TYPE_CHECKING:  # reading a run folder needs the metrics' names, and no objective
    from netemu.metrics.estimate import Estimate
    from netemu.objectives import Problem


class _Evaluation(NamedTuple):
    value: float | None = None
    gradient: Vector | None = None


class PartState:
    """What a metric may read of one part of the network.

    `x` has a row for each of its living agents. Whatever takes a pass over the data is worked out
    when it is first read, and only once: exactly, or else by the `estimate`.
    """

    def __init__(
        self, problem: Problem, agents: list[int], x: Vector, estimate: Estimate | None = None
    ) -> None:
        self.problem = problem
        self.agents = agents
        self.x = x[~np.isnan(x[:, 0])]
        self._data = estimate or problem

    @cached_property
    def mean(self) -> Vector:
        """x̄."""
        mean: Vector = self.x.mean(axis=0)
        return mean

    @cached_property
    def optimum(self) -> Vector | None:
        """The part's own x*, if that is known."""
        return self.problem.optimum(self.agents)

    @property
    def value(self) -> float | None:
        """f(x̄), unless the rows stay on the agents' hosts."""
        return self._evaluation.value

    @property
    def gradient(self) -> Vector | None:
        """∇f(x̄), or with l1 its mapping, unless the rows stay on the agents' hosts."""
        return self._evaluation.gradient

    @cached_property
    def accuracy(self) -> float | None:
        """Of x̄, if there are test rows."""
        return self._data.accuracy(self.mean)

    @cached_property
    def _evaluation(self) -> _Evaluation:
        if not self.problem.known:
            return _Evaluation()
        at = self.mean[None]
        values, gradients = self.problem.with_l1(at, self._data.evaluate(at, self.agents))
        return _Evaluation(float(values[0]), gradients[0])
