"""Finding one network's step: a short survey of a wide grid, and then long trials near its best.

A grid is a set of rungs on the ladder of steps. Whenever the best step is at a grid's edge, or none
is stable, the grid moves on and is tried again.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from netemu.autostep.bench import Bench
from netemu.autostep.bias import share_for_bias, shows_a_level
from netemu.autostep.budget import Budget
from netemu.autostep.bundles import LATEST_ONSET, longest_delay
from netemu.autostep.ceiling import LEAST_TELLING, Ceiling
from netemu.autostep.cost import Costs
from netemu.autostep.crawl import STEPS_A_ROUND, crawls, replacements
from netemu.autostep.delay import DELAYS_TO_SHOW
from netemu.autostep.endurance import LEAST_LENGTHENING, enduring, rungs_around
from netemu.autostep.forecast import Forecast
from netemu.autostep.judge import (
    Judge,
    arrival,
    has_moved,
    is_recovering,
    is_stable,
    may_be_misled,
)
from netemu.autostep.ladder import (
    RUNGS_A_DOUBLING,
    Round,
    gap_above_the_only_progress,
    moved_down,
    rung_of,
    stable_from,
    step_of,
    with_margin,
)
from netemu.autostep.landscape import Landscape
from netemu.autostep.parts import Part
from netemu.autostep.setback import catching_up
from netemu.autostep.trial import Trial
from netemu.driver import Clock
from netemu.errors import InputError
from netemu.plan.draft import Draft
from netemu.plan.envelope import Envelope

_TOP = 4  # times 1/curvature: twice the limit of gradient descent
_MOST_FLATTENING = 64  # of the curvature between the start and the optimum, that is allowed for
_DEEPEST = 200  # rungs below the top, about 20 powers of ten

# Rungs above a survey that got nowhere, from which the long trials look down: a factor of 260,000,
# as much as pull-diag-gt's first iterations magnify a step on a one-way ring of 20.
_SETBACK = 54

_MARGIN = 1  # rungs above a step that must be stable too, since the run's luck will differ
_WALL_MARGIN = 4  # real timing is rougher than a trial's
_ERRATIC_MARGIN = 3  # a trial may miss the worst meetings of a steep batch and a long silence
_PHASE_MARGIN = 3  # a slow agent's exchanges meet others in a run than in its trial
_MOVING_MARGIN = 2  # a trial sees one stretch of the changes, and the run sees them all
_UNTRIED = 0.5  # times 1/curvature: well inside gradient descent's own limit
_AFTER_BLOW_UP = 0.25  # of a step whose longer trial has blown up
_DRIFT_LEFT = 0.5  # the limit falls ever more slowly as trials get longer

_SURVEY_SHARE = 0.2  # of the budget: the survey only has to find the right power of two
_FINAL_SHARE = 0.8  # of what is then left. The rest is for a grid that has to move.
_BIAS_SHARE = 0.4  # of the budget, and partly on top of it
_MEASURING_SHARE = 0.2  # of a round, as in a run
_SHORTEST = 8  # iterations of a trial, whatever they cost
_TELLING = 200  # iterations, which even a shorter run's trials have if they are cheap
_LONGEST_SURVEY = 300  # iterations, in which a step twice the limit has plainly blown up
_TELLING_JOININGS = 5  # the least that a trial on changing links must span
_MOST_SAMPLES = 24  # six a quarter, whose largest is near the peak of an oscillation
_LEAST_SAMPLES = 4  # one a quarter, since quarters are what is compared
_MOST_MOVES = 3  # of a grid that has a stable step, which takes it 16 times up or 256 times down
_BEYOND = (1, 2, 4)  # the rungs that it then gains above its edge, or twice as far below
_FALLBACKS = (3, 7)  # rungs below a grid that a long trial may well find all unstable
_CHEAP_STACK = 5  # a fine grid is used if it costs no more than so many single trials

# A brief part gets one round, down from the whole network's step.
_BRIEF_GRID = (0, -1, -2, -4, -6, -9)
_LEAST_BRIEF = 48  # iterations: a map outlasts its fault by a timeout and a flood
_BRIEF_SAMPLES = 12  # three a quarter


@dataclass(frozen=True)
class _Grids:
    """Rungs: the survey's count from the top, and the others from the best step so far."""

    survey: Sequence[int]
    exact: Sequence[int]
    noisy: Sequence[int]


