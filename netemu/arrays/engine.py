"""The engine as the runner sees it."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from netemu.agent.work import sampling_stream
from netemu.arrays.run import run_stacked
from netemu.driver import Bundle
from netemu.objectives.stacked import StackedObjective
from netemu.plan.plan import Plan


class ArraysEngine:
    """An `Engine` with no drivers. It needs no bundles, but the plan that its observer holds."""

    def check(self, agents: int, degree: int) -> None:
        """Any graph within the limits will do."""

    def run(self, bundles: Sequence[Bundle], watcher: Any) -> None:
        """Run in the caller's thread. The `watcher` is also a `Listener`."""
        plan: Plan = watcher.plan
        objective = StackedObjective(plan.problem, partial(sampling_stream, plan.scenario.seed))
        run_stacked(plan.draft, objective, plan.steps, plan.sampling, watcher, plan.start)

    def close(self) -> None:
        """There is nothing to release."""
