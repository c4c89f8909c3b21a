"""Many trials as one run: their x's end to end, and each one's step folded into its gradient.

A separable protocol cannot tell this from separate runs. All trials of a stack draw the same
minibatches and lose the same messages, so they differ only by their steps and their starts.
"""

from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from netemu.objectives import Objective
from netemu.objectives.linear import LeastSquares, Logistic
from netemu.objectives.loss import Gradient, Labels, Loss, Rows
from netemu.vectors import Vector

# No move is longer, so a trial that blows up never ends the run for the others. An agent diverges
# at 1e100, and the room that is left is for trackers and sums, which add moves up and scale them.
_LONGEST_MOVE = 1e75


@dataclass(frozen=True, eq=False)
class Stack:
    """One agent's objective in several trials. Each array has a row a trial.

    steps: a column, of what the gradients are multiplied by.
    offsets: what is first subtracted from them.
    """

    objective: Objective
    starts: Vector
    steps: Vector
    offsets: Vector

    @property
    def x0(self) -> Vector:
        return self.starts.ravel()

    @property
    def factors(self) -> Vector:
        """The step of each entry of x."""
        return np.broadcast_to(self.steps, self.starts.shape).ravel()

    def sampler(self, rng: np.random.Generator) -> Gradient:
        """As `Objective.sampler`, for all trials at once."""
        together = type(self.objective.loss) in (LeastSquares, Logistic) and len(self.starts) > 1
        gradients = self._together(rng) if together else self._one_by_one(rng)
        return folded(gradients, self.offsets.ravel(), self.factors)

    def _together(self, rng: np.random.Generator) -> Gradient:
        f = self.objective
        trials, dimension = self.starts.shape
        loss = _StackedLoss(f.loss.features, f.loss.labels, isinstance(f.loss, Logistic))
        noiseless = replace(f, loss=loss, noise=0.0).sampler(rng)
        if not f.noise:
            return noiseless
        return lambda x: noiseless(x) + np.tile(rng.normal(0, f.noise, dimension), trials)

    def _one_by_one(self, rng: np.random.Generator) -> Gradient:
        samplers = [self.objective.sampler(deepcopy(rng)) for _ in self.starts]
        if len(samplers) == 1:
            return partial(_or_infinite, samplers[0])

        def gradients(x: Vector) -> Vector:
            points = np.reshape(x, self.starts.shape)
            return np.concatenate(list(map(_or_infinite, samplers, points)))

        return gradients


def folded(gradients: Gradient, offsets: Vector, factors: Vector) -> Gradient:
    """The gradients less their offsets, times their steps, and cut short."""

    def sample(x: Vector) -> Vector:
        moves = gradients(x)
        moves -= offsets
        moves *= factors
        np.fmin(moves, _LONGEST_MOVE, moves)  # unlike `clip`, these also replace NaN
        return np.fmax(moves, -_LONGEST_MOVE, moves)

    return sample


def _or_infinite(sampler: Gradient, x: Vector) -> Vector:
    """A user's function may overflow, or leave its domain, where a step is too long."""
    try:
        return sampler(x)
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