# With exact gradients the best step is near the limit of stability. With noise, it is anywhere.
_FINE = _Grids(range(0, -36, -3), (4, 3, 2, 1, 0, -1, -2, -3, -4, -6, -8), range(6, -10, -2))
_COARSE = _Grids(range(0, -30, -5), (3, 1, 0, -2, -4), (3, 0, -3, -6))


class Choice(NamedTuple):
    """A network's `step`, and the `most` that it can take for the sake of one with the same map."""

    step: float
    most: float


class Search:
    """The rounds of trials on one network, within its share of the budget."""

    def __init__(self, draft: Draft, part: Part, landscape: Landscape, budget: Budget) -> None:
        schedule = draft.method.schedule
        envelope = Envelope.of(schedule, draft.expected_iterations)
        method = replace(draft.method, schedule=envelope.in_place_of(schedule))
        draft = replace(draft, method=method)
        self._envelope = envelope
        self._draft = draft
        self._landscape = landscape
        self._part = part
        self._bench = Bench(draft, part, landscape)
        self._costs = Costs(draft, part.network, landscape.objectives)
        self._price = self._costs.on_arrays if part.on_arrays else self._costs.on_sim
        stack = max(self._bench.stacks(len(_FINE.exact)))
        # A run with faults has drivers, and nobody would gain by trials that are over sooner.
        discount = 1 if draft.network.faults else self._price(stack) / self._costs.on_sim(stack)
        budget.grant(part, discount)
        self._budget = budget
        scenario, horizon = draft.scenario, draft.expected_iterations
        if scenario.stop_at_target and self._bench.target is None:
            # Trials cannot see this target, and a cap on the iterations is no length to plan for.
            horizon = min(horizon, self._costs.enough_iterations)
        self._horizon = horizon
        # A part's map outlasts its phase.
        self._lifetime = int(2 * part.share * draft.expected_iterations)
        lasting = min(horizon, self._costs.enough_iterations)
        self._ceiling = Ceiling(lasting, self._costs.circling, self._bench.lossy)
        self._forecast = Forecast(envelope, LATEST_ONSET if part.onset else 0)
        self._judge = Judge(
            horizon,
            self._forecast,
            self._bench.target,
            stops=scenario.stop_at_target,
        )
        self._least_margin = _WALL_MARGIN if scenario.clock == Clock.WALL else _MARGIN
        if self._costs.joining:
            self._least_margin = max(self._least_margin, _MOVING_MARGIN)
        if any(one.factor > 1 for one in part.network.faults):
            self._least_margin = max(self._least_margin, _PHASE_MARGIN)
        self._may_be_biased = (
            (method.is_biased or not method.is_built_in)
            and landscape.optimum is not None
            and envelope.halved_by is None  # a step that decays takes its level down by itself
        )
        self._is_erratic = self._bench.lossy and landscape.stochastic
        self._evidence: list[Trial] = []  # the stable ones
        self._tried: Round = {}  # the latest grid, as far as it has grown
        flattest = max(landscape.final_curvature, landscape.curvature / _MOST_FLATTENING)
        self._top = rung_of(_TOP / min(flattest, landscape.curvature))

    def best_step(self) -> Choice:
        """Raise InputError if no step is stable."""
        cheap = self._iteration_cost(len(_FINE.exact)) <= _CHEAP_STACK * self._iteration_cost(1)
        grids = _FINE if cheap else _COARSE
        longest = min(max(self._draft.expected_iterations, _TELLING), self._costs.enough_iterations)

        bias_seconds = _BIAS_SHARE * self._budget.left if self._may_be_biased else 0.0
        survey = [self._top + rung for rung in grids.survey]
        telling = _TELLING_JOININGS * self._costs.joining
        surveyed = min(longest, max(_LONGEST_SURVEY, telling))
        best = self._settle(survey, _SURVEY_SHARE * self._budget.left, surveyed, lambda _: 0)
        largest = max(self._evidence, key=lambda trial: trial.step)

        final = self._final_grid(grids, best, largest)
        delays = DELAYS_TO_SHOW * longest_delay(self._draft, self._part.network)
        longest = int(min(longest, max(2 * arrival(best), delays, _TELLING, telling)))
        margin = partial(self._margin, largest, longest)
        # A run that gets nowhere would waste more than an overdraft does.
        seconds = _FINAL_SHARE * self._budget.left
        if not has_moved(best):
            seconds = self._budget.left_with_overdraft - bias_seconds
        chosen = self._settle(final, seconds, longest, margin)
        if chosen.length < telling:  # too few links came up to show an instability
            untried = step_of(rung_of(_UNTRIED / self._landscape.curvature))
            step = min(self._base_step(chosen.step), untried)
            return Choice(step, step)
        bounded = with_margin(self._tried, self._least_margin, may_lag=True)
        helped = any(has_moved(trial) and is_stable(trial) for trial in self._tried.values())
        most = chosen if helped else bounded[-1]
        step = self._base_step(chosen.step * self._share_for_bias(chosen, bias_seconds, longest))
        highest = self._base_step(self._ceiling.above(chosen, largest, self._tried))
        # A trial from the start does not show what a setback does to a part that begins later.
        if crawls(chosen) and not self._draft.network.faults:
            replacement = self._step_in_place_of_a_crawl(min(step, highest), longest)
            if replacement is not None:
                return Choice(replacement, replacement)
        if self._bench.lossy or chosen.length < self._costs.circling:
            highest = min(highest, self._limit_in_longer_round(min(step, highest), chosen, longest))
        return Choice(min(step, highest), min(self._base_step(most.step), highest))

    def safe_step(self, usual: float) -> Choice:
        """The largest stable step up to `usual`, for a part whose speed does not matter."""
        longest = max(self._lifetime, _LEAST_BRIEF)
        top = rung_of(usual * self._envelope.peak)
        rungs = [top + offset for offset in (self._least_margin, *_BRIEF_GRID)]
        iterations, samples = self._afford(len(rungs), _FINAL_SHARE * self._budget.left, longest)
        trials = self._try(rungs, iterations, min(samples, _BRIEF_SAMPLES))
        safe = with_margin(trials, self._least_margin, may_lag=True)
        step = min(self._base_step(safe[-1].step) if safe else self.best_step().step, usual)
        return Choice(step, step)

    def _step_in_place_of_a_crawl(self, step: float, longest: int) -> float | None:
        """Another `protocol.step`, if trials of the `longest` length favour it."""
        iterations = min(longest, self._horizon)
        samples = min(_MOST_SAMPLES, iterations)
        rounds = int(self._budget.reserve / self._cost(STEPS_A_ROUND, iterations, samples))
        if rounds < 1:
            return None
        winner = rung_of(step * self._envelope.peak)
        try_rungs = partial(self._try_uncharged, iterations=iterations, samples=samples)
        candidates = replacements(winner, self._least_margin, rounds, try_rungs)
        if not candidates:
            return None
        return self._base_step(self._judge.best(candidates, self._evidence).step)

    def _limit_in_longer_round(self, step: float, chosen: Trial, longest: int) -> float:
        """A smaller `protocol.step` than this one, if a longer round favours that, or infinity.

        It is below all that were tried, if the limit of stability is seen to be still falling.
        """
        margin = max(self._least_margin, _ERRATIC_MARGIN if self._is_erratic else _MARGIN)
        winner = rung_of(step * self._envelope.peak)
        rungs = rungs_around(winner, margin)
        longest = min(longest, self._lifetime)
        iterations, samples = self._afford(len(rungs), self._budget.reserve, longest)
        if iterations < LEAST_LENGTHENING * chosen.length:
            return math.inf
        trials = self._try_uncharged(rungs, iterations, samples)
        lasted = enduring(trials, margin, may_lag=not is_stable(chosen))
        best = self._judge.best(lasted, self._evidence) if lasted else trials[min(trials)]
        if best is trials[winner]:
            return math.inf
        stable_before = filter(is_stable, self._tried.values())
        largest = max(stable_before, key=lambda trial: trial.step, default=chosen)
        return self._base_step(min(best.step, self._ceiling.above(best, largest, trials)))

    def _base_step(self, peak: float) -> float:
        """The `protocol.step` that gives this step at the schedule's peak."""
        return float(f"{peak / self._envelope.peak:.3g}")

    def _share_for_bias(self, best: Trial, seconds: float, longest: int) -> float:
        """Of the best trial's step, by one longer trial of it where the protocol may be biased."""
        # A target may lie above the level.
        if not self._may_be_biased or self._judge.meets_target(best, self._evidence):
            return 1.0
        iterations, samples = self._afford(1, seconds, longest)
        self._budget.left -= self._cost(1, iterations, samples)
        trial = self._bench.try_for_bias(best.step, iterations, samples)
        if trial is None:
            return _AFTER_BLOW_UP
        if not (best.biased or shows_a_level(trial)):
            return 1.0
        noise = 0.0 if best.rest_errors is None else best.noise_floor
        return share_for_bias(trial, noise, self._forecast, self._horizon, self._bench.target)

    def _final_grid(self, grids: _Grids, best: Trial, largest: Trial) -> list[int]:
        """The rungs for the long trials, given the survey's best and its largest stable step."""
        if self._landscape.stochastic:
            centre, offsets = rung_of(best.step), grids.noisy
        else:
            # A larger step that is behind after a short trial often leads after a long one.
            centre = min(rung_of(best.step) + RUNGS_A_DOUBLING, rung_of(largest.step))
            offsets = grids.exact
        if not has_moved(best):
            # The protocol's first iterations set it back, and a longer trial may make up for that.
            centre = rung_of(largest.step)
            offsets = range(_SETBACK, -1, -_SETBACK // len(offsets))
        rungs = [centre + offset for offset in offsets]
        if self._is_erratic:
            rungs += [min(rungs) - offset for offset in _FALLBACKS]
        return rungs

    def _margin(self, largest: Trial, longest: int, trials: Round) -> int:
        """More, if the limit of stability has come down since the survey's largest stable step.

        Trials of the `longest` length, which could not be afforded, would then find it lower still.
        """
        margin = self._least_margin
        length = max(trial.length for trial in trials.values())
        too_short = self._landscape.optimum is not None and length < LEAST_TELLING / 2
        stable = [rung for rung, trial in trials.items() if is_stable(trial)]
        # A protocol that magnifies its first steps also magnifies the luck of its first batches.
        by_luck = any(is_recovering(trials[rung]) for rung in stable)
        if too_short or self._is_erratic or by_luck:
            margin = max(margin, _ERRATIC_MARGIN)
        if not stable or max(stable) == max(trials):
            return margin
        drop = rung_of(largest.step) - max(stable)
        held = trials[max(stable)].length
        tried, untried = math.log(held / largest.length), math.log(longest / held)
        if drop <= 0 or tried <= 0:
            return margin
        return margin + min(round(_DRIFT_LEFT * drop * untried / tried), RUNGS_A_DOUBLING)

    def _settle(
        self, rungs: Sequence[int], seconds: float, longest: int, margin: Callable[[Round], int]
    ) -> Trial:
        """The best trial of a grid, which grows at its edge for as long as the best is there."""
        iterations, samples = self._afford(len(rungs), seconds, longest)
        trials = self._try(rungs, iterations, samples)
        if may_be_misled(trials.values()):
            self._budget.left -= self._cost(1, iterations, 0)  # for the controls
            if self._bench.drop_restless_trials(step_of(min(rungs)), iterations):
                self._evidence.clear()
                trials = self._try(rungs, iterations, samples)
        moves = 0
        shortened = max(iterations // 2, _SHORTEST, samples)
        self._tried = trials
        while True:
            candidates = with_margin(trials, margin(trials))
            lowest, highest = min(trials), max(trials)
            if gap := gap_above_the_only_progress(trials, candidates, margin(trials)):
                further = gap
            elif lagging := self._catching_up(trials, candidates, margin(trials)):
                return lagging
            elif not candidates:
                self._require_hope(trials)
                drop = 1 if is_stable(trials[lowest]) else RUNGS_A_DOUBLING
                further = moved_down(rungs, lowest - drop)
                if self._budget.left < self._cost(len(further), iterations, samples):
                    iterations = min(iterations, shortened)
            else:
                best = self._judge.best(candidates, self._evidence)
                affordable = self._budget.left > self._cost(len(_BEYOND), iterations, samples)
                if moves == _MOST_MOVES or not affordable or not has_moved(best):
                    return best
                if rung_of(best.step) == lowest:
                    further = [lowest - 2 * offset for offset in _BEYOND]
                elif best is candidates[-1] and stable_from(trials, rung_of(best.step)):
                    further = [highest + offset for offset in _BEYOND]
                else:
                    return best
                moves += 1
            trials |= self._try(further, iterations, samples)

    def _catching_up(self, trials: Round, candidates: list[Trial], margin: int) -> Trial | None:
        """A step that lags, where no candidate gets anywhere."""
        if any(map(has_moved, candidates)):
            return None
        return catching_up(trials, margin, self._evidence, self._envelope, self._horizon)

    def _try(self, rungs: Sequence[int], iterations: int, samples: int) -> Round:
        self._budget.left -= self._cost(len(rungs), iterations, samples)
        return self._try_uncharged(rungs, iterations, samples)

    def _try_uncharged(self, rungs: Sequence[int], iterations: int, samples: int) -> Round:
        trials = self._bench.try_steps([step_of(rung) for rung in rungs], iterations, samples)
        self._evidence += filter(is_stable, trials)
        return dict(zip(rungs, trials, strict=True))

    def _afford(self, steps: int, seconds: float, longest: int) -> tuple[int, int]:
        """The iterations and the samples that so many steps can have in that time."""
        samples = int(_MEASURING_SHARE * seconds / self._sample_cost(steps))
        samples = min(max(samples, _LEAST_SAMPLES), _MOST_SAMPLES)
        iterations = int((seconds - self._cost(steps, 0, samples)) / self._iteration_cost(steps))
        iterations = min(max(iterations, _SHORTEST), longest)
        return iterations, min(samples, iterations)

    def _cost(self, steps: int, iterations: int, samples: int) -> float:
        launches = len(self._bench.stacks(steps)) * self._costs.launch(
            on_arrays=self._part.on_arrays
        )
        running = iterations * self._iteration_cost(steps)
        return launches + running + samples * self._sample_cost(steps)

    def _iteration_cost(self, steps: int) -> float:
        return sum(map(self._price, self._bench.stacks(steps)))

    def _sample_cost(self, steps: int) -> float:
        landscape = self._landscape
        curves = 3 if landscape.stochastic and landscape.optimum is not None else 1
        return steps * curves * landscape.measure_seconds + self._iteration_cost(steps)

    def _require_hope(self, trials: Round) -> None:
        name, smallest = self._draft.method.protocol.name, trials[min(trials)]
        if smallest.failure:
            raise InputError(
                f"{name} failed while steps were being tried ({smallest.failure}); "
                "give a --step to see it fail in a run"
            )
        if min(trials) < self._top - _DEEPEST:
            raise InputError(
                f"{name} is unstable on this network at every step down to {smallest.step:.0e}; "
                "try pull-sum-gt or a better connected graph, or give a --step"
            )
