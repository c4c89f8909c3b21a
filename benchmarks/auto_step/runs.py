"""Running a case with the automatic step, and again with a grid of steps."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.auto_step.cases import Case
from benchmarks.auto_step.oracle import Oracle
from netemu import prepare
from netemu.agent import Steps
from netemu.autostep import choose_steps
from netemu.autostep.stack import Stack
from netemu.driver import Bundle
from netemu.driver.reports import Report, Sample
from netemu.driver.timing import LAST
from netemu.engines import sim
from netemu.engines.sim import simulate
from netemu.runner import execute
from netemu.scenario.load import load_scenario
from netemu.vectors import Vector

# Multiples of the automatic step. The far ones would show a step that is wrong by much.
FACTORS = (1 / 64, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 0.71, 1.41, 2, 2.8, 4, 8, 16, 64, 1024, 2**20)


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
    """Each agent's x at each mark."""

    x: dict[int, dict[int, Vector]] = field(default_factory=lambda: defaultdict(dict))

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
    """A case as a user would run it. Times are the processor's seconds."""

    summary: dict[str, Any] = field(default_factory=dict)
    bundles: Sequence[Bundle] = ()
    samples: Samples = field(default_factory=Samples)
    choosing: float = 0.0
    running: float = 0.0


def run_automatic(case: Case) -> Run:
    """Run the case on the sim engine, listening to its samples and timing the choice of step."""
    run = Run()

    def timed(*arguments: Any) -> Steps:
        began = time.process_time()
        steps = choose_steps(*arguments)
        run.choosing = time.process_time() - began
        return steps

    def overheard(bundles: Sequence[Bundle], hear: Any, *rest: Any) -> None:
        def both(report: Report) -> None:
            run.samples.hear(report)
            hear(report)

        run.bundles = bundles
        began = time.process_time()
        simulate(bundles, both, *rest)
        run.running = time.process_time() - began

    scenario = load_scenario(None, case.settings | {"data": case.rows, "engine": "sim"})
    with patch.object(prepare, "choose_steps", timed), patch.object(sim, "simulate", overheard):
        run.summary = execute(scenario).summary
    if run.summary["status"] == "interrupted":
        raise KeyboardInterrupt
    return run


def run_grid(run: Run) -> Samples:
    """The same bundles, with their discovery, faults and length, and the grid's steps stacked."""
    steps = run.summary["step"] * np.array(FACTORS)[:, None]

    def stacked(bundle: Bundle) -> Bundle:
        objective: Any = bundle.setup.objective
        starts = np.tile(objective.x0, (len(steps), 1))
        stack = Stack(objective, starts, steps, np.zeros_like(starts))
        return replace(bundle, setup=replace(bundle.setup, objective=stack, steps=Steps(1.0)))

    samples = Samples()
    simulate([stacked(bundle) for bundle in run.bundles], samples.hear)
    return samples
