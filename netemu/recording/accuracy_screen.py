"""Ruling out an accuracy from a few of the test rows, so that every point can afford a test.

It is a sequential binomial test on growing random subsets. It only ever says "not yet": whether a
target is met is decided by all the rows.
"""

from collections.abc import Sequence

import numpy as np

from netemu.metrics.part import PartState
from netemu.objectives import Problem
from netemu.vectors import Vector

_SUBSET_SIZES = 128, 512, 2048
_RISK = 1e-6  # that one subset rules out an x that meets the target


class AccuracyScreen:
    """The subsets are the same in every run."""

    def __init__(self, problem: Problem, target: float) -> None:
        self._target = target
        self._problem = problem
        self._subsets = []
        if problem.test:
            order = np.random.default_rng(0).permutation(len(problem.test))
            sizes = [size for size in _SUBSET_SIZES if 2 * size <= len(order)]
            self._subsets = [problem.test.take(np.sort(order[:size])) for size in sizes]

    def rules_out(self, parts: Sequence[PartState]) -> bool:
        """Whether every part's x̄ is plainly short of the target."""
        return all(self.falls_short(part.mean) for part in parts if len(part.x))

    def falls_short(self, x: Vector) -> bool:
        """Whether this x is plainly short of the target."""
        if not self._subsets:  # the test rows are as few as a subset's
            return (self._problem.accuracy(x) or 0.0) < self._target
        from scipy.special import bdtr  # which takes longer to import than a small run takes

        for subset in self._subsets:
            right = round((subset.accuracy(x) or 0.0) * len(subset))
            if bdtr(right, len(subset), self._target) < _RISK:
                return True
        return False
