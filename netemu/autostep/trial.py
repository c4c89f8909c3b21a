"""Trying steps: each runs from the start and, where there is one, from the optimum.

At the optimum each agent's own gradient is subtracted from its objective. That changes no
curvature and no noise, and puts every tracker at rest. What then moves the agents is only the
gradients' noise, or, where there is none, a small nudge that dies away if the step is stable.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, replace

import numpy as np

from netemu.agent import Steps
from netemu.autostep.bundles import trial_bundles
from netemu.autostep.landscape import Landscape
from netemu.autostep.stack import Stack
from netemu.driver import Bundle, Sampling
from netemu.driver.reports import Ended, Report, Sample
from netemu.driver.timing import LAST
from netemu.engines.sim import simulate
from netemu.plan.draft import Draft
from netemu.plan.network import Network
from netemu.vectors import Vector

_MOST_NUMBERS = 10_000_000  # in the x's of one run, which bounds its memory


@dataclass(frozen=True)
class Trial:
    """What one step did. Each array has a value for each of `iterations`, of which the first is 0.

    errors: of the run from the start.
    rest_distances: the agents' root mean square distance from the optimum, in the run from there.
    rest_errors: that run's errors, with noisy gradients.
    transients: the errors of the difference between the runs, in which their shared noise cancels.
    failure: what the protocol raised, if it did.
    """

    step: float
    iterations: Vector
    errors: Vector
    rest_distances: Vector | None = None
    rest_errors: Vector | None = None
    transients: Vector | None = None
    failure: str = ""


@dataclass(frozen=True)
class _Path:
    """One run at each sample: the agents' mean x, and their mean squared distance from it."""

    iterations: Vector
    means: Vector
    disagreements: Vector
    failure: str


@dataclass(frozen=True)
class _Launch:
    step: float
    at_optimum: bool


class Bench:
    """Runs trials of the draft's protocol on one network."""

    def __init__(self, draft: Draft, network: Network, landscape: Landscape) -> None:
        self._draft = draft
        self._network = network
        self._landscape = landscape
        self._starts = [False] if landscape.optimum is None else [False, True]
        numbers = network.map.size * len(landscape.start)
        self._widest = max(_MOST_NUMBERS // numbers, 1) if draft.method.protocol.separable else 1

    def stacks(self, steps: int) -> list[int]:
        """The number of trials in each of the runs that so many steps take."""
        trials = steps * len(self._starts)
        return [min(self._widest, trials - done) for done in range(0, trials, self._widest)]

    def try_steps(self, steps: Sequence[float], iterations: int, samples: int) -> list[Trial]:
        """Run each step for so many iterations, and measure it about `samples` times."""
        launches = [_Launch(step, at_optimum) for step in steps for at_optimum in self._starts]
        paths: dict[_Launch, _Path] = {}
        for first in range(0, len(launches), self._widest):
            stacked = launches[first : first + self._widest]
            paths.update(zip(stacked, self._run(stacked, iterations, samples), strict=True))
        return [
            self._measure(step, paths[_Launch(step, False)], paths.get(_Launch(step, True)))
            for step in steps
        ]

    def _run(self, launches: Sequence[_Launch], iterations: int, samples: int) -> list[_Path]:
        folded = self._draft.method.protocol.separable
        steps = Steps(
            1.0 if folded else launches[0].step, self._draft.scenario.protocol.decay_after
        )
        factors = np.array([[launch.step if folded else 1.0] for launch in launches])
        stacks = [self._stack(i, launches, factors) for i in range(self._network.map.size)]
        # An odd spacing sees both sides of an oscillation that flips in every iteration.
        spacing = iterations // samples | 1
        sampling = Sampling(spacing * iterations, count=iterations, growth=iterations)
        bundles = trial_bundles(self._draft, self._network, stacks, steps, sampling, iterations)
        return _simulate(bundles, stacks[0].starts)

    def _stack(self, agent: int, launches: Sequence[_Launch], factors: Vector) -> Stack:
        landscape = self._landscape
        starts = np.tile(landscape.start, (len(launches), 1))
        offsets = np.zeros_like(starts)
        resting = [launch.at_optimum for launch in launches]
        if landscape.optimum is not None:
            nudge = 0 if landscape.stochastic else landscape.nudges[agent]
            starts[resting] = landscape.optimum + nudge
            offsets[resting] = landscape.resting_gradients[agent]
        return Stack(landscape.objectives[agent], starts, factors, offsets)

    def _measure(self, step: float, cold: _Path, resting: _Path | None) -> Trial:
        landscape = self._landscape
        failure = cold.failure or (resting.failure if resting else "")
        if not len(cold.iterations) or (resting and not len(resting.iterations)):
            return Trial(step, np.zeros(1), np.array([np.inf]), failure=failure)
        trial = Trial(step, cold.iterations, landscape.errors(cold.means, cold.disagreements))
        if resting is None or landscape.optimum is None:
            return trial
        if not landscape.stochastic:
            squares = np.sum((resting.means - landscape.optimum) ** 2, axis=1)
            return replace(trial, rest_distances=np.sqrt(squares + resting.disagreements))
        count = min(len(cold.means), len(resting.means))  # they differ if a protocol's pace does
        differences = cold.means[-count:] - resting.means[-count:]
        return Trial(
            step,
            cold.iterations[-count:],
            trial.errors[-count:],
            rest_errors=landscape.errors(resting.means, resting.disagreements)[-count:],
            transients=landscape.errors(landscape.optimum + differences),
        )


def _simulate(bundles: Sequence[Bundle], origins: Vector) -> list[_Path]:
    """Run the stack on an engine. The paths are empty if it blows up or fails.

    `origins` has a point for each trial, near which the agents' x's are summed without rounding.
    """
    sums: dict[int, Vector] = defaultdict(lambda: np.zeros(origins.shape))
    squares: dict[int, Vector] = defaultdict(lambda: np.zeros(len(origins)))
    counts: dict[int, int] = defaultdict(int)
    troubles: list[Ended] = []

    def hear(report: Report) -> None:
        if isinstance(report, Sample) and report.x:
            away = np.frombuffer(report.x).reshape(origins.shape) - origins
            sums[report.mark] += away
            squares[report.mark] += np.vecdot(away, away)
            counts[report.mark] += 1
        elif isinstance(report, Ended) and report.how in ("failed", "diverged"):
            troubles.append(report)

    with redirect_stdout(None):
        simulate(bundles, hear)
    if troubles:
        return [_Path(np.zeros(0), np.zeros(0), np.zeros(0), troubles[0].cause) for _ in origins]

    agents, length = len(bundles), bundles[0].timing.iterations
    marks = sorted(m for m in counts if counts[m] == agents and (m < length or m == LAST))
    iterations = np.minimum(marks, length).astype(float)
    means = np.stack([sums[mark] for mark in marks], axis=1) / agents
    spreads = np.stack([squares[mark] for mark in marks], axis=1) / agents - np.vecdot(means, means)
    return [
        _Path(iterations, origin + mean, np.maximum(spread, 0), "")
        for origin, mean, spread in zip(origins, means, spreads, strict=True)
    ]
