"""Trying steps: each runs from the start and, where there is one, from the optimum.

At the optimum each agent's own gradient is subtracted from its objective. That changes no
curvature and no noise, and puts every tracker at rest. What then moves the agents is only the
gradients' noise, or, where there is none, a small nudge that dies away if the step is stable.

A protocol whose own state begins at 0, such as ADMM's, is drawn there from any x0. For such a one
the optimum is also moved to 0.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from netemu.agent import Pacing, Steps
from netemu.arrays.run import run_stacked
from netemu.autostep.bundles import trial_bundles, trial_scenario
from netemu.autostep.judge import has_spiked
from netemu.autostep.landscape import Landscape, exact_gradient
from netemu.autostep.on_arrays import AllStacks, stacked_draft
from netemu.autostep.parts import Part
from netemu.autostep.stack import Stack
from netemu.autostep.trial import Trial
from netemu.driver import Sampling
from netemu.driver.network_sample import NetworkSample
from netemu.driver.reports import Ended, Report, Sample
from netemu.driver.timing import LAST
from netemu.engines.sim import simulate
from netemu.plan.draft import Draft
from netemu.scenario.model import Accuracy
from netemu.vectors import Vector

_MOST_NUMBERS = 10_000_000  # in the x's of one run, which bounds its memory
_CHECKING_ITERATIONS = 8  # enough for a protocol to use its x0, or not to
_GLANCES = 5  # at the furthest agent, for each sample, since a jolt is soon over
_AT_REST = 1e-3  # of a nudge: more than rounding moves an agent in that time
_VANISHING = 1e-9  # of a step: too little even for a protocol that magnifies its first ones
_SLACK = 1.01  # for rounding, where all the nudges are alike


@dataclass(frozen=True)
class _Path:
    """One run at each sample: the agents' mean x, and their mean squared distance from it.

    furthest: the largest squared distance of an agent from the optimum, where that is asked for.
    glanced: the same, at the marks between the samples too.
    """

    iterations: Vector
    means: Vector
    disagreements: Vector
    furthest: Vector
    glanced: Vector
    failure: str


class _Start(Enum):
    COLD = auto()
    RESTING = auto()  # at the optimum, with each agent's gradient there subtracted
    PULLED = auto()  # at the optimum, from which each agent's own gradient pulls it


@dataclass(frozen=True)
class _Launch:
    step: float
    start: _Start


class Bench:
    """Runs trials of the draft's protocol on one part.

    target: the distance from the optimum that the run is to reach, if it has one.
    lossy: whether agents mix without some of their messages.
    """

    def __init__(self, draft: Draft, part: Part, landscape: Landscape) -> None:
        self._draft = draft
        self._network = network = part.network
        self._landscape = landscape
        self._onset = part.onset
        self._stacked = stacked_draft(draft, network) if part.on_arrays else None
        self._starts = [_Start.COLD] if landscape.optimum is None else [_Start.COLD, _Start.RESTING]
        self.lossy = draft.pacing is Pacing.ASYNC and any(m.loss for m in network.distinct_models)
        self.target = draft.scenario.target
        if isinstance(self.target, Accuracy) or landscape.optimum is None:
            self.target = None
        numbers = network.map.size * len(landscape.start)
        self._widest = max(_MOST_NUMBERS // numbers, 1) if draft.method.protocol.separable else 1
        self._centre = np.zeros_like(landscape.start)  # of the trials from the optimum
        if landscape.optimum is not None and self._moves_unnudged(_VANISHING / landscape.curvature):
            self._centre = landscape.optimum

    def stacks(self, steps: int) -> list[int]:
        """The number of trials in each of the runs that so many steps take."""
        trials = steps * len(self._starts)
        return [min(self._widest, trials - done) for done in range(0, trials, self._widest)]

    def try_steps(self, steps: Sequence[float], iterations: int, samples: int) -> list[Trial]:
        """Run each step for so many iterations, and measure it about `samples` times."""
        launches = [_Launch(step, start) for step in steps for start in self._starts]
        paths = self._run_all(launches, iterations, samples)
        trials = (
            self._measure(
                step, paths[_Launch(step, _Start.COLD)], paths.get(_Launch(step, _Start.RESTING))
            )
            for step in steps
        )
        return [replace(trial, biased=self._draft.method.is_biased) for trial in trials]

    def try_for_bias(self, step: float, iterations: int, samples: int) -> Trial | None:
        """A trial whose `rest_errors` include the protocol's bias, or None if it blew up."""
        launches = [_Launch(step, _Start.COLD), _Launch(step, _Start.PULLED)]
        cold, pulled = self._run_all(launches, iterations, samples).values()
        if not (len(cold.iterations) and len(pulled.iterations)):
            return None
        trial = self._with_floor(step, cold, pulled)
        return None if has_spiked(trial) else trial

    def drop_restless_trials(self, step: float, iterations: int) -> bool:
        """Try only from the start from now on, if the protocol leaves the optimum by its nature.

        Its trials from there then show nothing of a step. Return whether it does, by two controls:
        - With no nudge, a protocol moves if it heads for some other point.
        - With no step to speak of, mixing takes the agents no further off than the furthest began,
          unless it mixes stale values, as one with a threshold does.
        """
        if len(self._starts) == 1:
            return False
        nudges, furthest = self._landscape.nudges, self._landscape.longest_nudge
        restless = self._moves_unnudged(step) or (
            self._control(_VANISHING * step, nudges, iterations)[-1] > _SLACK * furthest
        )
        if restless:
            self._starts = [_Start.COLD]
        return bool(restless)

    def _moves_unnudged(self, step: float) -> bool:
        landscape = self._landscape
        distances = self._control(step, 0 * landscape.nudges, _CHECKING_ITERATIONS)
        return bool(distances.max() > _AT_REST * landscape.longest_nudge)

    def _control(self, step: float, nudges: Vector, iterations: int) -> Vector:
        """The distances of a run from the optimum with exact gradients, or 0 if it blew up."""
        optimum = self._landscape.optimum
        assert optimum is not None
        steps, factors = self._split_steps([step])
        centres = self._centre[None]
        stacks = [
            Stack(f, (optimum + nudge)[None], factors, exact_gradient(f, optimum)[None], centres)
            for f, nudge in zip(self._landscape.noiseless_objectives(), nudges, strict=True)
        ]
        (path,) = self._run_stacks(stacks, steps, iterations, _CHECKING_ITERATIONS)
        return _distances(path, optimum) if len(path.iterations) else np.zeros(1)

    def _split_steps(self, wanted: Sequence[float]) -> tuple[Steps, Vector]:
        """The step that the protocol is given, and the factors that are folded into gradients."""
        if self._draft.method.protocol.separable:
            return Steps(1.0), np.array(wanted)[:, None]
        return Steps(wanted[0]), np.ones((1, 1))

    def _run_all(
        self, launches: Sequence[_Launch], iterations: int, samples: int
    ) -> dict[_Launch, _Path]:
        paths: dict[_Launch, _Path] = {}
        for first in range(0, len(launches), self._widest):
            stacked = launches[first : first + self._widest]
            paths.update(zip(stacked, self._run(stacked, iterations, samples), strict=True))
        return paths

    def _run(self, launches: Sequence[_Launch], iterations: int, samples: int) -> list[_Path]:
        steps, factors = self._split_steps([launch.step for launch in launches])
        stacks = [self._stack(i, launches, factors) for i in range(self._network.map.size)]
        return self._run_stacks(stacks, steps, iterations, samples)

    def _run_stacks(
        self, stacks: Sequence[Stack], steps: Steps, iterations: int, samples: int
    ) -> list[_Path]:
        # An odd spacing sees both sides of an oscillation that flips in every iteration.
        watched = self.lossy and not self._landscape.stochastic
        glances = _GLANCES if watched and iterations >= 2 * _GLANCES * samples else 1
        spacing = iterations // (glances * samples) | 1
        sampling = Sampling(spacing * iterations, count=iterations, growth=iterations)
        optimum = self._landscape.optimum if self.target or watched else None
        samples_of = _Samples(stacks[0], optimum, glances * spacing)
        with redirect_stdout(None):
            if self._stacked:
                draft = replace(self._stacked, scenario=trial_scenario(self._draft, iterations))
                objective = AllStacks(stacks, draft.scenario.seed)
                run_stacked(draft, objective, steps, sampling, samples_of)
            else:
                bundles = trial_bundles(
                    self._draft, self._network, stacks, steps, sampling, iterations, self._onset
                )
                simulate(bundles, samples_of.hear)
        return samples_of.paths(len(stacks), iterations)

    def _stack(self, agent: int, launches: Sequence[_Launch], factors: Vector) -> Stack:
        landscape = self._landscape
        starts = np.tile(landscape.start, (len(launches), 1))
        offsets, centres = np.zeros_like(starts), np.zeros_like(starts)
        if landscape.optimum is not None:
            warm = [launch.start is not _Start.COLD for launch in launches]
            starts[warm], centres[warm] = landscape.optimum, self._centre
            resting = [launch.start is _Start.RESTING for launch in launches]
            starts[resting] += 0 if landscape.stochastic else landscape.nudges[agent]
            offsets[resting] = landscape.resting_gradients[agent]
        return Stack(landscape.objectives[agent], starts, factors, offsets, centres)

    def _measure(self, step: float, cold: _Path, resting: _Path | None) -> Trial:
        landscape = self._landscape
        failure = cold.failure or (resting.failure if resting else "")
        if not len(cold.iterations) or (resting and not len(resting.iterations)):
            return Trial(step, np.zeros(1), np.array([np.inf]), failure=failure)
        if resting and landscape.stochastic:
            return self._with_floor(step, cold, resting)
        trial = Trial(step, cold.iterations, landscape.errors(cold.means, cold.disagreements))
        optimum = landscape.optimum
        if optimum is None:
            return trial
        trial = replace(trial, offsets=cold.means - optimum)
        if resting is None:
            return trial
        by_distance = Trial(step, cold.iterations, cold.furthest) if self.target else None
        return replace(
            trial,
            rest_distances=_distances(resting, optimum),
            reaches=np.sqrt(cold.glanced) if self.lossy else None,
            by_distance=by_distance,
        )

    def _with_floor(self, step: float, cold: _Path, resting: _Path) -> Trial:
        """The run from the optimum shows a floor, and the runs' difference all else."""
        landscape, optimum = self._landscape, self._landscape.optimum
        assert optimum is not None
        count = min(len(cold.means), len(resting.means))  # they differ if a protocol's pace does
        iterations = cold.iterations[-count:]
        differences = cold.means[-count:] - resting.means[-count:]
        by_distance = None
        if self.target:
            by_distance = Trial(
                step,
                iterations,
                cold.furthest[-count:],
                rest_errors=resting.furthest[-count:],
                transients=np.vecdot(differences, differences),
            )
        return Trial(
            step,
            iterations,
            landscape.errors(cold.means, cold.disagreements)[-count:],
            rest_errors=landscape.errors(resting.means, resting.disagreements)[-count:],
            transients=landscape.errors(optimum + differences),
            offsets=differences,
            by_distance=by_distance,
        )


