"""Runs that differ only in their step, made abreast: every array has a first axis for the runs.

A small run spends its time on calling NumPy, and runs that are abreast share those calls. Each
number still goes through the same operations as in a run of its own, so it has the same bits.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from netemu.agent.work import sampling_stream
from netemu.arrays.node import AbreastNode
from netemu.arrays.pacing import Listener
from netemu.arrays.run import run_stacked
from netemu.driver import Report
from netemu.driver.network_sample import NetworkSample
from netemu.driver.reports import Ended, EpochBegan
from netemu.driver.timing import LAST
from netemu.objectives.stacked import StackedObjective, takes_layers
from netemu.plan.plan import Plan

_MOST_SCORES = 2**15  # rows of data times runs, so that a gradient's arrays stay in the cache
_MOST_NUMBERS = 2**14  # in the x's of all runs, of which some hundred samples are kept
_MOST_ITERATIONS = 2**20  # of all runs, since none of them shows any progress until the end


@dataclass(frozen=True)
class FinishedRun:
    """All that a run has told its listener, and its share of the `seconds` that the runs took."""

    reports: list[Report | NetworkSample]
    seconds: float

    def replay(self, listener: Listener) -> None:
        """Tell it again, in the same order."""
        for report in self.reports:
            if isinstance(report, NetworkSample):
                listener.hear_all(report)
            else:
                listener.hear(report)


def most_abreast(plan: Plan) -> int:
    """How many runs like this one gain from being made together. It is 1 where they cannot be."""
    scenario, problem, method = plan.scenario, plan.problem, plan.method
    able = (
        method.is_built_in  # a user's is only known to be right with two axes
        and not method.varies
        and scenario.duration is None
        and not scenario.stop_at_target
        and takes_layers(problem)
    )
    if not able:
        return 1
    most = min(
        _MOST_SCORES // sum(f.batch_rows for f in problem.objectives),
        _MOST_NUMBERS // (plan.size * problem.dimension),
        _MOST_ITERATIONS // plan.timing.iterations,
    )
    return max(most, 1)


def run_abreast(
    plan: Plan, steps: Sequence[float], stopping: Callable[[], bool]
) -> dict[float, FinishedRun]:
    """The plan's run at each of these steps, but for those that would not simply finish.

    If they are stopped, only the run at the plan's own step is given, as far as it has got.
    """
    steps = list(steps)
    while len(steps) > 1:
        began = time.perf_counter()
        heard = _run(plan, steps, stopping)
        ending = heard[-1]
        assert isinstance(ending, Ended)
        if ending.how in ("finished", "stopped"):
            share = (time.perf_counter() - began) / len(steps)
            first_steps = [plan.method.schedule.apply(step, 0) for step in steps]
            return {
                step: FinishedRun([_of_run(report, run, first_steps) for report in heard], share)
                for run, step in enumerate(steps)
                if ending.how == "finished" or step == plan.steps.base
            }
        if ending.how != "diverged":
            break
        # The place on the first axis is the run's. Longer steps are likely to blow up too.
        steps = [step for step in steps if step < steps[ending.agent]]
    return {}


@dataclass
class _Heard:
    """A `Listener` that keeps all that it is told."""

    is_stopping: Callable[[], bool]
    reports: list[Report | NetworkSample] = field(default_factory=list)
    stopping: bool = False

    def began(self, pids: Mapping[int, int]) -> None:
        pass

    def hear(self, report: Report) -> None:
        self.reports.append(report)

    def hear_all(self, sample: NetworkSample) -> None:
        # Only the last sample's links are read, and each would hold on to megabytes of fates.
        self.reports.append(sample if sample.mark == LAST else sample._replace(traffic=None))
        self.stopping = self.is_stopping()


def _run(
    plan: Plan, steps: Sequence[float], stopping: Callable[[], bool]
) -> list[Report | NetworkSample]:
    objective = StackedObjective(plan.problem, partial(sampling_stream, plan.scenario.seed))
    start = objective.x0 if plan.start is None else plan.start
    starts, heard = np.tile(start, (len(steps), 1, 1)), _Heard(stopping)
    make_node = partial(AbreastNode, steps)
    run_stacked(plan.draft, objective, plan.steps, plan.sampling, heard, starts, make_node)
    return heard.reports


def _of_run(report: Report | NetworkSample, run: int, first_steps: Sequence[float]) -> Any:
    if isinstance(report, NetworkSample):
        return report._replace(x=report.x[run])
    if isinstance(report, EpochBegan):
        return report._replace(step=first_steps[run])
    return report
