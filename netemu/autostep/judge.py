"""Which steps are stable, and which of them is best.

A step is stable only by its own trial, and never because a larger one is. An error that stays
bounded is not enough, since a loss that flattens turns an unstable step into a lasting oscillation.
The nudge at the optimum must not grow either.
"""

import math
from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import numpy as np

from netemu.autostep.forecast import Forecast
from netemu.autostep.trial import (
    LEAST_FOR_QUARTERS,
    TINY,
    Trial,
    last_quarter,
    log_envelope,
    quarters,
)
from netemu.vectors import Vector

_SPIKE = 1e4  # the most that the error may grow on the way, as a multiple of the first
ARRIVED = 1e-11  # the share of the first error below which the rest may be rounding
_GONE = 0.03  # the share of a nudge below which the rest may be rounding, or quantisation
_ROUNDED = 1e-7  # and the share below which even a steady growth may be
_STEADY = 1.1  # from one quarter of a trial to the next: less growth may be the links' chance
_FADING = 0.7  # and such a fall is no chance
_LEAP = 3  # times the next smaller step's level of noise, which chance does not bring about
_NEARLY = 0.45  # of a step: half, with room for the rounding of steps
_FEEDING = 5  # times the growth of the smaller steps' noise, which has had the same luck
_AMPLIFIED = 30  # a nudge that has grown so much, and stays, has become an oscillation
_LEVEL = 0.01  # a step so small that it gets nowhere may drift by this share of the error
_SLIGHT = 0.1  # of the first error
_WORST_JOLT = 0.2  # which no progress makes up for, since the run will meet longer silences
_SETBACK = 2  # times the first error
_TURN = 2  # times the error of an earlier quarter
_JOLT = 0.05  # of the first distance, which shows on a plot
_RECOVERED = 0.1  # of the first error: a trial that ends so low has outgrown an early setback
# Times the noise floor, that must fit under a target's square. One lucky sample stops a run, but
# one that goes on must still be there at its end.
_ROOM_TO_STOP = 1.5
_ROOM_TO_STAY = 4
_TIMES_A_DOUBLING = 8  # at which a target is looked for, so that they are less than 10% apart


def is_stable(trial: Trial, *, may_lag: bool = False) -> bool:
    """Whether it came down from the start, and stayed near the optimum.

    With `may_lag` the second is enough, since another trial has judged the step's progress.
    """
    if has_spiked(trial):
        return False
    first = trial.errors[0]
    rose = trial.last_error - first > _LEVEL * abs(first)
    erratic = _relapsed(trial) or _is_jolted(trial)
    tried_at_rest = trial.rest_errors is not None or trial.rest_distances is not None
    excused = (may_lag and tried_at_rest) or (trial.biased and trial.rest_distances is not None)
    if (rose or erratic) and not excused:
        return False
    if trial.rest_errors is not None:
        return bool(trial.noise_floor < first) or is_recovering(trial)
    if trial.rest_distances is None or _dies_away(trial.rest_distances):
        return True
    return not has_moved(trial) and _only_circulates(trial.rest_distances)


def has_spiked(trial: Trial) -> bool:
    """Whether its error blew up on the way."""
    errors, first = trial.errors, trial.errors[0]
    return not np.isfinite(errors).all() or bool(errors.max() - first > _SPIKE * abs(first))


def keeps_its_nudge(trial: Trial, others: Iterable[Trial]) -> bool:
    """Whether its nudge ends larger than it began, though a step nearly as large loses its own.

    Lost messages make a lasting oscillation wax and wane, so that it may seem to be dying away.
    """
    near = (other for other in others if _NEARLY * trial.step <= other.step < trial.step)
    return _nudge_left(trial) > 1 and any(_nudge_left(other) < _GONE for other in near)


def _nudge_left(trial: Trial) -> float:
    if trial.rest_distances is None:
        return math.nan
    return float(last_quarter(trial.rest_distances).max() / trial.rest_distances[0])


def has_moved(trial: Trial) -> bool:
    """Whether it has got anywhere at all."""
    first = trial.errors[0]
    return bool(first - trial.last_error > _LEVEL * abs(first))


