"""Which steps are stable, and which of them is best.

Each step is judged by its own trial: a smaller step is not taken to be stable because a larger one
is. An error that stays bounded is not enough, since a loss that flattens turns an unstable step
into a lasting oscillation. The nudge at the optimum must not grow either.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from netemu.autostep.trial import Trial
from netemu.vectors import Vector

_SPIKE = 1e4  # the most that the error may grow on the way, as a multiple of the first
_ARRIVED = 1e-11  # the share of the first error below which the rest may be rounding
_GONE = 0.03  # the share of a nudge below which the rest may be rounding, or quantisation
_STEADY = 1.1  # from one quarter of a trial to the next: less growth may be the links' chance
_FADING = 0.7  # and such a fall is no chance
_AMPLIFIED = 30  # a nudge that has grown so much, and stays, has become an oscillation
_LEVEL = 0.01  # a step so small that it gets nowhere may drift by this share of the error
_SLOWEST_RATE = 0.5  # stochastic gradient descent's error falls as 1/√k, or faster
_TINY = 1e-300


def is_stable(trial: Trial) -> bool:
    """Whether it came down from the start, and stayed near the optimum."""
    errors = trial.errors
    if not np.isfinite(errors).all():
        return False
    first = errors[0]
    spiked = errors.max() - first > _SPIKE * abs(first)
    rose = np.median(_last_quarter(errors)) - first > _LEVEL * abs(first)
    if spiked or rose:
        return False
    if trial.rest_errors is not None:
        return bool(_noise_floor(trial) < first)
    return trial.rest_distances is None or _dies_away(trial.rest_distances)


def has_moved(trial: Trial) -> bool:
    """Whether it has got anywhere at all."""
    first = trial.errors[0]
    return bool(first - np.median(_last_quarter(trial.errors)) > _LEVEL * abs(first))


def arrival(trial: Trial) -> float:
    """The iteration from which nothing but rounding was left, or infinity."""
    if trial.rest_distances is None:
        return math.inf
    logs, goal = _log_envelope(trial.errors), math.log(_ARRIVED * trial.errors[0] + _TINY)
    if logs[-1] > goal:
        return math.inf
    after = max(int(np.argmax(logs <= goal)), 1)
    around = [after, after - 1]
    return float(np.interp(goal, logs[around], trial.iterations[around]))


class _Rank(NamedTuple):
    """Less is better."""

    arrival: float
    error: float


class Judge:
    """Ranks stable trials by what their steps would achieve in a run of so many iterations."""

    def __init__(self, iterations: int, decay_after: float | None) -> None:
        self._iterations = iterations
        self._decay_after = decay_after

    def best(self, candidates: Sequence[Trial], evidence: Sequence[Trial]) -> Trial:
        """The best of `candidates`. `evidence` is every stable trial so far, of any length."""
        return min(candidates, key=lambda trial: self._rank(trial, evidence))

    def _rank(self, trial: Trial, evidence: Sequence[Trial]) -> _Rank:
        if trial.rest_distances is not None:
            return _Rank(arrival(trial), float(_log_envelope(trial.errors)[-1]))
        if trial.rest_errors is None or trial.iterations[-1] >= self._iterations:
            return _Rank(math.inf, float(_last_quarter(trial.errors).mean()))
        shrinking = self._step_share(self._iterations) / self._step_share(trial.iterations[-1])
        return _Rank(math.inf, shrinking * _noise_floor(trial) + self._transient(trial, evidence))

    def _transient(self, trial: Trial, evidence: Sequence[Trial]) -> float:
        """What will be left of the first error at the run's end, apart from the noise."""
        longer = self._elapsed(self._iterations) / self._elapsed(trial.iterations[-1])
        at_the_slowest = math.exp(_log_envelope(_transients(trial))[-1]) / longer**_SLOWEST_RATE
        return min(float(at_the_slowest), self._guided(trial, evidence))

    def _guided(self, trial: Trial, evidence: Sequence[Trial]) -> float:
        """The same, as a larger step shows it, since progress depends on the sum of the steps.

        Beyond the furthest trial, the error is taken to go on falling as a power law.
        """
        way = trial.step * self._elapsed(self._iterations)
        larger = [other for other in evidence if other.step >= trial.step]
        further = [other for other in larger if self._ways(other)[-1] >= way]
        if further:
            guide = min(further, key=lambda other: other.step)
            return math.exp(np.interp(way, self._ways(guide), _log_envelope(_transients(guide))))
        guide = min(larger, key=lambda other: _transients(other)[-1])
        ways, logs = self._ways(guide), _log_envelope(_transients(guide))
        last_doubling = logs[-1] - np.interp(ways[-1] / 2, ways, logs)
        return math.exp(logs[-1] + last_doubling * math.log2(way / ways[-1]))

    def _ways(self, trial: Trial) -> Vector:
        """At each sample, the sum of the steps taken."""
        return trial.step * self._elapsed(trial.iterations)

    def _step_share(self, iteration: float) -> float:
        return 1 / (1 + iteration / (self._decay_after or math.inf))

    def _elapsed(self, iterations: Vector | float) -> Vector:
        """The sum of the steps so far, as a multiple of the first."""
        if self._decay_after is None:
            return np.asarray(iterations)
        return np.asarray(self._decay_after * np.log1p(iterations / self._decay_after))


def _dies_away(distances: Vector) -> bool:
    nudge = distances[0]
    last = _last_quarter(distances)
    now, before = last.max(), distances[-2 * len(last) : -len(last)].max()
    if now < _GONE * nudge or now < _FADING * before:
        return True
    return bool(now < _STEADY * before and now < _AMPLIFIED * nudge)


def _noise_floor(trial: Trial) -> float:
    assert trial.rest_errors is not None
    return float(trial.rest_errors[len(trial.rest_errors) // 2 :].mean())


def _transients(trial: Trial) -> Vector:
    assert trial.transients is not None
    return trial.transients


def _last_quarter(values: Vector) -> Vector:
    return values[-max(len(values) // 4, 1) :]


def _log_envelope(errors: Vector) -> Vector:
    """The worst error from each sample on, so that a swing through the optimum is no arrival."""
    envelope = np.maximum.accumulate(errors[::-1])[::-1]
    envelope[-1] = envelope[-2]  # nor is the last sample's luck
    return np.log(envelope + _TINY)
