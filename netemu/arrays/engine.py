"""The engine as the runner sees it."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from netemu.agent.work import sampling_stream
from netemu.arrays.abreast import FinishedRun, most_abreast, run_abreast
from netemu.arrays.run import run_stacked
from netemu.driver import Bundle
from netemu.objectives.stacked import StackedObjective
from netemu.plan.plan import Plan
from netemu.plan.rehearsal import Rehearsal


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


class AbreastEngine(ArraysEngine):
    """For a series of runs that differ only in their step. It makes later ones with the first."""

    def __init__(self) -> None:
        self._series: int | None = None
        self._coming: Sequence[float] = ()
        self._finished: dict[float, FinishedRun] = {}  # by step
        self._tried: set[float] = set()
        self._tried_as: tuple[int | None, Rehearsal] | None = None

    def expect(self, series: int | None, coming: Sequence[float]) -> None:
        """The next run is of this series, if of any, and those at the `coming` steps follow it."""
        self._series, self._coming = series, coming

    def run(self, bundles: Sequence[Bundle], watcher: Any) -> None:
        """The `watcher` hears what it would of a run of its own."""
        plan: Plan = watcher.plan
        step = plan.steps.base
        # A step that blows up at once has no true rehearsal, and so other times than its series.
        kind = self._series, plan.draft.rehearsal
        if kind != self._tried_as:
            self._finished, self._tried, self._tried_as = {}, set(), kind
        if self._coming and step not in self._tried:
            steps = [step, *self._coming][: most_abreast(plan)]
            self._tried = set(steps)
            began = time.perf_counter()
            self._finished = run_abreast(plan, steps, lambda: watcher.stopping)
            watcher.launched += time.perf_counter() - began  # each run is charged its share
        run = self._finished.pop(step, None)
        if run is None:
            super().run(bundles, watcher)
            return
        watcher.began({})
        watcher.launched -= run.seconds
        watcher.started -= run.seconds
        run.replay(watcher)
