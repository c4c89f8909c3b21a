"""How often a run is sampled."""

from netemu.driver import Sampling
from netemu.objectives import Problem
from netemu.plan.draft import Draft

_SAMPLES = 100
_LEAST_SAMPLES = 12
_GROWTH = 0.05  # so that the cost of a target is known to 5%
_SAMPLED_NUMBERS = 50_000_000
_NUMBERS_A_REPORT = 2400  # that cost as much as the report itself
_MEASURING_WORK = 300_000_000_000  # multiplications


def plan_sampling(draft: Draft, problem: Problem) -> Sampling:
    """Fewer are taken of very many agents, of a very large x, or of a very costly objective."""
    iterations = draft.expected_iterations
    numbers = (problem.dimension + _NUMBERS_A_REPORT) * len(problem.objectives)
    sendable = max(_SAMPLED_NUMBERS // numbers, iterations // 64)
    affordable = min(sendable, _MEASURING_WORK // max(problem.work, 1))
    count = min(max(affordable, _LEAST_SAMPLES), _SAMPLES)
    return Sampling(iterations, count, _GROWTH * _SAMPLES / count)
