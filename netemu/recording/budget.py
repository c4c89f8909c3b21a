"""Keeping the passes over the data that measuring takes to a small share of a run's work.

The budget grows with the work that the agents have reported, and never with the clock, so the same
points are measured on every engine, and a run that ends early has not overspent.
"""

import math

from netemu.driver import Clock
from netemu.metrics.estimate import Estimate
from netemu.plan.costs import WorkPrices, costs_of
from netemu.plan.plan import Plan
from netemu.recording.points import Point

# Shares of the agents' work. With the samples' own (plan/sampling.py), they stay under a fifth.
CURVE_SHARE = 0.08
TARGET_SHARE = 0.04

FEWEST_ROWS = 12  # that a verdict can find a trend in
LEAST_GAP = 3  # iterations between those rows, since one may cost half as much as an iteration
EARLY_GROWTH = 4  # from one mark to the next of the first rows, which show the first fall
_EXACT_SHARE = 0.15  # that those few rows may take before they are estimated
_ESTIMATED_ROWS = 24

_MOST_TOGETHER = 32  # points; more gain nothing
_NUMBERS_TOGETHER = 2**17  # of their x: 1 MiB, which stays in the cache


class Budget:
    """Lets a job of one `cost` be repeated within a `share` of the agents' work."""

    def __init__(self, costs: WorkPrices, cost: float, share: float) -> None:
        self._costs = costs
        self._cost = cost
        self._share = share
        self._spent = 0.0

    def allows(self, point: Point) -> bool:
        """Whether the work up to this point has paid for the job once more."""
        if self._costs.is_slight(self._cost):
            return True
        iterations = int(point.work.iterations.sum())
        gradients = int(point.work.gradients.sum())
        earned = self._share * self._costs.sure_work(iterations, gradients)
        return self._spent + self._cost <= earned

    def spend(self) -> None:
        """Count the job as done once more."""
        self._spent += self._cost


def most_together(plan: Plan) -> int:
    """How many points may wait, to be measured together.

    None waits on the wall clock, where the next may be long in coming. Nor does it for a user's
    loss or protocol, which may hang, or raise an error that has to end the run there.
    """
    has_users_code = plan.problem.is_users_code or not plan.method.is_built_in
    if plan.timing.clock is Clock.WALL or has_users_code:
        return 1
    fitting = _NUMBERS_TOGETHER // (plan.size * plan.problem.dimension)
    return min(max(fitting, 1), _MOST_TOGETHER)


def curve_budget(plan: Plan) -> tuple[Budget, Estimate | None]:
    """The budget for the curve's rows, and their estimate if even a few exact ones are too dear."""
    problem, costs = plan.problem, costs_of(plan.problem)
    length = plan.timing.sampling.expected
    iterations = plan.size * length
    work = costs.sure_work(iterations, gradients=iterations)
    exact = Budget(costs, costs.exact_row, CURVE_SHARE)
    early_rows = math.log(max(length / FEWEST_ROWS, 1), EARLY_GROWTH)
    fewest_cost = (min(FEWEST_ROWS, 2 + length / LEAST_GAP) + early_rows) * costs.exact_row
    if costs.is_slight(costs.exact_row) or fewest_cost <= _EXACT_SHARE * work:
        return exact, None
    # The last row is exact whatever it costs, and may be more work than the whole run.
    allowed = CURVE_SHARE * max(work, costs.exact_row)
    estimate = Estimate(problem, allowed / (_ESTIMATED_ROWS * costs.exact_row))
    cost = costs.data_row * (estimate.rows + estimate.test_rows)
    if 2 * cost > costs.exact_row:  # too little would be saved
        return exact, None
    return Budget(costs, cost, CURVE_SHARE), estimate