def has_turned_back(trial: Trial) -> bool:
    """Whether it ends well above where it had got to, which a bias may do harmlessly."""
    if not trial.has_optimum or trial.biased or len(trial.errors) < LEAST_FOR_QUARTERS:
        return False
    *earlier, last = quarters(trial.errors)
    return last > max(_TURN * min(earlier), ARRIVED * trial.errors[0])


def arrival(trial: Trial) -> float:
    """The iteration from which nothing but rounding was left, or infinity."""
    if not trial.has_optimum or trial.rest_errors is not None:  # the second means noise
        return math.inf
    return time_below(trial, ARRIVED * trial.errors[0])


def may_be_misled(trials: Collection[Trial]) -> bool:
    """Whether the trials from the optimum go wrong at the least step, or at all that get on."""
    nudged = min(trials, key=lambda trial: trial.step).rest_distances
    if nudged is not None and nudged[-1] > nudged[0]:
        return True
    moved = [trial for trial in trials if has_moved(trial)]
    return bool(moved) and not any(map(is_stable, moved))


def is_recovering(trial: Trial) -> bool:
    """Whether both noisy runs are coming back from a setback, so that neither shows a floor yet.

    A protocol that magnifies its first steps also magnifies their noise at the optimum.
    """
    if trial.rest_errors is None or trial.errors.max() < _SETBACK * trial.errors[0]:
        return False
    early, *_, before, last = map(np.mean, np.array_split(trial.rest_errors, 4))
    return has_moved(trial) and bool(last < before and last < early / _SETBACK)


def _relapsed(trial: Trial) -> bool:
    """Whether noise threw it back above its start on the way, so that its end is mostly luck."""
    errors, first = trial.errors[1:], trial.errors[0]
    if trial.rest_errors is None or len(errors) < LEAST_FOR_QUARTERS:
        return False
    levels = quarters(errors)
    if levels[-1] < _RECOVERED * first:
        return False
    gain = np.clip(1 - levels[-1] / first, _LEVEL, _SLIGHT)  # it makes up for as slight a relapse
    return any(level > max(before, (1 + gain) * first) for before, level in pairwise(levels))


