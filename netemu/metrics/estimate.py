"""Estimating f, its gradient and the accuracy from a fixed subset of the rows.

The subset never changes, so that the estimates of one run can be compared with each other.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from netemu.objectives import Objective, Problem
from netemu.objectives.objective import Evaluation, merit
from netemu.vectors import Vector

_FEWEST_ROWS = 200  # with fewer, an accuracy is uncertain by more than 3 points


@dataclass(frozen=True)
class _Correction:
    """A linear term that makes the subset's value and gradient exact at x*.

    It is a control variate, as in SVRG: the error then shrinks as x nears x*.
    """

    optimum: Vector
    offset: float
    slope: Vector


class Estimate:
    """It answers as the `Problem` does, from about this `share` of its rows."""

    def __init__(self, problem: Problem, share: float) -> None:
        self.rows = _subset_size(len(problem.whole.loss), share)
        self.test_rows = _subset_size(len(problem.test or ()), share)
        self._problem = problem
        self._test = problem.test
        if problem.test:
            spaced = np.arange(self.test_rows) * len(problem.test) // self.test_rows
            self._test = problem.test.take(spaced)
        self._by_part: dict[tuple[int, ...], tuple[Objective, _Correction | None]] = {}

    def evaluate(self, xs: Vector, agents: Sequence[int]) -> Evaluation:
        """The mean of those agents' f_i, and its gradient, at each row of `xs`."""
        part = tuple(agents)
        if part not in self._by_part:
            rows = max(self.rows * len(part) // len(self._problem.parts), _FEWEST_ROWS)
            subset = self._problem.mean_of(part).thinned(rows)
            self._by_part[part] = subset, self._correction(subset, part)
        subset, correction = self._by_part[part]
        values, gradients = subset.evaluate_each(xs)
        if correction is None:
            return Evaluation(values, gradients)
        if subset.operator:
            return Evaluation(merit(gradients + correction.slope), gradients + correction.slope)
        values += correction.offset + np.vecdot(xs - correction.optimum, correction.slope)
        return Evaluation(values, gradients + correction.slope)

    def accuracy(self, x: Vector) -> float | None:
        """The share of the subset's test rows that x gets right, if there are any."""
        return None if self._test is None else self._test.accuracy(x)

    def _correction(self, subset: Objective, part: Sequence[int]) -> _Correction | None:
        optimum, least = self._problem.optimum(part), self._problem.least_value(part)
        if optimum is None or least is None:
            return None
        values, gradients = subset.evaluate(optimum[None])
        if subset.l1:  # the smooth part is then not level at x*
            exact = self._problem.evaluate(optimum[None], part)
            slope = exact.gradients[0] - gradients[0]
            return _Correction(optimum, exact.values[0] - values[0], slope)
        return _Correction(optimum, least - values[0], -gradients[0])


def _subset_size(rows: int, share: float) -> int:
    return min(max(int(rows * share), _FEWEST_ROWS), rows)
