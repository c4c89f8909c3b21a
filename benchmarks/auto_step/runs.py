"""Running a case with the automatic step, and again with a grid of steps.

Both are on the arrays engine where it can serve, which gives sim's result to rounding, far sooner.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.auto_step.cases import Case
from benchmarks.auto_step.oracle import Oracle
from netemu import prepare
from netemu.agent import Steps
from netemu.arrays.run import run_stacked
from netemu.arrays.support import Unsupported
from netemu.autostep import choose_steps
from netemu.autostep.on_arrays import AllStacks
from netemu.autostep.stack import Stack
from netemu.driver.network_sample import NetworkSample
from netemu.driver.reports import Report, Sample
from netemu.driver.timing import LAST
from netemu.engines.sim import simulate
from netemu.objectives import Objective
from netemu.plan.plan import Plan
from netemu.recording.observer import Observer
from netemu.runner import execute
from netemu.scenario.load import load_scenario
from netemu.vectors import Vector

# Multiples of the automatic step. The far ones would show a step that is wrong by much.
_FACTORS = (1 / 64, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 0.71, 1.41, 2, 2.8, 4, 8, 16, 64, 1024, 2**20)
_FEWER_FACTORS = (1 / 32, 1 / 8, 1 / 2, 2, 8, 1024)  # where each takes a run of its own


@dataclass(frozen=True)
class Curve:
    """A run against the optima of the parts that it ends in. Errors are shares of the first.

    distances: the furthest agent's from its part's optimum.
    gaps: of the objective at each part's mean x, averaged over the agents.
    """

    iterations: Vector
    distances: Vector
    gaps: Vector


@dataclass
class Samples:
    """Each agent's x at each mark. It can listen to either engine."""

    x: dict[int, dict[int, Vector]] = field(default_factory=lambda: defaultdict(dict))
    stopping: bool = False

    def began(self, pids: object) -> None:
        pass

    def hear_all(self, sample: NetworkSample) -> None:
        self.x[sample.mark] = dict(enumerate(sample.x.copy()))

    def hear(self, report: Report) -> None:
        if isinstance(report, Sample) and report.x:
            self.x[report.mark][report.agent] = np.frombuffer(report.x)

    def curves(self, oracles: Sequence[Oracle], length: int) -> list[Curve]:
        """One for each of the runs that were stacked."""
        living = {agent for oracle in oracles for agent in oracle.agents}
        marks = [mark for mark in sorted(self.x) if living <= set(self.x[mark])]
        marks = [mark for mark in marks if mark < length or mark == LAST]
        distances, gaps, first_distance, first_gap = [], [], 0.0, 0.0
        for oracle in oracles:
            optimum = oracle.optimum
            x = np.array([[self.x[mark][agent] for agent in oracle.agents] for mark in marks])
            x = x.reshape(len(marks), len(oracle.agents), -1, len(optimum))
            distances.append(np.linalg.norm(x - optimum, axis=-1).max(axis=1))
            means = x.mean(axis=1).reshape(-1, len(optimum))
            gaps.append(len(oracle.agents) * oracle.gaps(means).reshape(len(marks), -1))
            first_distance = max(first_distance, *np.linalg.norm(oracle.starts - optimum, axis=1))
            first_gap += len(oracle.agents) * oracle.gaps(oracle.starts).mean()
        return [
            Curve(np.minimum(marks, length), distance / first_distance, gap / first_gap)
            for distance, gap in zip(np.max(distances, 0).T, np.sum(gaps, 0).T, strict=True)
        ]


@dataclass
class Run:
    """A case as a user would run it. `choosing` is the processor's seconds for the step."""

    plan: Plan
    summary: dict[str, Any]
    samples: Samples
    choosing: float

    @property
    def factors(self) -> tuple[float, ...]:
        """Those of its grid."""
        return _FACTORS if self.plan.draft.method.protocol.separable else _FEWER_FACTORS


def run_automatic(case: Case) -> Run:
    """Run the case, listening to its samples and timing the choice of step."""
    try:
        return _run_on("arrays", case, choose_steps)
    except Unsupported:
        return _run_on("sim", case, choose_steps)


def run_again(case: Case, run: Run, **changes: Any) -> Run:
    """With other settings, and the very steps that the run took on each of its maps."""
    changed = replace(case, settings=case.settings | changes)
    return _run_on(run.plan.scenario.engine, changed, lambda *_: run.plan.steps)


def _run_on(engine: str, case: Case, choose: Callable[..., Steps]) -> Run:
    plans: list[Plan] = []
    samples, choosing = Samples(), 0.0
    hear, hear_all = Observer.hear, Observer.hear_all

    def timed(*arguments: Any) -> Steps:
        nonlocal choosing
        began = time.process_time()
        steps = choose(*arguments)
        choosing = time.process_time() - began
        return steps

    def overhear(observer: Observer, report: Report) -> None:
        samples.hear(report)
        hear(observer, report)

    def overhear_all(observer: Observer, sample: NetworkSample) -> None:
        samples.hear_all(sample)
        hear_all(observer, sample)

    scenario = load_scenario(None, case.settings | {"data": case.rows, "engine": engine})
    with (
        patch.object(prepare, "choose_steps", timed),
        patch.multiple(Observer, hear=overhear, hear_all=overhear_all),
    ):
        summary = execute(scenario, check=plans.append).summary
    if summary["status"] == "interrupted":
        raise KeyboardInterrupt
    return Run(plans[0], summary, samples, choosing)


def seconds_on_sim(run: Run) -> float:
    """The processor's, for the run alone and with no measuring."""
    began = time.process_time()
    simulate(run.plan.bundles, lambda _: None)
    return time.process_time() - began


def run_grid(run: Run) -> list[Samples]:
    """The same run, with its discovery, faults and length, at each of the grid's steps.

    A separable protocol takes them all in one run.
    """
    steps = run.summary["step"] * np.array(run.factors)[:, None]
    if run.plan.draft.method.protocol.separable:
        return [_run_stacked(run.plan, Steps(1.0), steps)]
    return [_run_stacked(run.plan, Steps(float(step)), np.ones((1, 1))) for (step,) in steps]


def _run_stacked(plan: Plan, steps: Steps, factors: Vector) -> Samples:
    def stacked(objective: Objective) -> Stack:
        starts = np.tile(objective.x0, (len(factors), 1))
        return Stack(objective, starts, factors, np.zeros_like(starts), np.zeros_like(starts))

    samples = Samples()
    stacks = list(map(stacked, plan.problem.objectives))
    if plan.scenario.engine == "arrays":
        objective = AllStacks(stacks, plan.scenario.seed)
        run_stacked(plan.draft, objective, steps, plan.sampling, samples)
    else:
        bundles = plan.draft.bundles(plan.graph.names, stacks, steps, plan.sampling)
        simulate(bundles, samples.hear)
    return samples
