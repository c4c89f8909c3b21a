"""Many trials as one run: their x's end to end, and each one's step folded into its gradient.

A separable protocol cannot tell this from separate runs. All trials of a stack draw the same
minibatches and lose the same messages, so they differ only by their steps and their starts.
"""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from netemu.objectives import Objective
from netemu.objectives.linear import LeastSquares, Logistic
from netemu.objectives.loss import Gradient, Labels, Loss, Rows
from netemu.objectives.oracle import RowOracle, soft_threshold
from netemu.vectors import Indices, Vector

_Estimate = Callable[..., Vector]  # a gradient at x, which may be given rows too
_Estimator = Callable[[Objective, np.random.Generator], _Estimate]

# No move is longer, so a trial that blows up never ends the run for the others. An agent diverges
# at 1e100, and the room that is left is for trackers and sums, which add moves up and scale them.
_LONGEST_MOVE = 1e75


@dataclass(frozen=True, eq=False)
class Stack:
    """One agent's objective in several trials. Each array has a row a trial.

    steps: a column, of what the gradients are multiplied by.
    offsets: what is first subtracted from them.
    centres: the points that the protocol takes for 0. They are the same for every agent.
    """

    objective: Objective
    starts: Vector
    steps: Vector
    offsets: Vector
    centres: Vector

    @property
    def x0(self) -> Vector:
        return (self.starts - self.centres).ravel()

    def points(self, x: Vector) -> Vector:
        """Where each trial is, when the protocol has this x."""
        return x.reshape(self.starts.shape) + self.centres

    def sampler(self, rng: np.random.Generator) -> Gradient:
        """As `Objective.sampler`, for all trials at once."""
        return self._moves(lambda f, rng: f.sampler(rng), rng)

    def oracle(self, rng: np.random.Generator) -> "_StackOracle":
        """As `Objective.oracle`, for all trials at once."""
        moves = self._moves(lambda f, rng: f.oracle(rng).gradient, rng)
        return _StackOracle(self, self.objective.oracle(rng), moves)

    def folded(self, gradients: _Estimate, offsets: Vector) -> _Estimate:
        """One agent's gradients or all agents', less their offsets, times the steps, cut short."""
        centres = self.centres.ravel()
        factors = np.broadcast_to(self.steps, self.starts.shape).ravel()

        def sample(x: Vector, *rows: Indices) -> Vector:
            moves = gradients(x + centres, *rows)
            moves -= offsets
            moves *= factors
            np.fmin(moves, _LONGEST_MOVE, moves)  # unlike `clip`, these also replace NaN
            return np.fmax(moves, -_LONGEST_MOVE, moves)

        return sample

    def _moves(self, estimator: _Estimator, rng: np.random.Generator) -> _Estimate:
        together = type(self.objective.loss) in (LeastSquares, Logistic) and len(self.starts) > 1
        gradients = (self._together if together else self._one_by_one)(estimator, rng)
        return self.folded(gradients, self.offsets.ravel())

    def _together(self, estimator: _Estimator, rng: np.random.Generator) -> _Estimate:
        f = self.objective
        trials, dimension = self.starts.shape
        loss = _StackedLoss(f.loss.features, f.loss.labels, isinstance(f.loss, Logistic))
        noiseless = estimator(replace(f, loss=loss, noise=0.0), rng)
        if not f.noise:
            return noiseless
        return lambda *at: noiseless(*at) + np.tile(rng.normal(0, f.noise, dimension), trials)

    def _one_by_one(self, estimator: _Estimator, rng: np.random.Generator) -> _Estimate:
        samplers = [estimator(self.objective, deepcopy(rng)) for _ in self.starts]
        if len(samplers) == 1:
            return partial(_or_infinite, samplers[0])

        def gradients(x: Vector, *rows: Indices) -> Vector:
            points = np.reshape(x, self.starts.shape)
            pairs = zip(samplers, points, strict=True)
            return np.concatenate([_or_infinite(sampler, at, *rows) for sampler, at in pairs])

        return gradients


@dataclass(frozen=True, eq=False)
class _StackOracle:
    """The `Oracle` of the sum of the trials' objectives, each times its step."""

    stack: Stack
    single: RowOracle
    moves: _Estimate

    @property
    def rows(self) -> int:
        return self.single.rows

    @property
    def batch(self) -> int:
        return self.single.batch

    def gradient(self, x: Vector, rows: Indices) -> Vector:
        return self.moves(x, rows)

    def value(self, x: Vector, rows: Indices | None) -> float:
        stack, points = self.stack, self.stack.points(x)
        try:
            values = np.array([self.single.value(point, rows) for point in points])
        except (ArithmeticError, ValueError):
            return np.inf
        return float(stack.steps[:, 0] @ (values - np.vecdot(stack.offsets, points)))

    def prox(self, v: Vector, step: float) -> Vector:
        stack = self.stack
        thresholds = step * stack.objective.l1 * stack.steps
        return (soft_threshold(stack.points(v), thresholds) - stack.centres).ravel()


def _or_infinite(sampler: _Estimate, x: Vector, *rows: Indices) -> Vector:
    """A user's function may overflow, or leave its domain, where a step is too long."""
    try:
        return sampler(x, *rows)
    except (ArithmeticError, ValueError):
        return np.full(len(x), np.inf)


@dataclass(frozen=True, eq=False)
class _StackedLoss(Loss):
    """A linear loss's gradient at many points, by two matrix products. It has no value."""

    logistic: bool

    def over(self, x: Vector, features: Rows, labels: Labels) -> tuple[float, Vector]:
        scores = x.reshape(-1, features.shape[1]) @ features.T
        if self.logistic:
            np.tanh(scores, scores)
            scores += 1
        else:
            scores -= labels
        return np.nan, (scores @ features).ravel()

    def gradient(self) -> Gradient:
        return lambda x: self.over(x, self.features, self.labels)[1]
