"""How often a run is sampled. recording/budget.py decides which of the samples are measured."""

from dataclasses import replace

from netemu.driver import Clock, Sampling
from netemu.objectives import Problem
from netemu.plan.costs import SECOND_OF_WORK, WorkPrices, costs_of
from netemu.plan.draft import Draft
from netemu.units import SECOND

_TARGET_GROWTH = 0.05  # so that the cost of a target is known to 5%
_EVEN_WITH_TARGET = 10  # samples: too few to add a mark to those of that growth
_FINEST_GROWTH = 0.1  # with no target, which is smooth on any plot
_COARSEST_GROWTH = 0.5  # which still shows the first iterations on a plot
_SHARE = 0.06  # of a run's work, that its samples may cost
_SHARE_WITH_ROWS = 0.12  # the same, where measuring is so cheap that each of them becomes a row
# Evenly spaced samples: enough for a verdict, for a smooth plot, and for an hour's progress.
_FEWEST, _USUAL, _MOST = 12, 100, 4000
_FEWEST_WITH_NOISE = 24  # it takes more to tell a slow fall from a noise floor
_PLENTY = 42  # a verdict gains from ten in each quarter of a run, and more only smooth the plot


def plan_sampling(draft: Draft, problem: Problem) -> Sampling:
    """With a target, no iteration may be more than 5% short of a mark, whatever that costs.

    The marks of a run of up to some seconds are then the same at any length.
    """
    if not draft.scenario.target:
        return curve_sampling(draft, problem)
    count = max(_seconds_of_work(draft, problem), _EVEN_WITH_TARGET)
    # What a mark shows to have happened did so one iteration after the last mark at the soonest.
    sampling = Sampling(draft.expected_iterations, count, _TARGET_GROWTH, slack=1)
    return _watchable(sampling, draft, problem)


def curve_sampling(draft: Draft, problem: Problem) -> Sampling:
    """The samples that the curve needs. A target's others are only tested."""
    return _watchable(_by_work(draft, problem), draft, problem)


def _watchable(sampling: Sampling, draft: Draft, problem: Problem) -> Sampling:
    """On the wall clock a run also takes the time that it sleeps, and somebody may be watching."""
    if draft.timing.clock is not Clock.WALL:
        return sampling
    seconds = draft.timing.pace.end_of(sampling.expected) / SECOND
    affordable = _SHARE * seconds * SECOND_OF_WORK / costs_of(problem).point
    return replace(sampling, count=max(sampling.count, int(min(seconds, affordable, _MOST))))


def _work(draft: Draft, problem: Problem) -> float:
    iterations = draft.expected_iterations
    return len(problem.parts) * costs_of(problem).work(iterations, gradients=iterations)


def _seconds_of_work(draft: Draft, problem: Problem) -> int:
    return min(int(_work(draft, problem) / SECOND_OF_WORK), _MOST)


def _by_work(draft: Draft, problem: Problem) -> Sampling:
    """A long run is sampled about once a second, and a short one as often as it can afford.

    The marks are the same on every engine, so what is only nice to have must be affordable on the
    quickest.
    """
    iterations = draft.expected_iterations
    costs = costs_of(problem)
    work, seconds = _work(draft, problem), _seconds_of_work(draft, problem)
    affordable = _affordable(costs, work, costs.point)
    affordable_on_any_engine = affordable
    if draft.timing.clock is Clock.VIRTUAL and not draft.network.faults:  # as `arrays` needs
        stacked = _affordable(costs, iterations * costs.stacked_iteration, costs.stacked_point)
        affordable_on_any_engine = min(affordable, stacked)
    count = max(seconds, _USUAL)
    fewest = _FEWEST_WITH_NOISE if problem.stochastic else _FEWEST
    while count > fewest:
        # The dense start thins faster than the even samples, which are what a verdict reads.
        growth = min(_FINEST_GROWTH * max(_USUAL / count, 1) ** 2, _COARSEST_GROWTH)
        sampling = Sampling(iterations, count, growth)
        is_luxury = count > max(seconds, _PLENTY)
        if _number_of_marks(sampling) <= (affordable_on_any_engine if is_luxury else affordable):
            return sampling
        count = count * 3 // 4
    return Sampling(iterations, fewest, _COARSEST_GROWTH)


def _affordable(costs: WorkPrices, work: float, point: float) -> float:
    """The samples that this work pays for, at the price of a `point`."""
    if costs.is_slight(costs.exact_row):
        return _SHARE_WITH_ROWS * work / (point + costs.exact_row)
    return _SHARE * work / point


def _number_of_marks(sampling: Sampling) -> int:
    mark = number = 0
    while mark < sampling.expected:
        mark = sampling.after(mark)
        number += 1
    return number
