"""The whole problem, as the planner and the observer see it. No agent holds this."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from netemu.objectives.average import Average
from netemu.objectives.curvature import Curvatures, measure
from netemu.objectives.linear import Linear
from netemu.objectives.loss import Loss
from netemu.objectives.objective import Objective
from netemu.objectives.solver import minimise
from netemu.vectors import Indices, Vector

_Group = tuple[int, ...] | None


@dataclass(eq=False)
class Problem:
    """f is `whole`, the mean loss over all rows, and agent i holds the rows `parts[i]`.

    f_i weighs each of its rows n times as much as f does, so f is the mean of the f_i
    whatever the split.
    """

    whole: Objective
    parts: Sequence[Indices]
    kind: str
    convex: bool
    description: str
    test: Loss | None = None
    known: bool = True  # False where `whole` is only a sample of rows that stay on their hosts
    _optima: dict[_Group, Vector | None] = field(default_factory=dict, init=False, repr=False)
    _last: tuple[_Group, Objective] | None = field(default=None, init=False, repr=False)

    @cached_property
    def objectives(self) -> list[Objective]:
        weight = len(self.parts) / len(self.whole.loss)
        return [self._own(self.whole.loss.take(rows), weight) for rows in self.parts]

    @property
    def dimension(self) -> int:
        return len(self.whole.x0)

    @cached_property
    def stochastic(self) -> bool:
        return any(f.stochastic for f in self.objectives)

    @property
    def work(self) -> int:
        """Roughly how many multiplications it takes to evaluate f once."""
        loss = self.whole.loss
        return 2 * int(loss.features.size) * max(1, self.dimension // loss.features.shape[1])

    def points_at_a_time(self, iterations_apart: float) -> int:
        """How many points to evaluate together: that is cheaper, but their measures come later."""
        if not isinstance(self.whole.loss, Linear) or self.work <= 200_000:
            return 1
        agents, rows = len(self.parts), len(self.whole.loss)
        passes = iterations_apart * min(agents * (self.whole.batch or rows) / rows, 1)
        # With so few passes over the rows between them, evaluating is much of the run's cost.
        return 40 if passes <= 4 and agents * self.dimension <= 100_000 else 8

    def evaluate(self, xs: Vector, agents: Sequence[int] | None = None) -> tuple[Vector, Vector]:
        """The mean of those agents' f_i, and its gradient, at each row of `xs`."""
        with np.errstate(all="ignore"):  # a diverging run is reported by its values
            return self._mean_of(self._group(agents)).evaluate(np.asarray(xs, np.float64))

    def accuracy(self, x: Vector) -> float | None:
        """The share of the test rows that x gets right, if there are any."""
        with np.errstate(all="ignore"):
            return None if self.test is None else self.test.accuracy(x)

    def optimum(self, agents: Sequence[int] | None = None) -> Vector | None:
        """The minimiser of those agents' mean, or None if f is not convex or has no minimum."""
        group = self._group(agents)
        if self.convex and group not in self._optima:
            f = self._mean_of(group)
            with np.errstate(all="ignore"):
                mean = isinstance(f.loss, Average)
                self._optima[group] = f.loss.features.mean(axis=0) if mean else minimise(f)
        return self._optima.get(group)

    def scale(self) -> float:
        """A size for changes of f that, unlike its value, survives adding a constant.

        It is what an agent gains, on average, by one good step down its own f_i from the start.
        """
        found = self.curvatures()
        slope = np.mean([np.sum(f.evaluate(f.x0[None])[1] ** 2) for f in self.objectives])
        return float((slope + found.noise) / (2 * found.start.mean())) if found.start.any() else 0.0

    def curvatures(self) -> Curvatures:
        return self._curvatures

    @cached_property
    def _curvatures(self) -> Curvatures:
        return measure(self.whole, self.objectives, self.optimum())

    def _own(self, loss: Loss, weight: float) -> Objective:
        x0 = loss.features[0] if isinstance(loss, Average) else self.whole.x0
        return replace(self.whole, loss=loss, weight=weight, x0=x0)

    def _group(self, agents: Sequence[int] | None) -> _Group:
        return None if agents is None or len(agents) == len(self.parts) else tuple(sorted(agents))

    def _mean_of(self, group: _Group) -> Objective:
        if group is None:
            return self.whole
        if self._last is None or self._last[0] != group:
            loss = self.whole.loss.take(np.concatenate([self.parts[i] for i in group]))
            weight = self.whole.weight * len(self.parts) / len(group)
            self._last = group, replace(self.whole, loss=loss, weight=weight)
        return self._last[1]
