"""The step of a protocol that rests off the optimum, and the further off the larger its step.

A bias does that, and so does a sign or a clipped move that never gets shorter. The best step of a
trial is then the one that has just reached its level when the trial ends. A longer run does better
with a smaller step, since progress depends on the sum of the steps and the level on their size.
"""

from collections.abc import Iterable

import numpy as np

from netemu.autostep.judge import ARRIVED, is_stable, last_quarter, time_below
from netemu.autostep.landscape import Landscape
from netemu.autostep.trial import Trial
from netemu.vectors import Vector

_WITNESS = 1.9  # times the best step: far enough above it to have levelled off well before the end
_HIGHEST = 0.15  # of the first error: one that stays higher is slow or jolted, and not at rest
_RISE = 1.3  # of a level, that twice the step brings about even where a loss flattens
_HOVERING = 3  # times a nudge, which mixing alone does not bring about
_BAND = 2  # times its last level, within which an error has arrived there
_LATEST = 0.75  # of a trial: an error that arrives later may still be falling
_MISSED_DESCENT = 10  # times the error, that descent down its slope would have gained meanwhile
_BRISK = 1  # an error that falls more slowly than 1/k needs all the way that it can get
_SPARE = 3  # times the sum of steps that reached the trial's level, since the run's lies lower


def share_for_bias(
    best: Trial, trials: Iterable[Trial], landscape: Landscape, iterations: int
) -> float:
    """The share of the best trial's step that suits a run of so many iterations.

    It is 1 unless the trials show that the best one's error is a level.
    """
    if best.offsets is None or not _is_low(best):
        return 1.0
    if not (_hovers(best) or _larger_steps_rest_higher(best, trials, landscape)):
        return 1.0
    return min(_SPARE * _arrival(best) / iterations, 1.0)


def share_for_hidden_bias(best: Trial, trials: Iterable[Trial], iterations: int) -> float:
    """The same, for a protocol that is known to have a level, which trials may have yet to reach.

    If the least step that ends about lowest falls as k^−r, the run gets (trial / run)^(r / (r + 1))
    of it: the faster it falls, the sooner the level will be all that is left.
    """
    stable = [best, *filter(is_stable, trials)]
    least = min(map(_level, stable))
    low = [trial for trial in stable if _level(trial) <= _BAND * least]
    lowest = min(low, key=lambda trial: trial.step, default=best)
    end, errors = lowest.iterations[-1], lowest.without_noise().errors
    if best.offsets is None or end >= iterations:
        return 1.0
    rate = np.log2(np.interp(end / 2, lowest.iterations, errors) / errors[-1])
    if not _BRISK <= rate < np.inf:
        return 1.0
    return min(float(lowest.step / best.step * (end / iterations) ** (rate / (rate + 1))), 1.0)


def _hovers(trial: Trial) -> bool:
    """Whether the nudge grew and then kept its size, as under moves that never get shorter."""
    if trial.rest_distances is None:
        return False
    nudge, later = trial.rest_distances[0], np.array_split(trial.rest_distances, 2)[-1]
    return bool(later.min() > _HOVERING * nudge) and _is_steady(later)


def _larger_steps_rest_higher(best: Trial, trials: Iterable[Trial], landscape: Landscape) -> bool:
    """Whether they rest on a slope, at levels that the best one's error is in line with."""
    larger = [other for other in trials if other.step >= _WITNESS * best.step]
    larger = [other for other in larger if is_stable(other) and _is_low(other)]
    # Steep directions that jitter over a flat one look level too, but alike at every step.
    if max(map(_level, larger), default=0) <= _RISE * _level(best):
        return False
    witness = min(larger, key=lambda trial: trial.step)
    # A bias shrinks with the step, and so its error with the square. A lower error is no bias.
    in_line = _BAND * _level(best) > _level(witness) * (best.step / witness.step) ** 2
    return in_line and _rests_on_a_slope(witness, landscape)


def _rests_on_a_slope(trial: Trial, landscape: Landscape) -> bool:
    """Whether it has levelled off on a slope, and not in a flat direction that only takes time."""
    assert trial.offsets is not None
    end, arrival = trial.iterations[-1], _arrival(trial)
    if arrival > _LATEST * end or _level(trial) < ARRIVED * trial.errors[0]:
        return False
    if not _is_steady(last_quarter(trial.without_noise().errors)):  # lost messages jolt it
        return False
    slope = np.median(landscape.squared_slopes(last_quarter(trial.offsets)))
    return bool(trial.step * slope * (end - arrival) > _MISSED_DESCENT * _level(trial))


def _is_low(trial: Trial) -> bool:
    return bool(_level(trial) < _HIGHEST * trial.errors[0])


def _is_steady(values: Vector) -> bool:
    return bool(values.max() < _RISE * values.min())


def _arrival(trial: Trial) -> float:
    """The iteration from which it stayed near its last level."""
    arrival = time_below(trial.without_noise(), _BAND * _level(trial))
    return float(np.clip(arrival, trial.iterations[1], trial.iterations[-1]))


def _level(trial: Trial) -> float:
    return float(np.median(last_quarter(trial.without_noise().errors)))
