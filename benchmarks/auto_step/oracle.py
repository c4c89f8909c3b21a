"""A case's objectives and optima, from NumPy and SciPy alone."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.auto_step.cases import Case
from netemu.vectors import Vector

_POLISHING_STEPS = 3  # of Newton's method, once SciPy can no longer see the value fall


class Oracle:
    """The mean objective of some of a case's agents, its `optimum`, and their `starts`."""

    def __init__(self, case: Case, agents: Sequence[int]) -> None:
        self.agents = list(agents)
        self._kind, self._l2 = case.settings["problem"], case.settings["l2"]
        self._features = np.concatenate([case.rows[agent][0] for agent in agents])
        self._labels = np.concatenate([case.rows[agent][1] for agent in agents])
        rows = sum(len(labels) for _, labels in case.rows)
        self._weight = len(case.rows) / rows / len(agents)
        self.optimum = self._solve()
        self.starts = np.zeros((1, len(self.optimum)))
        if self._kind == "average":
            sums = [case.rows[agent][0].sum(axis=0) for agent in agents]
            self.starts = np.array(sums) * len(case.rows) / rows

    def gaps(self, points: Vector) -> Vector:
        """How far the objective is above its minimum, at each row."""
        away = points - self.optimum
        if self._kind == "average":
            return np.asarray(np.sum(away**2, axis=1) / 2)
        if self._kind == "least-squares":
            return np.asarray(np.sum(away @ self._hessian(self.optimum) * away, axis=1) / 2)
        return np.maximum(self._logistic(points) - self._logistic(self.optimum), 0)

    def _solve(self) -> Vector:
        if self._kind == "average":
            return np.asarray(self._weight * self._features.sum(axis=0))
        x = np.zeros(self._features.shape[1])
        if self._kind == "logistic":
            derivatives = {"jac": self._gradient, "hess": self._hessian}
            x = minimize(self._logistic, x, method="trust-exact", tol=1e-10, **derivatives).x
        for _ in range(_POLISHING_STEPS):
            x = x - np.linalg.solve(self._hessian(x), self._gradient(x))
        return x

    def _logistic(self, x: Vector) -> Vector:
        losses = np.logaddexp(0, -(x @ self._features.T) * self._labels)
        return np.asarray(self._weight * losses.sum(axis=-1) + self._l2 / 2 * np.sum(x**2, axis=-1))

    def _gradient(self, x: Vector) -> Vector:
        scores = self._features @ x
        slopes = scores - self._labels
        if self._kind == "logistic":
            slopes = -self._labels * expit(-self._labels * scores)
        return np.asarray(self._weight * slopes @ self._features + self._l2 * x)

    def _hessian(self, x: Vector) -> Vector:
        bends = np.ones(len(self._labels))
        if self._kind == "logistic":
            scores = self._features @ x
            bends = expit(scores) * expit(-scores)
        curvature = self._weight * (self._features.T * bends) @ self._features
        return np.asarray(curvature + self._l2 * np.eye(len(x)))