def _distances(path: _Path, optimum: Vector) -> Vector:
    """The agents' root mean square distance from the optimum."""
    return np.asarray(np.sqrt(np.sum((path.means - optimum) ** 2, axis=1) + path.disagreements))


class _Samples:
    """It hears one run of a stack, on either engine.

    The agents' x's are summed without rounding near the starts of `stack`, which is any agent's.
    Samples are `spacing` apart, from mark 1. Any mark between is a glance at the furthest agent.
    """

    stopping = False

    def __init__(self, stack: Stack, optimum: Vector | None, spacing: int) -> None:
        self._origins = origins = stack.starts
        self._centres = stack.centres
        self._spacing = spacing
        self._optimum = optimum
        self._sums: dict[int, Vector] = defaultdict(lambda: np.zeros(origins.shape))
        self._squares: dict[int, Vector] = defaultdict(lambda: np.zeros(len(origins)))
        self._furthest: dict[int, Vector] = defaultdict(lambda: np.zeros(len(origins)))
        self._counts: dict[int, int] = defaultdict(int)
        self._troubles: list[Ended] = []

    def began(self, pids: object) -> None:
        pass

    def hear(self, report: Report) -> None:
        if isinstance(report, Sample) and report.x:
            self._add(report.mark, np.frombuffer(report.x))
        elif isinstance(report, Ended) and report.how in ("failed", "diverged"):
            self._troubles.append(report)

    def hear_all(self, sample: NetworkSample) -> None:
        self._add(sample.mark, sample.x)

    def paths(self, agents: int, length: int) -> list[_Path]:
        """They are empty if the run blew up or failed."""
        if self._troubles:
            nothing, cause = np.zeros(0), self._troubles[0].cause
            return [
                _Path(nothing, nothing, nothing, nothing, nothing, cause) for _ in self._origins
            ]
        whole = (mark for mark, count in self._counts.items() if count == agents)
        glances = sorted(mark for mark in whole if mark < length or mark == LAST)
        marks = [mark for mark in glances if mark in self._sums]
        iterations = np.minimum(marks, length).astype(float)
        means = np.stack([self._sums[mark] for mark in marks], axis=1) / agents
        squares = np.stack([self._squares[mark] for mark in marks], axis=1) / agents
        spreads = np.maximum(squares - np.vecdot(means, means), 0)
        reaches = np.stack([self._furthest[mark] for mark in marks], axis=1)
        glanced = np.stack([self._furthest[mark] for mark in glances], axis=1)
        return [
            _Path(iterations, origin + mean, spread, reach, glance, "")
            for origin, mean, spread, reach, glance in zip(
                self._origins, means, spreads, reaches, glanced, strict=True
            )
        ]

    def _add(self, mark: int, numbers: Vector) -> None:
        """The x's of one or more agents."""
        x = numbers.reshape(-1, *self._origins.shape) + self._centres
        if self._optimum is not None:
            off = x - self._optimum
            self._furthest[mark] = np.maximum(self._furthest[mark], np.vecdot(off, off).max(axis=0))
        if mark in (0, LAST) or (mark - 1) % self._spacing == 0:
            away = x - self._origins
            self._sums[mark] += away.sum(axis=0)
            self._squares[mark] += np.vecdot(away, away).sum(axis=0)
        self._counts[mark] += len(x)
