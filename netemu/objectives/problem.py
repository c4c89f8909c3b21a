"""The whole problem, as the planner and the observer see it. No agent holds this."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from netemu.objectives.average import Average
from netemu.objectives.curvature import Curvatures, largest_curvature, measure
from netemu.objectives.l1 import gradient_mapping, minimise_with_l1
from netemu.objectives.linear import Linear
from netemu.objectives.loss import Loss
from netemu.objectives.mlp import Mlp
from netemu.objectives.objective import Evaluation, Objective, merit
from netemu.objectives.solver import minimise
from netemu.objectives.split import OnDemand, Split
from netemu.objectives.zeros import find_zero
from netemu.vectors import Vector

if TYPE_CHECKING:
    from netemu.problems.form import Form

_Group = tuple[int, ...] | None  # some agents, in order, or None for all of them


@dataclass(eq=False)
class Problem:
    """f is `whole`, the mean loss over all rows, and agent i holds the rows `parts[i]`.

    f_i weighs each of its rows n times as much as f does, so f is the mean of the f_i
    whatever the split.
    """

    whole: Objective
    parts: Split
    kind: str
    convex: bool
    description: str
    test: Loss | None = None
    known: bool = True  # False where `whole` is only a sample of rows that stay on their hosts
    own_optimum: Vector | None = None  # the user's, of all the agents together
    notes: list[str] = field(default_factory=list)
    form: "Form | None" = None  # of the model, for predictions
    _optima: dict[_Group, Vector | None] = field(default_factory=dict, init=False, repr=False)
    _least_values: dict[_Group, float] = field(default_factory=dict, init=False, repr=False)
    _means: dict[tuple[int, ...], Objective] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def objectives(self) -> Sequence[Objective]:
        """Each agent's f_i."""
        return OnDemand(len(self.parts), self._own)

    @property
    def dimension(self) -> int:
        """The length of x."""
        return len(self.whole.x0)

    @cached_property
    def stochastic(self) -> bool:
        """Whether any agent's gradients are random."""
        return self.objectives[int(self.parts.sizes.argmax())].stochastic

    @property
    def work(self) -> int:
        """Roughly how many multiplications it takes to evaluate f once."""
        loss = self.whole.loss
        return 2 * int(loss.features.size) * max(1, self.dimension // loss.features.shape[1])

    @property
    def is_users_code(self) -> bool:
        """Whether the loss is a user's function or module, of whose cost `work` knows little."""
        return not isinstance(self.whole.loss, Linear | Mlp | Average)

    def evaluate(self, xs: Vector, agents: Sequence[int] | None = None) -> Evaluation:
        """The mean of those agents' f_i, and its gradient, at each row of `xs`. It is smooth."""
        with np.errstate(all="ignore"):  # a diverging run is reported by its values
            return self.mean_of(agents).evaluate_each(np.asarray(xs, np.float64))

    def with_l1(self, xs: Vector, smooth: Evaluation) -> Evaluation:
        """What `evaluate` gave at `xs`, with any l1 term. The gradient becomes its mapping."""
        l1 = self.whole.l1
        if not l1:
            return smooth
        mapping = gradient_mapping(xs, smooth.gradients, l1, self._smoothness)
        if self.whole.operator:
            return Evaluation(merit(mapping), mapping)
        return Evaluation(smooth.values + l1 * np.abs(xs).sum(axis=1), mapping)

    def accuracy(self, x: Vector) -> float | None:
        """The share of the test rows that x gets right, if there are any."""
        with np.errstate(all="ignore"):
            return None if self.test is None else self.test.accuracy(x)

    def optimum(self, agents: Sequence[int] | None = None) -> Vector | None:
        """The minimiser of those agents' mean, or None if f is not convex or has no minimum."""
        group = self._group(agents)
        if group is None and self.own_optimum is not None:
            return self.own_optimum
        if self.convex and group not in self._optima:
            f = self.mean_of(agents)
            if isinstance(f.loss, Average):
                self._optima[group] = f.loss.features.mean(axis=0)
            else:
                with np.errstate(all="ignore"):
                    self._optima[group] = _solve(f)
        return self._optima.get(group)

    def least_value(self, agents: Sequence[int] | None = None) -> float | None:
        """Those agents' mean at its minimiser, if that is known."""
        group, optimum = self._group(agents), self.optimum(agents)
        if optimum is not None and self.whole.operator:
            return 0.0
        if optimum is not None and group not in self._least_values:
            least = self.with_l1(optimum[None], self.evaluate(optimum[None], agents))
            self._least_values[group] = float(least.values[0])
        return self._least_values.get(group)

    def mean_of(self, agents: Sequence[int] | None) -> Objective:
        """The mean of those agents' f_i."""
        group = self._group(agents)
        if group is None:
            return self.whole
        if group not in self._means:
            # Each holds a copy of its rows, so only groups that share no agent are kept.
            members = set(group)
            self._means = {g: f for g, f in self._means.items() if members.isdisjoint(g)}
            loss = self.whole.loss.take(np.concatenate([self.parts[i] for i in group]))
            weight = self.whole.weight * len(self.parts) / len(group)
            self._means[group] = replace(self.whole, loss=loss, weight=weight)
        return self._means[group]

    def scale(self) -> float:
        """A size for changes of f that, unlike its value, survives adding a constant.

        It is what an agent gains, on average, by one good step down its own f_i from the start.
        """
        found = self.curvatures()
        if not found.start.any():
            return 0.0
        slope = np.mean([np.sum(f.evaluate(f.x0[None]).gradients ** 2) for f in self.objectives])
        curvature = 1.0 if self.whole.operator else found.start.mean()
        return float((slope + found.noise) / (2 * curvature))

    def curvatures(self) -> Curvatures:
        """How sharply the f_i bend. They are measured on the first call."""
        return self._curvatures

    @cached_property
    def _curvatures(self) -> Curvatures:
        return measure(self.whole, self.objectives, self.optimum())

    @cached_property
    def _smoothness(self) -> float:
        return largest_curvature(self.whole, self.whole.x0) or 1.0

    def _own(self, agent: int) -> Objective:
        loss = self.whole.loss.take(self.parts[agent])
        weight = len(self.parts) / len(self.whole.loss)
        x0 = loss.features[0] if isinstance(loss, Average) else self.whole.x0
        return replace(self.whole, loss=loss, weight=weight, x0=x0, operator=False)

    def _group(self, agents: Sequence[int] | None) -> _Group:
        if agents is None or len(agents) == len(self.parts):
            return None
        return tuple(sorted(agents))


def _solve(f: Objective) -> Vector | None:
    if f.operator:
        return None if f.l1 else find_zero(f)
    return minimise_with_l1(f) if f.l1 else minimise(f)
