"""Whether a protocol's tracker keeps the sum of the gradients, seen from outside the protocol.

The agents get gradients that ignore x: they wander for a while, and then stay at values that sum
to zero. Trackers that have kept that sum bring x to rest. Whatever they have lost or gained stays
in them for good, and moves x at a constant speed. No step can be unstable, so none needs tuning.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, Unpack

import numpy as np

from netemu.driver import Bundle
from netemu.driver.reports import Ended, Report, Sample
from netemu.driver.timing import LAST
from netemu.engines.hooks import unhooked_generators
from netemu.engines.sim import simulate
from netemu.errors import InputError
from netemu.plan.plan import Plan
from netemu.prepare import make_plan
from netemu.scenario.files import Source
from netemu.scenario.keywords import Settings
from netemu.testing.assertions import TOLERANCE
from netemu.testing.runs import small_scenario
from netemu.vectors import Vector

_STEP = 0.01
_WANDERING = 20  # gradients


@dataclass(frozen=True)
class _Slope:
    """An objective whose gradient ignores x."""

    gradient: Vector
    x0: Vector

    def sampler(self, rng: np.random.Generator) -> Callable[[Vector], Vector]:
        calls = count()
        return lambda x: self.gradient + (next(calls) < _WANDERING) * rng.standard_normal(len(x))


def assert_conserves_tracker(
    scenario: Source = None,
    /,
    *,
    tolerance: float = TOLERANCE,
    set: Mapping[str, Any] | None = None,
    **settings: Unpack[Settings],
) -> None:
    """Run the scenario on gradients of size 1; the trackers' sum must be right to `tolerance`."""
    __tracebackhide__ = True
    given = {"step": _STEP, **settings, **(set or {}), "clock": "virtual"}
    plan = make_plan(small_scenario(scenario, given))
    name = plan.method.protocol.name
    if plan.method.protocol.averages:
        raise InputError(f"{name} takes no gradient, so it has no tracker")
    drift = _drift(plan)
    if not drift <= tolerance:  # which NaN is not
        raise AssertionError(
            f"{name} does not conserve its tracker: the gradients sum to zero, yet x still moves "
            f"as if they summed to {drift:.2g}. Send trackers with conserve, not average; or, if "
            "the figure falls with more iterations, the network had not settled."
        )


def _drift(plan: Plan) -> float:
    """The furthest that an agent moves in the last tenth of the run, an iteration and a step."""
    sampling, late = plan.timing.sampling, 0
    while sampling.after(late) <= sampling.expected * 9 // 10:
        late = sampling.after(late)
    marks = late, LAST
    length = plan.timing.pace.end_of(sampling.expected)
    parts = plan.parts(length, length)
    samples: dict[tuple[int, int], Sample] = {}

    def hear(report: Report) -> None:
        if isinstance(report, Sample) and report.mark in marks:
            samples[report.agent, report.mark] = report
        elif isinstance(report, Ended) and report.how != "finished":
            raise AssertionError(f"an agent {report.how}: {report.cause}\n{report.traceback}")

    with unhooked_generators():
        simulate(_on_slopes(plan, parts), hear)
    pairs = [[samples[agent, mark] for mark in marks] for part in parts for agent in part]
    return max((_speed(*pair) for pair in pairs), default=np.inf) / plan.steps.base


def _speed(before: Sample, after: Sample) -> float:
    iterations = after.iterations - before.iterations
    if before.x is None or after.x is None or iterations <= 0:
        raise AssertionError("an agent did not run throughout the last tenth; add iterations")
    return float(np.abs(np.frombuffer(after.x) - np.frombuffer(before.x)).max()) / iterations


def _on_slopes(plan: Plan, parts: list[list[int]]) -> list[Bundle]:
    shape = len(plan.bundles), plan.problem.dimension
    gradients = np.random.default_rng(plan.scenario.seed).standard_normal(shape)
    for part in parts:
        gradients[part] -= gradients[part].mean(0)
    return [
        replace(b, setup=replace(b.setup, objective=_Slope(gradient, b.setup.objective.x0)))
        for b, gradient in zip(plan.bundles, gradients, strict=True)
    ]
