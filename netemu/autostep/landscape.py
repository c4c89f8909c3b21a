"""The problem of some agents, as trials need it: where they start, and how far off they end."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from netemu.autostep.cost import gradient_seconds
from netemu.objectives import Objective, Problem
from netemu.objectives.curvature import largest_curvature
from netemu.objectives.objective import Evaluation, merit
from netemu.objectives.zeros import find_zero
from netemu.vectors import Vector

_MEASURE_SECONDS = 7e-4  # for the error of one point, of which a search measures about a thousand
_LEAST_ROWS = 128  # on which an error is measured, however costly a row is
_NEURAL = ("mlp", "torch")  # kinds that have no minimum worth looking for
_DESCENT_STEPS = 200  # passes over the data: a tenth of a default run's, with exact gradients
_STATIONARY = 1e-6  # a gradient, as a share of the first: far less than a nudge brings about
_NUDGE = 1e-3  # of the way to the optimum: in the linear regime, and far above float32's rounding
# Disagreement is charged as if it lay along the stiffest direction, which little of it does.
_DISAGREEMENT_WEIGHT = 0.01


class Landscape:
    """The mean f of some agents' objectives.

    optimum: its minimiser, a local one if f is not known to be convex, or None.
    curvature: its largest, at the start.
    """

    def __init__(self, problem: Problem, agents: Sequence[int]) -> None:
        self.objectives = [problem.objectives[agent] for agent in agents]
        self.stochastic = any(f.stochastic for f in self.objectives)
        mean = _mean_of(problem, agents)
        rows = len(mean.loss)
        affordable = int(rows * _MEASURE_SECONDS / gradient_seconds(mean.loss, rows))
        self._sample = mean.thinned(max(affordable, _LEAST_ROWS))
        self.measure_seconds = gradient_seconds(mean.loss, len(self._sample.loss))
        self.start = mean.x0
        self.curvature = largest_curvature(self._sample, self.start) or 1.0
        self.optimum = problem.optimum(agents)
        if not problem.convex and problem.kind not in _NEURAL and not mean.l1:
            found = find_zero(mean) if mean.operator else _local_minimum(mean)
            if found is not None:
                self.optimum = found
        if self.optimum is not None and np.array_equal(self.optimum, self.start):
            self.start = self.start + 1  # or no step would show any progress

    @cached_property
    def final_curvature(self) -> float:
        """The largest at the optimum. A logistic loss is much flatter there than at the start."""
        if self.optimum is None:
            return self.curvature
        return largest_curvature(self._sample, self.optimum) or self.curvature

    def errors(self, points: Vector, disagreements: Vector | float = 0.0) -> Vector:
        """For each row, how far f is above its minimum, or f itself where there is none.

        `disagreements` are the agents' mean squared distances from those points.
        """
        values, gradients = _evaluated(self._sample, points)
        if self._sample.operator:
            # In the units of a function's value, and zero at the optimum though f is a sample.
            _, offset = (0, 0) if self.optimum is None else self._at_optimum
            values = merit(gradients - offset) / self.curvature
        elif self.optimum is not None:
            # The Bregman divergence, which is least at the optimum though f is only a sample.
            value, slope = self._at_optimum
            values = np.maximum(values - value - (points - self.optimum) @ slope, 0)
        elif self._sample.l1:
            values = values + self._sample.l1 * np.abs(points).sum(axis=1)
        values = values + _DISAGREEMENT_WEIGHT * self.curvature / 2 * disagreements
        return np.where(np.isnan(values), np.inf, values)

    @cached_property
    def resting_gradients(self) -> Vector:
        """Each agent's exact gradient at the optimum, but for the pull that an l1 term balances."""
        assert self.optimum is not None
        gradients = np.array([exact_gradient(f, self.optimum) for f in self.objectives])
        if self._sample.l1:
            gradients -= gradients.mean(axis=0)
        return gradients

    def noiseless_objectives(self) -> list[Objective]:
        """Each agent's objective on a few of its rows, with exact gradients."""
        return [replace(f.thinned(_LEAST_ROWS), batch=None, noise=0.0) for f in self.objectives]

    @cached_property
    def nudges(self) -> Vector:
        """A small displacement for each agent, mostly along its own stiffest directions."""
        assert self.optimum is not None
        size = _NUDGE * np.sqrt(2 * self.errors(self.start[None])[0] / self.curvature)
        size = size or _NUDGE * np.linalg.norm(self.start - self.optimum)
        return np.array(self._bends * (size / np.sqrt(np.mean(np.sum(self._bends**2, axis=1)))))

    @property
    def longest_nudge(self) -> float:
        return float(np.linalg.norm(self.nudges, axis=1).max())

    @cached_property
    def evenness(self) -> float:
        """Roughly, the agents' mean curvature as a share of the largest."""
        curvatures = np.linalg.norm(self._bends, axis=1)
        return float(curvatures.mean() / curvatures.max())

    @cached_property
    def _bends(self) -> Vector:
        """Each agent's Hessian times a random vector: one step of the power method."""
        rng = np.random.default_rng(0)
        x = self.start if self.optimum is None else self.optimum
        probes = rng.standard_normal(len(x)) + rng.standard_normal((len(self.objectives), len(x)))
        bends = []
        for f, probe in zip(self.objectives, probes, strict=True):
            hessian = f.thinned(len(self._sample.loss)).hessian(x)
            bends.append(hessian(probe) if callable(hessian) else hessian @ probe)
        return np.array(bends) if np.any(bends) else probes

    @cached_property
    def _at_optimum(self) -> tuple[float, Vector]:
        assert self.optimum is not None
        (value,), (slope,) = self._sample.evaluate(self.optimum[None])
        return value, slope


def _mean_of(problem: Problem, agents: Sequence[int]) -> Objective:
    whole = problem.whole
    if len(agents) == len(problem.parts):
        return whole
    loss = whole.loss.take(np.concatenate([problem.parts[agent] for agent in agents]))
    return replace(whole, loss=loss, weight=whole.weight * len(problem.parts) / len(agents))


def exact_gradient(f: Objective, x: Vector) -> Vector:
    """Over all of f's rows, with no noise."""
    _, (gradient,) = f.evaluate(x[None])
    return np.asarray(gradient)


def _evaluated(f: Objective, points: Vector) -> Evaluation:
    """A user's function may refuse the far points of a trial that has blown up."""
    try:
        return f.evaluate(points)
    except (ArithmeticError, ValueError):
        if len(points) == 1:
            return Evaluation(np.array([np.inf]), np.full(points.shape, np.inf))
        values, gradients = zip(*(_evaluated(f, point[None]) for point in points), strict=True)
        return Evaluation(np.concatenate(values), np.concatenate(gradients))


def _local_minimum(f: Objective) -> Vector | None:
    """Where L-BFGS comes to rest, if it soon does."""
    from scipy.optimize import minimize  # it is slow to import, and most problems are convex

    def value_and_gradient(x: Vector) -> tuple[float, Vector]:
        (value,), (gradient,) = f.evaluate(x[None])
        return value, gradient

    tolerance = _STATIONARY * np.abs(exact_gradient(f, f.x0)).max()
    options = {"maxfun": _DESCENT_STEPS, "ftol": 0, "gtol": tolerance / 100}
    try:
        found = minimize(value_and_gradient, f.x0, jac=True, method="L-BFGS-B", options=options)
    except (ArithmeticError, ValueError):
        return None
    return np.asarray(found.x) if np.abs(found.jac).max() <= tolerance else None
