"""Finding the first point that meets the target, by exact measures.

Which points are tested never depends on the run's length. A distance or an accuracy is tested at
every point. A gradient's norm takes a pass over all the data, and is tested as often as the work so
far allows. The points in between are kept, and searched by bisection once a later one meets it.
"""

import math
from bisect import bisect_left

import numpy as np

from netemu.metrics.measures import measure_network
from netemu.metrics.part import PartState
from netemu.metrics.registry import consensus_error
from netemu.plan.costs import costs_of
from netemu.plan.plan import Plan
from netemu.recording.accuracy_screen import AccuracyScreen
from netemu.recording.budget import TARGET_SHARE, Budget
from netemu.recording.points import Point
from netemu.scenario.model import Accuracy

_MOST_NUMBERS_KEPT = 2**23  # of the untested points' x: 64 MiB
# An accuracy has no scale for x. The agents agree if their spread is within this share of the way
# that their mean has come. Networks that were trained apart differ by several times as much.
_AGREEMENT = 0.1
_BEYOND_ROUNDING = 1.001


class TargetSearch:
    """`found` is the first point that meets the target, once that is known."""

    def __init__(self, plan: Plan, target: float) -> None:
        self.found: Point | None = None
        self.untested: list[Point] = []
        self._target = target
        self._is_accuracy = isinstance(target, Accuracy)
        costs = costs_of(plan.problem)
        self._budget = Budget(costs, costs.full_pass, TARGET_SHARE)
        self._screen = AccuracyScreen(plan.problem, target) if self._is_accuracy else None

    def measure_name(self, point: Point | None) -> str:
        """The metric that the target refers to at this point."""
        if self._is_accuracy:
            return "test_accuracy"
        if point and all(part.optimum is not None for part in point.parts if part.living):
            return "distance"
        return "grad_norm"

    def offer(self, point: Point) -> None:
        """Take the next point."""
        if self.found or self._is_plainly_far(point):
            return
        if self.measure_name(point) != "grad_norm":
            self.untested.append(point)
            self.settle()
            return
        if self._agrees(point):
            self.untested.append(point)
        kept = len(self.untested) * point.snapshot.x.size
        if kept and (kept > _MOST_NUMBERS_KEPT or self._budget.allows(point)):
            self._budget.spend()
            self.settle()

    def settle(self) -> None:
        """Decide on the untested points, by the latest of them."""
        points, self.untested = self.untested, []
        if points and self.is_met(points[-1]):
            self.found = points[bisect_left(points, True, hi=len(points) - 1, key=self.is_met)]

    def is_met(self, point: Point) -> bool:
        """Whether the agents agree, and the measure has reached the target."""
        name = self.measure_name(point)
        # The distance is that of the furthest agent, and so includes their agreement.
        if name != "distance" and not self._agrees(point):
            return False
        if self._screen and self._screen.rules_out(point.parts):
            return False
        value = measure_network(point.parts, [name]).whole[name]
        if value is None:
            return False
        return value >= self._target if self._is_accuracy else value <= self._target

    def _is_plainly_far(self, point: Point) -> bool:
        """In a whole network, x̄ or one agent can rule a point out for far less than measuring."""
        x, parts = point.snapshot
        if len(parts) != 1 or self.untested:
            return False
        if self._screen:
            mean = x.sum(axis=0) / len(x)
            is_whole = len(parts[0]) == len(x) and math.isfinite(mean[0])
            return is_whole and self._screen.falls_short(mean)
        optimum = point.problem.optimum(parts[0])
        if optimum is None:
            return False
        gap = x[parts[0][0]] - optimum
        return math.sqrt(gap.dot(gap)) > _BEYOND_ROUNDING * self._target

    def _agrees(self, point: Point) -> bool:
        """A good mean of agents that each went their own way meets no target."""
        together = [part for part in point.parts if part.living > 1]
        # Agents with like data can come close to each other by chance.
        if together and point.counts["iteration"] and not point.counts["exchanges"]:
            return False
        with np.errstate(all="ignore"):
            return all(consensus_error(part) <= self._spread_allowed(part) for part in together)

    def _spread_allowed(self, part: PartState) -> float:
        if not self._is_accuracy:
            return self._target
        return _AGREEMENT * float(np.linalg.norm(part.mean - part.problem.whole.x0))