def _is_jolted(trial: Trial) -> bool:
    """Whether the ends of long silences throw agents further back than they otherwise get on."""
    if trial.reaches is None or len(trial.reaches) < LEAST_FOR_QUARTERS:
        return False
    later = trial.reaches[len(trial.reaches) // 2 :]
    before, last = map(np.median, np.array_split(later, 2))
    jolts = np.maximum(np.diff(later), 0).sum() / trial.reaches[0]
    gets_on = last < (1 - _JOLT) * before
    return bool(jolts > (_WORST_JOLT if gets_on else _JOLT))


def time_below(trial: Trial, error: float) -> float:
    """The iteration from which it stayed below this error, or infinity."""
    logs, goal = log_envelope(trial.errors), math.log(error + TINY)
    if logs[-1] > goal:
        return math.inf
    after = max(int(np.argmax(logs <= goal)), 1)
    around = [after, after - 1]
    return float(np.interp(goal, logs[around], trial.iterations[around]))


class _Rank(NamedTuple):
    """Less is better. The first two are iterations."""

    to_target: float
    arrival: float
    error: float


class Judge:
    """Ranks stable trials by what their steps would achieve in a run of so many iterations.

    `target` is a distance to be reached soonest, and `stops` says whether the run ends there.
    """

    def __init__(
        self, iterations: int, forecast: Forecast, target: float | None, *, stops: bool
    ) -> None:
        self._iterations = iterations
        self._forecast = forecast
        self._target = target
        self._room = _ROOM_TO_STOP if stops else _ROOM_TO_STAY

    def best(self, candidates: Sequence[Trial], evidence: Sequence[Trial]) -> Trial:
        """The best of `candidates`. `evidence` is every stable trial so far, of any length."""
        if not any(map(has_moved, candidates)):
            # Their errors differ by chance, and only a larger step may yet get somewhere.
            return max(candidates, key=lambda trial: trial.step)
        return min(_until_noise_is_fed(candidates), key=lambda trial: self._rank(trial, evidence))

    def meets_target(self, trial: Trial, evidence: Sequence[Trial]) -> bool:
        """Whether its step would reach the target within the run."""
        return math.isfinite(self._to_target(trial, evidence))

    def _rank(self, trial: Trial, evidence: Sequence[Trial]) -> _Rank:
        to_target = self._to_target(trial, evidence)
        if trial.rest_distances is not None:
            return _Rank(to_target, arrival(trial), float(log_envelope(trial.errors)[-1]))
        whole_run = trial.length >= self._iterations
        if trial.rest_errors is None or whole_run or is_recovering(trial):
            return _Rank(to_target, arrival(trial), float(last_quarter(trial.errors).mean()))
        end = self._iterations
        error = self._forecast.floor(trial, end) + self._forecast.transient(trial, evidence, end)
        return _Rank(to_target, math.inf, error)

    def _to_target(self, trial: Trial, evidence: Sequence[Trial]) -> float:
        """The iterations that the step needs for the target, or infinity if the run has fewer."""
        distances = trial.by_distance
        if self._target is None or distances is None:
            return math.inf
        goal = self._target**2
        if distances.rest_errors is None:
            return time_below(distances, goal)
        others = [other.by_distance for other in evidence if other.by_distance]

        def is_there(iteration: float) -> bool:
            noise = self._room * self._forecast.floor(distances, iteration)
            return noise + self._forecast.transient(distances, others, iteration) <= goal

        count = int(_TIMES_A_DOUBLING * math.log2(self._iterations)) + 1
        times = [2 ** (place / _TIMES_A_DOUBLING) for place in range(count)]
        if not is_there(times[-1]):
            return math.inf
        return float(times[bisect_left(times, True, key=is_there)])


def _dies_away(distances: Vector) -> bool:
    nudge = distances[0]
    before, now = _last_peaks(distances)
    if _keeps_growing(distances):
        return False  # the quick directions may have died away, but a slow one is growing
    if now < _GONE * nudge or now < _FADING * before:
        return True
    return bool(now < _STEADY * before and now < _AMPLIFIED * nudge)


def _last_peaks(distances: Vector) -> tuple[float, float]:
    """Of the last two quarters."""
    last = last_quarter(distances)
    return distances[-2 * len(last) : -len(last)].max(), last.max()


def _only_circulates(distances: Vector) -> bool:
    """Whether the nudge just goes up and down, as mixing alone makes it on a one-way ring."""
    return bool(distances.min() > _GONE * distances[0] and distances[1:].max() <= distances[0])


def _growth(distances: Vector) -> float:
    """The factor by which their peaks grew in the last quarter, or 1 if that may be chance."""
    before, now = _last_peaks(distances)
    if now > _ROUNDED * distances[0] and now > _STEADY * before:
        return float(now / before)
    return 1.0


def _keeps_growing(distances: Vector) -> bool:
    """Whether they grew in the last quarter, and just before it too."""
    earlier = distances[: -len(last_quarter(distances))]
    return len(earlier) > 1 and _growth(distances) > 1 and _growth(earlier) > 1


def _until_noise_is_fed(trials: Sequence[Trial]) -> Sequence[Trial]:
    """Of trials in order of their steps, those below the first whose noise feeds on itself.

    Noise can hide an instability for longer than a trial. But its error then grows faster than that
    of smaller steps, and ends higher than the square of the step explains.
    """
    noises = list(map(_Noise.of, trials))
    for place, (below, noise) in enumerate(pairwise(noises), 1):
        usual = median(smaller.growth for smaller in noises[:place])
        if noise.growth > max(_FEEDING * usual, 1) and noise.level > _LEAP * below.level:
            return trials[:place]
    return trials


class _Noise(NamedTuple):
    """A noisy trial from the optimum, in its last quarter.

    growth: since the second quarter. It is below 1 under variance reduction, and 0 once it is gone.
    level: its error over the step's square, which falls as a stable step grows.
    """

    growth: float = 1.0
    level: float = 0.0

    @classmethod
    def of(cls, trial: Trial) -> "_Noise":
        if trial.rest_errors is None or len(trial.rest_errors) < LEAST_FOR_QUARTERS:
            return cls()
        _, second, _, last = quarters(trial.rest_errors)
        rounding = ARRIVED * trial.errors[0]
        growth = last / (second + TINY) if last > rounding else 0
        return cls(float(growth), float(last / trial.step**2))
